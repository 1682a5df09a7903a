"""Writes ADBench's sets as files with a split, for data=files: python -m benchmarks.adbench SETS OUT."""

import sys
from pathlib import Path

import numpy as np

import semae

MOST_TRAIN, MOST_NORMAL, MOST_ANOMALIES = 20_000, 4000, 2000


def write_split(source, target, seed):
    """Half of the normal rows train. The other half and the anomalies test."""
    dataset, rng = semae.read(source), np.random.default_rng(seed)
    normal, anomalies = (rng.permutation(np.flatnonzero(dataset.labels == label)) for label in (0, 1))
    train, test = np.split(normal, [min(len(normal) // 2, MOST_TRAIN)])
    rows = np.sort(np.r_[train, test[:MOST_NORMAL], anomalies[:MOST_ANOMALIES]])
    (features,) = dataset.views.values()
    split = np.where(np.isin(rows, train), "train", "test")
    np.savez(target, features=features[rows], label=dataset.labels[rows], split=split)


if __name__ == "__main__":
    sets, out = map(Path, sys.argv[1:])
    out.mkdir(parents=True, exist_ok=True)
    for path in sorted(sets.glob("*.npz")):
        for seed in range(3):
            write_split(path, out / f"{path.stem}-{seed}.npz", seed)
