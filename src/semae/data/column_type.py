"""What a table's column holds. In a Dataset every cell is a number, and its type says what that means."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from semae.core.state import Storable


@dataclass(frozen=True)
class ColumnType(Storable):
    """A "category" is a place in `levels`, a "time" counts seconds, and a "boolean" is 0 or 1."""

    name: str
    format: str | None = None  # how a time is written
    levels: tuple[str, ...] = ()


NUMBER = ColumnType("number")
# For each modality that came from a table, the places of the columns that are not plain numbers.
Types = dict[str, dict[int, ColumnType]]
# Formats of a time, besides those of strptime. Numbers count from 1970, or years or steps without a calendar.
COUNT, CLOCK = "count", "clock"
PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9, COUNT: 1}
# What people write for "no value". Among categories, these may be names too.
GAP_MARKS = ("", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none", "?", "-", "--", ".")


def shown(cell: np.floating, kind: ColumnType) -> Any:
    """As a user would have written it."""
    if np.isnan(cell):
        return None
    if kind.name == "category":
        return kind.levels[int(cell)]
    if kind.name == "time" and kind.format != COUNT:
        date, _, clock = str(np.datetime64(int(cell), "s")).partition("T")
        return clock if kind.format == CLOCK else f"{date} {clock}".removesuffix(" 00:00:00")
    return bool(cell >= 0.5) if kind.name == "boolean" else float(str(cell))


def key(name: object) -> str:
    return str(name).strip().casefold()
