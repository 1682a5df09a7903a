"""Tables that look inside a retriever's result."""

from semae.metrics.ranking import TOPS
from semae.report.naming import direction
from semae.report.papers import paper_note, published
from semae.report.summary_tables import spread
from semae.report.table import Table
from semae.report.variants import Study

MAPS = {"map50": "mAP@50", "map": "mAP"}
RECALLS = {f"recall{k}": f"Recall@{k}" for k in TOPS} | {"median_rank": "median rank"}


def directions_of(study: Study) -> list[str]:
    return [name.removeprefix("map") for name in study.variants[0].runs[0].metrics if name.startswith("map/")]


def map_columns(study: Study) -> dict[str, str]:
    """In the order of the DRSAE paper's tables."""
    return {
        f"{direction(way)}{cut}": name + way
        for name, cut in (("map50", " @50"), ("map", ""))
        for way in directions_of(study)
    }


def by_direction(study: Study, name: str, title: str, metrics: dict[str, str], note: str = "") -> Table:
    rows = [
        {"model": variant.name, "direction": direction(way)}
        | {column: spread(variant, metric + way) for metric, column in metrics.items()}
        for variant in study.variants
        for way in directions_of(study)
        if variant.values(next(iter(metrics)) + way)
    ]
    return Table(name, title, rows, note, ".3f", {"median rank": ".1f"})


def map_table(study: Study) -> Table:
    if len(directions_of(study)) > 2:  # too many to be columns
        return by_direction(study, "directions", "mAP by direction", MAPS)
    columns = map_columns(study)
    rows = [
        {"model": variant.name} | {column: spread(variant, metric) for column, metric in columns.items()}
        for variant in study.variants
    ]
    note = "Over the top 50 results, and over all."
    return Table("directions", "mAP by direction", rows, note, ".3f", best=dict.fromkeys(columns, max))


def retrieval_tables(study: Study) -> list[Table]:
    papers = [
        {"in the paper": variant.name} | dict(zip(map_columns(study), figures, strict=True))
        for variant in study.variants
        if (figures := published(variant, "map_mean"))
    ]
    losses = [
        {"model": variant.name, "Hamming loss": loss}
        for variant in study.variants
        if (loss := spread(variant, "hamming_loss"))
    ]
    return [
        map_table(study),
        Table("papers_directions", "The paper's mAP", papers, paper_note(study), ".3f"),
        by_direction(study, "recall", "Finding a row's own partner", RECALLS, "Among all test rows."),
        Table(
            "hamming_loss", "The label code's Hamming loss", losses, style=".3f", best={"Hamming loss": min}
        ),
    ]
