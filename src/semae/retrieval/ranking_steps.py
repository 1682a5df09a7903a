"""Validation and test epochs that rank all rows together."""

from typing import Any

import torch
from lightning.pytorch import LightningModule

from semae.metrics.ranking import evaluate_directions, partner_metrics, ranking_metrics
from semae.training.batches import Features, labels_of
from semae.training.gathering import PredictionAccumulator


class RankingSteps(LightningModule):
    """For a module that maps features to embeddings. It logs `val/map_mean`, `val/recall10_mean` and the
    others that a run has, and the same for `test`."""

    job = "retrieval"
    takes_doubles = True

    def setup(self, stage: str) -> None:
        # Not a submodule: it has no part in a checkpoint, and must not be cast with the weights.
        vars(self)["embedded"] = PredictionAccumulator()

    def measure(self, batch: Any, prefix: str) -> None:
        if not self.trainer.sanity_checking:
            embeddings, labels = self(batch), labels_of(batch)
            self.has_labels = labels is not None
            blank = torch.zeros(len(next(iter(embeddings.values()))))
            vars(self)["embedded"].update(embeddings, blank if labels is None else labels)

    def validation_step(self, batch: Any, batch_idx: int = 0) -> None:
        self.measure(batch, "val")

    def test_step(self, batch: Any, batch_idx: int = 0) -> None:
        self.measure(batch, "test")

    def predict_step(self, batch: Any, batch_idx: int = 0) -> Features:
        return self(batch)

    def on_validation_epoch_end(self) -> None:
        self.log_ranking("val")

    def on_test_epoch_end(self) -> None:
        self.log_ranking("test")

    def log_ranking(self, prefix: str) -> None:
        if (gathered := vars(self)["embedded"]).update_called:
            embeddings, labels = gathered.drained()
            rankings = evaluate_directions(embeddings, labels if self.has_labels else None)
            metrics = ranking_metrics(rankings) | partner_metrics(embeddings)
            self.log_dict({f"{prefix}/{name}": value for name, value in metrics.items()}, sync_dist=True)
