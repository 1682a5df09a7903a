"""Writing text, JSON and CSV files, with users' text kept as text."""

import csv
import io
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from semae.core.atomic_files import open_atomically

FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
SIGNED_NUMBER = re.compile(r"[+-]\d+(\.\d+)?")


def write_text(path: Path, text: str) -> None:
    with open_atomically(path) as file:
        file.write(text.encode())


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=1, default=lambda array: array.tolist()))


def read_json(path: Path) -> Any:
    return json.loads(path.read_text(encoding="utf-8"))


def slug(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9_]+", "_", text).strip("_")[:40]


def escape_formula(text: str) -> str:
    """Prefix an apostrophe where a spreadsheet would run the text as a formula."""
    return f"'{text}" if FORMULA.match(text) and not SIGNED_NUMBER.fullmatch(text) else text


def csv_text(columns: Mapping[str, Any], header: bool = True) -> str:
    def cells(column: Any) -> list[Any]:
        values = np.asarray(column)
        if values.dtype.kind == "f":
            # Nine digits restore a float32 exactly.
            style = "{:.9g}" if values.dtype == np.float32 else "{!r}"
            return [style.format(value) if value == value else "" for value in values.tolist()]
        if values.dtype.kind in "biu":
            return values.astype(np.int64).tolist()
        return [escape_formula(value) if isinstance(value, str) else value for value in values.tolist()]

    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    if header:
        writer.writerow(map(escape_formula, columns))
    writer.writerows(zip(*map(cells, columns.values()), strict=True))
    return text.getvalue()
