"""Every row's values over an epoch and over all processes, for metrics that must rank them together."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torchmetrics import Metric
from torchmetrics.utilities import dim_zero_cat


class PredictionAccumulator(Metric):
    """torchmetrics' own AUROC squashes each batch by itself, and its mAP drops scores below zero."""

    full_state_update = False
    values: list[Tensor]
    labels: list[Tensor]

    def __init__(self, **options: Any) -> None:
        super().__init__(compute_with_cache=False, **options)
        self.add_state("values", [], "cat")
        self.add_state("labels", [], "cat")
        self.widths: dict[str, int] = {}

    def update(self, columns: dict[str, Tensor], labels: Tensor) -> None:
        matrices = [values.reshape(len(labels), -1) for values in columns.values()]
        self.widths = {name: matrix.shape[1] for name, matrix in zip(columns, matrices, strict=True)}
        self.values.append(torch.cat(matrices, dim=1))
        self.labels.append(labels.to(matrices[0].device, torch.int64, non_blocking=True))

    def compute(self) -> Any:
        return dim_zero_cat(self.values), dim_zero_cat(self.labels)

    def drained(self) -> tuple[dict[str, np.ndarray], np.ndarray]:
        """Rows x width for each name, and the labels. It is empty again afterwards."""
        values, labels = self.compute()
        labels = labels.reshape(-1, *self.labels[0].shape[1:])
        parts = values.reshape(len(labels), -1).cpu().split(list(self.widths.values()), dim=1)
        self.reset()
        return {
            name: part.numpy() for name, part in zip(self.widths, parts, strict=True)
        }, labels.cpu().numpy()
