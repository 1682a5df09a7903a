"""Each kind of table file as a Table."""

from collections.abc import Callable
from pathlib import Path
from typing import IO

import numpy as np
import pyarrow as pa

from semae.core.errors import SemaeError
from semae.core.limits import check_column_count, check_size, read_lines
from semae.data.readers.delimited import read_delimited
from semae.data.readers.hints import Hints
from semae.data.readers.json_lines import read_json_lines
from semae.data.readers.parquet import read_parquet
from semae.data.readers.table import Table
from semae.data.readers.workbooks import read_xlsx


def read_csv(path: Path, hints: Hints) -> Table:
    check_size("the table", path.stat().st_size)
    with path.open("rb") as file:
        return read_delimited(file, hints)


def read_arff(path: Path, hints: Hints) -> Table:
    from scipy.io.arff import loadarff

    check_size("the table", path.stat().st_size)
    with path.open(encoding="utf-8-sig") as file:
        check_arff_size(file)
        file.seek(0)
        try:
            rows, header = loadarff(file)
        except NotImplementedError as error:
            raise SemaeError(f"{error}. Save the table as CSV.") from None

    def column(values: np.ndarray) -> pa.Array:
        if values.dtype.kind == "S":
            return pa.array(values.astype(str), mask=values == b"?").dictionary_encode()
        return pa.array(values.astype("M8[s]") if values.dtype.kind == "M" else values, from_pandas=True)

    return Table.of(header.names(), [column(np.ascontiguousarray(rows[name])) for name in header.names()])


def check_arff_size(file: IO[str]) -> None:
    """SciPy gives every cell of a nominal attribute the width of its longest level."""
    column_count = row_bytes = row_count = 0
    for line in read_lines(file):
        if line.lstrip()[:10].lower() == "@attribute":
            column_count += 1
            row_bytes += max(8, *(5 * len(level) for level in line.partition("{")[2].split(",")))
        else:
            row_count += 1
    check_column_count(column_count)
    check_size("the table", row_bytes * row_count)


READERS: dict[str, Callable[[Path, Hints], Table]] = {
    **dict.fromkeys([".csv", ".tsv", ".txt"], read_csv),
    **dict.fromkeys([".parquet", ".pq"], read_parquet),
    **dict.fromkeys([".jsonl", ".ndjson"], read_json_lines),
    ".xlsx": read_xlsx,
    ".arff": read_arff,
}
