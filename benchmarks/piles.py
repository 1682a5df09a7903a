"""Real rows with known faults among them, for the audit's benchmarks and tests."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np

import semae
from benchmarks.adbench import MOST_ANOMALIES, MOST_NORMAL, MOST_TRAIN
from semae.data.tasks import task_split

PILE_ROWS, NOVEL_SHARE = 5000, 0.05


def data(pattern):
    return sorted(Path(os.environ["SEMAE_DATA"]).glob(pattern))


def table(path):
    dataset = semae.read(path)
    (features,) = dataset.dense().values()
    return features, dataset.labels == 1


def table_pile(features, is_novel, seed):
    """A sample that holds at least one anomaly."""
    rng = np.random.default_rng(seed)
    while not is_novel[rows := rng.permutation(len(features))[:PILE_ROWS]].any():
        continue
    return features[rows], is_novel[rows]


def five_labels(is_novel, seed):
    """Training rows, five of them anomalies, and test rows."""
    rng = np.random.default_rng(seed)
    normal, anomalies = (rng.permutation(np.flatnonzero(side)) for side in (~is_novel, is_novel))
    train, test = np.split(normal, [min(len(normal) // 2, MOST_TRAIN)])
    return np.r_[train, anomalies[:5]], np.r_[test[:MOST_NORMAL], anomalies[5 : 5 + MOST_ANOMALIES]]


def taken(views, rows):
    return {name: view[rows] for name, view in views.items()}


def stacked(first, second):
    return {name: np.r_[first[name], second[name]] for name in first}


def task_pile(dataset, task, seed):
    """A task's training rows with 5% novel ones, and its remaining test rows. Each comes with its marks."""
    split, rng = task_split(dataset, task, None, 0.3, seed), np.random.default_rng(seed)
    test, n_train = split.test.dense(), len(split.train)
    moved = rng.permutation(np.flatnonzero(split.novel))[: max(1, round(NOVEL_SHARE * n_train))]
    order, rest = rng.permutation(n_train + len(moved)), np.setdiff1d(np.arange(len(split.novel)), moved)
    pile = taken(stacked(split.train.dense(), taken(test, moved)), order)
    return (pile, order >= n_train), (taken(test, rest), split.novel[rest])


def with_swaps(dataset, modality, seed):
    """5% of the rows exchange a modality with one of another class. Also returns their partners, or -1."""
    pairs = np.random.default_rng(seed).permutation(len(dataset))[: len(dataset) // 2 * 2].reshape(-1, 2)
    pairs = pairs[np.not_equal(*dataset.labels[pairs.T])][: round(NOVEL_SHARE * len(dataset) / 2)]
    partners, view = np.full(len(dataset), -1), np.array(dataset.views[modality])
    partners[pairs], view[pairs] = pairs[:, ::-1], view[pairs[:, ::-1]]
    return replace(dataset, views=dataset.views | {modality: view}), partners
