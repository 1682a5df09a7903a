"""UR-FUNNY (Hasan et al. 2019), V2 and V1. Humorous punchlines are the normal class."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from semae.core.errors import check_choice, check_number, reading
from semae.data.dataset import Dataset, choose_modalities
from semae.data.sources.cache import cached
from semae.data.sources.download import Published, RemoteFile
from semae.data.sources.multibench import read_multibench, word_by_word
from semae.data.sources.pickles import load_pickle
from semae.data.sources.source import log_zeroed, without_incomplete, zero_non_finite
from semae.data.splits import Split, first, novelty_split

WORDS = 20
ARCHIVES = {
    "v2": ("https://www.dropbox.com/sh/9h0pcqmqoplx9p2/AAC8yYikSBVYCSFjm3afFHQva?dl=1", "urfunny_v2.zip"),
    "v1": ("https://www.dropbox.com/s/izk6khkrdwcncia/ted_humor_sdk_v1.zip?dl=1", "ted_humor_sdk_v1.zip"),
}
WORD_INDEXES = {"v2": "language_sdk", "v1": "word_embedding_indexes_sdk"}
FOLDS = {"train": "train", "dev": "val", "test": "test"}


def padded(punchlines: Iterable[Any], path: Path) -> np.ndarray:
    """Each punchline's first words, zero-padded on the left. No words: a row of NaN."""
    sequences = [np.asarray(words[:WORDS], dtype=np.float32) for words in punchlines]
    width = max(words.shape[1] for words in sequences if words.size)
    rows = np.zeros((len(sequences), WORDS, width), dtype=np.float32)
    for row, words in zip(rows, sequences, strict=True):
        if words.size:
            row[-len(words) :] = words
    log_zeroed(sum(map(zero_non_finite, rows)), path)
    rows[[not words.size for words in sequences]] = np.nan
    return rows


def parse(clips: list[Any], path: Path, embeddings: Path | None = None) -> np.ndarray:
    field = "punchline_embedding_indexes" if embeddings else "punchline_features"
    table = np.asarray(load_pickle(embeddings), dtype=np.float32) if embeddings else None
    with reading(path):
        entries = load_pickle(path)
        punchlines: Iterable[Any] = (entries[clip][field] if clip in entries else [] for clip in clips)
        if table is not None:
            punchlines = (table[np.asarray(words, dtype=int).ravel()[:WORDS]] for words in punchlines)
        return padded(punchlines, path)


@dataclass(kw_only=True)
class UrFunny(Published):
    version: str = "v2"
    n_train: int = 3500
    n_test: int = 450

    def load(self) -> Dataset:
        check_choice("data.version", self.version, ARCHIVES)
        folder = self.location(f"urfunny/{self.version}")
        files = {
            "text": [WORD_INDEXES[self.version], "word_embedding_list"],
            "video": ["openface_features_sdk"],
            "audio": ["covarep_features_sdk"],
        }
        modalities = choose_modalities(self.modalities, list(files), "UR-FUNNY")
        if folder.is_file():
            return read_multibench(folder, modalities, word_by_word)
        clips, labels, split = self.clips(folder)
        views = {}
        for name in modalities:
            paths = [self.file(folder, stem) for stem in files[name]]
            sources = [self.file(folder, "data_folds"), *paths]
            views[name] = cached(f"urfunny-{name}", sources, partial(parse, clips, *paths))
        return without_incomplete(Dataset(views, np.array(clips), labels, split=split, source="UR-FUNNY"))

    def file(self, folder: Path, stem: str) -> Path:
        url, archive = ARCHIVES[self.version]
        return self.fetch(folder, RemoteFile(f"{stem}.pkl", url, load_pickle, archive))

    def clips(self, folder: Path) -> tuple[list[Any], np.ndarray, np.ndarray]:
        """Only clips in a fold count: V1 has labels for 92 that are in none."""
        fold_file, label_file = self.file(folder, "data_folds"), self.file(folder, "humor_label_sdk")
        folds, humour = load_pickle(fold_file), load_pickle(label_file)
        with reading(fold_file):
            parts = {clip: part for fold, part in FOLDS.items() for clip in folds[fold]}
        with reading(label_file):
            labels = np.array([int(humour[clip]) for clip in parts])
        return list(parts), labels, np.array(list(parts.values()))

    def novelty_split(self, dataset: Dataset) -> Split:
        self.refuse_tasks()
        check_number("data.n_train", self.n_train, 1, whole=True)
        check_number("data.n_test", self.n_test, 1, whole=True)
        is_novel = np.asarray(dataset.labels == 0)
        rng = np.random.default_rng(self.split_seed)

        def draw(part: str, novel: bool, count: int) -> np.ndarray:
            rows = rng.permutation(np.flatnonzero((dataset.split == part) & (is_novel == novel)))
            return first(rows, count, f"{'other' if novel else 'humorous'} clips in the {part} fold")

        train = draw("train", False, self.n_train)
        test = np.r_[draw("test", False, self.n_test), draw("test", True, self.n_test)]
        # Leftovers of the train fold share talks with the training rows, so they would calibrate too low.
        spare = np.flatnonzero(dataset.split == "val")
        return novelty_split(dataset, is_novel, train, test, spare, keep_train=True)
