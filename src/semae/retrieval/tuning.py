"""Settings chosen by cross-validated mAP on training rows."""

import re
from collections.abc import Callable
from dataclasses import fields, is_dataclass, replace
from typing import Any

import numpy as np

from semae.core.errors import SemaeError
from semae.data.dataset import Dataset, take
from semae.metrics.ranking import evaluate_directions, ranking_metrics
from semae.numerics.folds import draw_fold_masks
from semae.numerics.threads import map_in_threads
from semae.retrieval.model import indicator
from semae.training.context import Context

N_FOLDS = 3
MAX_ROWS = 6000
SEQUENCE = re.compile(
    r"(typing\.|collections\.abc\.)?(list|tuple|Sequence)\[[^|]*\]( \| None)?$", re.IGNORECASE
)
Settings = dict[str, Any]


def choices(model: Any) -> dict[str, list[Any]]:
    """The settings that are given as lists, apart from those whose annotation says that they are one."""
    sequences = (
        {one.name for one in fields(model) if SEQUENCE.match(str(one.type))} if is_dataclass(model) else set()
    )
    lists = {
        name: list(value)
        for name, value in vars(model).items()
        if isinstance(value, list | tuple) and name not in sequences and not name.endswith("_")
    }
    if empty := [name for name, values in lists.items() if not values]:
        raise SemaeError(f"{empty[0]} is an empty list; give a value, or several to choose from.")
    return lists


def coordinate_search(options: dict[str, list[Any]], merit: Callable[[Settings], float]) -> Settings:
    """From the first value of each setting, improve one setting at a time until none helps."""
    best = {name: values[0] for name, values in options.items()}
    merits: dict[str, float] = {}
    while any(len(values) > 1 for values in options.values()):
        before = best
        for name, values in options.items():
            trials = [best, *(best | {name: value} for value in values)]
            new = {repr(trial): trial for trial in trials if repr(trial) not in merits}
            merits |= zip(new, map_in_threads(merit, new.values()), strict=True)
            best = max(trials, key=lambda trial: merits[repr(trial)])
        if best == before:
            break
    return best


def cross_validated_map(model: Any, dataset: Dataset, seed: int) -> float:
    rng = np.random.default_rng(seed)
    if len(dataset) > MAX_ROWS:
        dataset = dataset.take(np.sort(rng.permutation(len(dataset))[:MAX_ROWS]))
    views, merits = dataset.dense(), []
    labels = indicator(dataset.labels if model.needs_labels else None, len(dataset))
    for held in draw_fold_masks(len(dataset), N_FOLDS, dataset.groups, rng):
        candidate = replace(model, **best_settings(model, dataset.take(~held), seed))
        candidate.fit(take(views, ~held), labels[~held], Context(seed))
        embeddings = {name: candidate.embed(name, view[held]) for name, view in views.items()}
        rankings = evaluate_directions(embeddings, None if dataset.labels is None else dataset.labels[held])
        merits.append(ranking_metrics(rankings)["map_mean"])
    return float(np.mean(merits))


def best_settings(model: Any, dataset: Dataset, seed: int) -> Settings:
    """One value for each setting that is a list."""
    if model.tunes_itself or not (options := choices(model)):
        return {}
    import scipy.linalg  # noqa: F401  (its BLAS has to be loaded before map_in_threads limits it)

    return coordinate_search(
        options, lambda trial: cross_validated_map(replace(model, **trial), dataset, seed)
    )
