"""How far one modality of a row lies from the training rows."""

from dataclasses import dataclass

import numpy as np

from semae.core.state import Storable
from semae.novelty.columns import ColumnScales
from semae.novelty.consensus.embedding import Embedding
from semae.novelty.consensus.geometry import Geometry
from semae.novelty.model import Expectation
from semae.numerics.blocks import split_into_blocks
from semae.numerics.l2_index import IVFQuantizer, L2Index
from semae.numerics.local_reconstruction import compute_offset_gram, solve_reconstruction
from semae.numerics.projection import MIN_PROJECTED_ROWS
from semae.numerics.rows import compute_squared_norms
from semae.numerics.threads import map_in_threads_if_idle

MEASURES = ("distance", "residual", "size", "radius", "out_of_range", "changed")
HULL_FACTOR, HULL_RIDGE = 2, 0.1  # the blend takes this many times k neighbours
LEAST_SQUARE = 1e-4  # keeps a root from magnifying the rounding error between equal rows


def marked(rows: np.ndarray, mask: np.ndarray) -> np.ndarray:
    return rows if mask.all() else rows[mask]


@dataclass(frozen=True)
class NeighborSearchConfig:
    """What is decided once from all of a modality's rows, so that every fold measures alike."""

    geometry: Geometry
    k: int
    layout: IVFQuantizer

    @classmethod
    def of(
        cls,
        rows: np.ndarray,
        geometry: Geometry,
        neighbours: int,
        most_rows: int | None,
        exact_rows: int,
        seed: int,
    ) -> NeighborSearchConfig:
        count = min(len(rows), most_rows or len(rows))
        k = max(1, min(neighbours, count // 4))
        if count < MIN_PROJECTED_ROWS:
            return cls(geometry, k, IVFQuantizer())
        embedded = Embedding.fit(rows, ColumnScales.fit(rows), geometry)(rows)
        return cls(
            geometry,
            k,
            IVFQuantizer.fit(
                embedded, HULL_FACTOR * k, seed, exact_rows if count > exact_rows else len(rows)
            ),
        )


@dataclass
class NeighborQueryResult:
    """Rows of one modality among its training rows."""

    embedded: np.ndarray
    nearest: np.ndarray
    measures: np.ndarray  # rows x MEASURES

    def take(self, rows: np.ndarray) -> NeighborQueryResult:
        return NeighborQueryResult(self.embedded[rows], self.nearest[rows], self.measures[rows])


@dataclass
class Neighbours(Storable):
    columns: ColumnScales | None  # None in a model from before format 3, which kept no ranges
    embedding: Embedding
    index: L2Index
    k: int

    @classmethod
    def fit(
        cls, view: np.ndarray, kept: np.ndarray, trusted: np.ndarray, plan: NeighborSearchConfig
    ) -> Neighbours:
        """On the rows that `kept` marks. Only trusted ones are neighbours, unless that leaves too few."""
        rows, layout = marked(view, kept), plan.layout.select_rows(kept[~np.isnan(view[:, 0])])
        columns = ColumnScales.fit(rows)
        embedding = Embedding.fit(rows, columns, plan.geometry)
        count = HULL_FACTOR * plan.k
        findable = trusted[kept] if trusted[kept].sum() >= count else None
        return cls(columns, embedding, L2Index.build(embedding(rows), count, layout, findable), plan.k)

    @property
    def count(self) -> int:
        return HULL_FACTOR * self.k

    @property
    def varies(self) -> bool:
        return self.columns is not None and bool(self.columns.varies.any())

    def expected(self, rows: np.ndarray) -> Expectation:
        """Each column's median among a row's neighbours."""
        nearest = self.index.find_neighbors(self.embedding(rows), self.count)
        values = np.concatenate(
            [
                np.median(self.embedding.restored(self.index.rows[nearest[block]]), axis=1)
                for block in split_into_blocks(len(rows), self.count * rows.shape[1], 2**19)
            ]
        )
        if self.columns is None:
            return Expectation(values, self.embedding.units)
        return Expectation(values.clip(self.columns.low, self.columns.high), self.columns.units)

    def query_neighbors(self, rows: np.ndarray) -> NeighborQueryResult:
        embedded = self.embedding(rows)
        nearest = self.index.find_neighbors(embedded, self.count)
        measures = np.zeros((len(rows), len(MEASURES)))

        def fill(block: slice) -> None:
            offsets = self.index.rows.take(nearest[block], axis=0)
            offsets -= embedded[block, None]
            measures[block, :3] = local_fit(offsets, self.k)
            measures[block, 3] = np.sqrt(compute_squared_norms(embedded[block]))
            if self.columns is not None:
                measures[block, 4:] = np.log1p(self.columns.excess(rows[block]).clip(max=1e12))

        map_in_threads_if_idle(
            fill, split_into_blocks(len(rows), self.count * max(rows.shape[1], self.count), 2**19)
        )
        return NeighborQueryResult(embedded, nearest, measures)


def local_fit(offsets: np.ndarray, k: int) -> np.ndarray:
    """The first three MEASURES, from rows x neighbours x each neighbour's offset from the row.

    The distance is the mean to the k nearest. The residual is the error of the best blend of all neighbours,
    a small autoencoder that forgives moves along the data and not across it. The size is their own spread.
    """
    gram = compute_offset_gram(offsets)
    squares = np.einsum("nii->ni", gram).copy()
    distance = np.sqrt(np.maximum(np.sort(squares)[:, :k], LEAST_SQUARE)).mean(axis=1)
    size = np.sqrt(np.maximum(squares.mean(axis=1) - gram.mean(axis=(1, 2)), 0))
    _, residual = solve_reconstruction(gram, HULL_RIDGE * squares.mean(axis=1, keepdims=True) + LEAST_SQUARE)
    return np.column_stack([distance, residual, size])
