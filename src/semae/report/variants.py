"""Runs grouped into variants, and variants into studies, each named by the settings that vary."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PurePath
from typing import Any

import numpy as np

from semae.core.errors import SemaeError, listed
from semae.metrics.resampling import bootstrap_aucs
from semae.report.naming import Flat, names
from semae.report.runs import RunRecord

ALWAYS_POOLED = ("seed", "data.split_seed")
NAMING = ("model.name", "model.detector", "regularizer.name")  # in every name
CONTROL = "mean_distance"
DECIDED = ("false_alarm_rate", "detection_rate", "swap_named", "metrics/")


def flatten(config: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in config.items():
        flat |= flatten(value, f"{prefix}{key}.") if isinstance(value, Mapping) else {f"{prefix}{key}": value}
    return flat


def grouped[Item](items: Iterable[Item], key: Callable[[Item], Hashable]) -> list[list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())


@dataclass
class Variant:
    settings: Flat
    runs: list[RunRecord]  # a deterministic model counts once per split, however many seeds it was given
    name: str = ""
    aucs: dict[str, np.ndarray] = field(default_factory=dict)

    def values(self, metric: str) -> list[float]:
        return [run.metrics[metric] for run in self.runs if metric in run.metrics]

    def mean(self, metric: str) -> float:
        return statistics.fmean(self.values(metric) or [float("nan")])

    @property
    def model(self) -> str:
        return names([self.settings], NAMING)[0]

    def value_of(self, key: str) -> Any:
        value = flatten(self.runs[0].result["settings"]).get(key)
        return value if isinstance(value, float | int | None) and not isinstance(value, bool) else text(value)

    @cached_property
    def by_split(self) -> dict[str, list[RunRecord]]:
        return {runs[0].test_rows: runs for runs in grouped(self.runs, lambda run: run.test_rows)}

    def mean_on(self, split: str, metric: str) -> float:
        return statistics.fmean(run.metrics[metric] for run in self.by_split[split])

    def resampled(self, split: str) -> np.ndarray:
        """The mean AUC on each bootstrap resample of the test rows, which are the same for every variant."""
        if split not in self.aucs:
            tables = [run.scores for run in self.by_split[split]]
            scores = [table["score"].to_numpy() for table in tables]
            self.aucs[split] = bootstrap_aucs(tables[0]["novel"].to_numpy(), scores)
        return self.aucs[split]


@dataclass
class Study:
    """Variants that were measured on the same data, and so can be compared. The best comes first."""

    name: str
    metric: str
    variants: list[Variant]

    @property
    def leading(self) -> list[Variant]:
        """For a figure or table that has no room for all."""
        return self.variants[:10]

    @cached_property
    def control(self) -> Variant | None:
        return next((one for one in self.variants if one.settings.get("model.name") == CONTROL), None)


def varying(variants: Sequence[Variant]) -> list[str]:
    """The settings in which two variants of one model differ."""
    keys = [
        key
        for same in grouped(variants, lambda variant: variant.settings.get("model.name"))
        for key in dict.fromkeys(key for variant in same for key in variant.settings)
        if len({variant.settings.get(key) for variant in same}) > 1 and not key.endswith("._target_")
    ]
    return list(dict.fromkeys(keys))


def text(value: Any) -> str:
    return "+".join(map(text, value)) if isinstance(value, list) else str(value)


def file_titles(runs: Sequence[RunRecord]) -> dict[str, str]:
    """By the data's fingerprint. Files of one name, such as index.csv, go by their folders."""
    paths = {
        run.result["data_fingerprint"]: PurePath(str(path))
        for run in reversed(runs)
        if (path := run.result["config"]["data"].get("path"))
    }
    namesakes = Counter(path.stem for path in set(paths.values()))
    return {
        key: path.stem if namesakes[path.stem] == 1 else f"{path.parent.name}/{path.name}"
        for key, path in paths.items()
    }


