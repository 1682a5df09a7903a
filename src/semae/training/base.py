"""The base of every LightningModule that trains by gradients."""

from functools import cached_property
from typing import Any

import torch
from lightning.pytorch import Callback, LightningModule
from torch import Tensor

from semae.core.config import build
from semae.core.errors import check_number
from semae.core.private_apis import find_trainer
from semae.training.batches import UnevenBatchWeighting
from semae.training.checks import FiniteLoss
from semae.training.optimization import (
    described,
    fine_tuning,
    make_optimizer,
    make_scheduler,
    plain,
    specified,
)
from semae.training.setup import LEARNING_RATE

LOG_EVERY = 50


class GradientModule(LightningModule):
    """Holds the optimizer, scheduler and regularizer, and saves a subclass's arguments as hyperparameters.

    Each of the three is a name from conf/, {"name": ..., **changes}, a Hydra config, or a callable. The last
    `fine_tune_epochs` epochs run at a tenth of the rate, unless there is a scheduler.
    """

    def __init__(
        self,
        *,
        lr: float = LEARNING_RATE,
        weight_decay: float = 0,
        fine_tune_epochs: int = 0,
        regularizer: Any = None,
        optimizer: Any = "adam",
        scheduler: Any = None,
    ) -> None:
        super().__init__()
        check_number("lr", lr, 1e-30)
        check_number("weight_decay", weight_decay)
        check_number("fine_tune_epochs", fine_tune_epochs, whole=True)
        self.save_hyperparameters(ignore="network")
        self.lr, self.weight_decay, self.fine_tune_epochs = lr, weight_decay, fine_tune_epochs
        self.stage = "train"
        self.unlogged: tuple[Any, int] = 0, 0
        self.choices: dict[str, Any] = {}
        self.choose(regularizer=regularizer, optimizer=optimizer, scheduler=scheduler)

    def choose(self, **choices: Any) -> None:
        """Replace the regularizer, optimizer or scheduler before training."""
        self.choices |= {group: specified(group, value) for group, value in choices.items()}
        self.hparams.update(choices)
        vars(self).pop("regularizer", None)

    @cached_property
    def regularizer(self) -> Any:
        """Built on first use, so that loading a checkpoint imports nothing that it names."""
        choice = self.choices["regularizer"]
        return build(choice) if isinstance(choice, dict) else choice

    def penalized(self, loss: Tensor) -> Tensor:
        """The loss plus the regularizer's penalty on the weight matrices that the loss depends on."""
        if self.regularizer is None:
            return loss
        weights = reached(loss, [one for one in self.parameters() if one.ndim > 1 and one.requires_grad])
        return loss + self.regularizer(weights) if weights else loss

    @torch.compiler.disable
    def log_mean(self, name: str, value: Tensor, n_rows: int, **options: Any) -> None:
        """Log the mean over the epoch's rows, in all processes."""
        # Lightning averages the processes' row counts as integers, so their sum has to divide evenly.
        weight = n_rows * (trainer.world_size if (trainer := find_trainer(self)) else 1)
        self.log(name, value, on_step=False, on_epoch=True, batch_size=weight, sync_dist=True, **options)

    @torch.compiler.disable
    def log_loss(self, loss: Tensor, n_rows: int) -> None:
        """For each training step. `log` costs a third of a small network's step, so steps are pooled."""
        if find_trainer(self) is None:
            return
        index, total, count = self.trainer.fit_loop.batch_idx, *self.unlogged
        total, count = (total, count) if index else (0, 0)
        total, count = self.unlogged = total + loss.detach().float() * n_rows, count + n_rows
        is_last = self.trainer.is_last_batch or self.global_step + 1 == self.trainer.max_steps
        if is_last or index % LOG_EVERY == LOG_EVERY - 1 or self.global_step == 0:
            self.unlogged = 0, 0
            self.log_mean(f"{self.stage}/loss", total / count, count, prog_bar=True)
            if self.stage != "train":  # for callbacks that monitor it in every stage
                self.log_mean("train/loss", total / count, count, logger=False)

    def configure_optimizers(self) -> Any:
        choices, trainer = self.choices, find_trainer(self)
        optimizer = make_optimizer(
            choices["optimizer"], self.parameters(), self.lr, self.weight_decay, trainer
        )
        if choices["scheduler"]:
            schedule = make_scheduler(choices["scheduler"], optimizer, self.trainer)
        elif self.fine_tune_epochs:
            schedule = fine_tuning(optimizer, self.fine_tune_epochs, self.trainer)
        else:
            return optimizer
        return {"optimizer": optimizer, "lr_scheduler": schedule}

    def companions(self) -> list[Callback]:
        return [UnevenBatchWeighting(), FiniteLoss()]

    def configure_callbacks(self) -> list[Callback]:
        present = {type(callback) for callback in self.trainer.callbacks}  # type: ignore[attr-defined]
        return [callback for callback in self.companions() if type(callback) not in present]

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        saved = checkpoint.get(self.CHECKPOINT_HYPER_PARAMS_KEY, {})
        saved.update(
            {name: described(one) if name in self.choices else plain(one) for name, one in saved.items()}
        )


@torch.compiler.disable
def reached(loss: Tensor, weights: list[Any]) -> list[Tensor]:
    """A weight that gets no gradient, as in a target network, would be driven to zero by a penalty alone."""
    seen, pending, leaves = set(), [loss.grad_fn], set()
    while pending:
        if (node := pending.pop()) is not None and node not in seen:
            if type(node).__name__ == "CheckpointFunctionBackward":  # it hides the weights that it uses
                return weights
            seen.add(node)
            leaves.add(id(getattr(node, "variable", None)))
            pending += [child for child, _ in node.next_functions]
    return [weight for weight in weights if id(weight) in leaves]
