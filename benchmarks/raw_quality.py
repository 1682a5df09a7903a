"""AUC from raw text and media, beside PyOD's encoders and detectors on the same rows. Needs SEMAE_DATA."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image
from pyod.models.embedding import EmbeddingOD, MultiModalOD
from pyod.utils.encoders import MultiModalEncoder, resolve_encoder

import semae
from benchmarks.measure import show
from semae.data.tasks import TASKS, task_split
from semae.metrics.novelty import auc

# PyOD's fast presets, and for Chinese the multilingual sibling of its English one.
ENGLISH, ANY_LANGUAGE = "all-MiniLM-L6-v2", "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
SETS = {
    "fashion": ({"image": "dinov2-small", "title": ENGLISH}, TASKS),
    "news_zh": ({"image": "dinov2-small", "text": ANY_LANGUAGE}, TASKS),
    "spoken_digits": ({"audio": "audio-mfcc"}, ["one_class", "new_class"]),
    "bbc": ({"text": ENGLISH}, [None]),
}


def pyods_features(index, column, encoder):
    """Once for all splits."""
    cells = pd.read_csv(index)[column].tolist()
    if column == "image":
        cells = [Image.open(index.parent / cell).convert("RGB") for cell in cells]
    elif column == "audio":
        cells = [str(index.parent / cell) for cell in cells]
    return resolve_encoder(encoder).encode(cells, show_progress=False)


def embedding_od(train, test):
    detector = EmbeddingOD(MultiModalEncoder(dict.fromkeys(train.views, "passthrough")), "KNN")
    return detector.fit(train.views).decision_function(test.views)


def multimodal_od(train, test):
    detectors = {name: EmbeddingOD(np.asarray, "KNN") for name in train.views}
    return MultiModalOD(detectors).fit(train.views).decision_function(test.views)


def consensus(train, test):
    return semae.Detector().fit(train).decision_function(test)


def measured(dataset, tasks, score):
    """Over split seeds 0 to 4. A class of under ten rows is too small to be the normal one."""
    means = {}
    for task in tasks:
        splits = [
            task_split(dataset, task, None if task else [0], 0.3, seed) for seed in range(5 if task else 1)
        ]
        aucs = [auc(one.novel, score(one.train, one.test)) for one in splits if len(one.train) >= 10]
        means[task or "own split"] = 100 * np.mean(aucs)
    return means | {"mean": np.mean(list(means.values()))}


def rows(name, encoders, tasks):
    index = Path(os.environ["SEMAE_DATA"], "raw", name, "index.csv")
    whole = semae.read(index)
    own = whole.select(list(encoders))
    theirs = replace(
        own, views={one: pyods_features(index, one, encoder) for one, encoder in encoders.items()}
    )
    runs = {"semae": (whole, consensus)}
    runs |= {f"semae, {' and '.join(encoders)}": (own, consensus)} if own.widths != whole.widths else {}
    runs |= {"EmbeddingOD": (theirs, embedding_od)}
    runs |= {"MultiModalOD": (theirs, multimodal_od)} if len(encoders) > 1 else {}
    return [{name: method} | measured(dataset, tasks, score) for method, (dataset, score) in runs.items()]


if __name__ == "__main__":
    for name, (encoders, tasks) in SETS.items():
        show(rows(name, encoders, tasks))
