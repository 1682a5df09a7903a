"""How far each row of a pile lies from the bulk of it, on a scale that no small cluster can sway."""

from dataclasses import dataclass

import numpy as np

from semae.data.dataset import Views, count_rows, present
from semae.novelty.columns import ColumnScales
from semae.novelty.consensus.embedding import Embedding
from semae.novelty.consensus.geometry import Geometry
from semae.novelty.consensus.neighbours import marked
from semae.novelty.consensus.terms import contrast_at
from semae.numerics.blocks import split_into_blocks
from semae.numerics.rows import compute_squared_distances
from semae.numerics.threads import map_in_threads_if_idle

ANCHORS = 1000
NEIGHBOURHOOD = 0.1  # of the pile. A cluster much smaller than this cannot vouch for its members.


def joint_space(views: Views, tables: tuple[str, ...], seed: int) -> np.ndarray:
    """The modalities side by side, each weighted by how much structure it has. An absent one is all 0."""
    has, order = present(views), np.random.default_rng(seed).permutation(count_rows(views))
    ends = np.cumsum([view.shape[1] + 1 for view in views.values()])  # an embedding may add a column
    space = np.zeros((len(has), ends[-1]), dtype=np.float32)

    def fill(place: int) -> float:
        name, own = list(views)[place], has[:, place]
        rows = marked(views[name], own)
        geometry = Geometry("table") if name in tables else Geometry.of(rows, directional=True)
        embedded = Embedding.fit(rows, ColumnScales.fit(rows), geometry)(rows)
        sample = embedded[order[order < len(rows)][:ANCHORS]]
        nearest = np.sqrt(np.sort(compute_squared_distances(sample, sample))[:, :6].max(axis=1))
        weight = contrast_at(max(float(np.median(nearest)), 1e-3)) ** 0.5
        embedded *= weight**0.5
        space[own, ends[place] - embedded.shape[1] : ends[place]] = embedded
        return weight

    space /= sum(map_in_threads_if_idle(fill, np.flatnonzero(has.any(axis=0)).tolist())) ** 0.5
    return space


@dataclass
class GlobalKNNScores:
    distance: np.ndarray  # the mean to the nearest tenth of the pile
    is_core: np.ndarray  # no more remote than that tenth is, as in the middle of a large but sparse class

    @classmethod
    def of(cls, space: np.ndarray, seed: int) -> GlobalKNNScores:
        anchors = np.random.default_rng(seed).permutation(len(space))[:ANCHORS]
        points, own = space[anchors], np.full(len(space), -1)
        own[anchors] = np.arange(len(anchors))
        k = max(min(3, len(anchors) - 1), round(NEIGHBOURHOOD * len(anchors)))

        def measured(rows: np.ndarray | slice, values: np.ndarray) -> np.ndarray:
            squares = compute_squared_distances(space[rows], points)
            squares[own[rows] >= 0, own[rows][own[rows] >= 0]] = np.inf
            nearest = np.partition(squares, k - 1)[:, :k]
            is_near = (squares <= nearest[:, -1:]).astype(np.float32)
            return np.array([np.sqrt(nearest).mean(axis=1), is_near @ values / is_near.sum(axis=1)])

        of_anchors = measured(anchors, np.zeros(len(anchors), dtype=np.float32))[0]
        blocks = split_into_blocks(len(space), len(anchors), 2**18)
        distance, around = np.hstack(map_in_threads_if_idle(lambda rows: measured(rows, of_anchors), blocks))
        return cls(distance.astype(np.float64), distance <= around)

    def z_scores(self) -> np.ndarray:
        offsets = self.distance - np.median(self.distance)
        sizes = np.abs(offsets)
        return offsets / max(1.48 * np.median(sizes), 0.1 * np.quantile(sizes, 0.9), 1e-3)
