"""Times as features that do not grow as time moves on: places in a cycle, and spans between two columns."""

import calendar
from dataclasses import dataclass
from datetime import timedelta

import numpy as np

from semae.core.state import Storable
from semae.data.column_type import CLOCK, COUNT, ColumnType

DAY = 86_400
PERIODS = {"day": DAY, "week": 7 * DAY, "year": 365.2425 * DAY}
# With fewer turns, the place in a cycle mostly says when a row was made, and the next turn would look new.
LEAST_TURNS = 8
THURSDAY = 3  # 1 January 1970


@dataclass
class Cycle(Storable):
    column: int
    period: str

    @property
    def width(self) -> int:
        return 2

    @property
    def description(self) -> str:
        return f"place in the {self.period}"

    def __call__(self, view: np.ndarray, types: dict[int, ColumnType]) -> np.ndarray:
        seconds = view[:, self.column]
        turns = (seconds if self.period == "day" else np.floor(seconds / DAY) * DAY) / PERIODS[self.period]
        angles = (2 * np.pi * (turns - np.floor(turns)).round(6)).astype(np.float32)
        return np.column_stack([np.cos(angles), np.sin(angles)])

    def shown(self, features: np.ndarray) -> str:
        seconds = np.arctan2(features[1], features[0]) / (2 * np.pi) % 1 * PERIODS[self.period]
        if self.period == "week":
            return f"a {calendar.day_name[(round(seconds / DAY) + THURSDAY) % 7]}"
        if self.period == "year":
            return f"in {calendar.month_name[int(seconds / PERIODS['year'] * 12) % 12 + 1]}"
        return "about {:02}:{:02}".format(*divmod(round(seconds / 60) % 1440, 60))


@dataclass
class Span(Storable):
    """From one column's time to another's, as from an order to its delivery."""

    column: int
    start: int
    start_name: str
    typical: float
    unit: float

    @property
    def width(self) -> int:
        return 1

    @property
    def description(self) -> str:
        return f"time since {self.start_name}"

    def __call__(self, view: np.ndarray, types: dict[int, ColumnType]) -> np.ndarray:
        return ((view[:, [self.column]] - view[:, [self.start]]).round(3) - self.typical) / self.unit

    def shown(self, features: np.ndarray) -> str:
        seconds = round(float(features[0]) * self.unit + self.typical)
        return f"{timedelta(seconds=abs(seconds))} {'before' if seconds < 0 else 'after'} {self.start_name}"


def cycles(column: int, seconds: np.ndarray, kind: ColumnType) -> list[Cycle]:
    seconds = seconds[seconds == seconds]
    if kind.format in (CLOCK, COUNT):
        return [Cycle(column, "day")] if kind.format == CLOCK else []
    days = np.unique(np.floor(seconds / DAY)) * DAY
    return [
        Cycle(column, name)
        for name, period in PERIODS.items()
        if len(np.unique(days // period)) >= LEAST_TURNS and (name != "day" or (seconds % DAY).any())
    ]


def spans(view: np.ndarray, types: dict[int, ColumnType], names: list[str]) -> list[Span]:
    """Each time from the earlier column that it moves with most closely, if there is one."""
    times = [
        place for place, kind in types.items() if kind.name == "time" and kind.format not in (CLOCK, COUNT)
    ]
    found = []
    for number, column in enumerate(times):
        candidates = []
        for start in times[:number]:
            pairs = view[:, [start, column]]
            if len(pairs := pairs[~np.isnan(pairs).any(axis=1)]):
                lengths = (pairs[:, 1] - pairs[:, 0]).round(3)
                if (spread := float(lengths.std())) < 0.5 * pairs.std(axis=0).min():
                    span = Span(column, start, names[start], float(np.median(lengths)), spread or 1.0)
                    candidates.append((spread, span))
        found += [min(candidates, key=lambda one: one[0])[1]] if candidates else []
    return found
