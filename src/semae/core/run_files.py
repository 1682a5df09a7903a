"""The files that a run leaves in its folder."""

from pathlib import Path

from semae.core.errors import SemaeError

RESULT, MODEL, LOGS = "result.json", "model.semae", "lightning_logs"
STAGES = ("pretrain", "train")
TABLES = ("scores.csv", "curves.json", "metrics.csv")
RUN_FILES = (MODEL, *TABLES, "config.yaml", "run.log")


def check_not_a_runs(path: Path) -> None:
    path = path.resolve()
    folders = [one.parent for one in path.parents if one.name == LOGS]
    folders += [path.parent] * (path.name.lower() in (RESULT, *RUN_FILES))
    if any((folder / RESULT).exists() and (folder / "config.yaml").exists() for folder in folders):
        raise SemaeError(f"{path} belongs to a finished run; give another name.")
