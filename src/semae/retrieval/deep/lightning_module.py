"""The base of every retriever that trains by gradients."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from semae.core.errors import SemaeError, check_number
from semae.data.dataset import Widths
from semae.retrieval.deep.contrast import contrastive_loss
from semae.retrieval.deep.scaler import StandardScaler, clip_row_norms
from semae.retrieval.ranking_steps import RankingSteps
from semae.training.base import GradientModule
from semae.training.batches import Features, features_of, labels_of, training_batches
from semae.training.scoring import evaluating


class RetrievalModule(RankingSteps, GradientModule):
    """A retriever that owns its scaler, which it fits on the training rows when training first starts.

    Give it a `network` from {modality: scaled batch} to {modality: embeddings}, which must work on any of
    the modalities, or override `embed`. The loss is contrastive at `temperature`, unless you override `loss`.
    With `needs_labels = True` a run gives it the labels, and their number if its constructor takes `classes`.
    `options` are as for NoveltyModule.
    """

    needs_labels = False
    sequences = False  # True keeps a sequence as rows x steps x features, in a run

    def __init__(
        self, widths: Widths, network: nn.Module | None = None, temperature: float = 0.25, **options: Any
    ) -> None:
        super().__init__(**options)
        check_number("temperature", temperature, 1e-3)
        self.scaler, self.temperature = StandardScaler(widths), temperature
        self.network: Any = network

    def embed(self, scaled: Features) -> Features:
        """Embeddings whose inner product is the similarity."""
        if self.network is None:
            raise SemaeError(f"{type(self).__name__} needs a network, or its own `embed`.")
        return {name: nn.functional.normalize(codes) for name, codes in self.network(scaled).items()}

    def loss(self, scaled: Features, labels: Tensor | None) -> Tensor:
        """The mean over the batch's rows. Labels are class numbers, or a matrix for several per row."""
        return contrastive_loss(self, self.embed(scaled), self.temperature)

    def forward(self, features: Mapping[str, Any]) -> Features:
        """Embeddings of the given modalities, from unscaled tensors or arrays."""
        return self.embed(self.scaler(features_of(features)))

    def setup(self, stage: str) -> None:
        super().setup(stage)
        if stage == "fit" and self.scaler.fitted is None:
            fitted = self.scaler.fit(map(features_of, training_batches(self.trainer)))
            self.scaler.use(self.trainer.strategy.broadcast(fitted))

    def loss_of(self, batch: Any) -> tuple[Tensor, int]:
        scaled = {name: clip_row_norms(rows) for name, rows in self.scaler(features_of(batch)).items()}
        labels = labels_of(batch)
        if self.needs_labels and (labels is None or (labels.ndim == 1 and labels.dtype is torch.bool)):
            raise SemaeError(f'{type(self).__name__} needs classes; give the datamodule job="retrieval".')
        labels = None if labels is None else labels.to(self.device, non_blocking=True)
        return self.loss(scaled, labels), len(next(iter(scaled.values())))

    def training_step(self, batch: Any, batch_idx: int = 0) -> Tensor:
        loss, n_rows = self.loss_of(batch)
        self.log_loss(loss, n_rows)
        return self.penalized(loss)

    def measure(self, batch: Any, prefix: str) -> None:
        with evaluating(self):
            self.log_mean(f"{prefix}/loss", *self.loss_of(batch), prog_bar=True)
            super().measure(batch, prefix)
