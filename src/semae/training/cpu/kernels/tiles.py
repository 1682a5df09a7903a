"""The two steps that must stay in vector registers, as LLVM code: a tile of a product, and a transpose.

They work on words. A word is 32 bits: one fp32 value, or a pair of bf16 values where the processor can
multiply those. A matrix is its address and its row stride in words.
"""

from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from semae.training.cpu.kernels.compiler import FEATURES, INT, WORD, call

MULTIPLIES_PAIRS = "+avx512bf16" in FEATURES
# A tile is two vectors wide. Its sums and operands fit the registers of AVX-512, or else of AVX2 and NEON.
TILE_ROWS, LANES = (8, 16) if "+avx512f" in FEATURES else (6, 8)
TILE_COLUMNS = 2 * LANES
FETCH_WIDTH = 256
VECTOR, INDICES = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(WORD, LANES)
PAIR, TRIPLE = (numba.types.UniTuple(numba.int64, count) for count in (2, 3))


class BFloat(ir.Type):
    """LLVM's bf16, which llvmlite has no class for."""

    def _to_string(self) -> str:
        return "bfloat"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, BFloat)


def at(builder: Any, matrix: Any, row: Any, column: Any, kind: Any = VECTOR) -> Any:
    index = builder.add(builder.mul(row, matrix[1]), column)
    return builder.inttoptr(builder.add(matrix[0], builder.mul(index, INT(4))), kind.as_pointer())


def multiply_add(builder: Any, total: Any, left: Any, right: Any, paired: bool) -> Any:
    if not paired:
        return call(builder, f"llvm.fmuladd.v{LANES}f32", VECTOR, left, right, total)
    pairs = [builder.bitcast(words, ir.VectorType(BFloat(), 2 * LANES)) for words in (left, right)]
    return call(builder, "llvm.x86.avx512bf16.dpbf16ps.512", VECTOR, total, *pairs)


def emit_tile(builder: Any, paired: bool, adds: Any, depth: Any, tuples: list[Any]) -> None:
    left, right, result, upcoming, (fetch_stride, first_fetched, n_fetched) = tuples
    rows, columns = range(TILE_ROWS), range(0, TILE_COLUMNS, LANES)
    places = {(r, c): at(builder, result, INT(r), INT(c)) for r in rows for c in columns}
    sums = {
        cell: cgutils.alloca_once_value(
            builder, builder.select(adds, builder.load(place, align=4), VECTOR(None))
        )
        for cell, place in places.items()
    }
    pace = builder.udiv(builder.shl(n_fetched, INT(16)), depth)
    with cgutils.for_range(builder, depth) as loop:
        # Spread over the whole product: a burst of prefetches would stall it.
        fetched = builder.add(first_fetched, builder.lshr(builder.mul(loop.index, pace), INT(16)))
        position = builder.udiv(fetched, INT(FETCH_WIDTH)), builder.urem(fetched, INT(FETCH_WIDTH))
        for address in upcoming:
            line = at(builder, (address, fetch_stride), *position)
            call(builder, "llvm.prefetch.p0", ir.VoidType(), line, WORD(0), WORD(3), WORD(1))
        vectors = {c: builder.load(at(builder, right, loop.index, INT(c)), align=4) for c in columns}
        for r in rows:
            offset = builder.mul(left[2], INT(r))
            word = builder.load(at(builder, left, loop.index, offset, ir.FloatType()))
            alone = builder.insert_element(VECTOR(None), word, WORD(0))
            spread = builder.shuffle_vector(alone, alone, INDICES(None))
            for c in columns:
                total = multiply_add(builder, builder.load(sums[r, c]), spread, vectors[c], paired)
                builder.store(total, sums[r, c])
    for cell, place in places.items():
        builder.store(builder.load(sums[cell]), place, align=4)


def define_tile(
    _: Any, paired: Any, adds: Any, depth: Any, left: Any, right: Any, result: Any, upcoming: Any, fetch: Any
) -> Any:
    """Set one tile of `result` to left.T @ right, or add that to it. `left` has a column stride too.

    Meanwhile, bring the `upcoming` addresses into cache. They start matrices FETCH_WIDTH wide, and `fetch` is
    their row stride, the first word to bring and the number of words.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        tuples = [cgutils.unpack_tuple(builder, one) for one in values[3:]]
        with builder.if_else(values[0]) as branches:
            for branch, in_pairs in zip(branches, (MULTIPLIES_PAIRS, False), strict=True):
                with branch:
                    emit_tile(builder, in_pairs, values[1], values[2], tuples)

    flag = numba.boolean
    return numba.void(flag, flag, numba.int64, TRIPLE, PAIR, PAIR, upcoming, TRIPLE), generate


def define_transpose(_: Any, target: Any, source: Any) -> Any:
    """A square of LANES words. Zipping its top rows with its bottom rows again and again turns it."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        target, source = (cgutils.unpack_tuple(builder, one) for one in values)
        half = LANES // 2
        zips = [
            INDICES([start + lane // 2 + lane % 2 * LANES for lane in range(LANES)]) for start in (0, half)
        ]
        rows = [builder.load(at(builder, source, INT(row), INT(0)), align=4) for row in range(LANES)]
        for _ in range(half.bit_length()):
            rows = [
                builder.shuffle_vector(rows[row], rows[row + half], one)
                for row in range(half)
                for one in zips
            ]
        for row, vector in enumerate(rows):
            builder.store(vector, at(builder, target, INT(row), INT(0)), align=4)

    return numba.void(PAIR, PAIR), generate


multiply_tile: Any = intrinsic(define_tile)
transpose: Any = intrinsic(define_transpose)
