"""One modality's cells as features, by what its training rows held."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from semae.core.errors import SemaeError
from semae.core.limits import check_size
from semae.core.state import Storable
from semae.data.column_type import NUMBER, PER_SECOND, ColumnType
from semae.data.dataset import floats
from semae.data.encoders.categories import Categories, NullColumnEncoder
from semae.data.encoders.imputation import KNNImputer, sample_size
from semae.data.encoders.times import cycles, spans
from semae.numerics.blocks import split_into_blocks
from semae.numerics.threads import map_in_threads_if_idle

FARTHEST = 1e30


@dataclass
class TableEncoder(Storable):
    """Numbers come first, then the parts. Beside parts they are standardised; alone they pass as they are."""

    types: dict[int, ColumnType]
    numbers: np.ndarray  # places of the columns
    parts: list[Any]
    scales: np.ndarray | None = None  # the numbers' origins and units
    is_constant: np.ndarray | None = None
    filler: KNNImputer | None = None

    @classmethod
    def passing(cls, width: int) -> TableEncoder:
        return cls({}, np.arange(width), [])

    @classmethod
    def fit(cls, view: np.ndarray, types: dict[int, ColumnType], names: list[str]) -> TableEncoder:
        gaps = np.isnan(view)
        blank = set(np.flatnonzero(gaps.all(axis=0)).tolist())
        types = types | dict.fromkeys(sorted(blank), ColumnType("category"))
        coded = [place for place, kind in types.items() if kind.name != "boolean"]
        numbers = np.setdiff1d(np.arange(view.shape[1]), coded)
        parts: list[Any] = []
        for place in coded:
            if place in blank:
                parts.append(NullColumnEncoder(place, [], 0))
            elif types[place].name == "category":
                parts.append(Categories.fit(place, view[:, place], types[place]))
            else:
                parts += cycles(place, view[:, place], types[place])
        parts += spans(view, types, names)
        encoder = cls({place: replace(kind, levels=()) for place, kind in types.items()}, numbers, parts)
        if parts or len(numbers) < view.shape[1]:
            encoder.scales, encoder.is_constant = scales_of(view, numbers)
        rows = np.random.default_rng(0).permutation(np.flatnonzero(~gaps.all(axis=1)))
        if len(rows):
            sample = encoder.features(view[rows[: sample_size(encoder.width)]], types)
            encoder.filler = KNNImputer.fit(sample, encoder.starts)
        return encoder

    @cached_property
    def _widths(self) -> list[int]:
        """Of each field. A modality that holds nothing of use still has one."""
        return [1] * len(self.numbers) + [part.width for part in self.parts] or [1]

    @property
    def width(self) -> int:
        return sum(self._widths)

    @property
    def starts(self) -> np.ndarray:
        return np.cumsum([0, *self._widths[:-1]])

    @property
    def columns(self) -> list[int]:
        """The column behind each field."""
        return [*self.numbers.tolist(), *(part.column for part in self.parts)]

    def features(self, view: np.ndarray, types: dict[int, ColumnType]) -> np.ndarray:
        if self.scales is None:
            return floats(view)
        result = np.zeros((len(view), self.width), dtype=np.float32)
        with np.errstate(over="ignore"):
            values = ((view[:, self.numbers] - self.scales[0]) / self.scales[1]).clip(-FARTHEST, FARTHEST)
        # A constant may come back rounded to float32.
        values[:, self.is_constant] = values[:, self.is_constant].round(6)
        result[:, : len(self.numbers)] = values
        for part, start in zip(self.parts, self.starts[len(self.numbers) :], strict=False):
            result[:, start : start + part.width] = part(view, types)
        return result

    def __call__(self, view: Any, types: dict[int, ColumnType]) -> Any:
        """A row with no cell at all stays NaN: it lacks the modality."""
        if self.filler is None and self.scales is None:
            return view
        view = floats(view) if hasattr(view, "toarray") else view
        gaps = np.isnan(view)
        is_absent, has_gap = gaps.all(axis=1), gaps.any(axis=1)
        if self.scales is None:
            features = np.array(floats(view)) if (has_gap & ~is_absent).any() else view
        else:
            check_size("The encoded table", 4.0 * len(view) * self.width)
            features = np.empty((len(view), self.width), dtype=np.float32)

            def encode(rows: slice) -> None:
                features[rows] = self.features(view[rows], types)
                features[rows][is_absent[rows]] = np.nan
                has_gap[rows] = np.isnan(features[rows]).any(axis=1)

            map_in_threads_if_idle(encode, split_into_blocks(len(view), self.width, 2**19))
        if self.filler is not None:
            self.filler.fill(features, np.flatnonzero(has_gap & ~is_absent))
        return features

    def recast(
        self, view: Any, types: dict[int, ColumnType], names: list[str]
    ) -> tuple[Any, dict[int, ColumnType]]:
        """For rows that were read without the model, whose few values may have suggested other types."""
        types, original = dict(types), view
        for place in {*types, *self.types}:
            given, wanted = types.get(place, NUMBER), self.types.get(place, NUMBER)
            if given.name == wanted.name:
                continue
            view = np.array(floats(view), dtype=np.float64) if view is original else view
            try:
                view[:, place], types[place] = from_numbers(to_numbers(view[:, place], given), wanted)
            except ValueError, KeyError:
                raise SemaeError(
                    f"column {names[place]!r} was read as a {given.name}; the model takes a {wanted.name}."
                ) from None
        return view, types


def scales_of(view: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's origin and unit, and whether it is constant."""
    scales, is_constant = np.ones((2, len(columns))), np.zeros(len(columns), dtype=bool)
    for number, column in enumerate(columns):
        values = view[:, column][~np.isnan(view[:, column])]
        origin = np.median(values[:: 1 + len(values) // 10_000])
        deviations = np.abs(values - origin)
        is_constant[number] = not len(moved := deviations[deviations > 0])
        unit = 1.48 * np.median(moved[:: 1 + len(moved) // 10_000]) if len(moved) else abs(origin) or 1
        scales[:, number] = origin, unit
    return scales, is_constant


def to_numbers(values: np.ndarray, kind: ColumnType) -> np.ndarray:
    if kind.name == "category":
        return np.array([*map(float, kind.levels), np.nan])[np.nan_to_num(values, nan=-1).astype(int)]
    return values * PER_SECOND[kind.format or ""] if kind.name == "time" else values


def from_numbers(values: np.ndarray, kind: ColumnType) -> tuple[np.ndarray, ColumnType]:
    if kind.name == "category":
        levels, codes = np.unique(values, return_inverse=True)
        return np.where(np.isnan(values), np.nan, codes), replace(
            kind, levels=tuple(map(str, levels.tolist()))
        )
    if kind.name == "time" and not np.isnan(values).all():
        return values / PER_SECOND[kind.format or ""], kind
    return values, kind
