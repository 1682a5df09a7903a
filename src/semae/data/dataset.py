"""Named matrices with one row per sample, and what is known about each row."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import xxhash

from semae.core.errors import SemaeError, listed
from semae.core.limits import check_size
from semae.data.column_type import Types, key
from semae.data.media.items import Items
from semae.data.recipe import CALLABLE, Recipe
from semae.data.summary import summary
from semae.numerics.blocks import split_into_blocks

Views = dict[str, np.ndarray]
Widths = dict[str, Any]  # a width, or (steps, features) for a sequence that is not flattened
Rows = np.ndarray | slice
Embedded = dict[str, tuple[Recipe, str]]  # per modality of text or media, with a digest of the raw content
BLOCK_VALUES = 2**22


@dataclass(frozen=True, repr=False)
class Dataset:
    """A view may be dense, memory-mapped or sparse. A row that is all NaN lacks that modality.

    A sequence (rows x steps x features) is kept flat, with its length in `steps`. A modality in `types`
    holds a table's cells, gaps included, and becomes features through a Schema.
    """

    views: dict[str, Any]
    ids: np.ndarray
    labels: np.ndarray | None = None  # a class per row, or a boolean matrix for multiple labels
    groups: np.ndarray | None = None
    split: np.ndarray | None = None  # "train", "val", "test" or "gallery" per row
    columns: dict[str, list[str]] = field(default_factory=dict)
    source: str = "the input"
    notes: dict[str, Any] = field(default_factory=dict)
    steps: dict[str, int] = field(default_factory=dict)
    types: Types = field(default_factory=dict)
    label_column: str | None = None  # it is both the label and a feature, until `for_job` decides
    embedded: Embedded = field(default_factory=dict)
    items: dict[str, Items] = field(default_factory=dict)  # the text and media behind `embedded`

    def __post_init__(self) -> None:
        if sequences := {name: view for name, view in self.views.items() if view.ndim == 3}:
            flat = {name: view.reshape(-1, flat_width(view)) for name, view in sequences.items()}
            steps = {name: view.shape[1] for name, view in sequences.items()}
            object.__setattr__(self, "views", self.views | flat)
            object.__setattr__(self, "steps", self.steps | steps)

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        return summary(self)

    def column_names(self, modality: str) -> list[str]:
        return self.columns.get(modality) or list(map(str, range(self.views[modality].shape[1])))

    @property
    def widths(self) -> dict[str, int]:
        return {name: view.shape[1] for name, view in self.views.items()}

    @property
    def shapes(self) -> Widths:
        """As `widths`, with (steps, features) for each sequence."""
        return {
            name: (self.steps[name], width // self.steps[name]) if name in self.steps else width
            for name, width in self.widths.items()
        }

    def take(self, rows: Rows) -> Dataset:
        def pick(values: Any) -> Any:
            return None if values is None else values[rows]

        return replace(
            self,
            views={name: view[rows] for name, view in self.views.items()},
            ids=self.ids[rows],
            labels=pick(self.labels),
            groups=pick(self.groups),
            split=pick(self.split),
        )

    def select(self, modalities: Sequence[str] | None) -> Dataset:
        if modalities is None:
            return self
        names = choose_modalities(modalities, list(self.views), self.source)
        return replace(self, views={name: self.views[name] for name in names})

    def renamed(self, old: str, new: str) -> Dataset:
        def moved(by_modality: dict[str, Any]) -> dict[str, Any]:
            return {new if name == old else name: value for name, value in by_modality.items()}

        return replace(self, views=moved(self.views), columns=moved(self.columns), types=moved(self.types))

    def rebuilt(self, modalities: dict[str, list[tuple[str, int]]]) -> Dataset:
        """With these made anew, each from columns given as (modality, place). One with none is dropped."""
        views, columns, types = dict(self.views), dict(self.columns), dict(self.types)
        for name, places in modalities.items():
            views[name] = np.array([self.views[one][:, place] for one, place in places]).T
            columns[name] = [self.columns[one][place] for one, place in places]
            kinds = [self.types.get(one, {}).get(place) for one, place in places]
            types[name] = {place: kind for place, kind in enumerate(kinds) if kind}
        views = {name: view for name, view in views.items() if modalities.get(name, True)}
        return replace(self, views=views, columns=columns, types=types)

    def for_job(self, needs_label: bool) -> Dataset:
        if self.label_column is None:
            return self
        if not needs_label:
            roles = {role: name for role, name in self.notes["roles"].items() if role != "label"}
            return replace(self, labels=None, label_column=None, notes=self.notes | {"roles": roles})
        rest = {
            name: [(name, place) for place, one in enumerate(names) if key(one) != key(self.label_column)]
            for name, names in self.columns.items()
            if name in self.views and self.label_column in names
        }
        if len(self.views) == len(rest) and not any(rest.values()):
            raise SemaeError(f"{self.source}: there is no feature besides the label {self.label_column!r}.")
        return replace(self.rebuilt(rest), label_column=None)

    def blocks(self, width: int = 0) -> Iterator[Dataset]:
        """At least one, which may be empty. `width` is that of a row once it is encoded."""
        blocks = split_into_blocks(len(self), max(width, sum(self.widths.values())), BLOCK_VALUES)
        return map(self.take, blocks or [slice(0)])

    def dense(self, allow_missing: bool = False) -> Views:
        """Floating-point arrays with every value checked."""
        check_size(self.source, 4 * len(self) * sum(self.widths.values()))
        views = {name: floats(view) for name, view in self.views.items()}
        for name, view in views.items():
            self.check_finite(name, view, allow_missing)
        if allow_missing and not (has_any := present(views).any(axis=1)).all():
            raise SemaeError(f"{self.source}: row {self.ids[has_any.argmin()]} has no modality at all.")
        return views

    def check_finite(self, name: str, view: np.ndarray, allow_missing: bool) -> None:
        if (finite := np.isfinite(view)).all():
            return
        suspects = np.flatnonzero(~finite.all(axis=1))
        absent = np.isnan(view[suspects]).all(axis=1)
        if not absent.all():
            row = suspects[absent.argmin()]
            index = int(finite[row].argmin())
            column = repr(self.columns[name][index]) if name in self.columns else index
            value = "NaN or empty" if np.isnan(view[row, index]) else "infinite"
            raise SemaeError(
                f"{self.source}: modality {name!r}, row {self.ids[row]}, column {column} is {value}."
            )
        if not allow_missing:
            raise SemaeError(
                f"{self.source}: row {self.ids[suspects[0]]} lacks modality {name!r} (absent or all NaN), "
                "and this model needs every modality."
            )

    @cached_property
    def fingerprint(self) -> str:
        digest = xxhash.xxh3_128(repr((self.widths, self.columns)).encode())
        for name, kinds in self.types.items():
            for place, kind in kinds.items():
                digest.update(b"" if kind.name == "boolean" else repr((name, place, kind)).encode())
        # An encoder's last digits differ between machines, so its input counts instead.
        contents = {name: one for name, (recipe, one) in self.embedded.items() if recipe.revision != CALLABLE}
        digest.update("".join(contents.get(name, "") for name in self.views).encode())
        for block in self.blocks():
            for name in (name for name in self.views if name not in contents):
                digest.update(floats(block.views[name]).data)
        for values in (self.ids, self.labels, self.groups, self.split):
            digest.update(repr(None if values is None else values.tolist()).encode())
        return digest.hexdigest()


def flat_width(view: Any) -> int:
    return math.prod(view.shape[1:])


def as_sequences(views: Views, steps: dict[str, int]) -> Views:
    return {
        name: view.reshape(len(view), steps[name], -1) if name in steps else view
        for name, view in views.items()
    }


def widths_of(views: Views) -> Widths:
    return {name: view.shape[1] if view.ndim == 2 else view.shape[1:] for name, view in views.items()}


def floats(view: Any) -> np.ndarray:
    """Doubles stay doubles until they are scaled: a large offset would swallow float32's digits."""
    array = view.toarray() if hasattr(view, "toarray") else view
    return np.ascontiguousarray(
        array, dtype=np.float32 if np.can_cast(array.dtype, np.float32) else np.float64
    )


def present(views: Views) -> np.ndarray:
    """Rows x modalities: whether the row has the modality."""
    return ~np.isnan([view[:, 0] for view in views.values()]).T


def take(views: Views, rows: Rows) -> Views:
    return {name: view[rows] for name, view in views.items()}


def count_rows(views: Views) -> int:
    return len(next(iter(views.values())))


def choose_modalities(wanted: Sequence[str] | None, available: Sequence[str], source: str) -> list[str]:
    """The wanted names in the data's own order, so that [a,b] and [b,a] are the same experiment."""
    if wanted is None:
        return list(available)
    keys = {str(name).casefold() for name in ([wanted] if isinstance(wanted, str) else wanted)}
    unknown = keys - {name.casefold() for name in available}
    if unknown or not keys:
        problem = f"no modality {listed(sorted(unknown))}" if unknown else "no modality was chosen"
        raise SemaeError(f"{source}: {problem}; there are {listed(available)}.")
    return [name for name in available if name.casefold() in keys]
