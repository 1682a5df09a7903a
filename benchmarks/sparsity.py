"""Sparsity at the paper's widths: MUStARD's text and audio, with generated video. Needs SEMAE_DATA."""

import os
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed

import semae
from benchmarks.measure import show
from semae.lightning import MUStARDDataModule
from semae.metrics.novelty import sparsity

RUNS = [*((kind, 0) for kind in ("none", "l2", "l1_star")), *(("l1", seed) for seed in range(5))]
SETTINGS = {"epochs": 230, "lr": 1e-5, "batch_size": 50}


def at_the_papers_widths(folder):
    module = MUStARDDataModule(path=folder, modalities=["text", "audio"], download=False)
    video = np.random.default_rng(0).gamma(2, size=(250, 2048)).astype("f4")
    return dict(module.train_dataloader().rows.features) | {"video": video}


def trained(views, kind, seed=0, settings=SETTINGS):
    options = {"regularizer": kind, "seed": seed, "calibration_fraction": 0, "accelerator": "cpu"}
    return semae.Detector("msenet", **settings, **options).fit(views)


def row(views, kind, seed):
    weights = trained(views, kind, seed).fitted_.model.weights_
    return {"penalty": kind, "seed": seed} | sparsity(weights.values())


if __name__ == "__main__":
    views = at_the_papers_widths(Path(os.environ["SEMAE_DATA"], "mustard"))
    show(Parallel(-1)(delayed(row)(views, *run) for run in RUNS), digits=4)
