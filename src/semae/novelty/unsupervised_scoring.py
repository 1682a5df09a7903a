"""Rows with novelties among them, each judged by the others."""

from dataclasses import dataclass, replace

import numpy as np

from semae.data.dataset import Views
from semae.novelty.consensus.detector import Consensus
from semae.novelty.consensus.odds import HypothesisLogOdds
from semae.novelty.global_knn_score import GlobalKNNScores, joint_space
from semae.novelty.sample_groups import N_FOLDS, Dependence
from semae.training.context import Context

REMOTE_SHARE = 0.25
FENCE = 3.0
PLENTY_OF_ROWS = 10_000  # past this, two folds and approximate neighbours are enough


def highest(scores: np.ndarray, share: float) -> np.ndarray:
    """Rows that tie at the limit are left out."""
    return scores > np.quantile(scores, 1 - share)


def compute_outlier_threshold(scores: np.ndarray) -> float:
    """Where scores begin to stand out: a tail that thins exponentially has one row in 250 beyond it."""
    middle, high = np.quantile(scores, [0.5, 0.85])
    return float(high + FENCE * (high - middle))


class PileModel(Consensus):
    exact_rows = PLENTY_OF_ROWS


@dataclass
class UnsupervisedScores:
    """The default detector, fitted so that remote rows are nobody's neighbours, and its held-out verdicts."""

    model: Consensus
    odds: HypothesisLogOdds
    space: np.ndarray
    remoteness: GlobalKNNScores
    folds: np.ndarray

    @classmethod
    def of(cls, views: Views, groups: np.ndarray | None, context: Context) -> UnsupervisedScores:
        model = PileModel()
        model.check(views)
        space = joint_space(views, context.tables, context.seed)
        # In a sorted file, a stretch that is held out would take a whole class with it.
        n_folds = 2 if len(space) > PLENTY_OF_ROWS else N_FOLDS
        folds = Dependence.of(views, groups, in_time=False).folds(context.seed, n_folds)
        remoteness = GlobalKNNScores.of(space, context.seed)
        distance, is_fringe = remoteness.distance, ~remoteness.is_core
        suspects = is_fringe & (distance > compute_outlier_threshold(distance))
        if context.suspects is not None:
            suspects |= context.suspects
        model.fit(
            views,
            replace(
                context, folds=folds, suspects=suspects, remote=is_fringe & highest(distance, REMOTE_SHARE)
            ),
        )
        odds = model.held_out_odds()
        odds.temper_with(remoteness.z_scores())
        return cls(model, odds, space, remoteness, folds)
