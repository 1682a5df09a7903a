"""Rows whose features speak for another class than their label."""

import warnings

import numpy as np

from semae.numerics.blocks import split_into_blocks
from semae.numerics.folds import get_fold_masks
from semae.numerics.neighbors import augment_gallery, search_augmented_gallery
from semae.numerics.projection import find_principal_axes

WIDTH, NEIGHBOURS, MOST_ROWS = 64, 10, 8000
LEAST_CLASS, MOST_CLASSES = 8, 300
MAX_GIVEN_LABEL_PROBABILITY, MIN_PREDICTED_PROBABILITY, MIN_CLASS_RECALL = 0.1, 0.5, 0.5


def why_unchecked(labels: np.ndarray) -> str:
    if labels.ndim > 1:
        return "rows have several"
    judged = int((np.unique(labels, return_counts=True)[1] >= LEAST_CLASS).sum())
    if judged > MOST_CLASSES:
        return f"there are more than {MOST_CLASSES} classes"
    return f"it takes two classes of {LEAST_CLASS} rows" if judged < 2 else ""


def likelier_labels(space: np.ndarray, labels: np.ndarray, folds: np.ndarray, seed: int) -> np.ndarray:
    """A class that the features do not reveal is never doubted."""
    rng, result = np.random.default_rng(seed), labels.copy()
    _, member_of, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    rows = np.flatnonzero(sizes[member_of] >= LEAST_CLASS)
    classes, given = np.unique(labels[rows], return_inverse=True)
    if space.shape[1] > WIDTH:
        space = space @ find_principal_axes(space[rng.permutation(rows)[:MOST_ROWS]].clip(-3, 3), WIDTH, rng)
    points, own, best = space[rows].clip(-10, 10), np.ones(len(rows)), np.zeros(len(rows))
    likeliest = given.copy()
    for held in get_fold_masks(folds[rows]):
        known = rng.permutation(np.flatnonzero(~held))[:MOST_ROWS]
        if len(np.unique(given[known])) > 1:
            judge = Judge(points[known], given[known], len(classes))
            for block in (np.flatnonzero(held)[one] for one in split_into_blocks(held.sum(), len(classes))):
                chances = judge(points[block])
                own[block], best[block] = chances[np.arange(len(block)), given[block]], chances.max(axis=1)
                likeliest[block] = chances.argmax(axis=1)
    recall = np.bincount(given, likeliest == given) / np.bincount(given)
    is_wrong = (
        (own < MAX_GIVEN_LABEL_PROBABILITY)
        & (best > MIN_PREDICTED_PROBABILITY)
        & (recall[given] > MIN_CLASS_RECALL)
    )
    result[rows[is_wrong]] = classes[likeliest[is_wrong]]
    return result


class Judge:
    """The mean of a vote among neighbours and a logistic regression, which seldom err together."""

    def __init__(self, points: np.ndarray, classes: np.ndarray, n_classes: int) -> None:
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.linear_model import LogisticRegression

        self.gallery, self.classes, self.n_classes = augment_gallery(points), classes, n_classes
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            self.regression = LogisticRegression(alpha=1 / 30, max_iter=60).fit(points, classes)

    def __call__(self, points: np.ndarray) -> np.ndarray:
        votes, linear = np.zeros((2, len(points), self.n_classes))
        nearest = self.classes[search_augmented_gallery(self.gallery, points, NEIGHBOURS)]
        np.add.at(votes, (np.arange(len(points))[:, None], nearest), 1 / nearest.shape[1])
        linear[:, self.regression.classes_] = self.regression.predict_proba(points)
        return (votes + linear) / 2
