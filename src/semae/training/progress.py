"""One progress bar for a whole fit. Lightning's has one per epoch, which here may take a millisecond."""

from typing import Any

from lightning.pytorch import Callback, Trainer
from tqdm import tqdm


class EpochBar(Callback):
    fast_path = True

    def __init__(self, stage: str) -> None:
        self.stage = stage
        self.bar: Any = None

    def on_train_start(self, trainer: Trainer, module: Any) -> None:
        self.bar = tqdm(
            total=trainer.max_epochs,
            initial=trainer.current_epoch,
            desc=self.stage,
            unit="epoch",
            leave=False,
            disable=None if trainer.is_global_zero else True,
        )

    def on_train_epoch_end(self, trainer: Trainer, module: Any) -> None:
        if (loss := trainer.callback_metrics.get("train/loss")) is not None:
            self.bar.set_postfix(loss=f"{loss:.4g}", refresh=False)
        self.bar.update()

    def on_train_end(self, *_: Any) -> None:
        if self.bar is not None:
            self.bar.close()

    def on_exception(self, *_: Any) -> None:
        self.on_train_end()
