"""Simulated queries about given items, on which an approximate index measures its recall."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class QuerySimulator:
    """The embeddings of paired training rows, in a query modality and in the gallery's."""

    queries: np.ndarray
    items: np.ndarray

    def simulate(self, items: np.ndarray) -> np.ndarray:
        """For each item, its least-squares query by column plus the residual of a training pair."""
        centered = self.items - self.items.mean(axis=0)
        covariance = (centered * (self.queries - self.queries.mean(axis=0))).mean(axis=0)
        variance = centered.var(axis=0)
        slopes = np.divide(covariance, variance, out=np.zeros_like(variance), where=variance > 0)
        pairs = np.arange(len(items)) % len(self.items)
        return self.queries[pairs] + slopes * (items - self.items[pairs])
