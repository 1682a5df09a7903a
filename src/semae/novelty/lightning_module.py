"""The base of every detector's LightningModule."""

from collections.abc import Mapping
from typing import Any

import torch
from lightning.pytorch import Callback
from torch import Tensor, nn

from semae.core.errors import SemaeError
from semae.data.dataset import Widths
from semae.training.base import GradientModule
from semae.training.batches import Features, features_of, labels_of, training_batches
from semae.training.checks import ModuleContractCheck
from semae.training.scaler import Scaler
from semae.training.scoring import Terms, evaluating, named, terms_of, total


class NoveltyModule(GradientModule):
    """A detector that owns its min-max scaler, which it fits on the training rows when training first starts.

    Batches are unscaled, and so is what `forward` and `score` take. Give it a `network` from scaled features
    to score terms, or override `terms`; override `loss` if that is not the mean score. `options` are `lr`,
    `weight_decay`, `fine_tune_epochs`, `regularizer`, `optimizer` and `scheduler`.

    It logs `train/loss` without the penalty, and `val/loss` and `test/loss` over the normal rows.
    """

    job = "novelty"
    sequences = False  # True keeps a sequence as rows x steps x features, in a run
    takes_doubles = True
    fast_path = True

    def __init__(self, widths: Widths, network: nn.Module | None = None, **options: Any) -> None:
        super().__init__(**options)
        self.scaler = Scaler(widths)
        self.network: Any = network

    def terms(self, scaled: Features) -> Terms | Tensor:
        """Named terms whose sum is the score, or the score itself: a value per row, higher if novel."""
        if self.network is None:
            raise SemaeError(f"{type(self).__name__} needs a network, or its own `terms`.")
        return self.network(scaled)

    def loss(self, scaled: Features) -> Tensor:
        return total(named(self.terms(scaled))).mean()

    def forward(self, features: Mapping[str, Any]) -> Terms:
        return named(self.terms(self.scaler(features_of(features))))

    def score(self, features: Mapping[str, Any]) -> Tensor:
        """Each row's novelty in fp32, from unscaled tensors or arrays."""
        return total(terms_of(self, features_of(features)))

    def setup(self, stage: str) -> None:
        if stage == "fit" and self.scaler.fitted is None:
            fitted = self.scaler.fit(map(features_of, training_batches(self.trainer)))
            self.scaler.use(self.trainer.strategy.broadcast(fitted))

    def training_step(self, batch: Any, batch_idx: int = 0) -> Tensor:
        scaled = self.scaler(features_of(batch))
        loss = self.loss(scaled)
        self.log_loss(loss, len(next(iter(scaled.values()))))
        return self.penalized(loss)

    def validation_step(self, batch: Any, batch_idx: int = 0, dataloader_idx: int = 0) -> dict[str, Any]:
        return self.measure(batch, "val")

    def test_step(self, batch: Any, batch_idx: int = 0, dataloader_idx: int = 0) -> dict[str, Any]:
        return self.measure(batch, "test")

    def predict_step(self, batch: Any, batch_idx: int = 0, dataloader_idx: int = 0) -> Tensor:
        return self.score(batch)

    def measure(self, batch: Any, prefix: str) -> dict[str, Any]:
        features, labels = features_of(batch), labels_of(batch)
        terms = terms_of(self, features)
        scores = total(terms)
        normal = torch.arange(len(scores)) if labels is None else (labels.cpu() <= 0).nonzero()[:, 0]
        rows = normal.to(scores.device, non_blocking=True)
        if not len(normal):
            loss = scores.new_zeros(())
        elif type(self).loss is NoveltyModule.loss:
            loss = scores[rows].mean()
        else:
            with evaluating(self):
                loss = self.loss({name: values[rows] for name, values in self.scaler(features).items()})
        self.log_mean(f"{prefix}/loss", loss, len(normal), prog_bar=True)
        return {"score": scores, "terms": terms}

    def companions(self) -> list[Callback]:
        return [*super().companions(), ModuleContractCheck(NoveltyModule)]
