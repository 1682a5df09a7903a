import io
import zipfile
from pathlib import Path

import h5py
import numpy as np
import pytest
import torch
from safetensors.torch import save_file
from scipy import sparse
from scipy.io import savemat
from sklearn.metrics import average_precision_score

from helpers import clustered, only_run, semae
from semae import SemaeError, load, read

VIEWS, LABELS = clustered(30, (4, 6))
A, B = VIEWS.values()


def cell(*arrays):
    holder = np.empty(len(arrays), dtype=object)
    for index, array in enumerate(arrays):
        holder[index] = array
    return holder


def assert_same(dataset):
    for found, expected in zip(dataset.dense().values(), (A, B), strict=True):
        np.testing.assert_array_equal(found, expected)
    np.testing.assert_array_equal(dataset.labels - dataset.labels.min(), LABELS)


MAT_LAYOUTS = {
    "named": {"a": A, "b": B, "label": LABELS},
    "columns": {"a": A.T, "b": B.T, "gt": LABELS + 1},
    "mixed": {"a": A.T, "b": B, "y": LABELS[:, None].astype(float)},
    "cell": {"X": cell(A, B), "Y": np.eye(4)[LABELS], "class_names": cell("one", "two")},
    "cell of columns": {"data": cell(A.T, B.T), "truelabel": cell(LABELS, LABELS)},
    "struct": {"data": {"a": A, "b": B, "Labels": np.eye(4)[LABELS].T}},
    "sparse": {"X": cell(sparse.csc_array(A.astype(float)), B), "Y": sparse.csc_array(np.eye(4)[LABELS])},
    "parts": {
        "a_tr": A[:20],
        "a_te": A[20:],
        "b_tr": B[:20].T,
        "b_te": B[20:].T,
        "L_tr": LABELS[:20],
        "L_te": LABELS[20:],
    },
    "a label twice": {"a": A, "b": B, "Y": np.eye(4)[LABELS][:, ::-1], "gnd": LABELS + 1},
    "a label beside parts": {"a_tr": A[:20], "a_te": A[20:], "b_tr": B[:20], "b_te": B[20:], "gt": LABELS},
    "cells of parts": {
        "X_train": cell(A[:20], B[:20]),
        "X_test": cell(A[20:], B[20:]),
        "y_train": LABELS[:20],
        "y_test": LABELS[20:],
    },
}


@pytest.mark.parametrize("layout", MAT_LAYOUTS)
def test_mat_layouts_give_the_same_data(layout):
    savemat("x.mat", MAT_LAYOUTS[layout])
    assert_same(read("x.mat"))


def test_other_containers_give_the_same_data():
    savemat("old.mat", MAT_LAYOUTS["named"], format="4")
    np.savez_compressed("x.npz", **MAT_LAYOUTS["named"])
    with h5py.File("x.H5", "w") as file:
        file.update({"features/a": A, "features/b": B, "label": LABELS, "id": [f"r{n}" for n in range(30)]})
    Path("folder").mkdir()
    for name, array in MAT_LAYOUTS["named"].items():
        np.save(f"folder/{name}.npy", array)
    for path in ("old.mat", "x.npz", "x.H5", "folder"):
        assert_same(read(path))
    assert read("x.H5").ids[3] == "r3"


@pytest.mark.parametrize(
    ("name", "n_rows", "widths"),
    [
        ("cub", 600, [1024, 300]),
        ("scene15", 4485, [20, 59, 40]),
        ("handwritten", 2000, [216, 76, 64, 6, 240, 47]),
        ("bbcsport", 544, [3183, 3203]),
        ("wikipedia", 2866, [128, 10]),
    ],
)
def test_real_multiview_files_read_with_no_option(real_data, name, n_rows, widths):
    dataset = read(real_data / f"multiview/{name}.mat")
    assert (dataset.labels.shape, list(dataset.widths.values())) == ((n_rows,), widths)


@pytest.mark.parametrize("suffix", ["pt", "safetensors"])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_torchs_files(suffix, dtype):
    tensors = {"a": torch.tensor(A).to(dtype), "label": torch.tensor(LABELS)}
    (torch.save if suffix == "pt" else save_file)(tensors, f"x.{suffix}")
    dataset = read(f"x.{suffix}")
    np.testing.assert_equal((dataset.views, dataset.labels), ({"a": tensors["a"].float().numpy()}, LABELS))


def test_a_torch_file_runs_no_code():
    class Trap:
        def __reduce__(self):
            return Path.touch, (Path("ran"),)

    torch.save({"a": torch.tensor(A), "b": Trap()}, "x.pt")
    with pytest.raises(SemaeError, match="Python objects"):
        read("x.pt")
    assert not Path("ran").exists()


TESTED = np.arange(30) % 4 == 0


