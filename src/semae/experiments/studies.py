"""The stored Optuna study of a search, checked before trials are added to it."""

import logging
import shutil
import time
from contextlib import closing, suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

from hydra.core.global_hydra import GlobalHydra
from omegaconf import DictConfig, open_dict

from semae.core.atomic_files import lock_path
from semae.core.config import Config
from semae.core.errors import SemaeError
from semae.experiments.arguments import resolved
from semae.experiments.identity import digest
from semae.experiments.job import plan
from semae.report.runs import job_record

log = logging.getLogger(__name__)
DATABASE = "study.db"
TRIALS_ATTRIBUTE = "semae_trials"
STUDY_FILES = (DATABASE, "optimization_results.yaml", "jobs")


def get_study_url(sweep_directory: str) -> str:
    """A URI, since SQLAlchemy would cut a plain path at a question mark."""
    return f"sqlite:///file:{quote(sweep_directory)}/{DATABASE}?uri=true"


def prepare_study(sweep_directory: Path, config: DictConfig) -> None:
    """Start a new study if the stored trials would no longer give their results."""
    with lock_path(sweep_directory / DATABASE):
        check_database(sweep_directory / DATABASE)
        records = {path: job_record(path) for path in sweep_directory.glob("jobs/*.json")}
        trials = select_representatives([*get_stored_trials(open_shared_study(config)), *records.values()])
        if any(is_outdated(record, config) for record in trials):
            archive_study(sweep_directory, config)
        # A search does not repeat its trials, so earlier failures are not errors of this launch.
        for path, record in records.items():
            if record["errors"]:
                path.unlink(missing_ok=True)


def record_trials(sweep_directory: Path, config: DictConfig) -> None:
    """A study in the user's own storage outlives the sweep's directory, so it gets a copy of the records."""
    if study := open_shared_study(config):
        records = [*get_stored_trials(study), *map(job_record, sweep_directory.glob("jobs/*.json"))]
        # Without the error messages, which may quote row data.
        study.set_user_attr(
            TRIALS_ATTRIBUTE, [record | {"errors": []} for record in select_representatives(records)]
        )


def get_stored_trials(study: Any) -> list[Config]:
    return study.user_attrs.get(TRIALS_ATTRIBUTE, []) if study else []


def has_own_storage(config: DictConfig) -> bool:
    return config.hydra.sweeper.get("storage") not in (None, get_study_url(str(config.hydra.sweep.dir)))


def open_shared_study(config: DictConfig) -> Any:
    """None unless the study exists, in the user's own storage."""
    if not has_own_storage(config) or not isinstance(config.hydra.sweeper.storage, str):
        return None
    import optuna

    with suppress(KeyError):
        if name := config.hydra.sweeper.study_name:
            return optuna.load_study(study_name=name, storage=config.hydra.sweeper.storage)
    return None


def check_database(path: Path) -> None:
    import sqlite3

    try:
        with closing(sqlite3.connect(path if path.exists() else ":memory:")) as study:
            is_intact = study.execute("pragma integrity_check").fetchone() == ("ok",)
    except sqlite3.DatabaseError:
        is_intact = False
    if not is_intact:
        raise SemaeError(f"{path} is damaged. Delete it to start the search anew; the runs remain.")


def select_representatives(records: list[Config]) -> list[Config]:
    """One trial for each version of the code and the data, since composing a config takes a while.

    A record without a `data_fingerprint` is of an earlier format, and stands only for itself.
    """
    return list(
        {
            digest([record.get("code_versions"), record.get("data_fingerprint", record["runs"])]): record
            for record in records
            if record["runs"]
        }.values()
    )


def is_outdated(record: Config, config: DictConfig) -> bool:
    """Whether the trial's overrides now give other runs: the code, the data or a config file has changed."""
    trial_config = GlobalHydra.instance().config_loader().load_sweep_config(config, record["overrides"])
    with open_dict(trial_config):
        del trial_config["hydra"]
    runs = plan(resolved(trial_config), ())
    return [run.folder.name for run in runs] != record["runs"] or not runs[0].has_code_of(record)


def archive_study(sweep_directory: Path, config: DictConfig) -> None:
    reason = "The code, data or configuration has changed since this search's earlier trials"
    if has_own_storage(config):
        raise SemaeError(f"{reason}. Give another hydra.sweeper.study_name to start a new study.")
    archive = Path(config.out) / ".replaced" / f"{sweep_directory.name}-{time.time_ns()}"
    archive.mkdir(parents=True)
    for name in STUDY_FILES:
        if (sweep_directory / name).exists():
            shutil.move(sweep_directory / name, archive)
    log.warning("%s, so a new study starts. The earlier one is now in %s", reason, archive)
