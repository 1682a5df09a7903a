"""Dates and times as seconds on the clock that they were written by, whatever its time zone."""

import re
import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semae.core.errors import SemaeError
from semae.data.column_type import CLOCK, PER_SECOND
from semae.data.readers import spellings
from semae.data.readers.cells import DictionaryColumn, matches
from semae.data.readers.table import as_array

ISO, DIGITS = "ISO8601", "%Y%m%d"
SERIAL, SERIAL_1970 = "serial", 25_569  # a spreadsheet's count of days
UNIX = {unit: (3e8 * PER_SECOND[unit], 4.1e9 * PER_SECOND[unit]) for unit in ("s", "ms", "us", "ns")}
NUMERIC = UNIX | {DIGITS: (19_000_100, 21_000_000), SERIAL: (29_000, 60_000)}


def native_seconds(column: Any) -> np.ndarray:
    if getattr(column.type, "tz", None):
        column = pc.local_timestamp(column)
    if pa.types.is_date(column.type):
        column = column.cast(pa.timestamp("s"))
    counts = column.cast(pa.int32() if column.type.bit_width == 32 else pa.int64())
    return as_array(counts) / PER_SECOND[column.type.unit]


def calendar_of(numbers: np.ndarray, formats: Iterable[str] = NUMERIC) -> str | None:
    """The first format by which all of the numbers are dates in our time."""
    numbers = numbers[numbers == numbers]
    for format in formats if len(numbers) else ():
        low, high = NUMERIC[format]
        if low < numbers.min() and numbers.max() < high:
            return format
    return None


def numeric_seconds(numbers: np.ndarray, format: str) -> np.ndarray:
    return ((numbers - SERIAL_1970) * 86_400).round(3) if format == SERIAL else numbers / PER_SECOND[format]


def parsed(texts: pa.Array, format: str) -> np.ndarray:
    """NaN where a text does not fit."""
    import pandas as pd

    if format == CLOCK:
        dated = pc.binary_join_element_wise("1970-01-01", texts.cast(pa.string()), " ")
        return parsed(dated, ISO if matches(texts, r"[^mM]*").all() else "mixed")
    for quarter in range(1, 5) if format == "mixed" else ():
        texts = pc.replace_substring_regex(texts, rf"^(\d{{4}})-?Q{quarter}$", rf"\1-{3 * quarter - 2:02}")
    times = pd.to_datetime(texts.to_pandas(), format=format, errors="coerce", cache=False, utc=True)
    return native_seconds(pa.array(times))


def formats_like(text: str) -> list[str]:
    from pandas.tseries.api import guess_datetime_format

    if re.fullmatch(spellings.CLOCK, text):
        return [CLOCK]
    if re.match(spellings.YEAR_FIRST, text) and text[-1] not in "mM":
        return [ISO]
    if found := re.fullmatch(r"\d\d?([-/.])\d\d?\1(\d+)(.*)", text):
        mark, year, rest = found[1], "%Y" if len(found[2]) == 4 else "%y", found[3]
        hour = "%I" if rest[-1:] in ("m", "M") else "%H"
        units = iter([hour, "%M", "%S", "%f", ""])
        clock = re.sub(r"(?i)[ap]m", "%p", re.sub(r"\d+", lambda _: next(units), rest))
        # No country writes the month first with points.
        orders = [("%d", "%m", year), ("%m", "%d", year)][: 1 if mark == "." else 2]
        return [mark.join(order) + clock for order in orders]
    with warnings.catch_warnings(action="ignore"):
        return [guess_datetime_format(text) or "mixed"]


def written_seconds(
    cells: DictionaryColumn, format: str | None, is_binding: bool
) -> tuple[str | None, np.ndarray]:
    """The format, and a value for each distinct text. A format that is not binding is only tried first."""
    texts, filled = cells.texts, cells.is_filled
    if cells.share(rf".*{spellings.CLOCK}{spellings.OFFSET}") or "%z" in (format or ""):
        texts = pc.replace_substring_regex(texts, rf"({spellings.CLOCK}){spellings.OFFSET}$", r"\1")
        format = format and format.replace("%z", "").strip()
    if format:
        seconds = parsed(texts, format)
        if is_binding or not np.isnan(seconds[filled]).all() or not filled.any():
            return format, with_plain_dates(texts, seconds, filled, format)
    known = np.flatnonzero(filled & matches(texts, spellings.TIME))
    if not len(known):
        return None, np.full(len(texts), np.nan)
    longest = texts[known[as_array(pc.utf8_length(texts))[known].argmax()]].as_py()
    readings = {
        one: with_plain_dates(texts, parsed(texts, one), filled, one) for one in formats_like(longest)
    }
    best, *others = sorted(readings, key=lambda one: np.isnan(readings[one]).sum())
    for other in others:
        if (
            np.array_equal(np.isnan(readings[best]), np.isnan(readings[other]))
            and not np.isnan(readings[best]).all()
        ):
            raise SemaeError(
                f"in column {cells.name!r}, {longest!r} could have its day or its month first. Give its "
                f"format in the types option: {best} or {other}."
            )
    return best, readings[best]


def with_plain_dates(texts: pa.Array, seconds: np.ndarray, filled: np.ndarray, format: str) -> np.ndarray:
    """Spreadsheets leave out the clock at midnight."""
    if " " in format and len(rest := np.flatnonzero(filled & np.isnan(seconds))):
        seconds[rest] = parsed(texts.take(rest), re.sub(r",? +%[HI].*", "", format))
    return seconds
