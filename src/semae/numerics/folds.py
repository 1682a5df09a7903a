"""Random hold-outs and cross-validation folds. The rows of a group always stay together."""

import numpy as np

from semae.core.errors import SemaeError


def partition_rows(
    rows: np.ndarray, holdout_count: int, groups: np.ndarray | None, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """`rows` shuffled into a remainder and a hold-out of whole groups, with about `holdout_count` rows."""
    shuffled = rng.permutation(rows)
    if groups is None or holdout_count == 0:
        return shuffled[holdout_count:], shuffled[:holdout_count]
    _, group_ids, sizes = np.unique(groups[shuffled], return_inverse=True, return_counts=True)
    order = rng.permutation(len(sizes))
    group_count = min(int(np.searchsorted(sizes[order].cumsum(), holdout_count)) + 1, len(sizes) - 1)
    is_held_out = np.isin(group_ids, order[:group_count])
    return shuffled[~is_held_out], shuffled[is_held_out]


def draw_fold_masks(
    row_count: int, fold_count: int, groups: np.ndarray | None, rng: np.random.Generator
) -> list[np.ndarray]:
    """A mask of the held-out rows of each random fold."""
    group_ids = np.arange(row_count) if groups is None else np.unique(groups, return_inverse=True)[1]
    if (group_count := int(group_ids.max()) + 1) < fold_count:
        unit = "rows" if groups is None else "groups"
        raise SemaeError(f"Cross-validation needs {fold_count} training {unit}; there are {group_count}.")
    return get_fold_masks(rng.permutation(group_count)[group_ids] % fold_count)


def get_fold_masks(fold_ids: np.ndarray) -> list[np.ndarray]:
    return [fold_ids == fold_id for fold_id in np.unique(fold_ids)]
