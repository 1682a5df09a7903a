"""Datamodules for any dataset."""

from functools import cached_property
from os import PathLike
from typing import Any

import numpy as np
from lightning.pytorch import LightningDataModule

from semae.core.config import check_settings
from semae.core.errors import SemaeError, check_choice, check_number
from semae.data.dataset import Dataset, Views, Widths, as_sequences
from semae.data.readers.hints import OPTIONS, Hints
from semae.data.readers.inputs import as_dataset
from semae.data.schema import Schema
from semae.data.sources.download import Published
from semae.data.sources.files import Files
from semae.data.sources.given import Given
from semae.data.sources.source import Source
from semae.data.splits import Split
from semae.data.validation import EvaluationSet, with_validation
from semae.training.batches import Batches, Rows
from semae.training.context import Context
from semae.training.setup import BATCH_SIZE, VAL_FRACTION


def numbered(labels: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """By their place among the classes. Others are numbered on."""
    others = len(classes) + np.unique(labels, return_inverse=True)[1]
    return np.where(np.isin(labels, classes), np.searchsorted(classes, labels), others)


def rows_of(watched: EvaluationSet | None, sequences: bool, classes: np.ndarray | None = None) -> Rows | None:
    if watched is None:
        return None
    dataset, labels = watched.rows, watched.novel
    if labels is None and (labels := dataset.labels) is not None and labels.ndim == 1:
        labels = numbered(labels, labels[:0] if classes is None else classes)
    return Rows(as_sequences(dataset.dense(), dataset.steps if sequences else {}), labels)


class RowsDataModule(LightningDataModule):
    """Loaders over rows that are already divided."""

    def __init__(self, batch_size: int | None, seed: int, has_validation: bool) -> None:
        super().__init__()
        if not has_validation:
            vars(self)["val_dataloader"] = None  # which Lightning takes for a datamodule without one
        if batch_size is not None:
            check_number("batch_size", batch_size, 1, whole=True)
        self.batch_size, self.seed = batch_size, seed
        self.parts: dict[str, Rows | None] = {}

    @classmethod
    def for_fit(
        cls, train: Rows, context: Context, batch_size: int | None, sequences: bool = False
    ) -> RowsDataModule:
        data = cls(batch_size, context.seed, context.validation is not None)
        data.parts = {
            "train": train,
            "validation": rows_of(context.validation, sequences, context.classes),
            "test": rows_of(context.test, sequences, context.classes),
        }
        return data

    def loader(self, part: str) -> Batches:
        self.setup(part)
        if (rows := self.parts[part]) is None:
            raise SemaeError(f"The data has no {part} rows.")
        if part == "train":
            return Batches(rows, self.batch_size, self.trainer, self.seed)
        # Measuring needs no gradients, and small batches would read all of the weights again and again.
        return Batches(rows, self.batch_size and 4 * self.batch_size, self.trainer)

    def train_dataloader(self) -> Batches:
        return self.loader("train")

    def val_dataloader(self) -> Batches:
        return self.loader("validation")

    def test_dataloader(self) -> Batches:
        return self.loader("test")

    def predict_dataloader(self) -> Batches:
        return self.loader("test")


class FeatureDataModule(RowsDataModule):
    """Any dataset: a file or folder, features as `semae.Detector.fit` takes them, a Dataset, or a Source.

    A batch is (features, labels), with unscaled features by modality. `options` are the keys of the `data`
    group, such as `task`, `normal`, `modalities` and `split_seed`, and give the same test rows as a run.

    Validation rows are the data's spare rows if it has ten, or else `val_fraction` of the training rows; with
    `val_fraction=0` there are none. `batch_size` counts the rows of all processes, and None is the whole set.
    With `sequences`, a sequence stays rows x steps x features, and its entry in `widths` is (steps,
    features). `seed` orders the batches.
    """

    def __init__(
        self,
        data: Any,
        labels: Any = None,
        *,
        job: str = "novelty",
        batch_size: int | None = BATCH_SIZE,
        val_fraction: float = VAL_FRACTION,
        sequences: bool = False,
        seed: int = 0,
        **options: Any,
    ) -> None:
        super().__init__(batch_size, seed, bool(val_fraction))
        check_choice("job", job, ["novelty", "retrieval"])
        check_number("val_fraction", val_fraction, 0, 0.9)
        self.source = source_of(data, labels, options)
        self.job, self.val_fraction, self.sequences = job, val_fraction, sequences

    @cached_property
    def dataset(self) -> Dataset:
        return self.source.load().select(self.source.modalities).for_job(self.source.needs_label(self.job))

    @cached_property
    def split(self) -> Split:
        return (self.source.novelty_split if self.job == "novelty" else self.source.retrieval_split)(
            self.dataset
        )

    @cached_property
    def schema(self) -> Schema:
        return Schema.of(self.split.train if self.dataset.types else self.dataset)

    def encode(self, rows: Any) -> Views:
        """New rows as the features that a batch would hold, with a table's columns encoded as in training."""
        dataset = self.schema.encode(
            self.schema.conform(as_dataset(rows, self.schema.hints()), need_all=True)
        )
        return as_sequences(dataset.dense(), self.schema.steps if self.sequences else {})

    @property
    def widths(self) -> Widths:
        """A module's first argument. Asking for it reads the data."""
        encoded = {name: encoder.width for name, encoder in self.schema.encoders.items()}
        return (self.dataset.shapes if self.sequences else self.dataset.widths) | encoded

    @property
    def classes(self) -> int:
        """Their number, for a module that needs it."""
        if (labels := self.dataset.labels) is None:
            raise SemaeError(f"{self.dataset.source} has no labels.")
        return labels.shape[1] if labels.ndim > 1 else len(np.unique(labels))

    def prepare_data(self) -> None:
        """Download and parse into the cache, once per node."""
        if isinstance(self.source, Published) and "dataset" not in vars(self):
            self.source.load()

    def setup(self, stage: str | None = None) -> None:
        if self.parts:
            return
        source, labels, validation = self.source, self.dataset.labels, None
        split = self.schema.encode_split(self.split)
        if self.val_fraction:
            split, validation = with_validation(split, self.job, self.val_fraction, 0, source.split_seed)
        parts = {
            "train": EvaluationSet(
                split.train, np.zeros(len(split.train), bool) if self.job == "novelty" else None
            ),
            "validation": validation,
            "test": EvaluationSet(split.test, split.novel) if split.test else None,
        }
        classes = None if labels is None or labels.ndim > 1 else np.unique(labels)
        self.parts = {name: rows_of(part, self.sequences, classes) for name, part in parts.items()}


def source_of(data: Any, labels: Any, options: dict[str, Any]) -> Source:
    """`data` may also be a Source's class, which the options then fill in."""
    if not isinstance(data, Source | type | str | PathLike):
        reading = {name: value for name, value in options.items() if name in OPTIONS}
        dataset = as_dataset(data, Hints(**reading), labels)
        rest = {name: value for name, value in options.items() if name == "modalities" or name not in OPTIONS}
        data, options = Given, rest | {"dataset": dataset}
    elif labels is not None or (isinstance(data, Source) and options):
        raise SemaeError("A file or a Source brings its own labels, and a Source its own options.")
    elif isinstance(data, str | PathLike):
        data, options = Files, options | {"path": str(data)}
    if isinstance(data, Source):
        return data
    check_settings(data, options)
    return data(**options)
