"""Some of a table's columns, typed and joined into one matrix."""

import numpy as np

from semae.core.errors import SemaeError
from semae.core.limits import check_size
from semae.data.column_type import NUMBER, ColumnType, key
from semae.data.readers import grouping
from semae.data.readers.assemble import DatasetFragment
from semae.data.readers.cells import DictionaryColumn
from semae.data.readers.column_types import FLOATS, UNENCODED, Typed, converted, holds_vectors, inferred
from semae.data.readers.hints import Hints
from semae.data.readers.role_inference import Judge
from semae.data.readers.table import Table, as_array


def typed_columns(
    table: Table, piece: DatasetFragment, hints: Hints, group: str, members: list[str]
) -> dict[str, Typed]:
    known, judge, typed = types_in_model(hints, group, members), Judge(table, piece, hints), {}
    is_settled = hints.widths or [members] == list(grouping.families(members).values())
    for name in members:
        column, given = table.columns[name], hints.type_of(name)
        # The usual case, of which there may be thousands. Its cells are copied once, into the modality.
        if column.type in FLOATS and not given and name not in known and is_settled:
            typed[name] = NUMBER, column
            continue
        cells = DictionaryColumn(name, column, piece.row_name)
        kind: ColumnType | None = given or known.get(name)
        if given and hints.widths and given.name != known.get(name, NUMBER).name:
            raise SemaeError(f"the model takes column {name!r} as a {known.get(name, NUMBER).name}.")
        if kind is None and hints.widths:
            kind = ColumnType("vector") if holds_vectors(cells.column) else NUMBER
        elif kind is None:
            kind = inferred(cells) if hints.columns else judge(name, inferred(cells))
        if (
            kind
            and kind.name in UNENCODED
            and (given or key(name) in hints.claimed or (hints.columns and kind.name in ("text", "media")))
        ):
            raise SemaeError(
                f"column {name!r} ({UNENCODED[kind.name]}) cannot be a feature of modality {group!r}. "
                "Make it a modality of its own, or a category in the types option."
            )
        if kind and kind.name in UNENCODED:
            piece.left_out[name] = UNENCODED[kind.name]
        elif kind:
            typed[name] = converted(cells, kind, is_binding=given is not None)
    return typed


def types_in_model(hints: Hints, group: str, members: list[str]) -> dict[str, ColumnType]:
    types = next((kinds for name, kinds in hints.known_types.items() if key(name) == key(group)), {})
    there = {key(name): name for name in members}
    names = hints.known_columns.get(group, members)
    named = {key(name): types[place] for place, name in enumerate(names) if place in types} if types else {}
    return {there[name]: kind for name, kind in named.items() if name in there}


def add_modality(piece: DatasetFragment, group: str, typed: dict[str, Typed]) -> None:
    arrays = [values for _, values in typed.values()]
    widths = [values.shape[1] if kind.name == "vector" else 1 for kind, values in typed.values()]
    if not sum(widths):
        return
    if [kind.name for kind, _ in typed.values()] == ["vector"]:
        piece.views[group] = arrays[0]
        return
    check_size(f"modality {group!r}", 8.0 * len(arrays[0]) * sum(widths))
    is_single = all(
        one.dtype == np.float32 if isinstance(one, np.ndarray) else one.type.bit_width == 32 for one in arrays
    )
    view = np.empty((len(arrays[0]), sum(widths)), np.float32 if is_single else np.float64, order="F")
    names: list[str] = []
    types = {}
    for (name, (kind, values)), width in zip(typed.items(), widths, strict=True):
        place = len(names)
        if kind.name == "vector":
            view[:, place : place + width] = values
            names += [f"{name}[{number}]" for number in range(width)]
            continue
        view[:, place] = values if isinstance(values, np.ndarray) else as_array(values)
        names.append(name)
        if kind.name != "number":
            types[place] = kind
    if (infinite := np.isinf(view)).any():
        row, place = np.argwhere(infinite)[0]
        raise SemaeError(f"row {piece.row_name(row)}, column {names[place]!r} is infinite.")
    piece.views[group], piece.types[group] = view, types
    if len(names) == len(typed) and names != list(map(str, range(len(names)))):
        piece.columns[group] = names
