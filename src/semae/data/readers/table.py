"""Named Arrow columns: what every table becomes, whether it was a file or an object."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semae.core.errors import SemaeError, listed
from semae.core.limits import MAX_CELL_BYTES, check_cell_size, check_column_count
from semae.data.column_type import key

NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class Table:
    columns: dict[str, Any]
    headerless: bool = False  # its columns are called 0, 1, ...
    index: np.ndarray | None = None  # a data frame's
    is_index_named: bool = False  # then it holds ids, even if they count from 0
    left_out: dict[str, str] = field(default_factory=dict)
    objects: dict[str, list[Any]] = field(default_factory=dict)  # images and waveforms, by column

    @classmethod
    def of(cls, names: Sequence[Any], columns: Sequence[Any], **rest: Any) -> Table:
        names = [str(name).strip() or f"Unnamed: {place}" for place, name in enumerate(names)]
        check_column_count(len(names))
        for name, column in zip(names, columns, strict=True):
            if is_text(column.type) and column.nbytes > MAX_CELL_BYTES:
                check_cell_size(name, pc.max(pc.binary_length(column)).as_py() or 0)
        first_indexes: dict[str, int] = {}
        if twice := [
            name for index, name in enumerate(names) if first_indexes.setdefault(key(name), index) < index
        ]:
            raise SemaeError(f"column {listed(twice, 3)} appears twice.")
        headerless = set(names) == set(map(str, range(len(names))))
        named = sorted(zip(names, columns, strict=True), key=lambda pair: int(pair[0]) if headerless else 0)
        return cls(dict(named), headerless, **rest)

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    def blank_rows(self) -> np.ndarray:
        blank = np.ones(len(self), dtype=bool)
        for column in self.columns.values():
            if not blank.any():
                break
            blank &= is_blank(column)
        return blank

    def with_constants(self, texts: dict[str, str]) -> Table:
        values = {name: int(text) if text.isdecimal() else text for name, text in texts.items()}
        columns = {
            name: pa.repeat(None if one == NO_PARTITION else one, len(self)) for name, one in values.items()
        }
        return replace(self, columns=self.columns | columns)

    def keep(self, rows: np.ndarray) -> Table:
        """Without some empty rows."""
        if rows.all():
            return self
        mask, index = pa.array(rows), None if self.index is None else self.index[rows]
        return replace(
            self,
            columns={name: one.filter(mask) for name, one in self.columns.items()},
            index=index,
            left_out=self.left_out | {f"{np.count_nonzero(~rows):,} of the rows": "empty"},
        )


def is_text(kind: pa.DataType) -> bool:
    return pa.types.is_string(kind) or pa.types.is_large_string(kind) or pa.types.is_string_view(kind)


def is_number(kind: pa.DataType) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)


def is_list(kind: pa.DataType) -> bool:
    return pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind)


def as_array(column: Any) -> np.ndarray:
    return column.to_numpy(zero_copy_only=False)


def is_blank(column: Any) -> np.ndarray:
    if is_text(column.type):
        return as_array(pc.equal(pc.utf8_trim_whitespace(column), "").fill_null(True))
    return as_array(column.is_null())


def count_expanded_bytes(column: pa.Array | pa.ChunkedArray) -> int:
    """The size of the strings in dictionary-encoded parts of `column`, once every row has its own copy."""
    if isinstance(column, pa.ChunkedArray):
        return sum(map(count_expanded_bytes, column.chunks))
    if pa.types.is_dictionary(column.type):
        lengths = pc.binary_length(column.dictionary.cast(pa.large_binary()))
        return pc.sum(lengths.take(column.indices)).as_py() or 0
    if pa.types.is_struct(column.type):
        return sum(map(count_expanded_bytes, column.flatten()))
    return count_expanded_bytes(column.values) if is_list(column.type) or pa.types.is_map(column.type) else 0


def stacked(tables: dict[str, Table]) -> Table:
    """The rows of several files, whose columns are matched by name."""
    (first_name, first), *_ = tables.items()
    by_key = [{key(name): column for name, column in table.columns.items()} for table in tables.values()]
    for name, columns in zip(tables, by_key, strict=True):
        if differing := sorted(columns.keys() ^ by_key[0].keys()):
            raise SemaeError(f"column {listed(differing, 5)} is in only one of {first_name} and {name}.")
    indexes = [table.index for table in tables.values() if table.index is not None]
    return Table(
        {name: joined([columns[key(name)] for columns in by_key]) for name in first.columns},
        first.headerless,
        np.concatenate(indexes) if len(indexes) == len(tables) else None,
        all(table.is_index_named for table in tables.values()),
        {name: reason for table in tables.values() for name, reason in table.left_out.items()},
    )


def joined(columns: list[Any]) -> pa.ChunkedArray:
    """As text where the files disagree on the type, as they would in one file."""
    try:
        return pa.concat_tables([pa.table([one], [""]) for one in columns], promote_options="permissive")[0]
    except pa.ArrowTypeError, pa.ArrowInvalid:
        return joined([one.cast(pa.string()) for one in columns])
