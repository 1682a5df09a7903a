"""Tables for both jobs: results by variant, and the rank tests between them."""

import statistics
from typing import Any

import numpy as np

from semae.metrics.rank_tests import RankTest, holm
from semae.report.naming import TITLES, label, scale, style
from semae.report.papers import paper_note, published
from semae.report.table import Spread, Table
from semae.report.variants import Study, Variant, grouped, varying

MOST_PAIRS = 200
# Beside the main metric: each column's metric, its factor, and what is best.
COLUMNS: dict[str, dict[str, tuple[str, int, Any]]] = {
    "auc": {"AP %": ("average_precision", 100, max), "FAR at 95%": ("false_alarms_at_95", 100, min)},
    "map_mean": {"Recall@10": ("recall10_mean", 1, max)},
    "recall10_mean": {
        "Recall@1": ("recall1_mean", 1, max),
        "Recall@5": ("recall5_mean", 1, max),
        "median rank": ("median_rank_mean", 1, min),
    },
}
NOTES = {"auc": "AP is the average precision, and FAR the false-alarm rate in percent at 95% detection."}


def spread(variant: Variant, metric: str, factor: int = 1) -> Spread | None:
    """None unless every run has the metric."""
    values = [factor * value for value in variant.values(metric)]
    return Spread.of(values) if len(values) == len(variant.runs) else None


def results_table(study: Study) -> Table:
    own = [name for one in study.variants for name in one.runs[0].metrics if name.startswith("metrics/")]
    columns = {TITLES[study.metric]: (study.metric, scale(study.metric), max)} | COLUMNS.get(study.metric, {})
    columns |= {name.removeprefix("metrics/"): (name, 1, None) for name in own}
    searched = varying(study.variants) if study.metric == "validation" else []

    def row(variant: Variant) -> dict[str, Any]:
        cells: dict[str, Any] = {
            "model": variant.model if searched else variant.name,
            "runs": len(variant.runs),
        }
        cells |= {label(key): variant.value_of(key) for key in searched}
        cells |= {title: spread(variant, metric, factor) for title, (metric, factor, _) in columns.items()}
        return cells | {"the paper's": Spread(*figures) if (figures := published(variant, "auc")) else None}

    rows = list(map(row, study.variants))
    notes = [
        "Mean ± SD over runs; a model whose seeds all give the same result counts once per split.",
        NOTES.get(study.metric, ""),
        paper_note(study) if any(one["the paper's"] for one in rows) else "",
    ]
    styles = {name.removeprefix("metrics/"): ".4f" for name in own} | {"median rank": ".1f"}
    styles |= {label(key): ".4g" for key in searched}
    best = {title: pick for title, (_, _, pick) in columns.items() if pick}
    return Table("results", "Results", rows, " ".join(filter(None, notes)), style(study.metric), styles, best)


def overview_tables(studies: list[Study]) -> list[Table]:
    """Each variant across the studies that share a metric, such as a dataset's subsets of modalities."""
    tables = []
    for same in grouped(studies, lambda study: study.metric):
        metric = same[0].metric
        rows = [
            {"data": study.name} | {one.name: spread(one, metric, scale(metric)) for one in study.variants}
            for study in same
        ]
        if len(same) > 1 and metric != "validation":
            title = f"Overview: {TITLES[metric]}"
            rows.sort(key=lambda row: -statistics.fmean(one[0] for one in list(row.values())[1:]))  # type: ignore[index,misc]
            tables.append(Table(f"overview_{metric}", title, rows, style=style(metric), best_in_row=True))
    return tables


def rank_tables(variants: list[Variant], test: RankTest) -> list[Table]:
    n_splits = len({run.test_rows for variant in variants for run in variant.runs})
    scope = (
        "All runs share one split, so this covers initialisation only: "
        "it cannot show that a model is better on new data."
        if n_splits == 1
        else f"The runs span {n_splits} splits, which this test treats as independent and unpaired."
    )
    (df_between, df_residual), names = test.degrees, [variant.name for variant in variants]
    anova = [
        {
            "source": "between",
            "SS": test.between,
            "df": df_between,
            "MS": test.between / df_between,
            "F": test.f,
            "p": test.f_p,
        },
        {
            "source": "residual",
            "SS": test.total - test.between,
            "df": df_residual,
            "MS": test.residual_square,
        },
        {"source": "total", "SS": test.total, "df": df_between + df_residual},
    ]
    ranks = [
        {"model": names[at], "mean rank": test.mean_ranks[at], "SE": test.standard_errors[at]}
        for at in np.argsort(-test.mean_ranks, kind="stable")
    ]
    first, second, z, p = test.pairwise()
    adjusted = holm(p)
    pairs = [
        {
            "model": names[first[at]],
            "against": names[second[at]],
            "z": z[at],
            "p": p[at],
            "p (Holm)": adjusted[at],
        }
        for at in np.argsort(p, kind="stable")[:MOST_PAIRS]
    ]
    cut = f" The {MOST_PAIRS} smallest of {len(p)} p-values are shown." * (len(p) > MOST_PAIRS)
    ranked = "Runs are ranked from the worst up, as in the MSENet paper, and without the control."
    return [
        Table("kruskal_wallis", "Kruskal-Wallis test", [{"H": test.h, "df": df_between, "p": test.p}], scope),
        Table("rank_anova", "Analysis of variance on ranks", anova),
        Table("mean_ranks", "Mean ranks", ranks, ranked, best={"mean rank": max}),
        Table("pairwise", "Pairwise comparisons", pairs, f"Dunn's test with Holm's correction.{cut}"),
    ]
