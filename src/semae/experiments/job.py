"""One Hydra job: a run for each of its seeds. It records failures and returns, so a sweep goes on."""

import gc
import logging
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from filelock import Timeout

from semae.core.config import Config
from semae.core.errors import SemaeError, check_choice, check_number, explained
from semae.experiments import folder, ranks
from semae.experiments.code_versions import CodeVersions, get_code_versions
from semae.experiments.config_validation import applied
from semae.experiments.identity import Run, result_settings
from semae.experiments.loading import load_data
from semae.experiments.workers import count_workers, helpers
from semae.report.integrity import CorruptFileError, read_record
from semae.report.variants import flatten

log = logging.getLogger(__name__)


@dataclass
class Outcome:
    runs: list[str] = field(default_factory=list)  # folder names
    errors: list[str] = field(default_factory=list)
    code_versions: CodeVersions = field(default_factory=dict)
    data_fingerprint: str = ""
    objective: float = 0.0  # the validation metric; a failed trial of a search gets the worst value


def plan(config: Config, swept_models: Sequence[str]) -> list[Run]:
    seeds = config["seed"] if isinstance(config["seed"], list) else [config["seed"]]
    for seed in seeds or [None]:
        check_number("seed", seed, 0, 2**32 - 1, whole=True)
    for name in ("force", "save_model", "validate"):
        check_choice(name, config[name], [True, False])
    seeds = [
        seed
        for seed in dict.fromkeys(seeds)
        if not any(
            rule.items() <= flatten(config | {"seed": seed}).items() for rule in map(flatten, config["skip"])
        )
    ]
    if not seeds:
        return []
    config, model = applied(config, swept_models)
    if not isinstance(config["metrics"], dict):
        raise SemaeError("Name each metric: +metrics.NAME=CLASS.")
    config["out"] = str(Path(str(config["out"])).expanduser().resolve())
    _, dataset = load_data(config, announce=True)
    if "gradients" in model.uses:
        config["trainer"] = ranks.with_devices(config["trainer"])
    settings = result_settings(config, dataset, model)
    code_versions = get_code_versions(config, settings, model)
    return [Run(config | {"seed": seed}, settings, dataset.fingerprint, code_versions) for seed in seeds]


def run_job(config: Config, sweep: str | None, swept_models: Sequence[str] = ()) -> Outcome:
    outcome, started, launcher = Outcome(), time.time(), ranks.launcher_of(config["trainer"])
    try:
        runs = plan(config, swept_models)
        outcome.runs = [run.folder.name for run in runs]
        if runs:
            outcome.code_versions, outcome.data_fingerprint = runs[0].code_versions, runs[0].data_fingerprint
        pending = [run for run in runs if not is_done(run, started)]
        for run in runs:
            if run not in pending:
                folder.tidy(run.folder)
                folder.repair_run_files(run.folder)
                log.info("%s: already finished", run.folder)
        if pending and ranks.is_distributed(trainer := pending[0].config["trainer"]):
            accelerator = ranks.select_accelerator(trainer)
            pending = [replace(run, accelerator=accelerator) for run in pending]
        n_workers = count_workers(runs, load_data(runs[0].config)[1]) if pending else 1
        with ExitStack() as stack:
            if n_workers > 1:
                stack.enter_context(
                    helpers(n_workers, len(pending), process_pending_runs, (pending, sweep, started))
                )
                process_pending_runs(pending, sweep, started)
            for run in pending:
                with folder.lock(run):
                    if error := failure_since(run, started) or attempt(run, sweep, started):
                        outcome.errors.append(f"{run.folder.name}: {error}")
                if error and launcher:  # the other processes may be stuck in the middle of that run
                    raise SystemExit(f"error: {outcome.errors[-1]}")
        metrics = [(run.stored() or {}).get("metrics", {}) for run in runs]
        outcome.objective = sum(one.get("validation", 0) for one in metrics) / max(len(runs), 1)
    except Exception as error:
        outcome.errors.append(explained(error))
    if launcher:
        ranks.announce(launcher, None)
    return outcome


def follow_job(launcher: str) -> None:
    """What every process but the first does under torchrun or srun."""
    from semae.experiments.run import run_nonzero_rank

    try:
        for run, working in ranks.announced(launcher):
            run_nonzero_rank(run, working, ranks.cluster_of(launcher))
    except Exception as error:
        raise SystemExit(f"error: {explained(error)}") from None


def is_done(run: Run, since: float) -> bool:
    result = run.stored() or {}
    is_forced = run.config["force"] and result.get("finished_at", 0) < since
    return run.is_current(result) and not is_forced and not folder.find_corruption(run)


def failure_since(run: Run, since: float) -> str | None:
    """A helper's failure in this same job, which is not worth repeating."""
    path = run.folder / "unfinished.json"
    with suppress(FileNotFoundError, CorruptFileError):
        return read_record(path).get("error") if path.stat().st_mtime > since else None
    return None


def process_pending_runs(runs: list[Run], sweep: str | None, since: float) -> None:
    """Take each run that no other process holds."""
    for run in runs:
        try:
            with folder.lock(run).acquire(blocking=False):
                if not failure_since(run, since):
                    attempt(run, sweep, since)
        except Timeout:
            continue


def attempt(run: Run, sweep: str | None, since: float) -> str | None:
    if is_done(run, since):
        return None
    if damage := folder.find_corruption(run):
        log.warning("%s, so the run is repeated.", damage)
    elif (earlier := run.stored()) and not run.has_code_of(earlier):
        log.info("%s: its source has changed, so it runs again", run.folder)
    gc.collect(1)  # the last run's Trainer has reference cycles, which hold a whole network
    try:
        with folder.working_folder(run) as working:
            start(run, working, sweep)
    except Exception as error:
        return explained(error)
    metrics = (run.stored() or {})["metrics"]
    shown = {
        name: value
        for name, value in metrics.items()
        if name in ("auc", "map_mean", "recall10_mean", "validation")
    }
    log.info(
        "%s: %s", run.folder, ", ".join(f"{name} {value:.4f}" for name, value in shown.items()) or "trained"
    )
    return None


def start(run: Run, working: Path, sweep: str | None) -> None:
    from semae.experiments.run import execute
    from semae.experiments.spawning import spawn

    trainer = run.config["trainer"]
    if not ranks.is_distributed(trainer):
        execute(run, working, sweep)
    elif launcher := ranks.launcher_of(trainer):
        ranks.announce(launcher, (run, working))
        execute(run, working, sweep, ranks.cluster_of(launcher))
    else:
        spawn(run, working, sweep)
