"""The CPU fast path, applied to a Trainer from outside."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from lightning.pytorch import Callback, Trainer
from lightning.pytorch.plugins import Precision

from semae.core.private_apis import mark_optimizer_stepped
from semae.training.cpu.eligibility import obstacles


class FastSteps(Precision):
    """Takes the optimizer's steps. Under bf16 it stands in for autocast, by rounding large products."""

    def __init__(self, adam: Any, precision: Any) -> None:
        self.adam, self.precision = adam, precision

    def optimizer_step(self, optimizer: Any, model: Any, closure: Callable[[], Any], **_: Any) -> Any:  # type: ignore[override]
        mark_optimizer_stepped(optimizer)
        return self.adam.step(closure)


class CPUFastPath(Callback):
    """Trains linear layers with Adam about twice as fast on a CPU, and steps aside where it cannot be exact.

    Once training has started, `obstacle` is None if it runs, or else says why it does not.
    """

    fast_path = True

    def __init__(self) -> None:
        self.obstacle: str | None = "training has not started"
        self.adam: Any = None
        self.saved: dict[str, Any] = {}
        self.undo = ExitStack()

    def on_train_start(self, trainer: Trainer, module: Any) -> None:
        saved, self.saved = self.saved, {}
        self.obstacle = next(obstacles(trainer, module), None)
        if self.obstacle:
            return
        from semae.training.cpu.adam import FastAdam  # numba takes a while to import

        strategy, is_bf16 = trainer.strategy, trainer.precision == "bf16-mixed"
        self.adam = FastAdam(module, trainer.optimizers[0], module.regularizer, is_bf16, **saved)
        self.undo.callback(setattr, self, "adam", None)
        self.undo.callback(setattr, strategy, "precision_plugin", strategy.precision_plugin)
        self.undo.callback(vars(module).update, regularizer=module.regularizer)
        strategy.precision_plugin = FastSteps(self.adam, trainer.precision)
        vars(module)["regularizer"] = None  # the kernel adds its gradient

    def on_train_end(self, *_: Any) -> None:
        self.undo.close()

    def on_exception(self, *_: Any) -> None:
        self.undo.close()

    def state_dict(self) -> dict[str, Any]:
        """Summing the weights again would round differently, and a resumed run would drift."""
        return {"l1_norm": self.adam.l1_norm} if self.adam else {}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.saved = state_dict
