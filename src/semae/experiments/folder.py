"""The life of a run folder. A finished run is only ever replaced by a finished one."""

import json
import logging
import shutil
import time
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import yaml
from filelock import FileLock

from semae.core.errors import describe
from semae.core.output import write_json, write_text
from semae.core.run_files import LOGS, MODEL, STAGES, TABLES
from semae.experiments.identity import Run
from semae.report.integrity import CorruptFileError, check_file, read_record, read_result

log = logging.getLogger(__name__)


def lock(run: Run) -> FileLock:
    return FileLock(run.folder.parent / ".locks" / run.folder.name)


@contextmanager
def working_folder(run: Run) -> Iterator[Path]:
    """Hold the run's lock while using this."""
    replacing = (run.folder / "result.json").exists()
    folder = run.folder.parent / ".reruns" / run.folder.name if replacing else run.folder
    started = {"config": run.config, "settings": run.settings, "code_versions": run.code_versions}
    if not can_resume(folder, run):
        for leftover in ("checkpoints", LOGS, "tensorboard"):
            shutil.rmtree(folder / leftover, ignore_errors=True)
    # A checkpoint brings the metrics up to its epoch with it.
    for partial in [
        folder / "result.json",
        *folder.glob(f"{LOGS}/*/metrics.csv"),
        *folder.rglob(".*.partial"),
        *folder.glob(".tmp*"),
    ]:
        partial.unlink(missing_ok=True)
    write_json(folder / "unfinished.json", started)
    try:
        yield folder
    except Exception as error:
        write_json(folder / "unfinished.json", started | {"error": describe(error)})
        raise
    tidy(folder)
    if replacing:
        earlier = run.folder.parent / ".replaced" / f"{run.folder.name}-{time.time_ns()}"
        earlier.parent.mkdir(exist_ok=True)
        run.folder.rename(earlier)
        folder.rename(run.folder)
        log.info("The earlier run is now in %s", earlier)


def tidy(folder: Path) -> None:
    """Remove what only an unfinished run needs."""
    for stage in STAGES:
        (folder / "checkpoints" / f"{stage}.ckpt").unlink(missing_ok=True)
    with suppress(OSError):  # a user's callback may have put its own there
        (folder / "checkpoints").rmdir()
    (folder / "unfinished.json").unlink(missing_ok=True)


def can_resume(folder: Path, run: Run) -> bool:
    if run.config["force"]:
        return False
    try:
        started = read_record(folder / "unfinished.json", "settings")
    except FileNotFoundError:
        if (folder / "config.yaml").exists() and not (folder / "result.json").exists():
            log.warning("%s has neither result.json nor unfinished.json, so the run starts again.", folder)
        return False
    except CorruptFileError as damage:
        log.warning("%s, so the run starts again.", damage)
        return False
    for checkpoint in (folder / "checkpoints" / f"{stage}.ckpt" for stage in STAGES):
        if checkpoint.exists() and not is_whole(checkpoint):
            log.warning("%s is damaged, so its training starts again.", checkpoint)
            checkpoint.unlink()
    return run.has_code_of(started)


def is_whole(checkpoint: Path) -> bool:
    """torch writes a zip file with checksums, but does not look at them when it loads."""
    try:
        with zipfile.ZipFile(checkpoint) as archive:
            return any(name.endswith("data.pkl") for name in archive.namelist()) and archive.testzip() is None
    except Exception:
        return False


def find_corruption(run: Run) -> str | None:
    """What is wrong with a finished run, if only running it again can mend it."""
    try:
        result = read_result(run.folder)
        for name in (*TABLES, *[MODEL] * run.wants_model):
            check_file(run.folder, result, name)
    except FileNotFoundError:
        return None
    except CorruptFileError as damage:
        return str(damage)
    return None


def repair_run_files(folder: Path) -> None:
    """The config can be written again. A log is not worth a training, so it is only named."""
    result = read_result(folder)
    for name in sorted(result["files"].keys() - {MODEL, *TABLES}):
        try:
            check_file(folder, result, name)
        except CorruptFileError as damage:
            if name == "config.yaml":
                write_config(folder, result["config"])
            log.warning(
                "%s; %s.", damage, "it was written again" if name == "config.yaml" else "no result needs it"
            )


def write_config(folder: Path, config: dict[str, Any]) -> None:
    # By way of JSON, which leaves no shared parts for YAML to write as aliases.
    text = yaml.safe_dump(json.loads(json.dumps(config)), sort_keys=False, allow_unicode=True)
    write_text(folder / "config.yaml", text)
