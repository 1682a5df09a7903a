"""`semae report`: every table and figure of the runs under a folder."""

import base64
import textwrap
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import jinja2
import matplotlib

from semae.core.atomic_files import lock_path
from semae.core.errors import SemaeError, listed
from semae.core.output import slug, write_text
from semae.report import drawing
from semae.report.comparison import DATASET, comparisons
from semae.report.naming import TITLES
from semae.report.results import run_rows
from semae.report.runs import RunRecord, collect
from semae.report.sections import Section, comparison_section, study_section
from semae.report.summary_tables import overview_tables
from semae.report.table import Table, frame_csv
from semae.report.variants import Study, main_metric, studies

FILES, WRITTEN, RUNS = "report_files", ".written", "runs.csv"
DETAILED_STUDIES, PRINTED_ROWS = 4, 15


@dataclass
class Report:
    path: Path
    n_runs: int
    warnings: list[str]
    sections: list[Section]
    overviews: list[Table]
    unfinished: Table

    @property
    def tables(self) -> list[Table]:
        own = [table for section in self.sections for table in section.tables]
        return [table for table in (*self.overviews, *own, self.unfinished) if table.rows]

    @property
    def images(self) -> list[Path]:
        return [path for section in self.sections for path in section.images]

    @property
    def statistics(self) -> dict[str, float]:
        return {one.prefix + name: value for one in self.sections for name, value in one.statistics.items()}

    @property
    def text(self) -> str:
        """One short table for each section that leads, or an overview where those are many."""
        leading = [section for section in self.sections if section.leads]
        parts = [printed(table.title, table) for table in [self.unfinished] if table.rows]
        if len(leading) > DETAILED_STUDIES and self.overviews:
            parts += [printed(table.title, table) for table in self.overviews]
        else:
            parts += [
                f"{printed(one.title, one.tables[0])}\n{textwrap.fill(one.answer, 110)}" for one in leading
            ]
        return "\n\n".join(
            [*parts, *(f"Note: {warning}" for warning in self.warnings), f"Report: {self.path}"]
        )


def printed(title: str, table: Table) -> str:
    rest = f"\n... and {len(table.rows) - PRINTED_ROWS} more" * (len(table.rows) > PRINTED_ROWS)
    return f"{title}\n{replace(table, rows=table.rows[:PRINTED_ROWS]).text()}{rest}"


def sections_of(found: list[Study], average_over: Sequence[str]) -> tuple[list[Section], list[Table]]:
    """And overviews of the studies that no comparison covers."""
    across = comparisons(found)
    compared = {id(study) for one in across for study in one.studies}
    alone, sections = [study for study in found if id(study) not in compared], []
    for one in across:
        scope = [one.task, TITLES[one.metric]] if len(across) > 1 else []
        sections.append(comparison_section(one, ", ".join(filter(None, ["Across datasets", *scope]))))
        sections[-1].prefix = f"{slug(f'{one.task} {one.metric}')}_" * (len(across) > 1)
    shown = alone if set(DATASET) & set(average_over) else sorted(found, key=lambda one: id(one) in compared)
    for number, study in enumerate(shown, 1):
        is_detailed = number <= DETAILED_STUDIES and (
            id(study) not in compared or len(shown) <= DETAILED_STUDIES
        )
        sections.append(study_section(study, None if is_detailed else 0))
        sections[-1].prefix = f"{number}_{slug(study.name)}_" * (len(found) > 1)
        sections[-1].leads = id(study) not in compared
    return sections, overview_tables(alone)


def write_report(folder: Path, average_over: Sequence[str] = ()) -> Report:
    """Concurrent reports on one folder run in turn, since each removes the files of the one before."""
    if not folder.is_dir():
        raise SemaeError(f"{folder}: no such folder.")
    with lock_path(folder / FILES):
        return replace_report(folder, average_over)


def replace_report(folder: Path, average_over: Sequence[str]) -> Report:
    runs, problems = collect(folder)
    if not runs and not problems:
        raise SemaeError(f"{folder} holds no runs.")
    average_over = [key for keys in average_over for key in keys.split(",")]
    found, files = studies(runs, average_over) if runs else [], folder / FILES
    unfinished = [dict(zip(("run", "state", "reason"), problem, strict=True)) for problem in problems]
    files.mkdir(exist_ok=True)
    remove_earlier(files)
    with matplotlib.rc_context(drawing.STYLE):
        sections, overviews = sections_of(found, average_over)
        for section in sections:
            for table in section.tables:
                table.name = section.prefix + table.name
            for name, caption, figure in section.figures:
                drawing.save(figure, path := files / f"{section.prefix}{name}.png")
                section.images[path] = caption
    failed = Table("unfinished", "Missing and failed runs", unfinished, row_data_columns=["reason"])
    report = Report(folder / "report.html", len(runs), warnings_about(runs), sections, overviews, failed)

    texts = {RUNS: frame_csv(run_rows(runs))} if runs else {}
    for table in report.tables:
        forms = {"csv": table.csv(), "md": table.markdown(), "tex": table.latex()}
        texts |= {f"{table.name}.{suffix}": text for suffix, text in forms.items()}
    for name, text in texts.items():
        write_text(files / name, text)
    drawn = [path.with_suffix(suffix).name for path in report.images for suffix in (".png", ".pdf")]
    write_text(files / WRITTEN, "\n".join([*texts, *drawn]))

    template = jinja2.Template(Path(__file__).with_name("report.html").read_text("utf-8"), autoescape=True)
    images = {path: base64.b64encode(path.read_bytes()).decode() for path in report.images}
    write_text(report.path, template.render(report=report, images=images, name=folder.resolve().name))
    return report


def remove_earlier(files: Path) -> None:
    """What the last report wrote, and nothing that a user has put beside it."""
    with suppress(FileNotFoundError):
        names = (files / WRITTEN).read_text(encoding="latin1").splitlines()
        for path in [path for path in files.iterdir() if path.name in names]:
            path.unlink(missing_ok=True)


def warnings_about(runs: list[RunRecord]) -> list[str]:
    warnings = []
    if len(versions := {run.result["versions"]["torch"] for run in runs}) > 1:
        warnings.append(f"Mixed library versions: the runs used torch {listed(sorted(versions))}.")
    versions_by_component = defaultdict(set)
    for run in runs:
        detector = run.result["config"]["model"].get("detector")  # each of PyOD's has its own version
        for component, version in run.result["code_versions"].items():
            versions_by_component[component, component.startswith("algorithm/model/") and detector].add(
                version
            )
    for component, _ in (key for key, values in versions_by_component.items() if len(values) > 1):
        name = component.rpartition("/")[2]
        name = f"semae's {name} pipeline" if component == f"algorithm/{name}" else name
        warnings.append(f"Mixed code versions: the source of {name} differs between runs.")
    trained = [run for run in runs if "precision" in run.result["settings"].get("trainer", {})]
    if len(precisions := {run.result["precision"] for run in trained}) > 1:
        warnings.append(f"Mixed precisions: the runs were trained in {listed(sorted(precisions))}.")
    if untested := sum(not main_metric(run) for run in runs):
        warnings.append(
            f"Runs without labelled test rows have a model but no figures: {untested} of {len(runs)}."
        )
    return list(dict.fromkeys(warnings))
