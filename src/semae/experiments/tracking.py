"""A run's Lightning loggers, each finished with the run's true state."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from semae.core.config import Config, entries, factory, parameters_of
from semae.core.errors import SemaeError
from semae.experiments.identity import Run, digest

if TYPE_CHECKING:
    import pandas as pd

MAX_TABLE_ROWS = 10_000
SCORE_COLUMNS, SCORE_COLUMN_PREFIXES = ("score", "p_value", "flagged"), ("term/", "share/")


def is_wandb(logger: Config) -> bool:
    return logger["_target_"].endswith(".WandbLogger")


@contextmanager
def opened(config: Config, /, **defaults: Any) -> Iterator[Any]:
    """`defaults` fill in what the config leaves unset."""
    from lightning.pytorch.loggers import Logger

    from semae.training.process_rank import use_rank_zero

    make = factory(config)
    if is_wandb(config):
        # W&B would upload the terminal's output, where messages quote ids and cells.
        settings = make.keywords.get("settings") or {}
        make.keywords["settings"] = {"console": "off"} | settings if isinstance(settings, dict) else settings
    known = defaults if is_wandb(config) else parameters_of(make.func)
    with use_rank_zero():
        logger = make(
            **{key: one for key, one in defaults.items() if key in known and make.keywords.get(key) is None}
        )
        if not isinstance(logger, Logger):
            raise SemaeError(f"{config['_target_']} is not a lightning.pytorch.loggers.Logger.")
        succeeded = False
        try:
            yield logger
            succeeded = True
        finally:
            logger.save()
            logger.finalize("success" if succeeded else "failed")
            if is_wandb(config):  # or the next job would join this run
                logger.experiment.finish(exit_code=0 if succeeded else 1)  # type: ignore[attr-defined]


@contextmanager
def run_loggers(run: Run, folder: Path, sweep: str | None) -> Iterator[list[Any]]:
    pooled = run.settings | {"data": run.settings["data"] | {"split_seed": None}}
    variant = f"{run.variant}-{digest(pooled, 4)}"
    # W&B keeps writing after the run's folder may have moved, so its files go beside the runs.
    for_wandb = {"save_dir": run.folder.parent, "name": run.folder.name, "group": sweep, "job_type": variant}
    hyperparameters = run.settings | {"seed": run.config["seed"], "variant": variant}
    with ExitStack() as stack:
        loggers = []
        for config in entries(run.config["logger"], "logger").values():
            defaults = (
                for_wandb | {"config": hyperparameters} if is_wandb(config) else {"save_dir": str(folder)}
            )
            loggers.append(stack.enter_context(opened(config, **defaults)))
            loggers[-1].log_hyperparams(hyperparameters)
        yield loggers


def log_result(loggers: list[Any], metrics: dict[str, float], scores: dict[str, np.ndarray] | None) -> None:
    for logger in loggers:
        logger.log_metrics(metrics)
        if scores and hasattr(logger, "log_table"):
            logger.log_table("scores", dataframe=make_score_table(scores, includes_row_data(logger)))


def includes_row_data(logger: Any) -> bool:
    return getattr(logger, "include_row_data", False)


def make_score_table(scores: dict[str, np.ndarray], include_row_data: bool) -> pd.DataFrame:
    """`row` counts the rows of scores.csv from 0. Columns are allowed by name, so a new one stays local."""
    import pandas as pd

    table = pd.DataFrame(
        {
            name: values[:MAX_TABLE_ROWS]
            for name, values in scores.items()
            if include_row_data or name in SCORE_COLUMNS or name.startswith(SCORE_COLUMN_PREFIXES)
        }
    )
    for name in table.columns[table.dtypes == object]:  # noqa: E721  (a W&B column has one type)
        table[name] = table[name].fillna("").map(str)
    return table.reset_index(names="row")
