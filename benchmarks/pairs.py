"""Recall@10 of a row's own partner on real pairs, without labels. Needs SEMAE_DATA."""

from dataclasses import replace

import numpy as np
from joblib import Parallel, delayed

import semae
from benchmarks.measure import main
from benchmarks.piles import data

MOST_ROWS, SEEDS = 2000, range(3)
MODELS = ("kernel_cca", "contrastive", "cca")
SIGLIP = "google/siglip-base-patch16-224"


def split_pairs(dataset, seed, n_train=None):
    """The first two modalities, split 70/30."""
    pairs = replace(dataset.select(list(dataset.views)[:2]), labels=None)
    rows = np.random.default_rng(seed).permutation(len(pairs))[:MOST_ROWS]
    train, test = np.split(rows, [round(0.7 * len(rows))])
    return pairs.take(train[:n_train]), pairs.take(test)


def recalls(dataset, n_train=None):
    def recall(model, seed):
        train, test = split_pairs(dataset, seed, n_train)
        return semae.Retriever(model).fit(train).score(test)["recall10_mean"]

    found = Parallel(-1)(delayed(recall)(model, seed) for model in MODELS for seed in SEEDS)
    return dict(zip(MODELS, np.reshape(found, (len(MODELS), -1)).mean(axis=1), strict=True))


def multiview(_):
    rows = [{"set": path.stem} | recalls(semae.read(path)) for path in data("multiview/*.mat")]
    yield from rows
    yield {"set": "mean"} | {model: np.mean([row[model] for row in rows]) for model in MODELS}


def raw(_):
    for name in ("fashion", "news_zh"):
        (path,) = data(f"raw/{name}/index.csv")
        for label, encoders in (("pairs", "pairs"), ("default", None)):
            yield {"set": name, "encoders": label} | recalls(semae.read(path, encoders=encoders))
    shared = semae.read(data("raw/fashion/index.csv")[0], encoders={"image": SIGLIP, "text": SIGLIP})
    yield {"set": "fashion", "encoders": "SigLIP for both"} | recalls(shared)
    yield {"set": "fashion, 10 pairs", "encoders": "SigLIP for both"} | recalls(shared, 10)


if __name__ == "__main__":
    main([multiview, raw])
