"""Blocks of rows, which bound the memory of temporary arrays."""


def split_into_blocks(row_count: int, values_per_row: int, values_per_block: int = 2**22) -> list[slice]:
    """Consecutive slices of rows, each with about `values_per_block` values and at least one row."""
    step = max(1, values_per_block // max(values_per_row, 1))
    return [slice(start, min(start + step, row_count)) for start in range(0, row_count, step)]
