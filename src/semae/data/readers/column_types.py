"""Each column's type, and its cells as numbers."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semae.core.errors import SemaeError, listed
from semae.core.limits import check_size
from semae.data.column_type import CLOCK, COUNT, NUMBER, PER_SECOND, ColumnType, key
from semae.data.media.items import URL
from semae.data.readers import dates, spellings
from semae.data.readers.cells import DictionaryColumn, matches
from semae.data.readers.table import as_array, is_list, is_number, is_text

# Types that cannot stand among a modality's columns, and how the summary says so.
UNENCODED = {"url": "URLs are never fetched", "name": "no two rows alike", "other": "of no known type"}
UNENCODED |= dict.fromkeys(["text", "media", "image", "audio", "video"], "text or media")
TRUTHS = dict.fromkeys(["true", "yes", "t", "y", "1", "1.0"], 1.0)
TRUTHS |= dict.fromkeys(["false", "no", "f", "n", "0", "0.0"], 0.0)
FEW, MANY = 10, 200  # distinct values
ENOUGH_ROWS = 20  # to tell names from categories
FLOATS = (pa.float64(), pa.float32())
Typed = tuple[ColumnType, Any]  # with an array, or an Arrow column of FLOATS


def holds_vectors(column: Any) -> bool:
    kind = column.type
    if kind in FLOATS:
        return False
    if is_text(kind):
        first = next(filter(None, column[:20].to_pylist()), "")
        return bool(re.fullmatch(spellings.VECTOR, first))
    kind = getattr(kind, "storage_type", kind)
    if not is_list(kind):
        return False
    while is_list(kind):
        kind = kind.value_type
    return is_number(kind) or pa.types.is_boolean(kind) or pa.types.is_null(kind)


def inferred(cells: DictionaryColumn) -> ColumnType:
    kind = cells.column.type
    if is_number(kind) or pa.types.is_null(kind) or pa.types.is_duration(kind):
        return NUMBER
    if pa.types.is_boolean(kind):
        return ColumnType("boolean")
    if pa.types.is_temporal(kind):
        return ColumnType("time", CLOCK if pa.types.is_time(kind) else None)
    if pa.types.is_dictionary(kind):
        return ColumnType("category")
    if holds_vectors(cells.column):
        return ColumnType("vector")
    if not is_text(kind):
        return ColumnType("other")
    return ColumnType(type_of_texts(cells))


def type_of_texts(cells: DictionaryColumn) -> str:
    count = int(cells.is_filled.sum())
    if not count:
        return "number"
    if are_numbers(cells):
        return "number"
    if cells.share("(?i:true|false)") == 1:
        return "boolean"
    if cells.share(spellings.TIME) > 0.9 or (count <= FEW and cells.share(spellings.TIME) >= 0.5):
        return "time"
    # Reading these as categories would lose their size without a word, so they are refused as numbers.
    if cells.share(spellings.FORMATTED_NUMBER_PATTERN) > 0.9 or (
        count > 2 * FEW and cells.share(spellings.MEASUREMENT) > 0.9
    ):
        return "number"
    if cells.share(URL) > 0.9 and count > FEW:
        return "url"
    if cells.share(spellings.MEDIA_PATH) > 0.5:
        return "media"
    n_rows = int(np.append(cells.is_filled, False)[cells.codes].sum())
    is_varied = count == n_rows or (count > n_rows / 2 and count > FEW) or count > MANY
    if is_varied and cells.share(spellings.SENTENCE) > 0.5:
        return "text"
    return "name" if count == n_rows >= ENOUGH_ROWS else "category"


def are_numbers(cells: DictionaryColumn) -> bool:
    """A few words among numbers are mistakes, except among a few whole numbers, as in 1, 2, 3+."""
    share, count = cells.share(spellings.NUMBER), cells.is_filled.sum()
    if share < 0.5 or share == 1:
        return share == 1
    if share * count > FEW or cells.share(r"[+-]?\d*\.\d+"):
        return share > 0.9 or (1 - share) * count <= FEW
    is_word = cells.is_filled & ~matches(cells.texts, spellings.NUMBER)
    return bool(np.nansum(cells.per_row(is_word)) == 1)


def converted(cells: DictionaryColumn, kind: ColumnType, is_binding: bool) -> Typed:
    """A time's format is binding if the user gave it."""
    if kind.name == "category":
        levels = cells.texts.to_pylist()
        codes = np.where([level != "" for level in levels], np.arange(len(levels)), np.nan)
        return replace(kind, levels=tuple(levels)), cells.per_row(codes)
    if kind.name == "time":
        return times(cells, kind.format, is_binding)
    if kind.name == "boolean" and not pa.types.is_boolean(cells.column.type):
        truths = np.array([TRUTHS.get(key(text), np.nan) for text in cells.texts.to_pylist()])
        cells.require(~np.isnan(truths), "true or false")
        return kind, cells.per_row(truths)
    return kind, vectors(cells) if kind.name == "vector" else numbers(cells)


