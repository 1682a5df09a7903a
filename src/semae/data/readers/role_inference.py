"""Ids, times and labels among the columns that no name or option has settled."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semae.core.errors import SemaeError
from semae.data.column_type import COUNT, NUMBER, ColumnType, key
from semae.data.readers import dates
from semae.data.readers.assemble import RESTATES_LABEL, DatasetFragment
from semae.data.readers.cells import DictionaryColumn
from semae.data.readers.column_roles import is_distinct, role_values
from semae.data.readers.column_types import ENOUGH_ROWS, FEW, holds_vectors
from semae.data.readers.hints import Hints
from semae.data.readers.roles import FAULTS, decides, is_label_like
from semae.data.readers.table import Table, as_array, is_number, is_text

SURELY_ID, MAYBE_ID = {"id", "uuid", "guid", "key"}, {"no", "nr", "number", "idx", "index", "serial"}
TIME_NAME = re.compile(
    r"(t|ts|time|datetime|epoch|elapsed|year|month|week|day|hour|step|timestep|tick|cycle|frame|seconds)"
    r"( (s|ms|sec|seconds|min|h|utc))?|.*\b(timestamp|time stamp|unix|date)\b.*"
)
LABEL_WORDS = {"label", "labels", "class", "target", *FAULTS}


def words_of(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


@dataclass
class Judge:
    table: Table
    piece: DatasetFragment
    hints: Hints

    def __call__(self, name: str, kind: ColumnType) -> ColumnType | None:
        """The column's type, or None if it is no feature."""
        column, words = self.table.columns[name], words_of(name)
        is_first = name == next(iter(self.table.columns))
        if kind == NUMBER and is_number(column.type) and (format := self.time_format(column, words)):
            return ColumnType("time", format)
        if self.identifies(column, words, is_first):
            if "id" in self.piece.roles or self.hints.id is not None:
                self.piece.left_out[name] = "no two rows alike"
            else:
                self.piece.add_role("id", name, role_values(name, column))
            return None
        if self.restates_label(column, words):
            self.piece.left_out[name] = RESTATES_LABEL
            return None
        if self.could_be_label(name, column, kind, words):
            raise doubt(name, "a label", "label", kind)
        if pa.types.is_integer(column.type) and len(column) >= ENOUGH_ROWS and rises(column, strictly=True):
            raise doubt(name, "an id, since it only ever rises,", "id", kind)
        if words[-1:] == ["id"] and pa.types.is_integer(column.type):
            if rises(column, strictly=False) and pc.count_distinct(column).as_py() > FEW:
                raise doubt(name, "a group", "group", ColumnType("category"))
            return ColumnType("category")
        return kind

    def time_format(self, column: Any, words: list[str]) -> str | None:
        """For numbers that are a time, by their name and by their size or their order."""
        is_named = bool(TIME_NAME.fullmatch(" ".join(words)))
        if not is_named and words[-1:] not in (["at"], ["time"]):
            return None
        values = as_array(column.cast(pa.float64(), safe=False).drop_null())
        is_date = bool({"date", "day", "datetime"} & set(words))
        if format := dates.calendar_of(values, dates.NUMERIC if is_date else dates.UNIX):
            return format
        moves_on = len(values) >= 5 and rises(column.drop_null(), strictly=False)
        return COUNT if is_named and moves_on and (np.ptp(values) > 0 or words == ["year"]) else None

    def identifies(self, column: Any, words: list[str], is_first: bool) -> bool:
        if self.table.headerless:
            if not is_first or len(self.table.columns) == 1:
                return False
            return is_distinct(column) and (
                is_text(column.type) or (len(column) >= 8 and rises(column, True))
            )
        last = "".join(words[-1:])
        if last in MAYBE_ID and len(column) >= ENOUGH_ROWS:
            return is_distinct(column)
        return last in SURELY_ID and is_distinct(column)

    def restates_label(self, column: Any, words: list[str]) -> bool:
        labels = self.piece.roles.get("label")
        if labels is None or labels.ndim > 1 or not LABEL_WORDS & set(words) or holds_vectors(column):
            return False
        codes = DictionaryColumn("", column, str).codes
        return 2 * codes.max() < len(codes) and (labels != labels[0]).any() and decides(codes, labels)

    def could_be_label(self, name: str, column: Any, kind: ColumnType, words: list[str]) -> bool:
        if self.hints.label is not None or "label" in self.piece.roles or kind.name in ("vector", "time"):
            return False
        if key(name) == "y":
            return is_label_like(role_values(name, column))
        if not self.table.headerless:
            return bool({"label", *FAULTS} & set(words)) and len(pc.unique(column.drop_null())) == 2
        names = list(self.table.columns)
        if len(column) < ENOUGH_ROWS or len(names) < 3 or name not in (names[0], names[-1]):
            return False
        if kind.name == "category":
            return name == names[-1]
        is_alone = all(pa.types.is_floating(self.table.columns[one].type) for one in names if one != name)
        return (
            is_alone and is_class(column) and not any(map(is_class, list(self.table.columns.values())[1:-1]))
        )


def rises(column: Any, strictly: bool) -> bool:
    least = np.greater if strictly else np.greater_equal
    return all(least(values[1:], values[:-1]).all() for values in map(as_array, (column[:50], column)))


def is_class(column: Any) -> bool:
    """Whether it has a few whole numbers or names, each in several rows."""
    if column.null_count or not (is_text(column.type) or is_number(column.type)):
        return False
    if is_number(column.type) and not is_label_like(as_array(column)):
        return False
    return 1 < len(pc.unique(column)) <= min(len(column) / 4, 1000)


def doubt(name: str, what: str, option: str, kind: ColumnType) -> SemaeError:
    return SemaeError(
        f"column {name!r} could be {what} or a feature. Set the {option} option to {name}, name it in the "
        f"ignore option, or keep it with the types option: {{{name}: {kind.name}}}."
    )
