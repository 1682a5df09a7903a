"""Pieces (an array, a table, a whole file) joined into one Dataset, by id where they have one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from semae.core.errors import SemaeError, listed
from semae.core.limits import check_size
from semae.data.column_type import Types, key
from semae.data.dataset import Dataset, Embedded, flat_width, floats
from semae.data.media.items import Items
from semae.data.readers.roles import same_classes, tidy

NOT_ASKED_FOR, RESTATES_LABEL, UNKNOWN = "not asked for", "restates the label", "unknown to the model"
UNUSABLE_NAMED_INDEX = "a named index with repeats or gaps"


@dataclass
class DatasetFragment:
    """Views and roles whose rows are in the same order."""

    name: str
    views: dict[str, Any] = field(default_factory=dict)
    roles: dict[str, np.ndarray] = field(default_factory=dict)
    columns: dict[str, list[str]] = field(default_factory=dict)
    unused: list[str] = field(default_factory=list)  # modalities that are there but were not chosen
    index: np.ndarray | None = None  # a data frame's index, which identifies rows if nothing else does
    types: Types = field(default_factory=dict)
    sources: dict[str, str] = field(default_factory=dict)  # what each role was taken from
    left_out: dict[str, str] = field(default_factory=dict)  # each with its reason
    names: list[str] = field(default_factory=list)  # of all its columns or arrays
    raw: dict[str, Any] = field(default_factory=dict)  # modalities of text or media, until they are views
    embedded: Embedded = field(default_factory=dict)
    items: dict[str, Items] = field(default_factory=dict)
    is_table: bool = False
    spare_label: tuple[str, np.ndarray] | None = None  # a feature that serves if a job needs a label

    def add_role(self, role: str, name: str, values: Any) -> None:
        if role == "unused":
            self.left_out[name] = NOT_ASKED_FOR
        elif role not in self.roles:
            self.roles[role], self.sources[role] = tidy(role, values), name
        elif role == "label" and same_classes(self.roles[role], tidy(role, values)):
            self.left_out[name] = RESTATES_LABEL
        else:
            raise SemaeError(f"{name!r} is a second {role}; say which one to use with the {role} option.")

    def row_name(self, row: int) -> object:
        return self.roles["id"][row] if "id" in self.roles else row

    def __len__(self) -> int:
        return next(iter((self.views | self.roles).values())).shape[0]


def empty_piece(widths: Mapping[str, int]) -> DatasetFragment:
    """An empty batch has nothing to tell its columns by, so it takes the model's."""
    return DatasetFragment(
        "no rows", {name: np.empty((0, width)) for name, width in widths.items()}, is_table=True
    )


def matrix(name: str, values: Any) -> Any:
    """Rows x features or rows x steps x features, left sparse or memory-mapped if it is."""
    values = from_tensor(name, values)
    if hasattr(values, "tocsr"):
        check_size(f"The index of {name!r}", 8.0 * values.shape[0])
        values = values.tocsr()
    else:
        values = numeric(name, values)
    if values.ndim not in (2, 3):
        raise SemaeError(
            f"modality {name!r} has shape {values.shape}; it needs rows x features, "
            "or rows x steps x features."
        )
    if 0 in values.shape[1:]:
        raise SemaeError(f"modality {name!r} is empty: its shape is {values.shape}.")
    return values


def from_tensor(name: str, values: Any) -> Any:
    if not hasattr(values, "detach"):
        return values
    check_size(repr(name), float(values.numel()) * values.element_size())
    values = values.detach().cpu().to_dense()
    return (values.float() if values.is_floating_point() and values.element_size() < 4 else values).numpy()


def numeric(name: str, values: Any) -> np.ndarray:
    try:
        array = (
            np.ma.filled(values.astype(float), np.nan) if np.ma.isMaskedArray(values) else np.asarray(values)
        )
        if array.dtype.kind in "OUS":
            array = array.astype(np.float64)
    except (ValueError, TypeError) as error:
        raise SemaeError(f"modality {name!r} is not a matrix of numbers: {error}") from None
    if array.dtype.kind not in "biuf":
        raise SemaeError(f"modality {name!r} holds {array.dtype} values, not real numbers.")
    return array


