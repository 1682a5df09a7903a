"""Whether a run folder's files are as the run left them."""

import csv
from pathlib import Path
from typing import Any

import numpy as np

from semae.core import storage
from semae.core.checksums import file_checksum, sealed
from semae.core.errors import SemaeError, reading
from semae.core.migrations import current_result
from semae.core.output import read_json
from semae.core.run_files import LOGS, MODEL, RUN_FILES
from semae.metrics.novelty import auc


class CorruptFileError(SemaeError):
    """The message starts with the file's path."""


def checksums(folder: Path) -> dict[str, str]:
    paths = [*(folder / name for name in RUN_FILES), *sorted(folder.glob(f"{LOGS}/*/metrics.csv"))]
    return {path.relative_to(folder).as_posix(): file_checksum(path) for path in paths if path.is_file()}


def read_record(path: Path, *keys: str) -> dict[str, Any]:
    try:
        record = read_json(path)
    except ValueError:
        record = None
    if not isinstance(record, dict) or any(key not in record for key in keys):
        raise CorruptFileError(f"{path} is damaged")
    return record


def read_result(folder: Path) -> dict[str, Any]:
    path = folder / "result.json"
    result = read_record(path, "format", "config", "settings", "metrics")
    if (result["format"] != 1 or "checksum" in result) and result.get("checksum") != sealed(result)[
        "checksum"
    ]:
        raise CorruptFileError(f"{path} is damaged")
    with reading(path):
        return current_result(result)


def check_file(folder: Path, result: dict[str, Any], name: str) -> None:
    """A file that the run never had passes."""
    path, files = folder / name, result["files"]
    if name not in files:
        return
    if not path.is_file():
        raise CorruptFileError(f"{path} is missing")
    if not (file_checksum(path) == files[name] if files[name] else looks_whole(path, result["metrics"])):
        raise CorruptFileError(f"{path} is damaged")


def looks_whole(path: Path, metrics: dict[str, float]) -> bool:
    """For runs that were stored without checksums."""
    try:
        if path.name == MODEL:
            storage.read(path)
        elif path.suffix == ".json":
            read_record(path, "recall", "precision")
        else:
            text = path.read_text(encoding="utf-8")
            header, *rows = csv.reader(text.splitlines(keepends=True))
            columns = dict(zip(header, zip(*rows, strict=True), strict=True)) if rows else {}
            if "\0" in text or not text.endswith("\n"):
                return False
            if path.name == "scores.csv" and "auc" in metrics:
                found = auc(np.array(columns["novel"]) == "1", np.array(columns["score"], dtype=np.float32))
                return abs(found - metrics["auc"]) < 1e-12
    except ValueError, KeyError, csv.Error:
        return False
    return True
