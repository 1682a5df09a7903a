"""The Hydra callback that lists a sweep's jobs when it starts, and reports on them when it ends."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hydra.experimental.callback import Callback
from omegaconf import DictConfig, OmegaConf, read_write

from semae.core.config import entries
from semae.core.errors import explained
from semae.core.output import write_json
from semae.core.private_apis import expand_sweep_overrides
from semae.experiments import gpus, ranks
from semae.experiments.console import show_messages
from semae.experiments.identity import digest
from semae.experiments.studies import prepare_study, record_trials
from semae.experiments.tracking import is_wandb
from semae.report.runs import sweep_jobs

REQUEUES = 20
# Arguments that do not change which runs a sweep consists of.
INCIDENTAL = (
    "hydra/launcher",
    "hydra.launcher",
    "hydra.sweeper.n_",
    "logger",
    "out=",
    "force=",
    "report.",
    "metrics.",
    "-",
)


def job_key(overrides: Iterable[str]) -> list[str]:
    return sorted(override for override in overrides if not override.lstrip("+").startswith(INCIDENTAL))


def record_path(sweep_folder: Path, overrides: list[str]) -> Path:
    return sweep_folder / "jobs" / f"{digest(overrides)}.json"


@dataclass
class Launch:
    """Hydra turns an error in a callback into a warning, so errors reach the command through here."""

    config: DictConfig | None = None
    errors: list[str] = field(default_factory=list)

    def finish(self) -> None:
        config, self.config = self.config, None
        if config is None:
            return
        try:
            folder = Path(config.hydra.sweep.dir)
            record_trials(folder, config)
            jobs = sweep_jobs(folder)
            failed = [(job["overrides"], error) for job in jobs for error in job["errors"]]
            self.errors += [f"{' '.join(overrides)}: {error}" for overrides, error in failed[:20]]
            if failed:
                self.errors.append(f"{sum(bool(job['errors']) for job in jobs)} of {len(jobs)} jobs failed.")
            self.errors += clashes(jobs)
            if config.report.enabled and any(job["runs"] for job in jobs):
                report_on(folder, config)
        except Exception as error:
            self.errors.append(f"The report failed: {explained(error)}")


launch = Launch()


def clashes(jobs: list[dict[str, Any]]) -> list[str]:
    """Classes are known by their names, so that a file can move. Two of one name would share a run folder."""
    versions_by_run: dict[str, Any] = {}
    return [
        f"Two jobs ran different code as {name}; give their classes or their configs different names."
        for job in jobs
        for name in job["runs"]
        if "code_versions" in job
        and versions_by_run.setdefault(name, job["code_versions"]) != job["code_versions"]
    ]


def report_on(folder: Path, config: DictConfig) -> None:
    from semae.report.page import write_report

    report = write_report(folder, list(config.report.average_over))
    print(report.text)
    loggers: Any = OmegaConf.to_container(config.logger, resolve=True)
    for logger in filter(is_wandb, entries(loggers, "logger").values()):
        from semae.experiments.dashboard import log_summary

        log_summary(report, logger, Path(config.out), folder.name)


class SweepReport(Callback):
    def on_multirun_start(self, config: DictConfig, **_: Any) -> None:
        if ranks.is_follower(config.trainer):
            return
        launch.config = config
        gpus.export_visible_devices()
        launcher, sweeper = config.hydra.launcher, config.hydra.sweeper
        if launcher.get("max_num_timeout") == 0 and "max_num_timeout" not in str(
            config.hydra.overrides.hydra
        ):
            with read_write(launcher):
                launcher.max_num_timeout = REQUEUES  # a job that runs out of time resumes from its checkpoint
        folder = Path(config.hydra.sweep.dir)
        folder.mkdir(parents=True, exist_ok=True)
        if sweeper._target_.endswith("BasicSweeper"):
            arguments = [f"{key}={value}" for key, value in (sweeper.params or {}).items()]
            planned = map(job_key, expand_sweep_overrides([*arguments, *config.hydra.overrides.task]))
            plan = {record_path(folder, overrides).name: overrides for overrides in planned}
            write_json(folder / "plan.json", plan)
        elif ranks.launcher_of(config.trainer):
            raise SystemExit(
                "error: Each process would run its own search. Start it without torchrun or srun."
            )
        else:
            show_messages()
            try:
                prepare_study(folder, config)
            except Exception as error:  # Hydra would turn it into a warning, and search on
                raise SystemExit(f"error: {explained(error)}") from error

    def on_multirun_end(self, config: DictConfig, **_: Any) -> None:
        launch.finish()
