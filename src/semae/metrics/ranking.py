"""Mean average precision, precision-recall curves and the ranks of partners, by blocks of queries."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import permutations

import numpy as np

from semae.numerics.blocks import split_into_blocks
from semae.numerics.threads import map_in_threads

CUTOFF = 50
TOPS = (1, 5, 10)
RECALLS = np.linspace(0.05, 1, 20)


@dataclass(frozen=True)
class Ranking:
    map50: float
    map: float
    precision: np.ndarray  # at each of RECALLS


def ranked(scores: np.ndarray, relevant: np.ndarray) -> np.ndarray:
    """`relevant` in order of falling score; ties keep the gallery's order.

    Score, position and relevance are packed into one integer, which sorts many times faster than argsort.
    """
    bits = (0 - scores.astype(np.float32, copy=False)).view(np.int32)
    keys = (bits ^ ((bits >> 31) & 0x7FFFFFFF)).astype(np.int64)
    keys <<= 32
    keys |= np.arange(scores.shape[1]) << 1
    keys |= relevant
    keys.sort(axis=1)
    return (keys.astype(np.uint8) & 1).view(bool)


def precision_sums(hits: np.ndarray) -> np.ndarray:
    """Over a block of queries: the sums of AP@50, of AP, and of the precision at each recall."""
    query, position = np.nonzero(hits)
    totals = np.bincount(query, minlength=len(hits))
    starts = totals.cumsum() - totals
    precision = (np.arange(1, len(query) + 1) - starts[query]) / (position + 1)
    top = position < CUTOFF
    in_top = np.bincount(query[top], minlength=len(hits))
    reached = np.ceil(totals[totals > 0, None] * RECALLS - 1e-9).astype(int) - 1
    curve = precision[starts[totals > 0, None] + reached].sum(axis=0)
    return np.r_[(precision[top] / in_top[query[top]]).sum(), (precision / totals[query]).sum(), curve]


def relevance(labels: np.ndarray, gallery_labels: np.ndarray | None) -> Callable[[slice], np.ndarray]:
    """For a block of queries, which items share a label with each."""
    both = labels if gallery_labels is None else np.concatenate([labels, gallery_labels])
    marks = both.astype(np.float32) if both.ndim == 2 else np.unique(both, return_inverse=True)[1]
    asked, found = marks[: len(labels)], marks[0 if gallery_labels is None else len(labels) :]
    return lambda rows: asked[rows] @ found.T > 0 if labels.ndim == 2 else asked[rows, None] == found


def evaluate_ranking(
    queries: np.ndarray, gallery: np.ndarray, labels: np.ndarray, gallery_labels: np.ndarray | None = None
) -> Ranking:
    """Relevant means sharing a label; a query without a hit scores 0. By default both share `labels`."""
    relevant = relevance(labels, gallery_labels)

    def block_sums(rows: slice) -> np.ndarray:
        return precision_sums(ranked(queries[rows] @ gallery.T, relevant(rows)))

    blocks = split_into_blocks(len(queries), len(gallery), max(2**20, 32 * len(gallery)))
    means = np.sum(map_in_threads(block_sums, blocks), axis=0) / len(queries)
    return Ranking(float(means[0]), float(means[1]), means[2:])


def evaluate_directions(
    embeddings: dict[str, np.ndarray],
    labels: np.ndarray | None,
    gallery: dict[str, np.ndarray] | None = None,
    gallery_labels: np.ndarray | None = None,
) -> dict[str, Ranking]:
    """Without a gallery, the rows search each other. Without labels, only a row's partner is relevant."""
    labels = np.arange(len(next(iter(embeddings.values())))) if labels is None else labels
    return {
        f"{query}_to_{item}": evaluate_ranking(
            embeddings[query], (gallery or embeddings)[item], labels, gallery_labels
        )
        for query, item in permutations(embeddings, 2)
    }


def ranking_metrics(rankings: dict[str, Ranking]) -> dict[str, float]:
    metrics = {f"map50/{direction}": ranking.map50 for direction, ranking in rankings.items()}
    metrics |= {f"map/{direction}": ranking.map for direction, ranking in rankings.items()}
    return metrics | {"map_mean": float(np.mean(list(metrics.values())))}


def partner_ranks(queries: np.ndarray, gallery: np.ndarray) -> np.ndarray:
    """The place of item i among query i's results, from 1; ties keep the gallery's order."""
    ranks, items = np.empty(len(queries), dtype=np.int64), np.arange(len(gallery))
    for rows in split_into_blocks(len(queries), len(gallery), max(2**20, 32 * len(gallery))):
        scores = queries[rows] @ gallery.T
        own = scores[:, rows].diagonal()[:, None]
        is_ahead = (scores > own) | ((scores == own) & (items < items[rows, None]))
        ranks[rows] = 1 + np.count_nonzero(is_ahead, axis=1)
    return ranks


def partner_metrics(embeddings: dict[str, np.ndarray]) -> dict[str, float]:
    """Recall at each of TOPS and the median rank, by direction and as their mean."""
    ranks = {
        f"{query}_to_{item}": partner_ranks(embeddings[query], embeddings[item])
        for query, item in permutations(embeddings, 2)
    }
    measures = {f"recall{k}": [np.mean(one <= k) for one in ranks.values()] for k in TOPS}
    measures["median_rank"] = [np.median(one) for one in ranks.values()]
    metrics: dict[str, float] = {}
    for name, values in measures.items():
        metrics |= {f"{name}/{way}": float(value) for way, value in zip(ranks, values, strict=True)}
        metrics[f"{name}_mean"] = float(np.mean(values))
    return metrics