@pytest.mark.parametrize(
    ("name", "split"),
    [
        (
            "x.mat",
            {"split": {"ind_train": np.flatnonzero(~TESTED) + 1, "ind_test": np.flatnonzero(TESTED) + 1}},
        ),
        ("x.mat", {"trainIdx": np.flatnonzero(~TESTED)[::-1] + 1.0, "testIdx": np.flatnonzero(TESTED) + 1.0}),
        ("x.npz", {"train_idx": np.flatnonzero(~TESTED), "test_idx": np.flatnonzero(TESTED)}),
        ("x.npz", {"train_mask": ~TESTED, "test_mask": TESTED}),
    ],
)
def test_a_files_indexes_are_its_split(name, split):
    arrays = MAT_LAYOUTS["named"] | split
    savemat(name, {"data": arrays}) if name == "x.mat" else np.savez(name, **arrays)
    assert_same(dataset := read(name))
    np.testing.assert_array_equal(dataset.split == "test", TESTED)


def test_a_gallery_is_what_the_test_rows_search():
    views, labels = clustered(230, (8, 6), noise=3)
    parts = {"tr": slice(60), "te": slice(60, 80), "db": slice(80, None)}
    arrays = {"I": views["text"], "T": views["audio"], "L": np.eye(4)[labels]}
    savemat(
        "x.mat", {f"{name}_{part}": one[rows] for name, one in arrays.items() for part, rows in parts.items()}
    )
    semae("train", "data=files", "data.path=x.mat", "model=cca")
    folder, result = only_run()
    codes = load(folder).transform("x.mat")
    precisions = [
        average_precision_score(labels[80:] == labels[row], codes["T"][80:] @ codes["I"][row])
        for row in range(60, 80)
    ]
    assert (result["training_rows"], result["metrics"]["map/I_to_T"]) == (
        60,
        pytest.approx(np.mean(precisions)),
    )


def test_a_sparse_logical_matrix_is_not_sized_as_if_dense():
    savemat("x.mat", {"a": sparse.eye_array(50_000, 40_000, dtype=bool).tocsc()})
    assert read("x.mat", samples="rows").widths == {"a": 40_000}


def test_arrays_that_are_not_used_are_named():
    np.savez("x.npz", a=A, b=B, names=np.array(["n"] * 30), rate=16_000)
    assert "left out: names, rate" in repr(read("x.npz"))
    assert read("x.npz", ignore="b").widths == {"a": 4}


def test_an_ambiguous_orientation_is_asked_about():
    savemat("same.mat", {"a": A, "b": A})
    savemat("lost_row.mat", {"a": A, "b": A[1:]})
    for path in ("same.mat", "lost_row.mat"):
        with pytest.raises(SemaeError, match="rows or columns"):
            read(path)
    assert len(read("same.mat", samples="columns")) == 4


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"a": A, "b": A[1:]}, "unequal row counts: a is 30 x 4, b is 29 x 4"),
        ({"a": A, "label": LABELS[1:]}, "unequal row counts: 'label'"),
        ({"a": A, "id": LABELS}, "duplicate id"),
        ({"a": A, "is_bad": LABELS}, "'is_bad' has one value per row"),
        ({"a": A.reshape(30, 2, 2, 1)}, "'a' has shape"),
        ({"a": A[:0]}, "empty"),
        ({"a": A.astype(object)}, "Python objects"),
        ({"a": A, "split": LABELS}, "use train, val and test"),
        ({"a": A, "label": LABELS, "gt": LABELS[::-1]}, "second label"),
        ({"a": A, "train_idx": np.arange(20), "test_idx": np.arange(15, 30)}, "each of the 30 rows once"),
        ({"label": LABELS}, "no matrix of features"),
    ],
)
def test_bad_archives_name_the_file_and_cause(arrays, message):
    np.savez("x.npz", **arrays)
    with pytest.raises(SemaeError, match=f"^x.npz: .*{message}"):
        read("x.npz")


@pytest.mark.parametrize("suffix", ["npz", "mat", "h5", "npy", "parquet", "csv"])
@pytest.mark.parametrize("content", [b"", b"\x89PNG\xff" * 50])
def test_empty_and_foreign_files_are_named(suffix, content):
    Path(f"x.{suffix}").write_bytes(content)
    with pytest.raises(SemaeError, match=f"^x.{suffix}: "):
        read(f"x.{suffix}")


def test_small_files_that_declare_huge_arrays_are_refused():
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        header, {"descr": "<f8", "fortran_order": False, "shape": (10**7, 10**5)}
    )
    with zipfile.ZipFile("x.npz", "w") as archive:
        archive.writestr("a.npy", header.getvalue())
    with h5py.File("x.h5", "w") as file:
        file.create_dataset("a", (10**7, 10**5), "f4", chunks=(10, 10))
    savemat("x.mat", {"a": sparse.csc_array((10**7, 10**4))})
    for path in ("x.npz", "x.h5", "x.mat"):
        with pytest.raises(SemaeError, match="past the limit of 8 GB"):
            read(path, samples="rows").dense()


def test_hdf5_cannot_pull_in_another_file():
    with h5py.File("x.h5", "w") as file:
        file["a"] = h5py.ExternalLink("other.h5", "a")
    with pytest.raises(SemaeError, match="another file"):
        read("x.h5")
