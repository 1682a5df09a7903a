"""Which rows train and which test. A group's rows always stay on one side."""

from dataclasses import dataclass

import numpy as np

from semae.core.errors import SemaeError, listed
from semae.data.dataset import Dataset
from semae.numerics.folds import partition_rows


@dataclass(frozen=True)
class Split:
    train: Dataset
    test: Dataset | None = None
    novel: np.ndarray | None = None  # per test row
    spare: Dataset | None = None  # normal rows in neither training nor test
    spare_novel: Dataset | None = None  # novel rows outside the test set, for validation
    known: Dataset | None = None  # novel rows that a detector may learn from
    swapped: np.ndarray | None = None  # per test row, the modality taken from another row, or ""
    leftover: bool = False  # the spare rows are only what a task's limits left over
    keep_train: bool = False  # a paper's protocol: no row may be held out of training
    gallery: Dataset | None = None  # what the test rows search, if not each other

    @property
    def has_both_kinds(self) -> bool:
        return self.novel is not None and 0 < self.novel.sum() < len(self.novel)


def divide(
    dataset: Dataset, rows: np.ndarray, test_fraction: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Training, validation and test rows: by the data's own split, or else at random."""
    if dataset.split is None:
        train, test = partition_rows(rows, round(test_fraction * len(rows)), dataset.groups, rng)
        if test_fraction and not (len(train) and len(test)):
            kind = "rows" if dataset.groups is None else "groups"
            raise SemaeError(f"{dataset.source}: too few {kind} to have both training and test rows.")
        return train, rows[:0], test
    if dataset.groups is not None:
        tested = dataset.split == "test"
        if (both := np.intersect1d(dataset.groups[tested], dataset.groups[~tested])).size:
            raise SemaeError(
                f"{dataset.source}: the split puts group {listed(both, 3)} in training and test."
            )
    # Only retrieval has a use for a gallery, so elsewhere its rows are spare ones.
    train, val, test = (
        rng.permutation(rows[np.isin(dataset.split[rows], parts)])
        for parts in (["train"], ["val", "gallery"], ["test"])
    )
    if not len(train):
        raise SemaeError(f"{dataset.source}: the split leaves no row to train on.")
    return train, val, test


def subset(dataset: Dataset, rows: np.ndarray) -> Dataset | None:
    """The rows in file order; None for no rows, and no copy for all of them."""
    if len(rows) == len(dataset):
        return dataset
    return dataset.take(np.sort(rows)) if len(rows) else None


def retrieval_split(dataset: Dataset, test_fraction: float, seed: int) -> Split:
    in_gallery = np.zeros(len(dataset), dtype=bool) if dataset.split is None else dataset.split == "gallery"
    parts = divide(dataset, np.flatnonzero(~in_gallery), test_fraction, np.random.default_rng(seed))
    train, val, test, gallery = (subset(dataset, rows) for rows in (*parts, np.flatnonzero(in_gallery)))
    if gallery and (test is None or dataset.labels is None):
        raise SemaeError(
            f"{dataset.source}: a gallery needs test rows to search it, and labels to judge them."
        )
    return Split(train or dataset, test, spare=val, gallery=gallery)


def novelty_split(
    dataset: Dataset,
    is_novel: np.ndarray,
    train: np.ndarray,
    test: np.ndarray,
    spare: np.ndarray,
    keep_train: bool = False,
) -> Split:
    training = subset(dataset, train[~is_novel[train]])
    if training is None:
        raise SemaeError(f"{dataset.source}: there is no normal row to train on.")
    return Split(
        training,
        subset(dataset, test),
        is_novel[np.sort(test)],
        subset(dataset, spare[~is_novel[spare]]),
        subset(dataset, spare[is_novel[spare]]),
        keep_train=keep_train,
    )


def first(rows: np.ndarray, count: int, what: str) -> np.ndarray:
    if len(rows) < count:
        raise SemaeError(f"Too few rows: the protocol needs {count} {what}, and there are {len(rows)}.")
    return rows[:count]
