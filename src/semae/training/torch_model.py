"""What the models that keep a torch network share. torch is imported on use."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from semae.core.errors import SemaeError, check_number
from semae.core.state import TAG_OF, learned, place_of
from semae.data.dataset import Views, Widths
from semae.training.context import Context
from semae.training.model import Model
from semae.training.setup import BATCH_SIZE, EPOCHS

if TYPE_CHECKING:
    from torch import nn

    from semae.training.fitting import Outcome


@dataclass(kw_only=True)
class TorchModel(Model):
    epochs: int = EPOCHS
    batch_size: int = BATCH_SIZE

    widths_: Widths = learned()
    weights_: dict[str, Any] = learned()

    @abstractmethod
    def build(self, widths: Widths) -> nn.Module: ...

    @property
    def network(self) -> nn.Module:
        return self._network

    def train_on(self, module: Any, views: Views, labels: Any, epochs: int, context: Context) -> Outcome:
        from semae.training.batches import Rows
        from semae.training.datamodule import RowsDataModule
        from semae.training.fitting import fit

        check_number("epochs", self.epochs, 1, whole=True)
        rows = Rows(views, labels)
        return fit(
            module, RowsDataModule.for_fit(rows, context, self.batch_size, self.sequences), epochs, context
        )

    def keep(self, network: nn.Module, outcome: Outcome) -> None:
        from lightning_utilities import apply_to_collection
        from torch import Tensor

        self._network, self._outcome = network.cpu().eval(), outcome
        self.weights_ = apply_to_collection(dict(network.state_dict()), Tensor, Tensor.numpy)
        if not all(np.isfinite(weights).all() for weights in self.parameters()):
            raise SemaeError("Training ended with weights that are not finite. Lower the learning rate.")

    def parameters(self) -> list[np.ndarray]:
        return [weight.detach().numpy() for weight in self.network.parameters()]

    def facts(self) -> dict[str, Any]:
        return self._outcome.facts | {"parameters": sum(weights.size for weights in self.parameters())}

    def measurements(self) -> dict[str, float]:
        return self._outcome.metrics

    def rebuilt(self) -> nn.Module:
        import torch
        from lightning_utilities import apply_to_collection

        widths = {name: one if isinstance(one, int) else tuple(one) for name, one in self.widths_.items()}
        with torch.random.fork_rng(devices=[]):
            network = self.build(widths).eval()
        network.load_state_dict(apply_to_collection(self.weights_, np.ndarray, torch.from_numpy), assign=True)
        return network

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        model = object.__new__(cls)
        model.__setstate__(state)
        return model

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("_network", "_outcome")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if "weights_" in state:  # now, because building draws random numbers, and scoring must not
            self._network = self.rebuilt()


def get_serializable_name(choice: Any) -> Any:
    """A user's regularizer or optimizer is saved by name only, so that scoring does not need its code."""
    if not callable(choice) or place_of(type(choice)) in TAG_OF:
        return choice
    choice = getattr(choice, "func", choice)
    return getattr(choice, "__qualname__", type(choice).__qualname__)
