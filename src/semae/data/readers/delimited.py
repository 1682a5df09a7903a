"""CSV and its relatives as a Table."""

import csv
import io
import re
from functools import partial
from itertools import accumulate, islice
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from semae.core.atomic_files import get_open_file_path
from semae.core.errors import SemaeError
from semae.core.limits import MAX_ROW_BYTES, check_column_count, make_row_size_error, read_lines
from semae.data.column_type import key
from semae.data.readers import spellings
from semae.data.readers.cells import DictionaryColumn, matches
from semae.data.readers.headers import Row, count_titles, counts_columns, is_header, is_numeral
from semae.data.readers.hints import Hints
from semae.data.readers.table import Table, is_text

SEPARATORS = ",;\t|"
FILLER = SEPARATORS + ' "\r\n'
SAMPLE_ROWS = 60
TOTALS = ("total", "totals", "grand total", "sum")
QUOTED = re.compile(r'"[^"]*"')
HAS_OFFSET = re.compile(rf".*{spellings.CLOCK}{spellings.OFFSET}")


def read_delimited(file: IO[bytes], hints: Hints, separator: str | None = None) -> Table:
    text = io.TextIOWrapper(file, encoding="utf-8", newline="")
    separator = separator or separator_of(text)
    if separator == " ":  # columns may be padded to line up
        text.seek(0)
        tabbed = re.sub(r"(?<=[^\s#]) +(?=\S)", "\t", re.sub(r"(?m)^ +", "", text.read()))
        return read_delimited(io.BytesIO(tabbed.encode()), hints, "\t")
    rows, ends = first_rows(text, separator)
    n_titles = count_titles(rows)
    first, *body = rows[n_titles:]
    is_numbered = counts_columns(first, body)
    has_header = is_numbered or is_header(first, body, hints)
    names = [first[0].removeprefix("# "), *first[1:]]  # as numpy.savetxt writes it
    if is_numbered or not has_header:
        numbers = map(str, range(len(first)))
        names = [next(numbers) if cell or not has_header else "" for cell in first]
    if has_header and has_row_names(names, body):
        names = ["", *names]
    start = ([0, *ends])[n_titles + has_header]
    columns = parsed(text.detach(), start, separator, names, rows[-1], hints)
    # A trailing separator makes a column with no name and no values.
    while len(names) > 1 and not (has_header and names[-1]) and pa.types.is_null(columns[-1].type):
        names, columns = names[:-1], columns[:-1]
    left_out = {" ".join(filter(None, row))[:40]: "above the table" for row in rows[:n_titles]}
    last = columns[0][-1].as_py() if len(columns[0]) > 2 else None
    if key(last) in TOTALS and columns[0].index(last).as_py() == len(columns[0]) - 1:
        # The word has made its column text, which the next steps see through.
        columns, left_out[str(last)] = [column[:-1] for column in columns], "below the table"
    return Table.of(names, with_decimal_points(names, columns, body, hints), left_out=left_out)


def separator_of(text: IO[str]) -> str:
    sample = "".join(islice((line for line in read_lines(text) if line.strip(FILLER)), SAMPLE_ROWS))
    lines = QUOTED.sub("q", sample).partition('"')[0].splitlines()[:-1] if sample.count('"') % 2 else []
    lines = lines or QUOTED.sub("q", sample).splitlines()
    if not lines:
        raise SemaeError("the file is empty.")
    common = [one for one in SEPARATORS if 2 * sum(one in line for line in lines) >= len(lines)]
    is_standard = len({line.count(",") for line in lines}) == 1 and not set(lines[0]) & set(SEPARATORS[1:])
    if len(common) > 1 and not ("," in common and is_standard):
        from clevercsv import Detector

        found = Detector().detect("\n".join(line[:500] for line in lines[-20:]), delimiters=common)
        if found is None or not found.delimiter:
            raise SemaeError(f"its cells could be separated by any of {common}. Save it with commas.")
        return found.delimiter
    cells = lines[-1].split()
    return common[0] if common else " " if len(cells) > 1 and all(map(is_numeral, cells[1:])) else ","


def first_rows(text: IO[str], separator: str) -> tuple[list[Row], list[int]]:
    """Rows that hold something, and the byte at which each ends."""
    sizes, rows, last_lines = [], [], []

    def measured(line: str) -> str:
        sizes.append(len(line.encode()))
        return line.removeprefix("\ufeff")

    text.seek(0)
    csv.field_size_limit(2**31 - 1)
    for row in csv.reader(map(measured, read_lines(text)), delimiter=separator):
        check_column_count(len(row))
        if any(row := list(map(str.strip, row))):
            rows.append(row)
            last_lines.append(len(sizes) - 1)
            if len(rows) == SAMPLE_ROWS:
                break
    if not rows:
        raise SemaeError("the file is empty.")
    ends = list(accumulate(sizes))
    return rows, [ends[line] for line in last_lines]


def has_row_names(names: Row, body: list[Row]) -> bool:
    """R writes no name above them."""
    firsts = [row[0] for row in body]
    is_counted = len(names) == 1 and firsts != [str(number + 1) for number in range(len(body))]
    return {len(row) for row in body} == {len(names) + 1} and not (
        is_counted and all(map(is_numeral, firsts))
    )


