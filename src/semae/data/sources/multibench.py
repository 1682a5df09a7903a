"""MultiBench's sarcasm.pkl and humor.pkl: word-aligned sequences, padded at the front."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from semae.core.errors import reading
from semae.data.dataset import Dataset
from semae.data.sources.cache import cached
from semae.data.sources.pickles import load_pickle
from semae.data.sources.source import leaving_out, log_zeroed, zero_non_finite

PARTS = {"train": "train", "valid": "val", "test": "test"}
KEYS = {"text": "text", "video": "vision", "audio": "audio"}


def read_multibench(path: Path, modalities: list[str], pool: Callable[[np.ndarray], np.ndarray]) -> Dataset:
    content = cache(lambda: load_pickle(path))

    def features(modality: str) -> np.ndarray:
        sequences = np.concatenate([content()[part][KEYS[modality]] for part in PARTS], dtype=np.float32)
        log_zeroed(zero_non_finite(sequences), f"{path} ({modality})")
        return pool(sequences)

    def clips() -> np.ndarray:
        rows = [
            (clip_name(clip), str(int(np.ravel(label)[0] > 0)), name, str(int(np.any(text))))
            for part, name in PARTS.items()
            for clip, label, text in zip(
                *(content()[part][key] for key in ("id", "labels", "text")), strict=True
            )
        ]
        return np.array(rows)

    with reading(path):
        ids, labels, split, has_text = cached("multibench-clips", [path], clips).T
        views = {
            name: cached(f"multibench-{name}-{pool.__name__}", [path], partial(features, name))
            for name in modalities
        }
    dataset = Dataset(views, np.array(ids), labels.astype(int), split=np.array(split), source=str(path))
    # As MultiBench's own loader does, whichever modalities are chosen.
    return leaving_out(dataset, has_text == "0", "have no text")


def clip_name(clip: Any) -> str:
    return "/".join(
        part.decode() if isinstance(part, bytes) else str(part) for part in np.ravel(clip).tolist()
    )


def mean_of_words(sequences: np.ndarray) -> np.ndarray:
    n_words = np.logical_or.accumulate(sequences.any(axis=2), axis=1).sum(axis=1, dtype=np.float32)
    return sequences.sum(axis=1) / np.maximum(n_words, 1)[:, None]


def word_by_word(sequences: np.ndarray) -> np.ndarray:
    return sequences
