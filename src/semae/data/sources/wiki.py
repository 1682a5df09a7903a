"""The Wikipedia image-text pairs (Rasiwasia et al. 2010), with their official split."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from semae.core.errors import SemaeError, check_choice, reading
from semae.data.dataset import Dataset
from semae.data.readers.assemble import assemble
from semae.data.readers.containers import read_mat
from semae.data.readers.hints import Hints
from semae.data.readers.layout import container_piece
from semae.data.sources.download import Published, RemoteFile

ORIGINAL = "http://www.svcl.ucsd.edu/projects/crossmodal/wikipedia_dataset.zip"
NAMES = {"i": "image", "img": "image", "t": "text", "txt": "text", "l": "label", "label": "label"}


def read_list(path: Path) -> np.ndarray:
    with reading(path):
        lines = path.read_text(encoding="utf-8-sig").splitlines()
        return np.array([int(line.split()[2]) for line in lines if line.strip()])


LISTS = {
    f"label_{part}": RemoteFile(f"{name}set_txt_img_cat.list", ORIGINAL, read_list, "wikipedia_dataset.zip")
    for part, name in (("tr", "train"), ("te", "test"))
}
FEATURES = {
    "sift": [RemoteFile("raw_features.mat", ORIGINAL, read_mat, "wikipedia_dataset.zip")],
    "cnn": [
        RemoteFile(name, f"https://www.dropbox.com/s/{share}/{name}?dl=1", read_mat)
        for share, name in (
            ("xfhz2aa5xn3wfvz", "icptv4_log_norzm.mat"),
            ("bpu97cd70rjamkt", "data_norzm.mat"),
        )
    ],
}


@dataclass(kw_only=True)
class Wiki(Published):
    features: str = "sift"

    def load(self) -> Dataset:
        check_choice("data.features", self.features, FEATURES)
        path = self.location("wiki")
        folder = path.parent if path.is_file() else path
        pair = [remote.name for remote in FEATURES["cnn"]]
        only_pair = (folder / pair[0]).exists() and not (folder / "raw_features.mat").exists()
        if path.is_file() and path.name not in pair:
            files = [path]
        else:
            features = "cnn" if path.is_file() or (self.path and only_pair) else self.features
            files = [self.fetch(folder, remote) for remote in FEATURES[features]]
        arrays: dict[str, Any] = {}
        # The text file of the pair may hold image features too; the image file's come first.
        for file in files:
            with reading(file):
                arrays = known_arrays(read_mat(file)) | arrays
        wanted = [f"{name}_{part}" for name in ("image", "text") for part in ("tr", "te")]
        if not set(wanted) <= set(arrays):
            raise SemaeError(f"{path} lacks I_tr, I_te, T_tr or T_te. For other layouts use data=files.")
        for name, remote in LISTS.items():
            if name not in arrays:
                arrays[name] = read_list(self.fetch(folder, remote))
        with reading(files[0]):
            ordered = {name: arrays[name] for name in [*wanted, *LISTS]}
            dataset = assemble([container_piece(ordered, "Wiki", Hints(), matlab=True)], "Wiki")
        if dataset.labels is not None and dataset.labels.ndim == 1:
            dataset = replace(dataset, labels=np.unique(dataset.labels, return_inverse=True)[1] + 1)
        return dataset


def known_arrays(content: dict[str, Any]) -> dict[str, Any]:
    parts = ((*name.lower().rpartition("_"), array) for name, array in content.items())
    return {f"{NAMES[stem]}_{part}": array for stem, _, part, array in parts if stem in NAMES}
