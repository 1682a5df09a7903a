"""A linear layer and its leaky ReLU, forward and backward, for a training batch.

At a few dozen rows, oneDNN spends much of a product on the call and on waiting for the weights, and it needs
a second copy of them in bf16. These fetch a block of weights while they multiply the one before, and round
it on the way. Arrays are contiguous fp32, and nothing here checks their shapes.
"""

from typing import Any

import numpy as np

from semae.training.cpu.kernels.compiler import entry_point, helper, share_of, threaded
from semae.training.cpu.kernels.packing import EDGE, GAP, matrix, pack, scratch, whole_tiles
from semae.training.cpu.kernels.tiles import (
    FETCH_WIDTH,
    LANES,
    TILE_COLUMNS,
    TILE_ROWS,
    multiply_tile,
    transpose,
)

F = np.float32
# Rows of a block of weights, which is FETCH_WIDTH wide. Backward sums over them, so it needs more.
FORWARD_ROWS, BACKWARD_ROWS = EDGE, 128
STRIDE = FETCH_WIDTH + 16
PACKED_WORDS = BACKWARD_ROWS * STRIDE  # which also holds a forward block and its buffer
# A thread is worth waking for this many multiplications.
SHARE = 2**20


@helper
def pack_turned(target: int, source: Any, n_rows: int, n_columns: int, rounded: bool) -> int:
    """Pack a block of weights as its transpose, through a buffer behind it."""
    buffer = target + 4 * FETCH_WIDTH * FORWARD_ROWS
    depth = pack((buffer, np.int64(STRIDE)), source, n_rows, n_columns, np.int64(1), rounded)
    for k in range(0, depth, LANES):
        for row in range(0, FORWARD_ROWS, LANES):
            square = buffer + 4 * (row * STRIDE + k), STRIDE
            transpose((target + 4 * (k * FORWARD_ROWS + row), FORWARD_ROWS), square)
    return depth


@threaded
def multiply(
    share: int,
    n_shares: int,
    words: Any,
    weights: Any,
    sums: Any,
    n_samples: int,
    turned: bool,
    rounded: bool,
    memory: Any,
) -> None:
    """One thread's columns of `sums`. `words` holds the left operand, packed block by block."""
    n_results, n_summed = weights.shape if turned else weights.shape[::-1]
    first, last = share_of(n_results, np.int64(TILE_COLUMNS), share, n_shares)
    left, weight, result = matrix(words), matrix(weights), matrix(sums)
    right = matrix(memory)[0] + share * memory.strides[0], FORWARD_ROWS if turned else STRIDE
    block_results, block_summed = (FORWARD_ROWS, FETCH_WIDTH) if turned else (FETCH_WIDTH, BACKWARD_ROWS)
    result_step, summed_step = (4 * weight[1], 4) if turned else (4, 4 * weight[1])
    for column in range(first, last, block_results):
        width = min(block_results, last - column)
        per_tile = block_results * block_summed // (-(-n_samples // TILE_ROWS) * -(-width // TILE_COLUMNS))
        for k in range(0, n_summed, block_summed):
            count = min(block_summed, n_summed - k)
            block = weight[0] + column * result_step + k * summed_step, weight[1]
            if turned:
                depth = pack_turned(right[0], block, width, count, rounded)
            else:
                depth = pack(right, block, count, width, np.int64(0), rounded)
            upcoming, fetched = block[0] + count * summed_step, 0
            if k + count == n_summed:
                upcoming = weight[0] + (column + width) * result_step
            for row in range(0, n_samples, TILE_ROWS):
                band = left[0] + 4 * (row * left[1] + k), 1, left[1]
                for offset in range(0, width, TILE_COLUMNS):
                    panel = right[0] + 4 * offset, right[1]
                    tile = result[0] + 4 * (row * result[1] + column + offset), result[1]
                    fetch = weight[1], fetched, per_tile
                    multiply_tile(rounded, k > 0, depth, band, panel, tile, (upcoming,), fetch)
                    fetched += per_tile


@helper
def product(values: Any, weight: Any, turned: bool, rounded: bool, n_threads: int) -> Any:
    """values @ weight, or values @ weight.T if `turned`. The result has spare rows and columns."""
    n_samples, n_summed = values.shape
    words = scratch(whole_tiles(n_samples), n_summed)
    target, source, step = matrix(words), matrix(values), FETCH_WIDTH if turned else BACKWARD_ROWS
    for k in range(0, n_summed, step):
        packed, block = (target[0] + 4 * k, target[1]), (source[0] + 4 * k, source[1])
        pack(packed, block, n_samples, min(step, n_summed - k), np.int64(1), rounded)
    n_shares = min(n_threads, 1 + n_samples * weight.size // SHARE)
    sums = scratch(n_samples + TILE_ROWS, weight.shape[0 if turned else 1])
    memory = scratch(n_shares, PACKED_WORDS + GAP)
    multiply(n_shares, (words, weight, sums, n_samples, turned, rounded, memory))
    return sums


@entry_point
def forward(inputs: Any, weight: Any, bias: Any, slope: float, rounded: bool, n_threads: int) -> Any:
    sums = product(inputs, weight, np.bool_(True), rounded, n_threads)
    outputs = np.empty((len(inputs), len(weight)), F)
    for row in range(len(inputs)):
        for column in range(len(weight)):
            value = sums[row, column] + bias[column]
            outputs[row, column] = value if value > 0 else F(slope) * value
    return outputs


@entry_point
def backward(gradient: Any, weight: Any, inputs: Any, slope: float, rounded: bool, n_threads: int) -> Any:
    """The gradient before the leaky ReLU, of this `slope`, that gave `inputs`."""
    sums = product(gradient, weight, np.bool_(False), rounded, n_threads)
    result = np.empty(inputs.shape, F)
    for row in range(inputs.shape[0]):
        for column in range(inputs.shape[1]):
            result[row, column] = sums[row, column] * (F(1) if inputs[row, column] > 0 else F(slope))
    return result
