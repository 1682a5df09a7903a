"""What the run folders under a path hold: finished runs, and those that failed or never ended."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from semae.core.errors import SemaeError, reading
from semae.core.migrations import current_job_record
from semae.core.output import read_json
from semae.core.run_files import TABLES
from semae.metrics.novelty import score_metrics
from semae.report.integrity import CorruptFileError, check_file, read_record, read_result

if TYPE_CHECKING:
    import pandas as pd


@dataclass
class RunRecord:
    folder: Path
    result: dict[str, Any]

    @classmethod
    def read(cls, folder: Path) -> RunRecord:
        result = read_result(folder)
        for name in TABLES:
            check_file(folder, result, name)
        return cls(folder, result)

    @cached_property
    def metrics(self) -> dict[str, float]:
        """A run from before a metric existed gets it from its scores."""
        metrics = self.result["metrics"]
        if "auc" in metrics and "average_precision" not in metrics:
            return score_metrics(self.scores["novel"].to_numpy(), self.scores["score"].to_numpy()) | metrics
        return metrics

    @property
    def seed(self) -> int:
        return self.result["config"]["seed"]

    @property
    def test_rows(self) -> str:
        """Equal for runs that were tested on the same rows."""
        return repr((self.result["data_fingerprint"], self.result["settings"]["data"]))

    def table(self, name: str, **options: Any) -> pd.DataFrame:
        import pandas as pd

        with reading(self.folder / name):
            return pd.read_csv(self.folder / name, keep_default_na=False, na_values=[""], **options)

    @cached_property
    def scores(self) -> pd.DataFrame:
        return self.table("scores.csv", dtype={"id": str, "novel": bool})

    @cached_property
    def history(self) -> pd.DataFrame:
        return self.table("metrics.csv").query("stage == 'train'")

    @cached_property
    def curves(self) -> dict[str, Any]:
        with reading(self.folder / "curves.json"):
            return read_json(self.folder / "curves.json")


def sweep_jobs(folder: Path) -> list[dict[str, Any]]:
    """Each job's overrides, run folders and errors. A planned job that left no record is `missing`."""
    records = {path.name: job_record(path) for path in sorted(folder.glob("jobs/*.json"))}
    try:
        plan = read_record(folder / "plan.json")
    except FileNotFoundError:
        return list(records.values())
    except CorruptFileError as damage:
        return [*records.values(), {"overrides": ["the plan"], "runs": [], "errors": [str(damage)]}]
    return [
        records.get(name, {"overrides": overrides, "runs": [], "errors": [], "missing": True})
        for name, overrides in plan.items()
    ]


def job_record(path: Path) -> dict[str, Any]:
    try:
        return current_job_record(read_record(path, "overrides", "runs", "errors"))
    except CorruptFileError as damage:
        return {"overrides": [f"job {path.stem}"], "runs": [], "errors": [str(damage)]}


def is_sweep(folder: Path) -> bool:
    return folder.parent.name == "sweeps" and ((folder / "plan.json").exists() or (folder / "jobs").is_dir())


def collect(root: Path) -> tuple[list[RunRecord], list[tuple[str, str, str]]]:
    """Finished runs, and (what, state, reason) for the others. A sweep's folder stands for its own runs."""
    if not root.is_dir():
        raise SemaeError(f"{root}: no such folder.")
    folders, sweeps = [], []
    for place, children, _ in os.walk(root.resolve()):
        here = Path(place)
        children[:] = sorted(child for child in children if not child.startswith(".") and child != "wandb")
        if (here / "result.json").exists() or (here / "unfinished.json").exists():
            folders.append(here)
            children.clear()
        elif is_sweep(here):
            sweeps.append(here)
            children.clear()

    problems = []
    for sweep in sweeps:
        for job in sweep_jobs(sweep):
            folders += [sweep.parents[1] / name for name in job["runs"]]
            if not job["runs"] and (job["errors"] or job.get("missing")):
                state, reason = (
                    ("failed", job["errors"][0]) if job["errors"] else ("missing", "the job has not ended")
                )
                problems.append((" ".join(job["overrides"]), state, reason))
    finished = []
    for folder in dict.fromkeys(folders):
        if (folder / "result.json").exists():
            try:
                finished.append(RunRecord.read(folder))
            except SemaeError as error:
                problems.append((folder.name, "unreadable", str(error)))
            continue
        try:
            started = read_record(folder / "unfinished.json") if (folder / "unfinished.json").exists() else {}
        except CorruptFileError as damage:
            problems.append((folder.name, "unreadable", str(damage)))
            continue
        state = "failed" if "error" in started else "missing"
        problems.append((folder.name, state, started.get("error", "running, interrupted or deleted")))
    return finished, problems
