"""Exact maximum inner product search, a block of the gallery at a time."""

import numpy as np

from semae.numerics.blocks import split_into_blocks
from semae.numerics.threads import map_in_threads_if_idle

GALLERY_BLOCK_ROWS = 8192


def find_top_k(queries: np.ndarray, gallery: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Each query's k largest inner products and their gallery rows, descending. Ties keep gallery order."""
    k = min(k, len(gallery))
    if not k or not len(queries):
        return np.empty((len(queries), k), dtype=np.float32), np.empty((len(queries), k), dtype=np.intp)
    step = min(len(gallery), max(GALLERY_BLOCK_ROWS, 4 * k))
    results = map_in_threads_if_idle(
        lambda block: scan_gallery(queries[block], gallery, k, step),
        split_into_blocks(len(queries), step, 2**20),
    )
    scores, indexes = zip(*results, strict=True)
    return np.concatenate(scores), np.concatenate(indexes)


def estimate_thresholds(scores: np.ndarray, k: int) -> np.ndarray:
    """Per row, a close lower bound of its k-th largest score. Strided maxima are cheaper than a sort."""
    width = min(scores.shape[1], max(256, 8 * k))
    truncated = scores[:, : scores.shape[1] // width * width]
    return np.partition(truncated.reshape(len(scores), -1, width).max(axis=1), -k, axis=1)[:, -k, None]


def scan_gallery(
    queries: np.ndarray, gallery: np.ndarray, k: int, step: int
) -> tuple[np.ndarray, np.ndarray]:
    """`find_top_k` in blocks of `step` gallery rows. Candidates must exceed the k-th best so far."""
    query_range = np.arange(len(queries))
    candidates: list[tuple[np.ndarray, ...]] = []  # query indexes, scores and gallery indexes
    thresholds = np.zeros((0, 1))
    for block_number, start in enumerate(range(0, len(gallery), step), 1):
        scores = queries @ gallery[start : start + step].T
        is_candidate = scores > thresholds if start else scores >= estimate_thresholds(scores, k)
        query_indexes, columns = np.divmod(np.flatnonzero(is_candidate), scores.shape[1])
        candidates.append((query_indexes, scores[query_indexes, columns], columns + start))
        is_last = start + step >= len(gallery)
        if block_number.bit_count() == 1 or is_last or len(query_indexes) > k * len(queries):
            query_indexes, values, indexes = map(np.concatenate, zip(*candidates, strict=True))
            order = np.lexsort((-values, query_indexes))
            best = order[np.searchsorted(query_indexes[order], query_range)[:, None] + np.arange(k)].ravel()
            candidates = [(query_indexes[best], values[best], indexes[best])]
            thresholds = values[best[k - 1 :: k], None]
    return candidates[0][1].reshape(-1, k), candidates[0][2].reshape(-1, k)
