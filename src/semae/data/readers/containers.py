"""Files that hold arrays (.npy, .npz, .mat, HDF5, safetensors, .pt), each opened as a nested dict."""

import math
import pickle
import warnings
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from semae.core.errors import SemaeError
from semae.core.limits import check_size


def read_npy(path: Path) -> np.ndarray:
    with path.open("rb") as file:
        declared_bytes(file, path.name)
    return np.load(path, mmap_mode="r")


def read_npz(path: Path) -> dict[str, Any]:
    with zipfile.ZipFile(path) as archive:
        total = 0
        for name in archive.namelist():
            with archive.open(name) as member:
                total += declared_bytes(member, name.removesuffix(".npy"))
    check_size("its arrays", total)
    with np.load(path) as arrays:
        if {"format", "shape", "data"} <= set(arrays):
            from scipy.sparse import load_npz

            return {path.stem: load_npz(path)}
        return dict(arrays)


def declared_bytes(file: Any, name: str) -> int:
    formats = np.lib.format
    first_version = formats.read_magic(file) == (1, 0)
    shape, _, dtype = (formats.read_array_header_1_0 if first_version else formats.read_array_header_2_0)(
        file
    )
    if dtype.hasobject:
        raise SemaeError(
            f"{name!r} holds Python objects, and loading those can run code. "
            "Save it with .astype(float), or .astype(str) for text."
        )
    return math.prod(shape) * max(dtype.itemsize, 1)


def read_hdf5(path: Path) -> dict[str, Any]:
    import h5py

    with h5py.File(path, "r") as file:
        return {name: dataset[()] for name, dataset in hdf5_datasets(file).items()}


def hdf5_datasets(file: Any) -> dict[str, Any]:
    """Every dataset, after checking that they fit in memory and that the file points at no other file."""
    import h5py

    found = {}

    def visit(name: str, link: Any) -> None:
        node = None if isinstance(link, h5py.ExternalLink) else file[name]
        if node is None or (isinstance(node, h5py.Dataset) and (node.external or node.is_virtual)):
            raise SemaeError(f"{name!r} is stored in another file; copy it into this one.")
        if isinstance(node, h5py.Dataset):
            found[name] = node

    links: list[tuple[str, Any]] = []
    file.visititems_links(lambda *link: links.append(link))
    for link in links:
        visit(*link)
    check_size("its arrays", sum(math.prod(one.shape or ()) * one.dtype.itemsize for one in found.values()))
    return found


def read_mat(path: Path) -> dict[str, Any]:
    import h5py
    import pymatreader
    from scipy.io import whosmat

    if h5py.is_hdf5(path):
        with h5py.File(path, "r") as file:
            hdf5_datasets(file)
    else:
        # A sparse matrix of truth values is listed as logical.
        dense = [shape for _, shape, kind in whosmat(path) if kind not in ("sparse", "logical")]
        check_size("its arrays", 8 * sum(math.prod(shape) for shape in dense))
    with warnings.catch_warnings(action="ignore"):
        variables = pymatreader.read_mat(path)
    return {name: value for name, value in variables.items() if not name.startswith(("__", "#"))}


def read_safetensors(path: Path) -> dict[str, Any]:
    from safetensors import safe_open

    check_size("its arrays", path.stat().st_size)
    path.open("rb").close()  # safetensors reports any failure to open as a missing file
    with safe_open(path, "numpy") as file:
        names = file.keys()
        is_numpys = not any(file.get_slice(name).get_dtype().startswith(("BF", "F8")) for name in names)
    with safe_open(path, "numpy" if is_numpys else "pt") as file:
        return {name: file.get_tensor(name) for name in names}


def read_torch(path: Path) -> Any:
    import torch

    with zipfile.ZipFile(path) as archive:
        check_size("its arrays", sum(member.file_size for member in archive.infolist()))
    try:
        content = torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError:
        raise SemaeError(
            "it holds Python objects, and loading those can run code. Save tensors, or a dict of them."
        ) from None
    return {"features": content} if isinstance(content, torch.Tensor) else content
