"""A column of categories as indicator features."""

import unicodedata
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import xxhash

from semae.core.state import Storable
from semae.data.column_type import GAP_MARKS, ColumnType, key

MOST_INDICATORS = 24  # past so many levels, only the common ones get a feature of their own
COMMON_SHARE = 0.02
CODE_BITS = 8
VARIOUS = "various"


def canonical(text: str) -> str:
    """One spelling, so that a file and a data frame agree: Red is red, and 7.0 is 007."""
    text = key(unicodedata.normalize("NFKC", text))
    whole = text.removesuffix(".0")
    return whole.lstrip("0") or "0" if whole.isdecimal() else text


@dataclass
class Categories(Storable):
    """The last feature marks a category that training did not have twice.

    One that it had once counts as unseen, so a column where new names keep coming raises no alarms.
    """

    column: int
    levels: list[str]  # the most frequent first
    n_indicators: int

    @classmethod
    def fit(cls, column: int, codes: np.ndarray, kind: ColumnType) -> Categories:
        counts: Counter[str] = Counter()
        spelling: dict[str, str] = {}
        sizes = np.bincount(codes[codes == codes].astype(int))
        for code in np.flatnonzero(sizes).tolist():
            counts[name := canonical(kind.levels[code])] += int(sizes[code])
            spelling.setdefault(name, kind.levels[code])
        kept = sorted((name for name in counts if counts[name] > 1), key=lambda name: (-counts[name], name))
        least = COMMON_SHARE * sizes.sum() if len(kept) > MOST_INDICATORS else 0
        return cls(column, [spelling[name] for name in kept], sum(bool(counts[one] >= least) for one in kept))

    @cached_property
    def _places(self) -> dict[str, int]:
        gaps = dict.fromkeys(GAP_MARKS, -1)
        return gaps | {canonical(level): place for place, level in enumerate(self.levels)}

    @cached_property
    def _features(self) -> np.ndarray:
        """A row for each level, one for the unseen, and one for a gap."""
        count = len(self.levels)
        parts = [
            np.eye(count + 2, self.n_indicators) if count > 2 else np.array([[0, 1, 0.5, 0]]).T[-count - 2 :]
        ]
        if self.n_indicators < count:
            hashes = [xxhash.xxh3_64_intdigest(canonical(level).encode()) for level in self.levels]
            bits = (
                np.array([*hashes, 0, 0], dtype=np.uint64)[:, None] >> np.arange(CODE_BITS, dtype=np.uint64)
                & 1
            )
            bits[: self.n_indicators] = 0
            parts.append(bits)
        features = np.hstack([*parts, np.arange(count + 2)[:, None] == count], dtype=np.float32)
        features[-1] = np.nan
        return features

    @property
    def width(self) -> int:
        return self._features.shape[1]

    @property
    def description(self) -> str:
        return f"{len(self.levels):,} categories"

    def __call__(self, view: np.ndarray, types: dict[int, ColumnType]) -> np.ndarray:
        levels = types[self.column].levels
        codes = np.where(np.isnan(view[:, self.column]), len(levels), view[:, self.column]).astype(np.intp)
        places = np.full(len(levels) + 1, -1)
        for code in np.flatnonzero(np.bincount(codes, minlength=len(levels))[: len(levels)]).tolist():
            places[code] = self._places.get(canonical(levels[code]), len(self.levels))
        return self._features.take(places[codes], axis=0)

    def shown(self, features: np.ndarray) -> str:
        """Of the medians of several rows' features, which match a level only if most of them have it."""
        errors = np.abs(self._features[:-1] - features).max(axis=1)
        return [*self.levels, "a rare one"][errors.argmin()] if errors.min() < 0.25 else VARIOUS


class NullColumnEncoder(Categories):
    """A column that was empty in every training row, such as an error code. Any value in it is unseen."""

    @cached_property
    def _features(self) -> np.ndarray:
        return np.array([[1], [0]], dtype=np.float32)

    @property
    def description(self) -> str:
        return "empty in training"

    def shown(self, features: np.ndarray) -> str:
        return "empty"
