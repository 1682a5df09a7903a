"""Callbacks that end a training which has gone wrong."""

import math
from typing import Any

from lightning.pytorch import Callback, Trainer

from semae.core.errors import SemaeError
from semae.training.batches import features_of
from semae.training.scoring import evaluating


class FiniteLoss(Callback):
    fast_path = True

    def on_train_epoch_end(self, trainer: Trainer, module: Any) -> None:
        if not math.isfinite(trainer.callback_metrics.get("train/loss", 0)):
            raise SemaeError(
                f"The loss is not finite in epoch {trainer.current_epoch + 1}. Lower the learning rate."
            )


class ModuleContractCheck(Callback):
    """A subclass must scale in training as it does in scoring, and use the regularizer that it was given."""

    fast_path = True

    def __init__(self, base: Any) -> None:
        self.base = base
        self.calls: list[str] = []
        self.hook: Any = None

    def on_train_batch_start(self, trainer: Trainer, module: Any, *_: Any) -> None:
        if trainer.fit_loop.total_batch_idx == 0 and not vars(type(module)).get("fast_path"):
            self.calls, self.regularizer = [], module.regularizer
            self.hook = module.scaler.register_forward_hook(lambda *_: self.calls.append("scaler"))
            if self.regularizer is not None:
                vars(module)["regularizer"] = self.penalty

    def penalty(self, weights: Any) -> Any:
        self.calls.append("regularizer")
        return self.regularizer(weights)

    def on_train_batch_end(self, trainer: Trainer, module: Any, outputs: Any, batch: Any, *_: Any) -> None:
        if self.hook is None:
            return
        name, in_training = type(module).__name__, self.calls.count("scaler")
        with evaluating(module):
            module(features_of(batch))
        in_scoring = self.calls.count("scaler") - in_training
        self.restore(module)
        if bool(in_training) != bool(in_scoring):
            culprit = "forward" if in_training else "training_step"
            raise SemaeError(f"{name}.{culprit} gets unscaled features; pass them through self.scaler.")
        if in_training > 1 and type(module).training_step is self.base.training_step:
            raise SemaeError(
                f"{name}.loss gets scaled features, and scales them again. Call self.terms there."
            )
        if self.regularizer is not None and "regularizer" not in self.calls:
            raise SemaeError(f"{name}.training_step ignores the regularizer; return self.penalized(loss).")

    def on_exception(self, trainer: Trainer, module: Any, exception: BaseException) -> None:
        if self.hook is not None:
            self.restore(module)

    def restore(self, module: Any) -> None:
        self.hook.remove()
        self.hook, vars(module)["regularizer"] = None, self.regularizer
