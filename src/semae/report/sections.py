"""What a report says about one dataset, and about several."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from semae.metrics.rank_tests import RankTest
from semae.report import figures
from semae.report.comparison import Comparison
from semae.report.critical_difference import critical_difference
from semae.report.drawing import Drawn
from semae.report.novelty_tables import novelty_tables
from semae.report.paired_comparison import answer
from semae.report.retrieval_tables import retrieval_tables
from semae.report.summary_tables import rank_tables, results_table
from semae.report.table import Table
from semae.report.variants import Study


@dataclass
class Section:
    """The first table and the first figure bear out the answer. The rest are details."""

    title: str
    answer: str
    tables: list[Table]
    figures: Iterable[Drawn] = ()
    prefix: str = ""  # of its files
    leads: bool = True  # false where a comparison across datasets speaks for it
    statistics: dict[str, float] = field(default_factory=dict)
    images: dict[Path, str] = field(default_factory=dict)  # with their captions, once they are drawn


def comparison_section(comparison: Comparison, title: str) -> Section:
    statistics = dict(zip(("friedman/chi_square", "friedman/p"), comparison.test.friedman, strict=True))
    drawn = [critical_difference(comparison)]
    return Section(title, comparison.answer, comparison.tables(), drawn, statistics=statistics)


def study_section(study: Study, n_figures: int | None) -> Section:
    """None for every figure and every table."""
    section = Section(
        study.name, answer(study), [results_table(study)], islice(figures.figures(study), n_figures)
    )
    if study.metric == "validation":
        return section
    section.tables += (
        novelty_tables(study, n_figures is None) if study.metric == "auc" else retrieval_tables(study)
    )
    ranked = [variant for variant in study.variants if variant is not study.control]
    if len(ranked) > 1 and (test := RankTest.of([variant.values(study.metric) for variant in ranked])):
        section.tables += rank_tables(ranked, test)
        section.statistics = {"kruskal_wallis/H": test.h, "kruskal_wallis/p": test.p}
    section.tables = [table for table in section.tables if table.rows]
    return section