def run_settings(runs: Sequence[RunRecord]) -> list[Flat]:
    flats = []
    titles = file_titles(runs)
    for run in runs:
        flat = {key: text(value) for key, value in flatten(run.result["settings"]).items()}
        if run.result["data_fingerprint"] in titles:
            flat["data.path"] = titles[run.result["data_fingerprint"]]
        flats.append(flat)
    # Data that changed while its settings did not is different data.
    for same in grouped(
        zip(runs, flats, strict=True), lambda pair: data_key(without(pair[1], ALWAYS_POOLED))
    ):
        if len({run.result["data_fingerprint"] for run, _ in same}) > 1:
            for run, flat in same:
                flat["data.content"] = run.result["data_fingerprint"][:6]
    return flats


def without(flat: Flat, keys: Sequence[str]) -> Flat:
    prefixes = tuple(f"{key}." for key in keys)
    return {key: value for key, value in flat.items() if key not in keys and not key.startswith(prefixes)}


def data_part(flat: Flat) -> Flat:
    return {key: value for key, value in flat.items() if key.startswith("data.")}


def data_key(flat: Flat) -> Hashable:
    return frozenset(data_part(flat).items())


def distinct(runs: list[RunRecord]) -> list[RunRecord]:
    def ranking(run: RunRecord) -> dict[str, float]:
        """A seed also draws the calibration's folds, which moves decisions and leaves the scores alone."""
        return {name: value for name, value in run.metrics.items() if not name.startswith(DECIDED)}

    kept = []
    for same in grouped(runs, lambda run: (run.test_rows, repr(run.result["settings"]))):
        same.sort(key=lambda run: run.seed)
        kept += same[:1] if all(ranking(run) == ranking(same[0]) for run in same) else same
    return sorted(kept, key=lambda run: (run.test_rows, run.seed))


def main_metric(run: RunRecord) -> str:
    ranking = "map_mean" if run.result.get("test_labels", True) else "recall10_mean"
    return next((name for name in ("validation", "auc", ranking) if name in run.metrics), "")


def sort_key(name: str) -> list[tuple[float, str]]:
    def part(word: str) -> tuple[float, str]:
        try:
            return float(word), ""
        except ValueError:
            return float("inf"), word

    return [part(word) for word in name.replace("=", " ").split()]


def studies(runs: Sequence[RunRecord], average_over: Sequence[str]) -> list[Study]:
    flats = run_settings(runs)
    known = {key: "" for flat in flats for key in flat} | dict.fromkeys(ALWAYS_POOLED, "")
    pooled = [*ALWAYS_POOLED, *average_over]
    if unknown := [key for key in pooled if without(known, [key]) == known]:
        raise SemaeError(
            f"No run has the setting {listed(unknown)} to average over; they have {listed(known, 60)}."
        )
    # Results on different data are never pooled; a comparison across datasets sums those up.
    pooled = [key for key in pooled if key not in ("data", "data.name", "data.path", "data.content")]

    found = []
    pairs = [(run, without(flat, pooled)) for run, flat in zip(runs, flats, strict=True) if main_metric(run)]
    for same_data in grouped(
        pairs, lambda pair: (data_key(pair[1]), main_metric(pair[0]), pair[1].get("model.job"))
    ):
        variants = [
            Variant(same[0][1], distinct([run for run, _ in same]))
            for same in grouped(same_data, lambda pair: frozenset(pair[1].items()))
        ]
        for variant, name in zip(variants, names([one.settings for one in variants], NAMING), strict=True):
            variant.name = name
        metric = main_metric(same_data[0][0])
        found.append(
            Study("", metric, sorted(variants, key=lambda one: (-one.mean(metric), sort_key(one.name))))
        )
    described = [
        {"job": one.variants[0].settings.get("model.job", ""), "metric": one.metric}
        | data_part(one.variants[0].settings)
        for one in found
    ]
    is_files = any(one.get("data.name") == "files" for one in described)
    for study, name in zip(found, names(described, ["data.name", *["data.path"] * is_files]), strict=True):
        study.name = name
    return sorted(found, key=lambda study: sort_key(study.name))
