"""What the training rows say about each column by itself, whatever its unit and origin."""

from dataclasses import dataclass

import numpy as np

from semae.core.state import Storable
from semae.numerics.blocks import split_into_blocks

ROUNDING = 2e-7  # a constant may come back rounded to float32


@dataclass
class ColumnScales(Storable):
    low: np.ndarray
    high: np.ndarray
    centre: np.ndarray  # the median
    spread: np.ndarray  # about the standard deviation, but deaf to placeholders like -9999; 0 for a constant

    @classmethod
    def fit(cls, rows: np.ndarray) -> ColumnScales:
        low, high = rows.min(axis=0).astype(np.float64), rows.max(axis=0).astype(np.float64)
        sample = sample_of(rows)
        blocks = split_into_blocks(rows.shape[1], len(sample), 2**16)
        centre, spread = np.hstack(
            [median_and_spread(np.array(sample[:, one].T, order="C")) for one in blocks]
        )
        with np.errstate(over="ignore"):
            extent = high - low
        spread = np.where(spread > 0, spread, extent / len(rows) ** 0.25)  # the sample missed a rare value
        varies = extent > 2 * np.finfo(rows.dtype).eps * np.maximum(-low, high)
        return cls(low, high, centre, np.where(varies, spread, 0))

    @property
    def varies(self) -> np.ndarray:
        return self.spread > 0

    @property
    def units(self) -> np.ndarray:
        """The spread, or for a constant the least change that counts as one."""
        return np.where(self.varies, self.spread, np.maximum(ROUNDING * np.abs(self.centre), 1e-300))

    def excess(self, rows: np.ndarray) -> np.ndarray:
        """Per row: how many spreads its worst column lies out of range, and how many constants changed."""
        # A column with a long tail gets more room, on that side alone.
        above, below = (
            np.maximum(self.units, np.abs(end - self.centre) / 4) for end in (self.high, self.low)
        )
        with np.errstate(over="ignore"):
            outside = np.maximum((rows - self.high) / above, (self.low - rows) / below)
        changed = (outside[:, ~self.varies] > 1).sum(axis=1)
        outside[:, ~self.varies] = 0
        return np.column_stack([outside.max(axis=1, initial=0), changed])


def sample_of(rows: np.ndarray) -> np.ndarray:
    """Enough rows to estimate a centre and a spread."""
    most = max(2000, min(20_000, 2**21 // rows.shape[1]))
    if len(rows) <= most:
        return rows
    return rows[np.sort(np.random.default_rng(0).choice(len(rows), most, replace=False))]


def median_and_spread(columns: np.ndarray) -> np.ndarray:
    """Of each row of `columns`, which it overwrites. Nothing is squared, so no magnitude overflows."""
    count = columns.shape[1]
    columns.sort(axis=1)
    median = columns[:, (count - 1) // 2] / 2 + columns[:, count // 2] / 2
    deviations = np.abs(columns - median[:, None])
    deviations.sort(axis=1)
    # The median deviation among the values that deviate at all, so that flags and counts have a spread too.
    # A standard deviation would shrink with the root of their share, and let rare values drown all others.
    moved = np.count_nonzero(deviations, axis=1)
    typical = deviations[np.arange(len(columns)), count - np.maximum((moved + 1) // 2, 1)]
    return np.array([median, 1.48 * typical * (moved / count) ** 0.25], dtype=np.float64)