def numbers(cells: DictionaryColumn) -> np.ndarray:
    column, kind = cells.column, cells.column.type
    if pa.types.is_duration(kind):
        return dates.native_seconds(column)
    if pa.types.is_floating(kind) or pa.types.is_integer(kind):
        return as_array(column)
    if pa.types.is_decimal(kind) or pa.types.is_boolean(kind) or pa.types.is_null(kind):
        return as_array(column.cast(pa.float64()))
    is_truth = matches(cells.texts, "(?i:true|false)")
    if is_truth[cells.is_filled].all():
        return converted(cells, ColumnType("boolean"), False)[1]
    cells.require(fits := matches(cells.texts, spellings.NUMBER), "a plain number")
    return cells.per_row(as_array(pc.if_else(fits, cells.texts, None).cast(pa.float64())))


def times(cells: DictionaryColumn, format: str | None, is_binding: bool) -> Typed:
    kind = cells.column.type
    if pa.types.is_temporal(kind):
        return ColumnType("time", format or dates.ISO), dates.native_seconds(cells.column)
    if not (is_binding and format) and (is_number(kind) or cells.share(spellings.NUMBER) == 1):
        values = numbers(cells).astype(np.float64)
        # Without a format so far, small numbers are more likely a count than a spreadsheet's days.
        found = dates.calendar_of(values, dates.NUMERIC if format else dates.UNIX) or format or COUNT
        format = COUNT if format == COUNT else found
        if format in (*PER_SECOND, dates.SERIAL):
            return ColumnType("time", format), dates.numeric_seconds(values, format)
    is_numeric = format in (*PER_SECOND, dates.SERIAL)
    format, seconds = dates.written_seconds(cells, None if is_numeric else format, is_binding)
    cells.require(~np.isnan(seconds), "a date or time" + (f" like {format}" if "%" in (format or "") else ""))
    return ColumnType("time", format), cells.per_row(np.where(cells.is_filled, seconds, np.nan))


def vectors(cells: DictionaryColumn) -> np.ndarray:
    """Rows x values; a row without a vector is NaN."""
    column = cells.column
    if is_text(column.type):
        inner = pc.utf8_trim(column, "[] \n")
        column = pc.split_pattern_regex(pc.if_else(pc.equal(inner, ""), None, inner), r"[\s,]+")
    column = column.cast(column.type.storage_type) if hasattr(column.type, "storage_type") else column
    if not is_list(column.type):
        raise SemaeError(f"column {cells.name!r} holds {column.type} values, not vectors.")
    filled = as_array(pc.list_value_length(column).fill_null(0)) > 0
    values = column if filled.all() else column.filter(filled)
    while is_list(values.type):
        if len(lengths := pc.unique(pc.list_value_length(values)).to_pylist()) > 1:
            raise SemaeError(
                f"column {cells.name!r} holds vectors of lengths {listed(lengths)}. "
                "If they are sounds, give each as (samples, rate)."
            )
        values = pc.list_flatten(values)
    flat = as_array(values if pa.types.is_float32(values.type) else values.cast(pa.float64(), safe=False))
    if filled.all() and len(filled):
        return flat.reshape(len(filled), -1)
    width = len(flat) // max(int(filled.sum()), 1)
    check_size(f"column {cells.name!r}", flat.itemsize * len(filled) * width)
    result = np.full((len(filled), width), np.nan, dtype=flat.dtype)
    result[filled] = flat.reshape(filled.sum(), result.shape[1])
    return result
