"""The one step that gives each column of a table a role, a type and a modality."""

from dataclasses import replace

import numpy as np

from semae.core.errors import SemaeError, listed
from semae.data.column_type import key
from semae.data.readers import grouping
from semae.data.readers.assemble import NOT_ASKED_FOR, UNKNOWN, DatasetFragment, empty_piece
from semae.data.readers.column_roles import is_distinct, role_values, take_named_roles
from semae.data.readers.column_types import holds_vectors
from semae.data.readers.hints import Hints
from semae.data.readers.modality import add_modality, typed_columns
from semae.data.readers.raw_columns import take_raw_columns
from semae.data.readers.table import Table, is_blank, is_text


def table_piece(table: Table, name: str, hints: Hints, modality: str | None = None) -> DatasetFragment:
    """With `modality`, all the features belong to it; otherwise they are grouped by their names."""
    hints = hints.among(list(table.columns))
    if hints.widths and not len(table):
        own = {one: width for one, width in hints.widths.items() if key(one) == key(modality or one)}
        return replace(empty_piece(own), names=list(table.columns))
    if hints.widths:
        hints = as_in_training(table, hints, modality)
    piece, features = with_roles(table, name, hints)
    features = take_raw_columns(table, piece, hints, features, modality)
    groups = groups_of(table, piece, hints, features, modality)
    grouped = {column for members in groups.values() for column in members}
    reason = UNKNOWN if hints.widths else NOT_ASKED_FOR
    piece.left_out |= {
        one: reason for one in features if one not in grouped and not is_absent(table, one, hints)
    }
    for group, members in groups.items():
        if set(members) == set(map(str, range(len(members)))):
            members = sorted(members, key=int)
        if not hints.wants(group):
            piece.unused.append(group)
        elif hints.known_recipes and not hints.is_modality(group) and not table.headerless:
            raise SemaeError(
                f"unknown column {listed(members, 5)}; the model has {listed(hints.widths or ())}."
            )
        else:
            add_modality(piece, group, typed_columns(table, piece, hints, group, members))
    if table.headerless:
        name_by_position(piece, hints)
    return piece


def groups_of(
    table: Table, piece: DatasetFragment, hints: Hints, features: list[str], modality: str | None
) -> grouping.Groups:
    vectors = {column for column in features if holds_vectors(table.columns[column])}
    if hints.widths:
        present = [one for one in features if not is_absent(table, one, hints)]
        return grouping.by_model(present, vectors, hints, modality, piece.raw) if present else {}
    if modality:
        return {modality: features}
    if not hints.columns:
        return grouping.by_names(features, vectors, hints, bool(piece.raw or piece.unused))
    raw = {one.removesuffix("_frames").removesuffix("_sound") for one in [*piece.raw, *piece.unused]}
    return {
        one: grouping.by_option(features, names, one)
        for one, names in hints.columns.items()
        if one not in raw
    }


def is_absent(table: Table, column: str, hints: Hints) -> bool:
    """Whether it is the model's column of vectors, in a batch where no row has one to show that."""
    if not hints.widths or not hints.is_modality(column) or not is_blank(table.columns[column]).all():
        return False
    return all(key(one) != key(column) for names in hints.known_columns.values() for one in names)


def role_piece(table: Table, name: str, role: str, hints: Hints) -> DatasetFragment:
    """A table named after a role, such as labels.csv: its other columns are never features."""
    piece, rest = with_roles(table, name, hints.among(list(table.columns)))
    if role in piece.roles:
        piece.left_out |= dict.fromkeys(rest, f"in {name}")
    else:
        columns = [role_values(one, table.columns[one]) for one in rest or table.columns]
        piece.add_role(role, name, np.column_stack(columns))
    piece.spare_label = None
    return piece


def with_roles(table: Table, name: str, hints: Hints) -> tuple[DatasetFragment, list[str]]:
    if not len(table) and not hints.widths:
        raise SemaeError("the table has no rows of data.")
    piece = DatasetFragment(name, left_out=dict(table.left_out), names=list(table.columns), is_table=True)
    return piece, take_named_roles(table, piece, hints)


def as_in_training(table: Table, hints: Hints, modality: str | None) -> Hints:
    """With the id and the columns that were left out when the model was fitted, where this table has them."""
    assert hints.widths is not None
    names = list(table.columns)
    widths = [width for name, width in hints.widths.items() if modality is None or key(name) == key(modality)]
    if table.headerless:
        hints = replace(hints, known_columns={})
        if len(names) in widths:
            return hints
    there = {key(name): name for name in names if key(name) not in hints.claimed}
    there |= {"-1": names[-1]} if table.headerless else {}
    identifier = there.get(key(hints.known_id)) if hints.known_id else None
    if identifier is None and table.headerless and not hints.known_types:
        identifier = names[0] if is_text(table.columns[names[0]].type) else None
    aside = [there[key(name)] for name in hints.unused if key(name) in there]
    # New rows may well repeat a name that happened to be unique. Between files, rows are matched by it.
    if (
        identifier
        and hints.id is None
        and (modality or is_distinct(table.columns[identifier]) or hints.role(identifier))
    ):
        hints = replace(hints, id=identifier)
    elif identifier and key(identifier) != key(hints.id):
        aside.append(identifier)
    return replace(hints, ignore=[*hints.ignore, *map(literal, aside)])


def literal(name: str) -> str:
    return "".join(f"[{one}]" if one in "*?[" else one for one in name)


def name_by_position(piece: DatasetFragment, hints: Hints) -> None:
    """The last column is remembered as such, since the files of a folder differ in width."""
    last = piece.names[-1]
    piece.sources = {role: "-1" if name == last else name for role, name in piece.sources.items()}
    piece.left_out = {"-1" if name == last else name: reason for name, reason in piece.left_out.items()}
    if hints.widths:
        piece.columns = {}
