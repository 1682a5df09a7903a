"""The contrastive two-tower model."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from semae.core.errors import check_number
from semae.data.dataset import Widths
from semae.retrieval.deep.lightning_module import RetrievalModule
from semae.retrieval.deep.towers import Towers, perceptron
from semae.training.batches import Features


class ContrastiveModule(RetrievalModule):
    """A perceptron for each modality, trained to pick a row's partner from its batch. It needs no labels.

    In training, features get Gaussian `noise`, in units of their spread.
    """

    ALGORITHM_VERSION = 1

    def __init__(
        self,
        widths: Widths,
        hidden: Sequence[int] = (512,),
        code: int = 128,
        dropout: float = 0.3,
        noise: float = 0.4,
        temperature: float = 0.25,
        **options: Any,
    ) -> None:
        towers = Towers(widths, lambda width: perceptron(width, hidden, code, dropout))
        super().__init__(widths, towers, temperature, **options)
        check_number("noise", noise)
        self.noise = noise

    def loss(self, scaled: Features, labels: Tensor | None) -> Tensor:
        if self.training and self.noise:
            scaled = {name: rows + self.noise * torch.randn_like(rows) for name, rows in scaled.items()}
        return super().loss(scaled, labels)
