"""One modality's rows in a space where distances mean the same whatever its units."""

from dataclasses import dataclass

import numpy as np

from semae.core.state import Storable
from semae.novelty.columns import ColumnScales, sample_of
from semae.novelty.consensus.geometry import Geometry
from semae.numerics.blocks import split_into_blocks
from semae.numerics.rows import compute_squared_norms
from semae.numerics.threads import map_in_threads_if_idle

KNEE = 2.0  # spreads from the centre, past which a table's values grow like their logarithm
WIDEST = 3.0  # a column with far-off modes must not shrink all other distances to nothing
FARTHEST = 1e12  # its square still fits a float32


@dataclass
class Embedding(Storable):
    """A table's row keeps its position. A vector becomes its direction, plus one column for its length.

    Direction is what separates documents, histograms and learned embeddings, and the length column keeps a
    fault in gain visible. In a table each column has its own unit and origin, so direction means nothing.
    """

    kind: str  # of Geometry
    origin: np.ndarray
    units: np.ndarray
    limits: np.ndarray  # in those units
    power: float
    knee: float | None
    least_length: float | None  # None keeps positions instead of directions
    centre: np.ndarray
    weights: np.ndarray

    @classmethod
    def fit(cls, rows: np.ndarray, columns: ColumnScales, geometry: Geometry) -> Embedding:
        sample, varies = sample_of(rows), columns.varies
        if geometry.kind != "vector" or not varies.any():
            # Where columns are alike, their large values are the signal; in a table they may be glitches.
            by_range = np.minimum((columns.high - columns.low) / 2, 20 * columns.spread)
            units = np.where(
                varies, columns.spread if geometry.kind == "table" else by_range, 10 * columns.units
            )
            # Any change in a constant counts as much as a value that just one training row has.
            limits = np.where(varies, FARTHEST, len(rows) ** 0.25 if geometry.kind == "table" else 2)
            embedding = cls(
                geometry.kind, columns.centre, units, limits, 1.0, KNEE, None, np.zeros(0), np.zeros(0)
            )
        else:
            # Large and far-off columns are brought into line without inflating the nearly constant ones.
            units = columns.spread + 2 * np.median(columns.spread[varies])
            origin = np.where(np.abs(columns.centre) > 30 * units, columns.centre, 0)
            limits = np.full(len(units), FARTHEST)
            embedding = cls(
                geometry.kind, origin, units, limits, geometry.power, None, None, np.zeros(0), np.zeros(0)
            )
            lengths = np.sqrt(compute_squared_norms(embedding.scaled(sample)))
            embedding.least_length = 0.05 * float(np.median(lengths[lengths > 0]) if lengths.any() else 1)

        features = embedding.features(sample)
        embedding.centre, spread = (
            features.mean(axis=0, dtype=np.float64),
            features.std(axis=0, dtype=np.float64),
        )
        weights = np.ones(len(spread))
        if embedding.least_length is not None:
            weights[:-1] = 1 / (spread[:-1] + spread[:-1].mean() + 1e-12)
            share = max(1 / rows.shape[1], 0.01) ** 0.5
            weights[-1] = share * np.linalg.norm((weights * spread)[:-1]) / max(spread[-1], 0.02)
        total = np.linalg.norm(np.minimum(weights * spread, WIDEST)) if varies.any() else 0
        embedding.weights = weights / (total or 1)
        return embedding

    def scaled(self, rows: np.ndarray) -> np.ndarray:
        kind = rows.dtype
        with np.errstate(over="ignore", invalid="ignore"):
            values = rows - self.origin.astype(kind)
            values /= np.maximum(self.units.astype(kind), np.finfo(kind).tiny)
        limits = self.limits.astype(kind)
        np.fmax(np.fmin(values, limits, out=values), -limits, out=values)
        if self.knee is not None:
            return self.knee * np.arcsinh(values / self.knee)
        return values if self.power == 1 else np.copysign(np.abs(values) ** self.power, values)

    def features(self, rows: np.ndarray) -> np.ndarray:
        values = self.scaled(rows)
        if self.least_length is None:
            return values
        lengths = np.sqrt(compute_squared_norms(values))[:, None] + self.least_length
        return np.concatenate([values / lengths, np.log(lengths)], axis=1)

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        """Training rows come out centred, with a mean squared length of 1."""
        embedded = np.empty((len(rows), len(self.weights)), dtype=np.float32)

        def fill(block: slice) -> None:
            features = self.features(rows[block])
            features -= self.centre.astype(features.dtype)
            features *= self.weights.astype(features.dtype)
            embedded[block] = features.clip(-FARTHEST, FARTHEST, out=features)

        map_in_threads_if_idle(fill, split_into_blocks(len(rows), rows.shape[1], 2**18))
        return embedded

    def restored(self, embedded: np.ndarray) -> np.ndarray:
        """The inverse, to float32's precision."""
        values = embedded / self.weights + self.centre
        if self.least_length is not None:
            values = values[..., :-1] * np.exp(values[..., -1:])
        if self.knee is not None:
            values = self.knee * np.sinh(values / self.knee)
        return np.copysign(np.abs(values) ** (1 / self.power), values) * self.units + self.origin
