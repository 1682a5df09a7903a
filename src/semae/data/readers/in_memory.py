"""pandas, polars, Arrow and Hugging Face tables, and lists of records, as a Table."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import filterfalse, islice
from typing import Any

import numpy as np
import pyarrow as pa

from semae.core.errors import SemaeError
from semae.core.limits import check_column_count, check_size, estimate_expanded_bytes
from semae.data.media.items import is_empty, type_of_object
from semae.data.readers.record_shape import RecordShape
from semae.data.readers.table import Table, as_array, count_expanded_bytes, is_text


def as_table(source: Any) -> Table:
    if hasattr(source, "iloc"):
        return from_pandas(source)
    if hasattr(source, "with_format"):  # Hugging Face's; its own table ignores a shuffle or a selection
        return from_arrow(source.with_format("arrow")[:])
    if isinstance(source, Sequence):
        return from_records(source)
    return from_arrow(pa.table(source.collect() if hasattr(source, "collect") else source))


def from_pandas(frame: Any) -> Table:
    check_column_count(frame.shape[1])
    check_size("the table", 4 * frame.size)
    index, kinds = frame.index, set(frame.dtypes)
    labels = index.to_numpy() if index.dtype.kind in "iuf" else np.array(list(map(str, index)), dtype=object)
    if len(kinds) == 1 and isinstance(kind := kinds.pop(), np.dtype) and kind.kind in "iuf":
        table = flattened(
            list(frame.columns), list(map(pa.array, np.ascontiguousarray(frame.to_numpy().T))), labels
        )
    else:
        table = from_cells(list(frame.columns), [values for _, values in frame.items()], labels)
    return replace(table, is_index_named=index.name is not None)


def from_records(records: Sequence[Mapping[str, Any]]) -> Table:
    RecordShape().add_records(records)
    names = list(dict.fromkeys(name for record in records for name in record))
    return from_cells(names, [[record.get(name) for record in records] for name in names])


def from_cells(names: list[Any], columns: list[Any], index: np.ndarray | None = None) -> Table:
    objects, arrays = {}, []
    for name, cells in zip(names, columns, strict=True):
        may_hold_objects = isinstance(cells, list) or cells.dtype == object
        if may_hold_objects and any(map(type_of_object, islice(filterfalse(is_empty, cells), 100))):
            objects[str(name).strip()] = list(cells)
            cells = [None if is_empty(cell) else "object" for cell in cells]
        if may_hold_objects:
            check_size(f"column {name!r}", estimate_expanded_bytes(list(cells)))
        arrays.append(column_of(cells))
    return replace(flattened(names, arrays, index), objects=objects)


def from_arrow(table: pa.Table) -> Table:
    index, saved = None, (table.schema.pandas_metadata or {}).get("index_columns", [])
    is_index_named = False
    if len(saved) == 1 and isinstance(saved[0], dict):
        index = np.arange(saved[0]["start"], saved[0]["stop"], saved[0]["step"])
        is_index_named = saved[0]["name"] is not None
    elif len(saved) == 1 and saved[0] in table.column_names:
        index, table = as_array(table[saved[0]]), table.drop_columns(saved)
        is_index_named = not saved[0].startswith("__index_level_")
    index = index if len(() if index is None else index) == len(table) else None
    return replace(flattened(table.column_names, table.columns, index), is_index_named=is_index_named)


def column_of(values: Any) -> Any:
    kind = str(getattr(values, "dtype", ""))
    if kind.startswith("period"):
        values = values.dt.start_time
    elif kind == "category" and values.cat.categories.dtype.kind == "O":  # such as pandas.cut's intervals
        values = values.cat.rename_categories(str)
    try:
        return pa.array(values, from_pandas=True)
    except pa.ArrowException, OverflowError:
        cells = [cell.tolist() if hasattr(cell, "tolist") else cell for cell in values]
    if any(isinstance(cell, list) for cell in cells):
        return pa.array(cells, from_pandas=True)
    if any(isinstance(cell, complex) for cell in cells):
        raise SemaeError("a column holds complex numbers.")
    # Cells of several types read as they would from a text file.
    return pa.array([None if cell is None else str(cell) for cell in cells], pa.string())


def flattened(names: list[Any], columns: list[Any], index: np.ndarray | None = None) -> Table:
    """Nested records become columns such as `user.age`."""
    flat, pending = [], list(zip(names, columns, strict=True))[::-1]
    while pending:
        name, column = pending.pop()
        if pa.types.is_struct(kind := column.type) and [field.name for field in kind] == ["bytes", "path"]:
            content, path = column.flatten()  # how Hugging Face keeps media
            flat.append((name, path if content.null_count > column.null_count else content))
        elif pa.types.is_struct(kind):
            parts = zip(kind, column.flatten(), strict=True)
            pending += [(f"{name}.{field.name}", part) for field, part in parts][::-1]
        elif pa.types.is_dictionary(kind) and is_text(kind.value_type):
            check_size(f"column {name!r}", count_expanded_bytes(column))
            flat.append((name, column.cast(pa.dictionary(pa.int32(), pa.large_string()))))
        else:
            flat.append((name, column.cast(pa.large_string()) if pa.types.is_string_view(kind) else column))
    return Table.of([name for name, _ in flat], [column for _, column in flat], index=index)
