"""An Excel workbook as a Table."""

import csv
import io
import re
import tempfile
import zipfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import Any

from semae.core.errors import SemaeError, listed
from semae.core.limits import check_cell_count, check_size, get_max_bytes
from semae.data.column_type import key
from semae.data.readers.delimited import read_delimited
from semae.data.readers.hints import Hints
from semae.data.readers.table import Table

BYTES_PER_CELL = 32  # in calamine's dense grid
STRING_START = re.compile(rb"<(?:\w+:)?si[\s/>]")
STRING_REFERENCE = re.compile(rb"""t=["']s["'][^>]*>\s*<(?:\w+:)?v>\s*(\d+)""")
# An empty cell, which only has a style, is a self-closing element and takes no space in the grid.
CELL_POSITION = re.compile(rb"""<(?:\w+:)?c\s[^>]*?\br=["']([A-Z]+)(\d+)[^>]*(?<!/)>""")
# A sheet without a cell past column ZZ or row 99,999 is measured only if that size could pass the limit.
DISTANT_CELL = re.compile(rb"""r=["'](?:[A-Z]{3}|[A-Z]+\d{6})""")
MAX_ORDINARY_CELLS = 702 * 99_999


def read_xlsx(path: Path, hints: Hints) -> Table:
    """By way of CSV, since a sheet has the same titles, empty rows and numbers typed as text."""
    check_expanded_size(path)
    with tempfile.TemporaryFile() as file:
        text = io.TextIOWrapper(file, encoding="utf-8", newline="")
        other_sheets = write_sheet_as_csv(path, hints.sheet, text)
        table = read_delimited(text.detach(), hints, ",")
    return replace(table, left_out=table.left_out | dict.fromkeys(other_sheets, "another sheet"))


def write_sheet_as_csv(path: Path, sheet_name: str | None, text: io.TextIOBase) -> list[str]:
    """Returns the names of the other sheets that have cells."""
    from python_calamine import CalamineWorkbook

    with CalamineWorkbook.from_path(path) as book:
        names = [name for name in book.sheet_names if sheet_name is None or key(name) == key(sheet_name)]
        sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in names}
        sheets = {name: sheet for name, sheet in sheets.items() if sheet.height}
        # A sheet of notes has one column, or one row.
        tables = {
            name: sheet for name, sheet in sheets.items() if min(sheet.height, sheet.width) > 1
        } or sheets
        if len(tables) != 1:
            problem = "several sheets hold a table" if sheets else "there is no such sheet with cells"
            raise SemaeError(f"{problem}. Name one of {listed(book.sheet_names)} in the sheet option.")
        ((table_name, sheet),) = tables.items()
        csv.writer(text).writerows(map(format_cell, row) for row in sheet.to_python())
    return [name for name in sheets if name != table_name]


def format_cell(cell: Any) -> Any:
    if hasattr(cell, "total_seconds"):
        return cell.total_seconds()
    return int(cell) if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53 else cell


def check_expanded_size(path: Path) -> None:
    """The parser copies a shared string into each cell that names it, and fills a sheet's bounding box."""
    with zipfile.ZipFile(path) as archive:
        check_size("the workbook", sum(member.file_size for member in archive.infolist()))
        names = [name for name in archive.namelist() if name.lower().endswith(".xml")]
        string_sizes = [
            len(element)
            for name in names
            if name.lower().endswith("sharedstrings.xml")
            for element in STRING_START.split(archive.read(name))[1:]
        ]
        total_bytes = 0
        for name in (name for name in names if "sheet" in name.lower()):
            # A cell takes at least 10 bytes of XML.
            upper_bound = 2 * max(string_sizes, default=0) * archive.getinfo(name).file_size // 10
            upper_bound += BYTES_PER_CELL * MAX_ORDINARY_CELLS
            if total_bytes + upper_bound > get_max_bytes() or any(
                map(DISTANT_CELL.search, read_row_blocks(archive, name))
            ):
                total_bytes += measure_sheet(Path(name).stem, read_row_blocks(archive, name), string_sizes)
            check_size("the workbook's cells", total_bytes)


def measure_sheet(name: str, blocks: Iterator[bytes], string_sizes: list[int]) -> int:
    """The bytes that the sheet takes once it is parsed."""
    reference_counts: Counter[bytes] = Counter()
    column_names: set[bytes] = set()
    row_bounds: list[int] = []
    filled_count = 0
    for block in blocks:
        reference_counts.update(STRING_REFERENCE.findall(block))
        if positions := CELL_POSITION.findall(block):
            filled_count += len(positions)
            columns, rows = zip(*positions, strict=True)
            column_names.update(columns)
            row_numbers = list(map(int, set(rows)))
            row_bounds += [min(row_numbers), max(row_numbers)]
    column_numbers = [
        reduce(lambda number, letter: 26 * number + letter - 64, letters, 0) for letters in column_names
    ]
    height = max(row_bounds, default=0) - min(row_bounds, default=1) + 1
    width = max(column_numbers, default=0) - min(column_numbers, default=1) + 1
    check_cell_count(f"{name}, of {height:,} rows and {width:,} columns,", height * width, filled_count)
    string_bytes = sum(
        count * string_sizes[int(index)]
        for index, count in reference_counts.items()
        if int(index) < len(string_sizes)
    )
    return BYTES_PER_CELL * height * width + 2 * string_bytes  # in the parser, and as Python objects


def read_row_blocks(archive: zipfile.ZipFile, name: str) -> Iterator[bytes]:
    """The member's XML in blocks that end after a cell."""
    remainder = b""
    with archive.open(name) as member:
        while block := member.read(2**22):
            complete, separator, tail = block.rpartition(b"c>")
            if separator:
                yield remainder + complete + separator
            remainder = tail if separator else remainder[-(2**22) :] + block
    yield remainder
