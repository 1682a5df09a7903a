"""Conformal p-values from normal rows that the model did not train on."""

import math

import numpy as np

from semae.core.errors import check_number

MIN_TRAINING_ROWS = 20
ENOUGH_UNITS = 19  # to tell how much groups, or stretches of time, differ from each other


def rows_needed(false_alarm_rate: float, name: str = "false_alarm_rate") -> int:
    """n calibration rows give p-values no smaller than 1 / (n + 1)."""
    check_number(name, false_alarm_rate, 1e-9, 0.5)
    return math.ceil(1 / false_alarm_rate - 1e-9) - 1


def p_values(sorted_normal: np.ndarray, scores: np.ndarray, worth: float = 1) -> np.ndarray:
    """Each calibration row counts as `worth` of an independent one."""
    # Equal rows may differ by rounding between batches. They must count as ties, or repeats would alarm.
    tolerance = 2e-6 * np.abs(scores.astype(np.float64))
    at_least = len(sorted_normal) - np.searchsorted(sorted_normal, scores - tolerance)
    return (1 + worth * at_least) / (1 + worth * len(sorted_normal))


def is_alarm(p: np.ndarray, false_alarm_rate: float) -> np.ndarray:
    return p <= false_alarm_rate * (1 + 1e-9)


def apply_benjamini_hochberg(p: np.ndarray, false_discovery_rate: float) -> np.ndarray:
    """By Benjamini and Hochberg's procedure, which holds for p-values that share their calibration rows."""
    ordered = np.sort(p)
    passing = ordered[ordered <= false_discovery_rate * (1 + 1e-9) * np.arange(1, len(p) + 1) / len(p)]
    return p <= passing.max(initial=-1)


def threshold(sorted_normal: np.ndarray, false_alarm_rate: float, worth: float = 1) -> float:
    """The largest float32 score that raises no alarm, by bisection, so that it follows `p_values` exactly."""
    high = np.finfo(np.float32).max
    low = -high

    def alarms(score: np.float32) -> bool:
        return bool(is_alarm(p_values(sorted_normal, np.array([score]), worth), false_alarm_rate)[0])

    if not alarms(high):
        return float(high)
    while low < (middle := np.float32((float(low) + float(high)) / 2)) < high:
        low, high = (low, middle) if alarms(middle) else (middle, high)
    return float(low)


def estimate_effective_sample_ratio(scores: np.ndarray, units: np.ndarray) -> float:
    """1 for independent rows, and less as high scores bunch within units: the inverse of the design effect.

    With too few units to measure that, each unit counts as one row.
    """
    sizes = np.bincount(units)
    count = int(np.count_nonzero(sizes))
    least = min(count, 1.25 * len(units) ** 2 / float(sizes @ sizes)) / len(units)
    if count < ENOUGH_UNITS or least == 1:
        return least
    is_high = scores >= np.quantile(scores, 0.9, method="higher")
    deviations = is_high - is_high.mean()
    sums = np.bincount(units, deviations)
    return float(np.clip((deviations @ deviations + 1e-9) / (sums @ sums + 1e-9), least, 1))
