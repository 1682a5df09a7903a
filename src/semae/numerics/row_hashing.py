"""64-bit hashes of rows, for finding exact duplicates."""

from collections.abc import Iterable
from functools import cache

import numpy as np

from semae.numerics.blocks import split_into_blocks


@cache
def get_multipliers(matrix_index: int, column_count: int) -> np.ndarray:
    # Model files hold hashes, so this must never change. NumPy keeps RandomState's stream fixed.
    return np.random.RandomState(matrix_index).randint(0, 2**64, column_count, dtype=np.uint64) | np.uint64(1)


def hash_rows(matrices: Iterable[np.ndarray], dtype: type = np.float64) -> np.ndarray:
    """Equal for rows whose values, rounded to `dtype`, are equal in every matrix."""
    hashes = []
    for matrix_index, matrix in enumerate(matrices):
        hashes.append(np.zeros(len(matrix), dtype=np.uint64))
        for block in split_into_blocks(len(matrix), matrix.shape[1], 2**15):
            with np.errstate(over="ignore"):
                values = np.add(matrix[block].astype(dtype, copy=False), 0, dtype=np.float64)  # -0 becomes 0
            values[np.isnan(values)] = np.inf
            bits = values.view(np.uint64)
            # Round numbers differ only in their high bits, which a product alone would overflow.
            hashes[-1][block] = (bits ^ (bits >> np.uint64(32))) @ get_multipliers(
                matrix_index, matrix.shape[1]
            )
    return np.sum(hashes, axis=0)


def count_earlier_duplicates(hashes: np.ndarray) -> np.ndarray:
    """For each row, the number of earlier rows with its hash."""
    order = np.argsort(hashes, kind="stable")
    counts = np.empty(len(hashes), dtype=np.int64)
    counts[order] = np.arange(len(hashes)) - np.searchsorted(hashes[order], hashes[order])
    return counts
