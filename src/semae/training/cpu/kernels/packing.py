"""fp32 matrices copied into scratch memory as the words that tiles multiply."""

from typing import Any

import numpy as np
from numba.extending import register_jitable

from semae.training.cpu.kernels.compiler import helper, pointer
from semae.training.cpu.kernels.tiles import MULTIPLIES_PAIRS, TILE_ROWS

CACHE_LINE = 64
EDGE = 32  # a multiple of TILE_COLUMNS
# Words between the memory of two threads: the processor reads ahead, and would take lines from the other.
GAP = 2**12
U = np.uint32
BF16_BITS, HALF_A_BF16_STEP = U(0xFFFF0000), U(0x8000)


@register_jitable
def aligned(count: int) -> np.ndarray:
    """Empty floats that start on a cache line."""
    memory = np.empty(count + CACHE_LINE, np.float32)
    start = -np.int64(memory.ctypes.data) % CACHE_LINE // 4
    return memory[start : start + count]


@helper
def whole_tiles(count: int) -> int:
    """Room for whichever side of a tile runs along `count` values."""
    return max(-(-count // EDGE) * EDGE, -(-count // TILE_ROWS) * TILE_ROWS)


@helper
def scratch(n_rows: int, n_columns: int) -> Any:
    """Empty rows with room for whole tiles. Each is an odd number of cache lines, so they share the cache."""
    stride = -(-n_columns // EDGE) * EDGE + 16
    return aligned(n_rows * stride).reshape(n_rows, stride)


@helper
def matrix(array: Any) -> Any:
    """The caller keeps the array for as long as it uses the address."""
    return np.int64(array.ctypes.data), array.shape[1]


@helper
def pack(target: Any, source: Any, n_rows: int, n_columns: int, axis: int, rounded: bool) -> int:
    """Returns the number of words along `axis`, which is the one that the product sums over.

    Where values go in pairs, the second half of that axis joins the first. The other axis is filled up
    with zeros to whole tiles: leftovers there could be denormal numbers, which are slow.
    """
    paired = rounded and MULTIPLIES_PAIRS
    height = (n_rows + 1) // 2 if paired and axis == 0 else n_rows
    width = (n_columns + 1) // 2 if paired and axis == 1 else n_columns
    nudge, kept = (HALF_A_BF16_STEP, BF16_BITS) if rounded else (U(0), U(0xFFFFFFFF))
    for row in range(height):
        words, start = pointer(target[0] + 4 * row * target[1], U), source[0] + 4 * row * source[1]
        first, second = pointer(start, U), pointer(start + 4 * (width if axis else height * source[1]), U)
        n_pairs = width if row + height < n_rows else n_columns - width
        for i in range(n_pairs):
            words[i] = U(first[i] + nudge) & kept | U(second[i] + nudge) >> U(16)
        for i in range(n_pairs, width):
            words[i] = U(first[i] + nudge) & kept
        for i in range(width, width if axis else whole_tiles(width)):
            words[i] = 0
    for row in range(height, whole_tiles(height) if axis else height):
        words = pointer(target[0] + 4 * row * target[1], U)
        for i in range(width):
            words[i] = 0
    return width if axis else height
