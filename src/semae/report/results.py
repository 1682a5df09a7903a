"""`semae.results`: one row per finished run."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from semae.core.errors import SemaeError, listed
from semae.report.runs import RunRecord, collect
from semae.report.variants import flatten, text


def run_rows(runs: Sequence[RunRecord]) -> pd.DataFrame:
    def described(run: RunRecord) -> dict[str, Any]:
        settings = flatten(run.result["settings"]) | {"data.path": run.result["config"]["data"].get("path")}
        return {"run": run.folder.name, "seed": run.seed} | {
            key: text(value) if isinstance(value, list) else value
            for key, value in settings.items()
            if not key.endswith("._target_")
        }

    parts = [pd.DataFrame(list(map(described, runs))), pd.DataFrame([run.metrics for run in runs])]
    rest = [{"seconds": run.result["timings"]["total"], "folder": str(run.folder)} for run in runs]
    return pd.concat([*parts, pd.DataFrame(rest)], axis=1)


def results(folder: str | Path) -> pd.DataFrame:
    """A row for each finished run under the folder: its seed, its settings by their keys, and its metrics.

    A list, such as the modalities, is joined by +. Runs that failed or are damaged get a warning.
    """
    runs, problems = collect(Path(folder))
    if not runs:
        raise SemaeError(f"{folder} holds no finished runs.")
    if problems:
        left_out = listed([f"{name} ({state})" for name, state, _ in problems], 5)
        warnings.warn(f"Left out: {left_out}.", stacklevel=2)
    return run_rows(runs)
