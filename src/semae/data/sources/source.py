"""What a dataset provides to a run."""

import logging
import os
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from platformdirs import user_cache_path

from semae.core.errors import SemaeError, check_number
from semae.data.dataset import Dataset, present
from semae.data.splits import Split, retrieval_split
from semae.data.tasks import task_split

log = logging.getLogger(__name__)


@dataclass(kw_only=True)
class Source(ABC):
    """Subclasses implement `load`, and override a split where the dataset has its own protocol."""

    modalities: list[str] | None = None
    split_seed: int = 0
    task: str | None = None
    normal: object = None
    test_fraction: float = 0.3
    preset = "default"  # of encoders; a run sets its model's

    def __post_init__(self) -> None:
        check_number("data.split_seed", self.split_seed, whole=True)
        check_number("data.test_fraction", self.test_fraction, 0, 0.99)

    def refuse_tasks(self) -> None:
        """For a dataset whose protocol fixes the normal class."""
        if self.task is not None or self.normal is not None:
            raise SemaeError(
                f"{type(self).__name__} has its own protocol, and takes neither task nor normal."
            )

    @abstractmethod
    def load(self) -> Dataset: ...

    def needs_label(self, job: str) -> bool:
        return job == "retrieval" or self.task is not None or self.normal not in (None, "all")

    def novelty_split(self, dataset: Dataset) -> Split:
        return task_split(dataset, self.task, self.normal, self.test_fraction, self.split_seed)

    def retrieval_split(self, dataset: Dataset) -> Split:
        return retrieval_split(dataset, self.test_fraction, self.split_seed)


def cache_folder() -> Path:
    return Path(os.environ.get("SEMAE_CACHE") or user_cache_path("semae"))


def data_folder() -> Path:
    return Path(os.environ.get("SEMAE_DATA") or cache_folder()).expanduser()


def without_incomplete(dataset: Dataset) -> Dataset:
    return leaving_out(dataset, ~present(dataset.views).all(axis=1), "lack a chosen modality")


def leaving_out(dataset: Dataset, unwanted: Any, reason: str) -> Dataset:
    if count := int(unwanted.sum()):
        log.info("%s: %d of %d clips %s and are left out.", dataset.source, count, len(dataset), reason)
        dataset = dataset.take(np.flatnonzero(~unwanted))
    return replace(dataset, notes=dataset.notes | {"left_out": count})


def zero_non_finite(values: np.ndarray) -> int:
    """COVAREP marks silence with -inf, which would become -3e38 if it were only made finite."""
    wrong = ~np.isfinite(values)
    values[wrong] = 0
    return int(wrong.sum())


def log_zeroed(count: int, what: object) -> None:
    if count:
        log.info("%s: %d non-finite values were set to 0.", what, count)
