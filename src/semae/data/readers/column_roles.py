"""Which of a table's columns describe rows rather than measure them, by their names."""

import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semae.data.column_type import key
from semae.data.readers import spellings
from semae.data.readers.assemble import UNUSABLE_NAMED_INDEX, DatasetFragment
from semae.data.readers.cells import DictionaryColumn
from semae.data.readers.column_types import FEW, holds_vectors, vectors
from semae.data.readers.hints import Hints
from semae.data.readers.roles import FAULTS, bare, is_unique, tidy
from semae.data.readers.table import Table, as_array, is_number, is_text

SAVED_INDEX = re.compile(r"unnamed: 0(\.\d+)?|__index_level_\d+__")


def is_distinct(column: Any) -> bool:
    if column.null_count or not (is_text(column.type) or is_number(column.type)):
        return False
    if is_number(column.type):
        return is_whole(values := as_array(column.cast(pa.float64(), safe=False))) and is_unique(values)
    return pc.count_distinct(column).as_py() == len(column)


def is_whole(values: np.ndarray) -> bool:
    return values.dtype.kind in "iu" or bool((values == values.round()).all())


def role_values(name: str, column: Any) -> np.ndarray:
    if holds_vectors(column):
        return vectors(DictionaryColumn(name, column, str))
    return as_array(column.cast(column.type.value_type) if pa.types.is_dictionary(column.type) else column)


def take_named_roles(table: Table, piece: DatasetFragment, hints: Hints) -> list[str]:
    """Returns the other columns."""
    features = []
    if table.index is not None:
        take_index(piece, "the index", table.index, table.is_index_named)
    for name, column in table.columns.items():
        role = hints.role(name)
        if role and is_feature_after_all(name, column, hints):
            role = None
            if bare(name) == "category" and hints.widths is None and is_filled(column):
                piece.spare_label = name, tidy("label", role_values(name, column))
        if role:
            piece.add_role(role, name, role == "unused" or role_values(name, column))
        elif key(name) not in hints.claimed and (
            SAVED_INDEX.fullmatch(key(name)) or (key(name) in ("index", "level_0") and is_distinct(column))
        ):
            take_index(piece, name, as_array(column))
        else:
            features.append(name)
    return features


def take_index(piece: DatasetFragment, name: str, values: np.ndarray, is_named: bool = True) -> None:
    """An unnamed index that counts from 0 holds row numbers, not ids."""
    if is_unique(values) and not (values != values).any() and (values.dtype != object or None not in values):
        piece.index = tidy("id", values.astype(str) if values.dtype.kind in "mM" else values)
        if is_named or not np.array_equal(piece.index, np.arange(len(values))):
            piece.sources.setdefault("id", name)
    else:
        is_frames_own = is_named and name == "the index"
        piece.left_out[name] = UNUSABLE_NAMED_INDEX if is_frames_own else "an index with repeats or gaps"


def is_filled(column: Any) -> bool:
    cells = DictionaryColumn("", column, str)
    return not holds_vectors(column) and bool((cells.codes >= 0).all()) and "" not in cells.texts.to_pylist()


def is_feature_after_all(name: str, column: Any, hints: Hints) -> bool:
    """Some names of labels are features just as often: a product's category, or a synthesiser's attack."""
    if key(name) in hints.claimed or hints.ignores(name):
        return False
    if bare(name) in FAULTS and not holds_vectors(column):
        cells = DictionaryColumn(name, column, str)
        return cells.share(spellings.NUMBER) == 1 and (
            len(cells.sample) > FEW or cells.share(r".*\.\d*[1-9].*") > 0
        )
    return bare(name) == "category"