def parsed(file: IO[bytes], start: int, separator: str, names: Row, sample: Row, hints: Hints) -> list[Any]:
    ragged = []

    def on_ragged(row: pyarrow.csv.InvalidRow) -> str:
        if row.text.strip(FILLER):
            ragged.append(row)
        return "skip"

    def read(types: dict[str, pa.DataType]) -> list[Any]:
        for size in sorted({block_size, max(block_size, MAX_ROW_BYTES)}):
            try:
                return read_blocks(types, size)
            except pa.ArrowInvalid as error:
                if "straddl" not in str(error):  # Arrow's word for a row that is longer than a block
                    raise
        raise make_row_size_error()

    def read_blocks(types: dict[str, pa.DataType], block_size: int) -> list[Any]:
        ragged.clear()
        return pyarrow.csv.read_csv(
            open_stream(file, start),
            # Positions serve as names, which may repeat.
            pyarrow.csv.ReadOptions(column_names=list(map(str, range(len(names)))), block_size=block_size),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=has_quotes,
                ignore_empty_lines=len(names) > 1,
                invalid_row_handler=on_ragged,
            ),
            pyarrow.csv.ConvertOptions(column_types=types),
        ).columns

    if file.seek(0, io.SEEK_END) <= start:
        return [pa.array([], pa.float64()) for _ in names]
    file.seek(start)
    # Looking for line breaks inside quotes keeps the parser from using every core.
    has_quotes = any(b'"' in block for block in iter(partial(file.read, 2**20), b""))
    # Every column of every block has a fixed cost, and guessing its type doubles that.
    block_size = min(max(2**22, 2**14 * len(names), 8 * sum(map(len, sample))), 2**28)
    decimals = {
        str(place): pa.float64() for place, cell in enumerate(sample) if "." in cell and is_numeral(cell)
    }
    # As text, ids keep their leading zeros and times their own clock.
    texts = {str(place): pa.string() for place, name in enumerate(names) if hints.is_text(name)}
    texts |= {
        str(place): pa.string() for place, cell in enumerate(sample) if ":" in cell and HAS_OFFSET.match(cell)
    }
    try:
        columns = read(decimals | texts)
    except pa.ArrowInvalid:  # one of them holds text
        columns = read(texts)
    if ragged:
        raise SemaeError(
            f"a line has {ragged[0].actual_columns} cells where the table has {len(names)} columns: "
            f"{ragged[0].text[:60]!r}."
        )
    if any(pa.types.is_binary(column.type) for column in columns):
        raise SemaeError("this is not UTF-8 text. Save it as UTF-8.")
    if has_quotes and is_text(columns[-1].type) and len(columns[-1]):
        check_closed(file, columns[-1][-1].as_py())
    return columns


def open_stream(file: IO[bytes], start: int) -> pa.NativeFile:
    """A stream with its own position. After an error, Arrow's threads may still read from an earlier one."""
    if isinstance(file, io.BytesIO):
        return pa.BufferReader(pa.py_buffer(file.getvalue())[start:])
    (stream := pa.OSFile(get_open_file_path(file))).seek(start)
    return stream


def check_closed(file: IO[bytes], last_cell: str) -> None:
    """The parser lets a quote that is never closed swallow all the rows after it."""
    file.seek(max(0, file.seek(0, io.SEEK_END) - 1000))
    if "\n" in last_cell.rstrip() and b'"' not in file.read().rstrip().rpartition(b"\n")[2]:
        raise SemaeError(f"the quote before {last_cell[:30]!r} is never closed.")


def with_decimal_points(names: Row, columns: list[Any], body: list[Row], hints: Hints) -> list[Any]:
    commas = {
        place: column.filter(found)
        for place, column in enumerate(columns)
        if is_text(column.type)
        and not hints.is_text(names[place])
        and pc.any(pc.match_substring(column, ",")).as_py()
        and is_numeric(column)
        and (found := matches(column, rf"\s*{spellings.COMMA_DECIMAL}\s*")).any()
    }
    if not commas:
        return columns
    exponents = {
        place for row in body for place, cell in enumerate(row) if "e" in cell.lower() and "." not in cell
    }
    has_points = any(
        pa.types.is_floating(column.type) and column.null_count < len(column) and place not in exponents
        for place, column in enumerate(columns)
    )
    has_points |= any(matches(columns[place], r".*\d\.\d.*").any() for place in commas)
    if has_points or all(
        matches(one, rf"\s*{spellings.MAYBE_THOUSANDS}\s*").all() for one in commas.values()
    ):
        place, cells = next(iter(commas.items()))
        raise SemaeError(
            f"in column {names[place]!r}, the comma in {cells[0].as_py()!r} could be for decimals or "
            "thousands. Save the file with decimal points and no thousands separators."
        )
    return [with_points(column) if place in commas else column for place, column in enumerate(columns)]


def is_numeric(column: Any) -> bool:
    some = DictionaryColumn("", column[:: 1 + len(column) // 100], str)
    return some.share(f"{spellings.COMMA_DECIMAL}|{spellings.FORMATTED_NUMBER_PATTERN}") >= 0.5 or not len(
        some.sample
    )


def with_points(column: Any) -> Any:
    column = pc.replace_substring(column, ",", ".")
    try:
        return column.cast(pa.float64())
    except pa.ArrowInvalid:  # gaps or mistakes, which are told apart later
        return column
