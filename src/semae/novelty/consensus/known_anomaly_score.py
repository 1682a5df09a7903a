"""How much a row is like the known novelties."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from semae.core.state import Storable
from semae.data.dataset import Views, present
from semae.novelty.consensus.evidence import StoufferCombiner, correlation
from semae.novelty.consensus.neighbours import marked
from semae.novelty.consensus.reference import Reference, key
from semae.novelty.consensus.terms import moments
from semae.novelty.cross_fitting import Measures
from semae.numerics.blocks import split_into_blocks
from semae.numerics.folds import get_fold_masks
from semae.numerics.l2_index import IVFQuantizer, L2Index
from semae.numerics.rows import compute_squared_norms

NEAREST = 5
MOST_BOUNDARY_ROWS = 2000  # of each side
LONGEST = 6.0  # normal rows have a length of about 1, and one wild example must not decide the boundary
# Of the distance to normal rows over that to novelties, the side of the boundary, and the distance alone.
BLEND = np.array([2, 1, 0.7])


def bounded(embedded: np.ndarray) -> np.ndarray:
    return embedded / np.maximum(np.sqrt(compute_squared_norms(embedded)) / LONGEST, 1)[:, None]


def boundary(normal: np.ndarray, novel: np.ndarray) -> np.ndarray:
    """The direction of a logistic regression in which both sides weigh the same."""
    from sklearn.linear_model import LogisticRegression

    sides = [bounded(side[:: 1 + len(side) // MOST_BOUNDARY_ROWS]) for side in (normal, novel)]
    penalty = min(normal.shape[1], 30) ** -0.5
    regression = LogisticRegression(alpha=penalty, class_weight="balanced", max_iter=1000)
    direction = regression.fit(np.vstack(sides), np.repeat([0, 1], list(map(len, sides)))).coef_[0]
    return direction / max(np.linalg.norm(direction), 1e-12)


@dataclass
class ModalityAnomalyScorer(Storable):
    """The known novelties in one modality."""

    index: L2Index
    direction: np.ndarray
    weights: np.ndarray
    offset: float

    @classmethod
    def fit(
        cls,
        novel: np.ndarray,
        normal: np.ndarray,
        distance: np.ndarray,
        folds: np.ndarray,
        trusted: np.ndarray,
    ) -> tuple[ModalityAnomalyScorer, np.ndarray]:
        """Also returns the normal rows' held-out z-scores."""
        index = L2Index.build(novel, NEAREST, IVFQuantizer.fit(novel, NEAREST, seed=0))
        fitted = cls(index, boundary(marked(normal, trusted), novel), np.zeros(0), 0)
        measures = fitted.measures(normal, distance)
        for held in get_fold_masks(folds):
            if (rest := trusted & ~held).any():
                measures[held, 1] = bounded(normal[held]) @ boundary(normal[rest], novel)
        usual = measures[trusted & ~np.isnan(distance)]
        weights = BLEND / moments(usual, 1e-2)[1]
        mean, spread = moments(usual @ weights, 1)
        fitted.weights, fitted.offset = weights / spread, float(mean / spread)
        return fitted, measures @ fitted.weights - fitted.offset

    def measures(self, embedded: np.ndarray, distance: np.ndarray) -> np.ndarray:
        nearest = self.index.find_neighbors(embedded, min(NEAREST, len(self.index.searchable_indexes)))
        apart = np.empty(nearest.shape)
        for rows in split_into_blocks(len(nearest), nearest.shape[1] * embedded.shape[1], 2**18):
            apart[rows] = np.linalg.norm(self.index.rows[nearest[rows]] - embedded[rows, None], axis=2)
        # A soft minimum, so that several examples nearby count for more than one.
        to_novel, to_normal = np.log(((apart + 0.01) ** -4).sum(axis=1)) / -4, np.log(distance)
        return np.column_stack([to_normal - to_novel, bounded(embedded) @ self.direction, to_normal])

    def __call__(self, embedded: np.ndarray, distance: np.ndarray) -> np.ndarray:
        return self.measures(embedded, distance) @ self.weights - self.offset


@dataclass
class KnownAnomalyScorer(Storable):
    examples: dict[int, ModalityAnomalyScorer]  # by the modality's place
    importance: np.ndarray
    correlation: np.ndarray

    @classmethod
    def fit(
        cls,
        reference: Reference,
        novelties: Views,
        views: Views,
        held_out: Measures,
        importance: np.ndarray,
        folds: np.ndarray,
        trusted: np.ndarray,
    ) -> tuple[KnownAnomalyScorer, np.ndarray]:
        """Also returns the training rows' held-out z-scores, rows x modalities."""
        has, shown = present(views), present(novelties)
        examples, z_scores = {}, np.full(has.shape, np.nan, dtype=np.float32)
        for place, name in enumerate(views):
            if shown[:, place].any():
                embed, own = reference.neighbours[place].embedding, has[:, place]
                examples[place], z_scores[own, place] = ModalityAnomalyScorer.fit(
                    embed(novelties[name][shown[:, place]]),
                    embed(marked(views[name], own)),
                    held_out[key(place)][own, 0],
                    folds[own],
                    trusted[own],
                )
        return cls(examples, importance, correlation(z_scores[trusted])), z_scores

    def z_scores(self, reference: Reference, views: Views, measures: Measures) -> np.ndarray:
        has, matrices = present(views), list(views.values())
        z_scores = np.full(has.shape, np.nan)
        for place, examples in self.examples.items():
            embedded = reference.neighbours[place].embedding(marked(matrices[place], own := has[:, place]))
            z_scores[own, place] = examples(embedded, measures[key(place)][own, 0])
        return z_scores

    @cached_property
    def _pool(self) -> StoufferCombiner:
        return StoufferCombiner(
            np.ones((1, len(self.importance)), dtype=bool), self.importance, self.correlation
        )

    def pooled(self, z_scores: np.ndarray, pattern: np.ndarray | None) -> np.ndarray:
        """NaN for a row that shares no modality with the examples."""
        terms = np.where(True if pattern is None else pattern, z_scores, np.nan).T.astype(np.float64)
        return np.where(np.isnan(terms).all(axis=0), np.nan, self._pool(terms)[0][0])
