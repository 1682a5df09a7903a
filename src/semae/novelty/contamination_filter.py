"""Which training rows to trust, where a share of them may be novel."""

from dataclasses import replace

import numpy as np

from semae.data.dataset import Views
from semae.novelty.mismatches import Mismatches
from semae.novelty.unsupervised_scoring import UnsupervisedScores, compute_outlier_threshold, highest
from semae.training.context import Context

MIN_MISMATCH_FRACTION = 0.7


def mask_extreme_outliers(scores: np.ndarray, contamination: float) -> np.ndarray:
    return highest(scores, contamination) & (scores > compute_outlier_threshold(scores))


def with_trust(views: Views, groups: np.ndarray | None, context: Context, contamination: float) -> Context:
    """Names the suspects, and a wider ring of remote rows: most novelties hide among the normal fringe."""
    pile = UnsupervisedScores.of(views, groups, context)
    suspects = highest(pile.odds.score(), contamination)
    swaps = Mismatches.of(views, pile, np.ones(len(suspects), dtype=bool), context.seed).flagged
    if (
        swaps.mean() >= MIN_MISMATCH_FRACTION * contamination
    ):  # the other suspects are the normal rows that teach the most
        suspects = swaps | mask_extreme_outliers(pile.odds.new_kind, contamination)
    remote = highest(pile.odds.new_kind, min(4 * contamination, contamination + 0.2))
    return replace(context, suspects=suspects, remote=remote & ~pile.remoteness.is_core)
