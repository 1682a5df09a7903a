"""MUStARD (Castro et al. 2019). Sarcastic clips are the normal class."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from semae.core.errors import SemaeError, check_choice, check_number, reading
from semae.core.output import read_json
from semae.data.dataset import Dataset, choose_modalities
from semae.data.sources.cache import cached
from semae.data.sources.download import Published, RemoteFile
from semae.data.sources.multibench import mean_of_words, read_multibench
from semae.data.sources.pickles import load_pickle
from semae.data.sources.source import log_zeroed, without_incomplete, zero_non_finite
from semae.data.splits import Split, first, novelty_split

GITHUB = "https://raw.githubusercontent.com/soujanyaporia/MUStARD/master/data"
HUB = "https://huggingface.co/datasets/MichiganNLP/MUStARD/resolve/main"
VIDEO = "features/utterances_final/resnet_pool5.hdf5"


def read_text(path: Path) -> dict[Any, np.ndarray]:
    """The first token's mean over layers, by line. The other tokens, most of the file, are not parsed."""
    decoder, vectors = json.JSONDecoder(), []
    with path.open(encoding="utf-8") as file:
        for line in filter(str.strip, file):
            token, _ = decoder.raw_decode(line, line.index("{", line.index('"features"')))
            vectors.append(np.mean([layer["values"] for layer in token["layers"]], axis=0))
    return dict(enumerate(vectors))


def read_audio(path: Path) -> dict[Any, np.ndarray]:
    return {clip: np.mean(frames, axis=1) for clip, frames in load_pickle(path).items() if np.size(frames)}


def read_video(path: Path) -> dict[Any, np.ndarray]:
    import h5py

    with h5py.File(path, "r") as file:
        return {clip: frames[()].mean(axis=0) for clip, frames in file.items() if len(frames)}


CLIPS = RemoteFile("sarcasm_data.json", f"{GITHUB}/sarcasm_data.json", read_json)
FOLDS = RemoteFile("split_indices.p", f"{GITHUB}/split_indices.p", load_pickle)
FEATURES = {
    "text": RemoteFile(
        "bert-output.jsonl", f"{HUB}/BERT_text_features.zip", read_text, "BERT_text_features.zip"
    ),
    "video": RemoteFile(VIDEO, f"{HUB}/{VIDEO}", read_video),
    "audio": RemoteFile("audio_features.p", f"{GITHUB}/audio_features.p", read_audio),
}


def stack(read: Callable[[Path], Any], path: Path, clips: list[str]) -> np.ndarray:
    with reading(path):
        vectors: Mapping[Any, np.ndarray] = read(path)
        if read is read_text:
            if len(vectors) != len(clips):
                raise SemaeError(f"it has {len(vectors)} lines for {len(clips)} clips; it may be truncated.")
            vectors = dict(zip(clips, vectors.values(), strict=True))
        log_zeroed(sum(map(zero_non_finite, vectors.values())), path)
        absent = np.full(len(next(iter(vectors.values()))), np.nan)
        return np.array([vectors.get(clip, absent) for clip in clips], dtype=np.float32)


@dataclass(kw_only=True)
class Mustard(Published):
    protocol: str = "paper"
    fold: int = 0
    n_train: int = 250
    n_test: int = 50

    def load(self) -> Dataset:
        check_choice("data.protocol", self.protocol, ["paper", "folds", "speaker_independent"])
        folder = self.location("mustard")
        modalities = choose_modalities(self.modalities, list(FEATURES), "MUStARD")
        if folder.is_file():
            if self.protocol != "paper":
                raise SemaeError(f"data.protocol={self.protocol} needs the official files, not MultiBench's.")
            return read_multibench(folder, modalities, mean_of_words)
        index = self.fetch(folder, CLIPS)
        with reading(index):
            clips = read_json(index)
            labels = np.array([int(clip["sarcasm"]) for clip in clips.values()])
            shows = np.array([clip["show"] for clip in clips.values()])
        views = {}
        for name in modalities:
            path = self.fetch(folder, FEATURES[name])
            views[name] = cached(
                f"mustard-{name}", [index, path], partial(stack, FEATURES[name].check, path, list(clips))
            )
        split = self.official_split(folder, shows)
        return without_incomplete(
            Dataset(views, np.array(list(clips)), labels, split=split, source="MUStARD")
        )

    def official_split(self, folder: Path, shows: np.ndarray) -> np.ndarray | None:
        if self.protocol == "paper":
            return None
        tested = shows == "FRIENDS"
        if self.protocol == "folds":
            folds = load_pickle(self.fetch(folder, FOLDS))
            check_number("data.fold", self.fold, 0, len(folds) - 1, whole=True)
            tested = np.isin(np.arange(len(shows)), folds[self.fold][1])
        return np.where(tested, "test", "train")

    def novelty_split(self, dataset: Dataset) -> Split:
        self.refuse_tasks()
        is_novel = np.asarray(dataset.labels == 0)
        if self.protocol != "paper":
            train, test = (np.flatnonzero(dataset.split == part) for part in ("train", "test"))
            return novelty_split(dataset, is_novel, train, test, train[is_novel[train]], keep_train=True)
        check_number("data.n_train", self.n_train, 1, whole=True)
        check_number("data.n_test", self.n_test, 1, whole=True)
        rng = np.random.default_rng(self.split_seed)
        normal, novel = rng.permutation(np.flatnonzero(~is_novel)), rng.permutation(np.flatnonzero(is_novel))
        used = first(normal, self.n_test + self.n_train, "sarcastic clips")
        test = np.r_[used[: self.n_test], first(novel, self.n_test, "other clips")]
        spare = np.r_[normal[len(used) :], novel[self.n_test :]]
        return novelty_split(dataset, is_novel, used[self.n_test :], test, spare, keep_train=True)
