"""Intervals and p-values for an AUC, by resampling test rows. Scores are sorted only once."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np
import scipy  # its stats load on first use, which spares every run half a second

from semae.numerics.blocks import split_into_blocks

RESAMPLES = 1000
PERMUTATIONS = 2000


@lru_cache(maxsize=4)
def draw_counts(n_rows: int, n_resamples: int, seed: tuple[int, int]) -> np.ndarray:
    """Rows x resamples: how often each row is drawn."""
    draws = np.random.default_rng(seed).integers(n_rows, size=(n_rows, n_resamples))
    cells = np.bincount((draws * n_resamples + np.arange(n_resamples)).ravel(), minlength=draws.size)
    return cells.reshape(draws.shape).astype(np.float32)


def resamples(n_normal: int, n_novel: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    for block in split_into_blocks(RESAMPLES, n_normal + n_novel):
        size = block.stop - block.start
        yield draw_counts(n_normal, size, (0, block.start)), draw_counts(n_novel, size, (1, block.start))


def bootstrap_aucs(novel: np.ndarray, runs: Sequence[np.ndarray]) -> np.ndarray:
    """The runs' mean AUC in each resample. Equal `novel` gives equal resamples, so results can be paired."""
    places = []
    for scores in runs:
        order = np.argsort(scores[~novel])
        places.append(
            [
                order,
                *(np.searchsorted(scores[~novel][order], scores[novel], side) for side in ("left", "right")),
            ]
        )
    n_novel, blocks = int(novel.sum()), []
    for normal_counts, novel_counts in resamples(len(novel) - n_novel, n_novel):
        below = np.zeros((len(normal_counts) + 1, normal_counts.shape[1]), dtype=np.float32)
        wins = np.zeros(normal_counts.shape[1])
        for order, left, right in places:
            np.cumsum(normal_counts[order], axis=0, out=below[1:])
            beaten = below[left] if np.array_equal(left, right) else (below[left] + below[right]) / 2
            wins += np.einsum("ij,ij->j", beaten, novel_counts)
        blocks.append(wins)
    return np.concatenate(blocks) / (len(runs) * n_novel * (len(novel) - n_novel))


def interval(resampled: np.ndarray) -> tuple[float, float]:
    low, high = np.quantile(resampled, [0.025, 0.975])
    return float(low), float(high)


@lru_cache(maxsize=2)
def shuffled_labels(n_rows: int, n_novel: int, count: int, seed: int) -> np.ndarray:
    labels = np.tile(np.arange(n_rows) < n_novel, (count, 1))
    return np.random.default_rng(seed).permuted(labels, axis=1).astype(np.float64)


def permutation_p(novel: np.ndarray, runs: Sequence[np.ndarray]) -> float:
    """One-sided, against chance. The mean AUC is linear in the novel rows' summed ranks."""
    ranks = scipy.stats.rankdata(runs, axis=1).sum(axis=0)
    as_large = sum(
        int(
            (
                shuffled_labels(len(novel), int(novel.sum()), block.stop - block.start, block.start) @ ranks
                >= ranks[novel].sum()
            ).sum()
        )
        for block in split_into_blocks(PERMUTATIONS, len(novel))
    )
    return (1 + as_large) / (1 + PERMUTATIONS)


def mean_interval(values: Sequence[float]) -> tuple[float, float]:
    margin = scipy.stats.t.ppf(0.975, len(values) - 1) * scipy.stats.sem(values)
    return float(np.mean(values) - margin), float(np.mean(values) + margin)
