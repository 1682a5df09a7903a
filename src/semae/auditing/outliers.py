"""The outliers and mismatches of a pile."""

import numpy as np

from semae.auditing.findings import Finding
from semae.auditing.suggestions import better_fits
from semae.data.dataset import Dataset, Views, present, take
from semae.data.schema import Schema
from semae.novelty.explanation import FIELDS, responsible_columns
from semae.novelty.mismatches import Mismatches
from semae.novelty.model import Evaluation
from semae.novelty.pipeline import Columns
from semae.novelty.unsupervised_scoring import UnsupervisedScores, compute_outlier_threshold
from semae.numerics.neighbors import find_nearest_neighbors
from semae.numerics.row_hashing import count_earlier_duplicates, hash_rows

MAX_TAIL_DISTANCE = 0.9  # where rows lie about 1 from their centre
CLOSE, MAX_REFERENCE_ROWS = 0.25, 20_000


def odd_rows(
    pile: UnsupervisedScores, schema: Schema, rows: Dataset, views: Views, usual: np.ndarray, seed: int
) -> list[Finding]:
    """They must stand out from the rows that `usual` marks."""
    # In a coarse table most rows have a twin, and a row without one is not odd for that.
    usual = usual & (count_earlier_duplicates(hash_rows(views.values())) == 0)

    def stands_out(scores: np.ndarray) -> np.ndarray:
        known = scores[usual & ~np.isnan(scores)]
        return scores > (compute_outlier_threshold(known) if len(known) else np.inf)

    odds, names = pile.odds, np.array(list(views), dtype=object)
    mismatches = Mismatches.of(views, pile, usual, seed)
    # A modality like no other agrees with nothing, and a swap lies far from all whole rows.
    is_strange = np.any([stands_out(one) for one in odds.unusual], axis=0)
    is_far = stands_out(np.logaddexp(odds.new_kind, odds.one_unusual.max(axis=0)))
    is_outlier = np.where(mismatches.flagged, is_strange, is_far) & ~pile.remoteness.is_core
    is_outlier[is_outlier] = ~is_in_a_tail(pile, np.flatnonzero(is_outlier))
    mismatches.flagged &= ~is_outlier

    odd_one, has = names[mismatches.modality], present(views)
    two = has.sum(axis=1) == 2
    odd_one[two] = names[has[two].argmax(axis=1)] + "+" + odd_one[two]
    most_unusual = names[odds.one_unusual.argmax(axis=0)]
    columns = blamed_columns(pile, schema, rows, views, np.flatnonzero(is_outlier), most_unusual)
    suggestion = better_fits(views, pile, mismatches, seed)
    return [
        Finding("mismatch", mismatches.flagged, {"modality": odd_one, "suggestion": suggestion}),
        Finding("outlier", is_outlier, {"modality": most_unusual} | columns),
    ]


def is_in_a_tail(pile: UnsupervisedScores, rows: np.ndarray) -> np.ndarray:
    """With few dimensions, the rows that the pile set aside as remote go on from its bulk without a gap."""
    others, remoteness = (
        pile.space[:: 1 + len(pile.space) // MAX_REFERENCE_ROWS],
        pile.remoteness.distance[rows],
    )
    result = remoteness < MAX_TAIL_DISTANCE
    points = pile.space[rows[result]]
    companions = others[find_nearest_neighbors(others, points, 4)[:, -1]]
    result[result] = np.linalg.norm(points - companions, axis=1) < CLOSE * remoteness[result]
    return result


def blamed_columns(
    pile: UnsupervisedScores,
    schema: Schema,
    rows: Dataset,
    views: Views,
    outliers: np.ndarray,
    modality: np.ndarray,
) -> Columns:
    shares = Evaluation(outliers, explanation={name: 1.0 * (modality[outliers] == name) for name in views})
    found = responsible_columns(pile.model, schema, rows.take(outliers), take(views, outliers), shares)
    columns = {name: np.full(len(rows), None, dtype=object) for name in FIELDS[: len(found)]}
    for column, values in zip(columns.values(), found.values(), strict=True):
        column[outliers] = values
    return columns
