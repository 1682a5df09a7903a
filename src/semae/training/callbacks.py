"""Callbacks that watch a detector. Nothing that they measure feeds back into training by itself."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from lightning.pytorch import Callback, Trainer
from lightning.pytorch.utilities import move_data_to_device

from semae.core.errors import check_number
from semae.core.private_apis import get_logged_step
from semae.metrics.novelty import auc, sparsity
from semae.metrics.rank_tests import RankTest
from semae.training.batches import every_batch, features_of, labels_of
from semae.training.gathering import PredictionAccumulator
from semae.training.scoring import terms_of


def is_due(trainer: Trainer, module: Any, every: int) -> bool:
    epoch = trainer.current_epoch + 1
    return getattr(module, "stage", "train") == "train" and (
        epoch % every == 0 or epoch == trainer.max_epochs
    )


def is_detector(module: Any) -> bool:
    return getattr(module, "job", "novelty") == "novelty"


class ScoreCallback(Callback):
    """Gathers the raw score terms of all validation or test rows, and logs what `measure` makes of each."""

    def __init__(self) -> None:
        self.gathered = PredictionAccumulator()

    def measure(self, novel: np.ndarray, scores: np.ndarray, suffix: str) -> dict[str, float]:
        raise NotImplementedError

    def metrics(self, gathered: PredictionAccumulator, prefix: str) -> dict[str, float]:
        if not gathered.update_called:
            return {}
        terms, labels = gathered.drained()
        if (novel := labels > 0).all() or not novel.any():
            return {}
        parts = {f"/{name}": term[:, 0] for name, term in terms.items()}
        parts = {"": np.sum(list(parts.values()), axis=0)} | parts
        return {
            f"{prefix}/{name}": value
            for suffix, scores in parts.items()
            if suffix != "/total" or len(terms) > 1
            for name, value in self.measure(novel, scores, suffix).items()
        }

    def on_validation_batch_end(
        self, trainer: Trainer, module: Any, outputs: Any, batch: Any, *_: Any
    ) -> None:
        if is_detector(module) and not trainer.sanity_checking and (labels := labels_of(batch)) is not None:
            has_terms = isinstance(outputs, Mapping) and "terms" in outputs
            self.gathered.update(
                outputs["terms"] if has_terms else terms_of(module, features_of(batch)), labels
            )

    def on_test_batch_end(self, *arguments: Any) -> None:
        self.on_validation_batch_end(*arguments)

    def on_validation_epoch_end(self, trainer: Trainer, module: Any) -> None:
        module.log_dict(self.metrics(self.gathered, "val"), sync_dist=True)

    def on_test_epoch_end(self, trainer: Trainer, module: Any) -> None:
        module.log_dict(self.metrics(self.gathered, "test"), sync_dist=True)

    def on_exception(self, *_: Any) -> None:
        self.gathered.reset()


class AUC(ScoreCallback):
    """Logs `val/auc` and `test/auc`, and `.../auc/TERM` for each term. All raw scores are ranked together.

    With `every_n_epochs`, the datamodule's test rows are also scored during training, as `train/auc`. That
    goes straight to the loggers, so that no callback can monitor it and select by test labels.
    """

    fast_path = True

    def __init__(self, every_n_epochs: int | None = None) -> None:
        super().__init__()
        if every_n_epochs is not None:
            check_number("callbacks.auc.every_n_epochs", every_n_epochs, 1, whole=True)
        self.every_n_epochs = every_n_epochs
        self.test_loader: Any = None
        self.curve = PredictionAccumulator(sync_on_compute=False)

    def measure(self, novel: np.ndarray, scores: np.ndarray, suffix: str) -> dict[str, float]:
        return {f"auc{suffix}": auc(novel, scores)}

    def on_fit_start(self, trainer: Trainer, module: Any) -> None:
        data: Any = trainer.datamodule  # type: ignore[attr-defined]
        is_wanted = self.every_n_epochs and is_detector(module) and trainer.is_global_zero and trainer.loggers
        has_rows = data is not None and getattr(data, "parts", {"test": True})["test"]
        self.test_loader = data.test_dataloader() if is_wanted and has_rows else None

    def on_train_epoch_end(self, trainer: Trainer, module: Any) -> None:
        if self.test_loader is None or not is_due(trainer, module, self.every_n_epochs or 1):
            return
        for batch in every_batch(self.test_loader):
            if (labels := labels_of(batch)) is not None:
                self.curve.update(
                    terms_of(module, move_data_to_device(features_of(batch), module.device)), labels
                )
        if metrics := self.metrics(self.curve, "train"):
            for logger in trainer.loggers:
                logger.log_metrics(metrics | {"epoch": trainer.current_epoch}, get_logged_step(trainer))


class KruskalWallis(ScoreCallback):
    """Tests normal against novel scores on validation and test rows, for the score and for each term.

    It logs `test/kruskal_wallis/H` and `/p`, and `test/kruskal_wallis/TERM/H` and `/p`; likewise for `val`.
    The test is two-sided, so a term that ranks novel rows lowest is significant too. Tied scores log nothing.
    """

    fast_path = True

    def measure(self, novel: np.ndarray, scores: np.ndarray, suffix: str) -> dict[str, float]:
        test = RankTest.of([scores[~novel].tolist(), scores[novel].tolist()])
        return {f"kruskal_wallis{suffix}/H": test.h, f"kruskal_wallis{suffix}/p": test.p} if test else {}


class Sparsity(Callback):
    """Logs the shares of weights near zero and the mean |w|, `times_per_run` times and in a test."""

    fast_path = True

    def __init__(self, times_per_run: int = 10) -> None:
        check_number("callbacks.sparsity.times_per_run", times_per_run, 1, whole=True)
        self.times_per_run = times_per_run

    def measure(self, module: Any, prefix: str) -> None:
        if weights := [one.detach().float().cpu().numpy() for one in module.parameters() if one.ndim > 1]:
            module.log_dict(
                {f"{prefix}/{name}": value for name, value in sparsity(weights).items()}, sync_dist=True
            )

    def on_train_epoch_end(self, trainer: Trainer, module: Any) -> None:
        if is_due(trainer, module, max(1, round((trainer.max_epochs or 1) / self.times_per_run))):
            self.measure(module, "train")

    def on_test_epoch_end(self, trainer: Trainer, module: Any) -> None:
        self.measure(module, "test")
