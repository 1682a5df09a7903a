"""`semae train`: Hydra around `run_job`."""

import os
import signal
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException, MissingConfigException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from semae.core.errors import SemaeError, listed
from semae.core.output import read_json, slug, write_json
from semae.core.private_apis import skip_help_validation
from semae.experiments import gpus, job, loading, ranks
from semae.experiments.arguments import prepared, resolved
from semae.experiments.console import show_messages
from semae.experiments.identity import digest
from semae.experiments.studies import get_study_url
from semae.experiments.sweep import Launch, job_key, launch, record_path


def hydra_job(config: DictConfig) -> float:
    show_messages()
    runtime = HydraConfig.get()
    gpus.restore_visible_devices()
    if "submitit" in runtime.launcher._target_ and runtime.mode == RunMode.MULTIRUN:
        # Preemption sends SIGTERM before the signal to requeue. The job's own processes inherit this.
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
    settings, sweep_folder = resolved(config), Path(runtime.runtime.output_dir)
    if ranks.is_follower(settings["trainer"]):
        job.follow_job(ranks.launcher_of(settings["trainer"]) or "")
        return 0
    if runtime.mode != RunMode.MULTIRUN:
        outcome = job.run_job(settings, None)
        launch.errors += outcome.errors
        return outcome.objective
    planned = read_json(plan).values() if (plan := sweep_folder / "plan.json").exists() else []
    if planned:
        job.log.info("Job %d of %d: %s", runtime.job.num + 1, len(planned), " ".join(runtime.overrides.task))
    choices = [one.partition("=") for overrides in planned for one in overrides]
    models = {value for key, _, value in choices if key in ("model", "model._target_")}
    outcome = job.run_job(settings, sweep_folder.name, sorted(models) if len(models) > 1 else ())
    for error in outcome.errors:
        job.log.error("Failed: %s", error)
    overrides = job_key(runtime.overrides.task)
    write_json(record_path(sweep_folder, overrides), {"overrides": overrides} | asdict(outcome))
    return outcome.objective


@contextmanager
def command_line(arguments: list[str]) -> Iterator[None]:
    """Hydra reads sys.argv, and prints its own long messages unless it is told to raise."""
    argv, on_terminate = sys.argv, signal.signal(signal.SIGTERM, terminate)
    sys.argv = ["semae train", *arguments]
    os.environ["HYDRA_FULL_ERROR"] = "1"
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))  # for a user's own models and datasets
    try:
        yield
    finally:
        sys.argv = argv
        signal.signal(signal.SIGTERM, on_terminate)


def terminate(*_: Any) -> None:
    raise SystemExit(143)


def train(arguments: list[str]) -> None:
    arguments = prepared(arguments)
    suffix = digest(job_key(arguments), 6)
    OmegaConf.register_new_resolver(
        "sweep_folder", lambda name: f"{slug(name or 'multirun')}-{suffix}", replace=True
    )
    OmegaConf.register_new_resolver("study_url", get_study_url, replace=True)
    loading.loaded.clear()
    vars(launch).update(vars(Launch()))
    with command_line(arguments), skip_help_validation(), warnings.catch_warnings():
        # joblib takes importing torch for a leak, and harmlessly restarts that worker between jobs.
        warnings.filterwarnings("ignore", "A worker stopped while")
        try:
            hydra.main("pkg://semae.conf", "config", version_base="1.3")(hydra_job)()
        except (HydraException, OmegaConfBaseException) as error:
            raise SemaeError(short_message(error)) from error
        except Exception as error:
            if launch.config is None:
                raise
            # A job was killed outright, so Hydra skipped the callback. The other jobs still get their report.
            launch.errors.append(f"The launcher stopped: {str(error).strip().partition(chr(10))[0]}")
            launch.finish()
    if launch.errors:
        raise SemaeError("\n".join(launch.errors))


def short_message(error: Exception) -> str:
    if isinstance(error, MissingConfigException) and error.options:
        group, _, name = str(error.missing_cfg_file).rpartition("/")
        return f"There is no {group} {name!r}; choose from {listed(error.options, 40)}."
    lines = [line.strip() for line in str(error).splitlines() if line.strip()]
    if lines[0].startswith("Could not override"):
        return f"{lines[0]} There is no such setting here; `semae train ... --cfg job` lists them."
    if lines[0].startswith("Ambiguous value"):
        return f"{lines[0]}. Add -m to run each value, or put them in brackets for a list."
    return " ".join(lines[:2])