def assemble(pieces: Sequence[DatasetFragment], source: str) -> Dataset:
    unused = [name for piece in pieces for name in piece.unused]
    left_out = {name: reason for piece in pieces for name, reason in piece.left_out.items()}
    pieces = [piece for piece in pieces if piece.views or piece.roles]
    if not any(piece.views for piece in pieces):
        choices = f" among those chosen; there are {listed(unused)}" if unused else ""
        rest = listed(f"{name} ({reason})" for name, reason in left_out.items())
        raise SemaeError(f"there is no matrix of features{choices}." + f" Left out: {rest}." * bool(rest))
    ids, positions = match_rows(pieces)
    views: dict[str, Any] = {}
    roles: dict[str, np.ndarray] = {}
    for piece, rows in zip(pieces, positions, strict=True):
        for name, view in piece.views.items():
            if key(name) in map(key, views):
                raise SemaeError(f"modality {name!r} appears twice.")
            views[name] = view if rows is None else reordered(view, rows)
        for role, values in piece.roles.items():
            if role == "id" or (rows is not None and (rows < 0).any()):
                continue
            values = values if rows is None else values[rows]
            if not np.array_equal(roles.setdefault(role, values), values):
                raise SemaeError(f"the {role} in {piece.name} differs from the {role} elsewhere.")
    for piece, rows in zip(pieces, positions, strict=True):
        if rows is not None and (lacking := set(piece.roles) - set(roles) - {"id"}):
            raise SemaeError(f"{piece.name} has no {listed(lacking)} for id {listed(ids[rows < 0], 3)}.")
    columns = {name: names for piece in pieces for name, names in piece.columns.items()}
    labels, groups, split = (roles.get(role) for role in ("label", "group", "split"))
    types = {name: kinds for piece in pieces for name, kinds in piece.types.items()}
    sources = {role: name for piece in reversed(pieces) for role, name in piece.sources.items()}
    label_column = None
    for piece, rows in zip(pieces, positions, strict=True):
        if labels is None and piece.spare_label and (rows is None or (rows >= 0).all()):
            label_column, values = piece.spare_label
            labels, sources["label"] = (values if rows is None else values[rows]), label_column
    left_out |= dict.fromkeys(unused, NOT_ASKED_FOR)
    notes = {"unused_modalities": unused, "roles": dict(sorted(sources.items())), "left_aside": left_out}
    embedded = {name: one for piece in pieces for name, one in piece.embedded.items()}
    notes["encoders"] = {name: f"{recipe.model}@{recipe.revision}" for name, (recipe, _) in embedded.items()}
    notes = {name: value for name, value in notes.items() if value}
    items = {
        name: replace(one, ids=ids, rows=rows)
        for piece, rows in zip(pieces, positions, strict=True)
        for name, one in piece.items.items()
    }
    return Dataset(
        views, ids, labels, groups, split, columns, source, notes, {}, types, label_column, embedded, items
    )


def match_rows(pieces: Sequence[DatasetFragment]) -> tuple[np.ndarray, list[np.ndarray | None]]:
    """All ids, and for each piece the row of each id: -1 where it has none, None if already in order."""
    explicit = any("id" in piece.roles for piece in pieces)
    own = [piece.roles.get("id") if explicit else piece.index for piece in pieces]
    known = [ids for ids in own if ids is not None]
    if all(np.array_equal(known[0], ids) for ids in known[1:]):
        if len({len(piece) for piece in pieces}) > 1:
            counts = listed(f"{piece.name} has {len(piece)}" for piece in pieces)
            raise SemaeError(f"unequal row counts: {counts}.")
        return (known[0] if known else np.arange(len(pieces[0]))), [None] * len(pieces)

    if unidentified := [piece.name for piece, ids in zip(pieces, own, strict=True) if ids is None]:
        raise SemaeError(
            f"the ids of the other parts differ in order, so {listed(unidentified)} needs ids too."
        )
    lookups = [{str(one): row for row, one in enumerate(ids.tolist())} for ids in known]
    featured = [lookup for piece, lookup in zip(pieces, lookups, strict=True) if piece.views]
    union = list(dict.fromkeys(one for lookup in featured for one in lookup))
    for piece, lookup in zip(pieces, lookups, strict=True):
        if not explicit and lookup.keys() != lookups[0].keys():
            raise SemaeError(f"{piece.name} and {pieces[0].name} have different indexes; add an id column.")
        if all(lookup.keys().isdisjoint(other) for other in featured if other is not lookup) and (
            len(featured) > 1 or not piece.views
        ):
            raise SemaeError(f"{piece.name} shares no id with the other modalities.")
    return tidy("id", np.array(union, dtype=object)), [
        np.array([lookup.get(one, -1) for one in union]) for lookup in lookups
    ]


def reordered(view: Any, rows: np.ndarray) -> np.ndarray:
    check_size("the modalities, joined by id,", 4.0 * len(rows) * flat_width(view))
    result = floats(view[rows])
    result[rows < 0] = np.nan
    return result
