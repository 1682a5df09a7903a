"""One run, from its config to result.json."""

import logging
import multiprocessing
import platform
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from semae.api.models import configured_model
from semae.core import storage
from semae.core.checksums import sealed
from semae.core.config import check_settings, entries
from semae.core.migrations import RESULT_FORMAT
from semae.core.output import csv_text, write_json, write_text
from semae.core.version import VERSION
from semae.data.validation import search_split
from semae.experiments import evaluation
from semae.experiments.config_validation import optimization
from semae.experiments.folder import write_config
from semae.experiments.history import write_history
from semae.experiments.identity import Run
from semae.experiments.loading import load_data
from semae.experiments.own_metrics import own_metrics
from semae.experiments.parameters import api_parameters
from semae.experiments.tracking import log_result, run_loggers
from semae.experiments.workers import placed
from semae.novelty.calibration_split import Calibration
from semae.report.integrity import checksums
from semae.training.context import Context
from semae.training.setup import TrainerSetup
from semae.training.wrapped_module import WrappedModule

log = logging.getLogger(__name__)
LIBRARIES = ("torch", "lightning", "numpy", "scipy", "scikit-learn", "numba", "hydra-core")


def execute(run: Run, folder: Path, sweep: str | None, cluster: Any = None) -> None:
    config, started, (_, dataset) = run.config, time.perf_counter(), load_data(run.config)
    write_config(folder, config)
    with logged_to(folder / "run.log"), run_loggers(run, folder, sweep) as loggers:
        log.debug(
            "Data: %s, %d rows, widths %s, %s", dataset.source, len(dataset), dataset.widths, dataset.notes
        )
        measured = measure(run, folder, loggers, cluster)
        fitted_at = time.perf_counter()
        write_history(folder)
        if measured.scores:
            write_text(folder / "scores.csv", csv_text(measured.scores))
        if measured.curves:
            write_json(folder / "curves.json", measured.curves)
        if measured.fitted and config["save_model"]:
            storage.save(measured.fitted, folder / "model.semae")
        log_result(loggers, measured.metrics, measured.scores)
        result = {
            "format": RESULT_FORMAT,
            "config": config,
            "settings": run.settings,
            "metrics": measured.metrics,
            "data_fingerprint": run.data_fingerprint,
            "data": {"rows": len(dataset), "widths": dataset.widths, **dataset.notes},
            "code_versions": run.code_versions,
            "versions": versions() | ({"pyod": version("pyod")} if config["model"]["name"] == "pyod" else {}),
            "precision": "32-true" if config["model"]["job"] == "novelty" else "64-true",
            "accelerator": "cpu",
            **measured.facts,
            "timings": {"fit_and_test": fitted_at - started, "total": time.perf_counter() - started},
            "finished_at": time.time(),
        }
        log.debug("Metrics: %s", measured.metrics)
    write_json(folder / "result.json", sealed(result | {"files": checksums(folder)}))


def run_nonzero_rank(run: Run, folder: Path, cluster: Any) -> None:
    """Another process's share of the training. It writes nothing, and leaves the messages to the first."""
    logging.getLogger("semae").setLevel(logging.ERROR)
    measure(run, folder, [], cluster)


def measure(run: Run, folder: Path, loggers: list[Any], cluster: Any) -> evaluation.EvaluationResult:
    config, (source, dataset) = run.config, load_data(run.config)
    model = configured_model(config["model"])
    if config["save_model"] and not config["validate"] and isinstance(model, WrappedModule):
        model.state()  # a setting that cannot be saved should not cost a whole training first
    metrics = own_metrics(config, model.job)
    with placed(run, model, dataset) as trainer:
        setup = TrainerSetup.of(
            trainer | ({"accelerator": run.accelerator} if run.accelerator else {}),
            optimization=optimization(config, model),
            callbacks=list(entries(config.get("callbacks"), "callbacks").values()),
            progress=trainer["progress"] and not multiprocessing.parent_process(),
            folder=folder,
            loggers=loggers,
            cluster=cluster,
        )
        context, parameters = Context(config["seed"], setup), api_parameters(config, model)
        if model.job == "retrieval":
            split = source.retrieval_split(dataset)
            if config["validate"]:
                return evaluation.validate_retriever(model, split, source.split_seed)
            return evaluation.measure_retriever(model, split, context, parameters, metrics)
        split = source.novelty_split(dataset)
        if config["validate"]:
            split = search_split(split, source.split_seed)
        check_settings(Calibration, config["calibration"])
        measured = evaluation.measure_detector(
            model, split, Calibration(**config["calibration"]), context, parameters, metrics
        )
    if config["validate"]:
        return evaluation.EvaluationResult(None, {"validation": measured.metrics["auc"]}, measured.facts)
    return measured


@cache
def versions() -> dict[str, str]:
    return {"semae": VERSION, "python": platform.python_version()} | {
        name: version(name) for name in LIBRARIES
    }


@contextmanager
def logged_to(path: Path) -> Iterator[None]:
    handler = logging.FileHandler(path, encoding="utf-8")
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
    logger = logging.getLogger("semae")
    logger.addHandler(handler)
    try:
        yield
    except Exception:
        log.debug("The run failed.", exc_info=True)
        raise
    finally:
        logger.removeHandler(handler)
        handler.close()
