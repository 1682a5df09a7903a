"""The rows of a pile whose modalities do not belong together."""

from dataclasses import dataclass

import numpy as np

from semae.data.dataset import Views, present
from semae.novelty.unsupervised_scoring import UnsupervisedScores
from semae.numerics.blocks import split_into_blocks
from semae.numerics.rows import normalize_rows
from semae.numerics.threads import map_in_threads_if_idle

ANCHORS, SAMPLE = 2000, 1000
ODDS_WEIGHT = 0.4
PAIR_POWER = 6  # a modality is judged mostly by the one that predicts it best
# A flag needs evidence above a floor, above a share of the best pair's separation, and beyond the pile's own
# upper quartile by some interquartile ranges.
FLOOR, OF_SEPARATION, RANGES = 1.3, 0.6, 1.4


@dataclass
class Mismatches:
    flagged: np.ndarray
    modality: np.ndarray  # the place of each row's odd one; of just two, the second

    @classmethod
    def of(cls, views: Views, pile: UnsupervisedScores, usual: np.ndarray, seed: int) -> Mismatches:
        """The detector's codes also disagree over small details, so its suspects get a second opinion."""
        log_odds = np.where(pile.odds.is_compared, pile.odds.mismatch, -np.inf)
        evidence, worst = np.full(log_odds.shape, -np.inf), log_odds.max(axis=0)
        compared, limit = (
            np.random.default_rng(seed).permutation(np.flatnonzero(usual & (worst > -np.inf))),
            np.inf,
        )
        if len(anchors := compared[worst[compared] < 3][:ANCHORS]):
            rows = np.union1d(np.flatnonzero(worst > 0), compared[:SAMPLE])
            evidence[:, rows] = (
                compute_neighbor_overlap_score(views, pile, rows, anchors) + ODDS_WEIGHT * log_odds[:, rows]
            )
            low, high = np.quantile(evidence[:, compared[:SAMPLE]].max(axis=0), [0.25, 0.75])
            separation = max(pair.separation for pair in pile.model.evidence_.pairs)
            limit = max(FLOOR, OF_SEPARATION * separation, high + RANGES * (high - low))
        flagged = (worst > 0) & (evidence.max(axis=0) > limit)
        return cls(flagged, len(evidence) - 1 - evidence[::-1].argmax(axis=0))


def embedded(views: Views, pile: UnsupervisedScores, place: int, rows: np.ndarray) -> np.ndarray:
    return pile.model.reference_.neighbours[place].embedding(list(views.values())[place][rows])


def compute_neighbor_overlap_score(
    views: Views, pile: UnsupervisedScores, rows: np.ndarray, anchors: np.ndarray
) -> np.ndarray:
    """Modalities x rows: minus the log of the neighbours that it shares with the others, over chance."""
    has, pairs = present(views), pile.model.evidence_.pairs
    places = sorted({place for pair in pairs for place in pair.modalities})
    points = {place: normalize_rows(embedded(views, pile, place, anchors)) for place in places}
    ranks = np.arange(len(anchors), dtype=np.float32)
    by_rank = np.exp(-ranks / (0.1 * len(anchors))) / (ranks + 2)

    def nearness(place: int, block: np.ndarray) -> np.ndarray:
        cosines = normalize_rows(embedded(views, pile, place, block)) @ points[place].T
        is_usable = has[anchors, place] & (block[:, None] != anchors)
        weights = np.empty_like(cosines)
        np.put_along_axis(weights, np.argsort(np.where(is_usable, -cosines, 2)), by_rank[None], axis=1)
        return weights * is_usable

    def pooled(block: np.ndarray) -> np.ndarray:
        near = {place: nearness(place, block) for place in places}
        totals, weights = np.zeros((2, len(views), len(block)))
        for pair in pairs:
            is_shared = has[anchors][:, pair.modalities].all(axis=1).astype(np.float32)
            first, second = (near[place] for place in pair.modalities)
            by_chance = (first @ is_shared) * (second @ is_shared) / max(is_shared.sum(), 1)
            lift = ((first * second).sum(axis=1) + 1e-12) / (by_chance + 1e-12)
            weight = pair.separation**PAIR_POWER * has[block][:, pair.modalities].all(axis=1)
            totals[pair.modalities] -= weight * np.log(lift + 0.01)
            weights[pair.modalities] += weight
        return totals / np.maximum(weights, 1e-12)

    return np.hstack(
        map_in_threads_if_idle(
            pooled, [rows[one] for one in split_into_blocks(len(rows), len(anchors), 2**19)]
        )
    )
