"""A LightningModule as a model of either job: seeded, resumed and saved like any other."""

from abc import abstractmethod
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from semae.core.config import check_settings, chosen, parameters_of
from semae.core.errors import SemaeError
from semae.core.randomness import seeded
from semae.core.state import encode
from semae.data.dataset import Views, Widths, count_rows, take, widths_of
from semae.training.context import Context
from semae.training.model import GRADIENTS
from semae.training.torch_model import TorchModel, get_serializable_name

if TYPE_CHECKING:
    from torch import nn

TRAINING_ONLY = ("regularizer", "optimizer", "scheduler")


@dataclass(kw_only=True)
class WrappedModule(TorchModel):
    """Its constructor gets the settings, and what `offered` holds if it has such parameters."""

    module: Any
    settings: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, module: Any, settings: dict[str, Any]) -> Self:
        own = {name: settings[name] for name in ("epochs", "batch_size") if name in settings}
        model = cls(
            module=module, settings={name: one for name, one in settings.items() if name not in own}, **own
        )
        check_settings(module, set(model.settings) - model.chosen_later())
        model.check_module()
        return model

    @abstractmethod
    def check_module(self) -> None: ...

    @abstractmethod
    def outputs(self, module: nn.Module, views: Views) -> dict[str, np.ndarray]: ...

    @property
    def sequences(self) -> bool:  # type: ignore[override]
        return getattr(self.module, "sequences", False)

    def get_implementation_class(self) -> type:
        return self.module

    def overrides(self, method: str, package: str = "lightning.") -> bool:
        return not getattr(self.module, method).__module__.startswith(package)

    @property
    def is_semaes_kind(self) -> bool:
        from semae.training.base import GradientModule

        return issubclass(self.module, GradientModule)

    @property
    def uses(self) -> frozenset[str]:
        if not self.is_semaes_kind:
            return GRADIENTS
        has_optimizer = self.overrides("configure_optimizers", "semae.")
        return GRADIENTS | set(TRAINING_ONLY[:1] if has_optimizer else TRAINING_ONLY)

    def needs_validation(self) -> bool:
        return self.overrides("validation_step") and self.overrides("validation_step", "semae.")

    def chosen_later(self) -> frozenset[str]:
        """Settings that semae's base class takes, even if a subclass's constructor does not pass them on."""
        return (self.uses & set(self.settings) & set(TRAINING_ONLY)) - set(parameters_of(self.module))

    def offered(self) -> dict[str, Any]:
        return {"epochs": self.epochs, "batch_size": self.batch_size}

    def build(self, widths: Widths, training: bool = False) -> nn.Module:
        offered = {"widths": widths} | self.offered()
        arguments = {
            name: one for name, one in offered.items() if name in parameters_of(self.module)
        } | self.settings
        for name in set(TRAINING_ONLY) & set(arguments):
            if name in self.uses:
                arguments[name] = chosen(name, arguments[name]) if training else None
        later = {name: arguments.pop(name) for name in self.chosen_later()}
        module = self.module(**arguments)
        if later:
            module.choose(**later)
        return module

    def fit_module(self, views: Views, labels: Any, context: Context) -> None:
        self.widths_ = widths_of(views)
        with seeded(context.seed):
            module = self.build(self.widths_, training=True)
            outcome = self.train_on(
                module, views, labels, self.epochs + self.settings.get("fine_tune_epochs", 0), context
            )
        module.trainer = None  # type: ignore[assignment]
        self.keep(module, outcome)
        self._sample = take(views, np.arange(count_rows(views))[:8])

    def state(self) -> dict[str, Any]:
        settings = {
            name: get_serializable_name(one) if name in TRAINING_ONLY else one
            for name, one in self.settings.items()
        }
        for name, value in settings.items():
            try:
                encode(value, {})
            except SemaeError as error:
                raise SemaeError(
                    f"{name}: {error} Build it inside {self.module.__name__}, or do not save the model."
                ) from None
        if hasattr(self, "_sample"):
            self.check_rebuilt()
        return super().state() | {"settings": settings}

    def check_rebuilt(self) -> None:
        def scores(module: nn.Module) -> np.ndarray:
            with seeded(0):
                return np.column_stack(list(self.outputs(module, self._sample).values()))

        try:
            is_same = np.allclose(scores(self.rebuilt()), scores(self.network), rtol=1e-3, equal_nan=True)
        except AttributeError, TypeError, RuntimeError:
            is_same = False
        if not is_same:
            raise SemaeError(
                f"{self.module.__name__} would score differently once loaded: it learns something "
                "outside its state_dict. Keep that in a buffer (register_buffer), or do not save the model."
            )
