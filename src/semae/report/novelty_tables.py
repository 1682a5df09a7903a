"""Tables that look inside a detector's result."""

from typing import Any

import numpy as np

from semae.metrics.novelty import THRESHOLDS, auc
from semae.metrics.resampling import RESAMPLES, bootstrap_aucs, interval, permutation_p
from semae.report.paired_comparison import Difference
from semae.report.papers import paper_note, published
from semae.report.summary_tables import spread
from semae.report.table import Table
from semae.report.variants import Study

WORST = 3
SEEDS_PER_TERM = 10
DECISIONS = {
    "false alarms %": "false_alarm_rate",
    "detected %": "detection_rate",
    "swap named %": "swap_named",
}
SPARSITY = {f"% {name.replace('_', ' ')}": (name, 100) for name in THRESHOLDS} | {
    "mean size": ("mean_abs", 1)
}


def decisions_table(study: Study) -> Table:
    rows = [
        {"model": variant.name}
        | {column: spread(variant, metric, 100) for column, metric in DECISIONS.items()}
        for variant in study.variants
        if variant.values("detection_rate")
    ]
    return Table("decisions", "Decisions", rows, "At each model's calibrated threshold.")


def control_table(study: Study) -> Table:
    rows = [
        {"model": variant.name, "difference": 100 * gap.mean, "low": 100 * gap.low, "high": 100 * gap.high}
        | {"over": gap.over}
        for variant in study.variants
        if study.control
        and variant is not study.control
        and (gap := Difference.of(variant, study.control, "auc"))
    ]
    note = (
        "AUC points above the distance to the mean, paired, with a 95% interval: from "
        f"{RESAMPLES} bootstrap resamples of the test rows, or a t interval where there are several splits."
    )
    return Table("control", "Difference from the control", rows, note)


def terms_table(study: Study) -> Table:
    rows = []
    for variant in study.leading:
        runs = next(iter(variant.by_split.values()))[:SEEDS_PER_TERM]
        shared = [column for column in runs[0].scores if all(column in run.scores for run in runs)]
        for column in ["score", *(name for name in shared if name.startswith("term/"))]:
            scores = np.array([run.scores[column] for run in runs])
            known = ~np.isnan(scores).any(axis=0)
            novel, kept = runs[0].scores["novel"].to_numpy()[known], list(scores[:, known])
            if len(np.unique(novel)) < 2:
                continue
            low, high = interval(bootstrap_aucs(novel, kept))
            rows.append(
                {
                    "model": variant.name,
                    "term": "total" if column == "score" else column.removeprefix("term/"),
                    "AUC %": 100 * float(np.mean([auc(novel, one) for one in kept])),
                    "low": 100 * low,
                    "high": 100 * high,
                    "p": permutation_p(novel, kept),
                }
            )
    note = (
        f"On the first split, averaged over up to {SEEDS_PER_TERM} seeds: a 95% bootstrap interval, "
        "and a one-sided permutation test against chance."
    )
    return Table("terms", "AUC of each score term", rows, note)


def errors_table(study: Study) -> Table:
    rows: list[dict[str, Any]] = []
    for variant in study.leading:
        scores = variant.runs[0].scores
        worst = {
            "missed novelty": scores[scores["novel"]].nsmallest(WORST, "score"),
            "false alarm": scores[~scores["novel"]].nlargest(WORST, "score"),
        }
        for kind, part in worst.items():
            for row in part.to_dict("records"):
                terms = {f"term {name[5:]}": value for name, value in row.items() if name.startswith("term/")}
                rows.append(
                    {"model": variant.name, "error": kind, "id": row["id"], "score": row["score"]} | terms
                )
    note = "The lowest-scoring novelties and the highest-scoring normal rows of each model's first run."
    return Table("errors", "Worst errors", rows, note, ".5g", row_data_columns=["id"])


def sparsity_tables(study: Study) -> list[Table]:
    ours = [
        {"model": variant.name}
        | {column: spread(variant, f"sparsity/{name}", factor) for column, (name, factor) in SPARSITY.items()}
        for variant in study.variants
        if variant.values("sparsity/mean_abs")
    ]
    papers = [
        {"in the paper": variant.name} | dict(zip(SPARSITY, figures, strict=True))
        for variant in study.variants
        if (figures := published(variant, "sparsity"))
    ]
    return [
        Table("sparsity", "Weight sparsity", ours, "", ".3f", {"mean size": ".5f"}),
        Table(
            "papers_sparsity",
            "The paper's weight sparsity",
            papers,
            paper_note(study),
            ".3f",
            {"mean size": ".5f"},
        ),
    ]


def novelty_tables(study: Study, detailed: bool) -> list[Table]:
    details = [terms_table(study), errors_table(study)] if detailed else []
    return [control_table(study), decisions_table(study), *sparsity_tables(study), *details]
