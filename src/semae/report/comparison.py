"""The same models on several datasets."""

import statistics
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from semae.core.errors import listed
from semae.metrics.across_datasets import LEVEL, AcrossDatasets
from semae.report.naming import TITLES, Flat, names, scale, style
from semae.report.summary_tables import MOST_PAIRS
from semae.report.table import Spread, Table
from semae.report.variants import NAMING, Study, grouped, varying

DATASET = ("data.name", "data.path", "data.content")


@dataclass
class Comparison:
    task: str
    studies: list[Study]
    values: dict[str, dict[str, list[float]]]  # by dataset and model; the runs' results

    @property
    def metric(self) -> str:
        return self.studies[0].metric

    @cached_property
    def complete(self) -> list[str]:
        """The datasets that the tests can use: those with every model that has been run on at least half."""
        return [name for name, own in self.values.items() if own.keys() >= set(self.common)]

    @cached_property
    def common(self) -> list[str]:
        models = [model for own in self.values.values() for model in own]
        return [
            model for model in dict.fromkeys(models) if models.count(model) >= max(2, len(self.values) / 2)
        ]

    def test_of(self, models: list[str]) -> AcrossDatasets:
        means = [[statistics.fmean(self.values[name][model]) for model in models] for name in self.complete]
        return AcrossDatasets(np.array(means))

    @cached_property
    def models(self) -> list[str]:
        """The best first."""
        test = self.test_of(self.common)
        return [self.common[at] for at in np.lexsort((-test.results.mean(axis=0), test.mean_ranks))]

    @cached_property
    def test(self) -> AcrossDatasets:
        return self.test_of(self.models)

    @property
    def answer(self) -> str:
        (first, second, *_), ranks, p = self.models, self.test.mean_ranks, self.test.pairs[0, 1][1]
        wins, _, losses = self.test.record(0, 1)
        means = [
            format(one, style(self.metric)) for one in scale(self.metric) * self.test.results.mean(axis=0)
        ]
        verb = "leads" if ranks[0] < ranks[1] else "ties for the lead"
        verdict = "The difference is clear" if p <= LEVEL else "That may be chance"
        return (
            f"{first} {verb} over {len(self.complete)} datasets, with a mean rank of {ranks[0]:.2f} against "
            f"{ranks[1]:.2f} for {second}, and {TITLES[self.metric].removesuffix(' %')} {means[0]} against "
            f"{means[1]}. It wins {wins} and loses {losses}. {verdict}: p = {p:.2g} by Wilcoxon's test with "
            "Holm's correction."
        )

    @property
    def caveat(self) -> str:
        everyone = {model for own in self.values.values() for model in own}
        left_out = [
            *sorted(everyone - set(self.common)),
            *(one for one in self.values if one not in self.complete),
        ]
        return f"For lack of runs, ranks and tests leave out {listed(left_out)}." if left_out else ""

    def tables(self) -> list[Table]:
        test, title, factor = self.test, TITLES[self.metric], scale(self.metric)
        means, (statistic, p) = factor * test.results.mean(axis=0), test.friedman
        summary = [
            {"model": model, "mean rank": test.mean_ranks[at], title: means[at]}
            | {"best on": int((test.results[:, at] == test.results.max(axis=1)).sum())}
            for at, model in enumerate(self.models)
        ]
        each: list[dict[str, Any]] = [
            {"dataset": name}
            | dict.fromkeys(self.models)
            | {model: Spread.of([factor * one for one in values]) for model, values in own.items()}
            for name, own in self.values.items()
        ]
        each.append({"dataset": "mean"} | dict(zip(self.models, means, strict=True)))
        pairs = [
            {"model": self.models[first], "against": self.models[second]}
            | dict(
                zip(
                    ("wins", "ties", "losses", "p", "p (Holm)"),
                    (*test.record(first, second), *ps),
                    strict=True,
                )
            )
            for (first, second), ps in list(test.pairs.items())[:MOST_PAIRS]
        ]
        friedman = {
            "datasets": len(self.complete),
            "chi-square": statistic,
            "df": len(self.models) - 1,
            "p": p,
        }
        note = f"Rank 1 is the best. Each dataset counts once, by the mean of its runs. {self.caveat}"
        if len(self.studies) > len(self.values):
            note += " Those runs differ in settings of the data."
        styles, best = {"mean rank": ".2f"}, {"mean rank": min, title: max, "best on": max}
        return [
            Table("ranks", "Across datasets", summary, note.strip(), style(self.metric), styles, best),
            Table(
                "datasets",
                f"{title} on each dataset",
                each,
                self.caveat,
                style(self.metric),
                best_in_row=True,
                has_total=True,
            ),
            Table("friedman", "Friedman's test", [friedman], "Whether the models' ranks differ at all."),
            Table("wilcoxon", "Pairs", pairs, "Wilcoxon's two-sided signed-rank test over the datasets."),
        ]


def part_of(flat: Flat, keys: Any) -> Flat:
    return {key: flat[key] for key in keys if key in flat}


def comparison_of(studies: list[Study]) -> Comparison:
    """A setting that changes only with the dataset, such as a paper's epochs, does not make another model."""
    keys = dict.fromkeys([*NAMING, *(key for one in studies for key in varying(one.variants))])
    pairs = [(study, variant) for study in studies for variant in study.variants]
    models = names([part_of(variant.settings, keys) for _, variant in pairs], NAMING)
    datasets = names([part_of(variant.settings, DATASET) for _, variant in pairs], ["data.name"])
    values: dict[str, dict[str, list[float]]] = {}
    for (study, variant), dataset, model in zip(pairs, datasets, models, strict=True):
        values.setdefault(dataset, {}).setdefault(model, []).extend(variant.values(study.metric))
    return Comparison(task_of(studies[0]), studies, values)


def task_of(study: Study) -> str:
    return study.variants[0].settings.get("data.task", "None").replace("None", "")


def comparisons(studies: list[Study]) -> list[Comparison]:
    """One for each metric and task that has two models on two datasets."""
    tested = [study for study in studies if study.metric != "validation"]
    found = map(comparison_of, grouped(tested, lambda study: (study.metric, task_of(study))))
    return [one for one in found if len(one.common) > 1 and len(one.complete) > 1]
