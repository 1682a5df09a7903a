"""A table's columns of text and media, each as one or two modalities that are still to be encoded."""

from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from semae.data.column_type import key
from semae.data.media.choice import options_of, require_extra
from semae.data.media.items import SUFFIXES, type_of_object
from semae.data.readers.assemble import NOT_ASKED_FOR, DatasetFragment
from semae.data.readers.cells import DictionaryColumn
from semae.data.readers.column_types import holds_vectors, inferred
from semae.data.readers.hints import Hints, as_list
from semae.data.readers.role_inference import SURELY_ID, words_of
from semae.data.readers.table import Table, is_text

SOURCES = {"text": ["text"], "image": ["image"], "audio": ["audio"], "video": ["frames", "sound"]}


def raw_type(table: Table, name: str, hints: Hints, stands_alone: bool) -> str | None:
    """One of SOURCES, if the column is text or media. Alone, as in a dict, even short texts are."""
    column = table.columns[name]
    if given := hints.type_of(name):
        return given.name if given.name in SOURCES else None
    if name in table.objects:
        return next(filter(None, map(type_of_object, table.objects[name])))
    if pa.types.is_binary(column.type) or pa.types.is_large_binary(column.type):
        return type_of_bytes(name, column)
    if not is_text(column.type) or set(words_of(name)[-1:]) & SURELY_ID:
        return None
    kind = inferred(cells := DictionaryColumn(name, column, str)).name
    if kind == "media":
        return max(SUFFIXES, key=lambda one: cells.share(rf"(?i:.*\.({'|'.join(SUFFIXES[one])}))"))
    is_varied = stands_alone and 2 * len(cells.texts) > len(column)
    is_asked = key(name) in options_of(hints.encoders)
    return "text" if kind == "text" or (kind in ("name", "category") and (is_varied or is_asked)) else None


def type_of_bytes(name: str, column: Any) -> str | None:
    require_extra(name, "av", "PIL")
    from semae.data.media.decoding import source_of

    return next(filter(None, map(source_of, column[:20].drop_null()[:3].to_pylist())), None)


def take_raw_columns(
    table: Table, piece: DatasetFragment, hints: Hints, features: list[str], modality: str | None
) -> list[str]:
    """Returns the other columns."""
    if hints.known_recipes:
        there = {key(name): name for name in features if not holds_vectors(table.columns[name])}
        for name, recipe in hints.known_recipes.items():
            own = there.get(key(recipe.column))
            if own is None and len(features) == 1 and key(modality) == key(name):
                own = next(iter(there.values()), None)
            if own is not None:
                piece.raw[name] = RawColumn(table, own, recipe.source)
    elif not hints.widths:
        alone = modality is not None and len(table.columns) == 1
        given = {name: as_list(patterns) for name, patterns in (hints.columns or {}).items()}
        renamed = {key(patterns[0]): name for name, patterns in given.items() if len(patterns) == 1}
        for column in (one for one in features if not given or key(one) in renamed):
            if kind := raw_type(table, column, hints, alone):
                add_sources(table, piece, hints, column, renamed.get(key(column), column), kind)
    taken = {raw.column for raw in piece.raw.values()} | piece.left_out.keys()
    return [name for name in features if name not in taken]


def add_sources(
    table: Table, piece: DatasetFragment, hints: Hints, column: str, name: str, kind: str
) -> None:
    for source in SOURCES[kind]:
        modality = f"{name}_{source}" if kind == "video" else name
        if hints.wants(modality):
            piece.raw[modality] = RawColumn(table, column, source)
        else:
            piece.unused.append(modality)
    if not any(raw.column == column for raw in piece.raw.values()):
        piece.left_out[column] = NOT_ASKED_FOR


@dataclass
class RawColumn:
    table: Table
    column: str
    source: str

    def cell(self, row: int) -> Any:
        objects = self.table.objects.get(self.column)
        return self.table.columns[self.column][row].as_py() if objects is None else objects[row]
