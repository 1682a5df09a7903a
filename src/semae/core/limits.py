"""The limits on input, checked before memory is allocated for it."""

import os
from collections.abc import Iterator
from typing import IO

from semae.core.errors import SemaeError

DEFAULT_GIGABYTES = 8
MAX_COLUMNS, BYTES_PER_COLUMN = 500_000, 10_000  # a table's column has this fixed cost while it is read
MAX_NESTING_DEPTH = 32
MAX_CELL_BYTES, MAX_ROW_BYTES = 16_000_000, 64_000_000
# Records and sheets omit their empty cells, so a small file can expand to a large table.
MAX_SPARSE_CELLS, MIN_FILLED_FRACTION = 100_000_000, 0.01


def get_max_bytes() -> float:
    return 1e9 * float(os.environ.get("SEMAE_MAX_GB", DEFAULT_GIGABYTES))


def check_size(what: str, n_bytes: float) -> None:
    if n_bytes > (limit := get_max_bytes()):
        raise SemaeError(
            f"{what} would take {n_bytes / 1e9:,.3g} GB of memory, past the limit of {limit / 1e9:g} GB. "
            "Set SEMAE_MAX_GB to raise it."
        )


def estimate_expanded_bytes(value: object, sample_size: int = 200, depth: int = 0) -> float:
    """The size of Python objects as arrays, from a sample. Many references may share one string or list."""
    check_nesting_depth(depth)
    if isinstance(value, str | bytes):
        return len(value)
    if not isinstance(value, list | tuple) or not value:
        return getattr(value, "nbytes", 8)
    sample = value[:: 1 + len(value) // sample_size]
    return len(value) / len(sample) * sum(estimate_expanded_bytes(item, 1, depth + 1) for item in sample)


def check_column_count(column_count: int) -> None:
    if column_count > MAX_COLUMNS:
        raise SemaeError(
            f"the table has more than the limit of {MAX_COLUMNS:,} columns. Save wide features as a .npy or "
            ".npz matrix, or transpose the table if its columns are the samples."
        )
    check_size(f"reading {column_count:,} columns", BYTES_PER_COLUMN * column_count)


def check_cell_count(what: str, cell_count: int, filled_count: int) -> None:
    if cell_count > MAX_SPARSE_CELLS and filled_count < MIN_FILLED_FRACTION * cell_count:
        raise SemaeError(
            f"{what} has {cell_count:,} cells, of which {filled_count:,} hold a value. The limit for a table "
            f"that is under {MIN_FILLED_FRACTION:.0%} filled is {MAX_SPARSE_CELLS:,} cells. Remove stray "
            "cells or keys, or save a sparse matrix as .npz."
        )
    check_size(what, 8 * cell_count)


def check_nesting_depth(depth: float) -> None:
    if depth > MAX_NESTING_DEPTH:
        raise SemaeError(f"its values are nested past the limit of {MAX_NESTING_DEPTH} levels.")


def check_cell_size(column_name: str, byte_count: int) -> None:
    if byte_count > MAX_CELL_BYTES:
        raise SemaeError(
            f"column {column_name!r} has a cell of {byte_count:,} bytes; the limit is {MAX_CELL_BYTES:,}."
        )


def make_row_size_error() -> SemaeError:
    return SemaeError(f"a row is longer than the limit of {MAX_ROW_BYTES:,} bytes.")


def read_lines[Line: (str, bytes)](file: IO[Line]) -> Iterator[Line]:
    while line := file.readline(MAX_ROW_BYTES + 1):
        if len(line) > MAX_ROW_BYTES:
            raise make_row_size_error()
        yield line
