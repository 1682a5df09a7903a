"""A Parquet file as a Table. Its metadata does not give the size of strings once they are decoded."""

from pathlib import Path
from typing import Any

import pyarrow as pa

from semae.core.limits import check_column_count, check_nesting_depth, check_size, get_max_bytes
from semae.data.readers.hints import Hints
from semae.data.readers.in_memory import from_arrow
from semae.data.readers.table import Table, count_expanded_bytes


def read_parquet(path: Path, hints: Hints) -> Table:
    with open_parquet(path) as file:
        metadata, schema = file.metadata, file.schema_arrow
        check_column_count(metadata.num_columns)
        check_nesting_depth(1 + max(map(measure_depth, schema.types), default=0))
        groups = [metadata.row_group(index) for index in range(metadata.num_row_groups)]
        chunks = [group.column(index) for group in groups for index in range(group.num_columns)]
        sizes = [(chunk.num_values, chunk.total_uncompressed_size) for chunk in chunks]
        check_size("the table", sum(max(8 * value_count, byte_count) for value_count, byte_count in sizes))
        string_chunks = [chunk for chunk in chunks if chunk.physical_type == "BYTE_ARRAY"]
        # At worst, every value of a chunk is one string of the chunk's whole size.
        if (
            sum(chunk.num_values * chunk.total_uncompressed_size for chunk in string_chunks)
            <= get_max_bytes()
        ):
            return from_arrow(file.read())
        prefix_encoded = {
            chunk.path_in_schema for chunk in string_chunks if "DELTA_BYTE_ARRAY" in chunk.encodings
        }
        byte_count = 0
        for batch in file.iter_batches(256, columns=list(prefix_encoded)) if prefix_encoded else ():
            check_size("the table's text", byte_count := byte_count + batch.nbytes)
    dictionary_encoded = {chunk.path_in_schema for chunk in string_chunks if chunk.has_dictionary_page}
    with open_parquet(
        path, metadata=metadata, read_dictionary=list(dictionary_encoded - prefix_encoded)
    ) as file:
        # By row group, since Arrow cannot join the dictionaries of a nested column.
        table = pa.concat_tables(map(file.read_row_group, range(len(groups))))
    check_size("the table's text", byte_count + sum(map(count_expanded_bytes, table.columns)))
    return from_arrow(table.cast(schema))


def open_parquet(path: Path, **options: Any) -> Any:
    from pyarrow.parquet import ParquetFile

    try:
        return ParquetFile(path, **options)
    except OSError as error:
        if "nested" in str(error) or "recursion" in str(error).lower():  # Arrow's own, higher limit
            check_nesting_depth(float("inf"))
        raise


def measure_depth(column_type: pa.DataType) -> int:
    children = [column_type.field(index).type for index in range(column_type.num_fields)]
    return 1 + max(map(measure_depth, children)) if children else 0
