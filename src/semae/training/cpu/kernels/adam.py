"""A layer's gradient, the penalty's gradient and Adam in one pass over memory.

The pass is bound by memory and the gradient's product by arithmetic, so they are interleaved: each tile of
the product is computed while the next weights and moments are on their way.
"""

from typing import Any

import numpy as np

from semae.training.cpu.kernels.compiler import entry_point, helper, pointer, share_of, threaded
from semae.training.cpu.kernels.packing import GAP, matrix, pack, scratch
from semae.training.cpu.kernels.tiles import FETCH_WIDTH, TILE_COLUMNS, TILE_ROWS, multiply_tile

F = np.float32
TILE = TILE_ROWS * TILE_COLUMNS
# Moments below this cannot move a weight, and denormal numbers are slow.
TINY = F(1e-32)
# A thread is worth waking for this many weights.
SHARE = 2**14


@helper
def adam(state: Any, start: int, count: int, gradient_address: int, rates: Any) -> Any:
    """Returns sum |w|. `count` is small enough for that to be accurate in float32."""
    weight, mean = pointer(state[0] + 4 * start, F), pointer(state[1] + 4 * start, F)
    square, gradient = pointer(state[2] + 4 * start, F), pointer(gradient_address, F)
    step, correction, keep1, keep2, eps, l1, l2 = rates
    total = F(0)
    for i in range(count):
        w = weight[i]
        g = gradient[i] + l2 * w + (l1 if w > 0 else -l1 if w < 0 else F(0))
        m = mean[i] + keep1 * (g - mean[i])
        v = square[i] + keep2 * (g * g - square[i])
        mean[i] = F(0) if abs(m) < TINY else m
        square[i] = F(0) if v < TINY else v
        w -= step * m / (np.sqrt(v) * correction + eps)
        weight[i] = w
        total += abs(w)
    return total


@threaded
def update_rows(
    share: int,
    n_shares: int,
    state: Any,
    left: Any,
    right: Any,
    shape: Any,
    rates: Any,
    rounded: bool,
    bands: Any,
    norms: Any,
) -> None:
    """Rows go in bands. One band's gradient is formed while the band before it is updated."""
    depth, height, width = shape
    first, last = share_of(height, np.int64(TILE_ROWS), share, n_shares)
    outputs, inputs, (memory, size) = matrix(left), matrix(right), matrix(bands)
    new, old = memory + 8 * share * size, memory + (8 * share + 4) * size
    total, n_tiles = 0.0, -(-width // TILE_COLUMNS)
    for row in range(first, last + TILE_ROWS, TILE_ROWS):
        for tile in range(n_tiles):
            start = (row - TILE_ROWS) * width + tile * TILE
            if row < last:
                # Right to left, since a row's last tile spills into the start of the next row.
                offset = 4 * (n_tiles - 1 - tile) * TILE_COLUMNS
                band, panel = (outputs[0] + 4 * row, outputs[1], 1), (inputs[0] + offset, inputs[1])
                fetch = FETCH_WIDTH, start + 3 * TILE, TILE
                multiply_tile(rounded, False, depth, band, panel, (new + offset, width), state, fetch)
            if row > first:
                count = min(TILE, min(row, last) * width - start)
                total += adam(state, start, count, old + 4 * tile * TILE, rates)
        new, old = old, new
    norms[share] = total


@entry_point
def update_from_product(
    state: Any, inputs: Any, outputs: Any, rates: Any, rounded: bool, n_threads: int
) -> float:
    """Update with the gradient outputs.T @ inputs, and return the new sum |w|.

    `state` is the addresses of the weights and of their two moments.
    """
    (n_samples, width), height = inputs.shape, outputs.shape[1]
    n_shares = min(n_threads, 1 + height * width // SHARE)
    left, right = scratch(n_samples, height), scratch(n_samples, width)
    depth = pack(matrix(left), matrix(outputs), n_samples, height, np.int64(0), rounded)
    pack(matrix(right), matrix(inputs), n_samples, width, np.int64(0), rounded)
    bands, norms = scratch(2 * n_shares, TILE_ROWS * width + GAP), np.empty(n_shares)
    update_rows(n_shares, (state, left, right, (depth, height, width), rates, rounded, bands, norms))
    return sum(norms)


@entry_point
def update_from_gradient(state: Any, gradient: Any, rates: Any) -> float:
    total, address = 0.0, np.int64(gradient.ctypes.data)
    for start in range(0, gradient.size, TILE):
        total += adam(state, start, min(TILE, gradient.size - start), address + 4 * start, rates)
    return total
