"""A file that holds one array or one table."""

from pathlib import Path
from typing import Any

import numpy as np

from semae.core.errors import SemaeError, reading
from semae.data.readers.assemble import DatasetFragment, matrix
from semae.data.readers.containers import read_npy
from semae.data.readers.hints import Hints

JSON_LINES = (".jsonl", ".ndjson")  # of which an empty file is an empty batch
SINGLE = (".npy", ".csv", ".tsv", ".parquet", ".pq", *JSON_LINES, ".xlsx", ".arff")


def content_of(path: Path, hints: Hints) -> Any:
    """An array with samples as rows, or a Table."""
    with reading(path):
        if path.stat().st_size == 0 and not (hints.widths and path.suffix.lower() in JSON_LINES):
            raise SemaeError("the file is empty.")
        if path.suffix.lower() == ".npy":
            array = read_npy(path)
            return array.T if hints.samples == "columns" and not hints.role(path.stem, array) else array
        # pyarrow takes longer to import than a small .npz takes to score.
        from semae.data.readers.table_files import READERS

        return READERS[path.suffix.lower()](path, hints)


def piece_of(content: Any, title: str, modality: str | None, hints: Hints) -> DatasetFragment:
    if isinstance(content, np.ndarray):
        return array_piece(content, title, modality or "features", hints)
    from semae.data.readers.column_roles import role_values
    from semae.data.readers.table_piece import role_piece, table_piece

    if modality:
        last = role_values(*list(content.columns.items())[-1]) if len(content.columns) < 3 else None
        if role := hints.role(modality, last):
            return role_piece(content, title, role, hints)
    return table_piece(content, title, hints, modality)


def array_piece(array: np.ndarray, title: str, name: str, hints: Hints) -> DatasetFragment:
    piece = DatasetFragment(title, names=[name])
    if role := hints.role(name, array):
        piece.add_role(role, name, array)
    elif array.ndim == 1 and (hints.modalities or hints.widths):
        piece.views[name] = matrix(name, array[:, None])
    else:
        piece.views[name] = matrix(name, array)
    return piece
