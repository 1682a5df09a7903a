"""Checkpoints from which an interrupted run goes on as if it had been left alone."""

import csv
import io
import time
from pathlib import Path
from typing import Any

from lightning.pytorch import Callback, Trainer
from lightning.pytorch.loggers import CSVLogger

from semae.core.output import write_text


class Resumable(Callback):
    """Saves between epochs. ModelCheckpoint saves before an epoch's metrics are logged and its plateau
    scheduler has stepped, and by the clock only in mid-epoch. This has to be the Trainer's first callback.
    """

    fast_path = True

    def __init__(self, path: Path, seconds: float, logger: CSVLogger) -> None:
        self.path, self.seconds, self.logger = path, seconds, logger
        self.saved_at: float | None = None
        self.is_saving, self.logged = False, ""

    def on_train_epoch_start(self, trainer: Trainer, module: Any) -> None:
        if self.saved_at is None:
            self.saved_at = time.monotonic()
            # Lightning would treat this whole epoch as a restart, and skip its plateau scheduler.
            trainer.fit_loop.restarting = False
            self.replay(trainer)
        elif trainer.strategy.broadcast(time.monotonic() - self.saved_at >= self.seconds):
            self.save(trainer)
            self.saved_at = time.monotonic()

    def save(self, trainer: Trainer) -> None:
        self.is_saving = True
        trainer.save_checkpoint(self.path, weights_only=False)
        self.is_saving = False

    def on_save_checkpoint(self, trainer: Trainer, module: Any, checkpoint: dict[str, Any]) -> None:
        if self.is_saving and trainer.is_global_zero:
            # A resume rebuilds the module from its config, and these may hold objects that would not load.
            checkpoint.pop(module.CHECKPOINT_HYPER_PARAMS_KEY, None)
            self.logger.save()
            tables = Path(self.logger.root_dir).glob("*/metrics.csv")
            checkpoint["logged"] = {table.parent.name: table.read_bytes().decode() for table in tables}

    def on_load_checkpoint(self, trainer: Trainer, module: Any, checkpoint: dict[str, Any]) -> None:
        self.logged = checkpoint["logged"].get(self.path.stem, "")
        for stage in checkpoint["logged"].keys() - {self.path.stem} if trainer.is_global_zero else ():
            write_text(Path(self.logger.root_dir, stage, "metrics.csv"), checkpoint["logged"][stage])

    def replay(self, trainer: Trainer) -> None:
        """Each logger starts afresh, so it is given the curve up to the checkpoint."""
        for row in csv.DictReader(io.StringIO(self.logged)):
            step = int(row.pop("step"))
            metrics = {
                name: int(text) if text.isdecimal() else float(text) for name, text in row.items() if text
            }
            for logger in trainer.loggers:
                logger.log_metrics(metrics, step)
