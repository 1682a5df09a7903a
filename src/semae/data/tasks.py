"""Novelty problems made from a labelled dataset."""

from dataclasses import replace
from typing import Any

import numpy as np

from semae.core.errors import SemaeError, check_choice, listed
from semae.data.column_type import key
from semae.data.dataset import Dataset, floats
from semae.data.splits import Split, divide, novelty_split, subset

TASKS = ("one_class", "new_class", "mismatch")
MAX_TRAIN, MAX_TEST = 1500, 400


def task_split(dataset: Dataset, task: str | None, normal: Any, test_fraction: float, seed: int) -> Split:
    check_choice("data.task", task, [None, *TASKS])
    rng = np.random.default_rng(seed)
    if task is None and (normal == "all" or (normal is None and dataset.labels is None)):
        everything = np.arange(len(dataset))
        train, val, test = divide(dataset, everything, 0, rng)
        return novelty_split(dataset, np.zeros(len(dataset), dtype=bool), train, test, val)

    is_novel = ~np.isin(class_labels(dataset), normal_classes(dataset, task, normal, rng))
    if task != "mismatch" and not is_novel.any():
        raise SemaeError(f"{dataset.source}: every class is normal. Leave one out, or set data.normal=all.")
    train, spare, test = divide(dataset, np.flatnonzero(~is_novel), test_fraction, rng)
    novelties = rng.permutation(np.flatnonzero(is_novel))
    spare_novel = novelties[:0]
    if dataset.split is not None:
        spare_novel = novelties[dataset.split[novelties] != "test"]
        novelties = novelties[dataset.split[novelties] == "test"]
    elif dataset.groups is not None:
        seen = np.isin(dataset.groups[novelties], dataset.groups[train])
        spare_novel, novelties = novelties[seen], novelties[~seen]
    if task is not None:
        # Leftovers may share a group with training or test rows, so only ungrouped ones are reused.
        if dataset.groups is None and dataset.split is None:
            spare = np.concatenate([test[MAX_TEST:], train[MAX_TRAIN:]])
            spare_novel = novelties[MAX_TEST:]
        train, test, novelties = train[:MAX_TRAIN], test[:MAX_TEST], novelties[:MAX_TEST]
    split = novelty_split(dataset, is_novel, train, np.r_[test, novelties], np.r_[spare, spare_novel])
    split = replace(split, leftover=dataset.split is None, known=known_novelties(dataset, task, normal))
    return with_mismatches(split, rng) if task == "mismatch" else split


def known_novelties(dataset: Dataset, task: str | None, normal: Any) -> Dataset | None:
    """The novel rows in the data's own training split. A task's novel classes stay unseen."""
    if task is not None or normal is None or dataset.split is None or dataset.labels is None:
        return None
    is_normal = np.isin(
        class_labels(dataset), normal_classes(dataset, task, normal, np.random.default_rng(0))
    )
    return subset(dataset, np.flatnonzero(~is_normal & (dataset.split == "train")))


def class_labels(dataset: Dataset) -> np.ndarray:
    if dataset.labels is None or dataset.labels.ndim != 1:
        raise SemaeError(f"{dataset.source}: data.task and data.normal need one label per row (data.label).")
    return dataset.labels


def normal_classes(dataset: Dataset, task: str | None, normal: Any, rng: np.random.Generator) -> np.ndarray:
    classes = np.unique(class_labels(dataset))
    if normal == "all" or (normal is None and task == "mismatch"):
        return classes
    if normal is None and task is None:
        raise SemaeError(
            f"{dataset.source} has labels ({listed(classes)}). Name the normal ones (data.normal=[...], "
            f"or data.normal=all), or pick data.task={'|'.join(TASKS)}."
        )
    if normal is None:
        n_normal = 1 if task == "one_class" else max(1, min(len(classes) // 2 + 1, len(classes) - 1))
        return classes[rng.permutation(len(classes))[:n_normal]]
    names = [key(name) for name in classes]
    wanted = [key(name) for name in (normal if isinstance(normal, list) else [normal])]
    if unknown := [name for name in wanted if name not in names]:
        raise SemaeError(f"{dataset.source}: no class {listed(unknown)}; there are {listed(classes)}.")
    return classes[[name in wanted for name in names]]


def with_mismatches(split: Split, rng: np.random.Generator) -> Split:
    """Add to the normal test rows a copy of each, with one modality taken from a row of another class."""
    if split.test is None or split.novel is None:
        raise SemaeError("There are no test rows to make mismatches from.")
    normal = split.test.take(np.flatnonzero(~split.novel))
    n_rows, names = len(normal), list(normal.views)
    single_label = normal.labels is not None and normal.labels.ndim == 1
    kinds = class_labels(normal) if single_label and len(np.unique(class_labels(normal))) > 1 else normal.ids
    has = np.column_stack([~np.isnan(floats(view)).all(axis=1) for view in normal.views.values()])
    swaps = []
    for row in np.flatnonzero(has.sum(axis=1) > 1):
        modality = rng.choice(np.flatnonzero(has[row]))
        if len(donors := np.flatnonzero((kinds != kinds[row]) & has[:, modality])):
            swaps.append((row, modality, rng.choice(donors)))
    if not swaps:
        raise SemaeError("Mismatches need at least two modalities and two normal rows outside training.")
    rows, modalities, donors = np.array(swaps).T
    kept = np.arange(n_rows)
    views = {
        name: view[np.r_[kept, np.where(modalities == index, donors, rows)]]
        for index, (name, view) in enumerate(normal.views.items())
    }
    ids = [*map(str, normal.ids), *(f"{normal.ids[row]}+{normal.ids[donor]}" for row, _, donor in swaps)]
    test = replace(normal.take(np.r_[kept, rows]), views=views, ids=np.array(ids, dtype=object))
    swapped = np.array([""] * n_rows + [names[index] for index in modalities], dtype=object)
    return replace(split, test=test, novel=swapped != "", swapped=swapped)
