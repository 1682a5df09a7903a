"""Arrays and columns that describe rows rather than measure them: labels, ids, groups and splits."""

import re
from numbers import Real
from typing import Any

import numpy as np

from semae.core.errors import SemaeError, listed
from semae.core.limits import check_size
from semae.data.column_type import key

FAULTS = ("anomaly", "outlier", "fraud", "attack")
ROLE_NAMES = {
    "label": {"label", "labels", "class", "classes", "target", "category", "truelabel", "truth", "gnd", "gt"}
    | {prefix + name for name in FAULTS for prefix in ("", "is")},
    "id": {"id", "ids", "sampleid", "rowid"},
    "group": {"group", "groups", "groupid"},
    "split": {"split", "splits"},
}
ROLE_BY_NAME = {name: role for role, names in ROLE_NAMES.items() for name in names}
# These name labels in published files, but just as often a feature.
MAYBE_LABEL = {"y", "l"}
PARTS = {
    **dict.fromkeys(["train", "training", "tr"], "train"),
    **dict.fromkeys(["val", "valid", "validation", "dev"], "val"),
    **dict.fromkeys(["test", "testing", "te"], "test"),
    **dict.fromkeys(["gallery", "db", "database"], "gallery"),
}


def bare(name: str) -> str:
    return key(name).replace(" ", "").replace("_", "").replace("-", "")


def same_classes(first: np.ndarray, second: np.ndarray) -> bool:
    """Whether two labels divide the rows alike, whatever they call the classes."""
    if first.ndim > 1 or second.ndim > 1:
        return np.array_equal(first, second)
    return len(first) == len(second) and decides(first, second) and decides(second, first)


def decides(values: np.ndarray, labels: np.ndarray) -> bool:
    pairs = set(zip(values.tolist(), labels.tolist(), strict=True))
    return len(pairs) == len({value for value, _ in pairs})


def is_label_like(values: Any) -> bool:
    if hasattr(values, "toarray"):
        return bool(np.isin(values.data, (-1, 0, 1)).all()) if min(values.shape) > 1 else True
    values = np.asarray(values)
    if values.dtype.kind not in "biuf":
        return True
    if values.size == max(values.shape, default=1):
        return bool(np.all((values == values.round()) | (values != values)))
    return bool(np.isin(values, (-1, 0, 1)).all())


def tidy(role: str, values: Any) -> np.ndarray:
    """One spelling for each way of storing a role, so that every layout gives the same result."""
    if hasattr(values, "toarray"):
        check_size(f"The {role} matrix", 8.0 * values.shape[0] * values.shape[1])
        values = values.toarray()
    values = np.atleast_1d(np.asarray(values))
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if role == "label" and values.ndim == 2:
        return indicator_labels(values)
    if values.ndim != 1:
        raise SemaeError(f"the {role} has shape {values.shape}; it needs one value per row.")
    values = plain_values(role, values)
    if role == "id" and not is_unique(values):
        unique, counts = np.unique(values, return_counts=True)
        raise SemaeError(f"duplicate id {listed(unique[counts > 1], 3)}.")
    return part_names(values) if role == "split" else values


def novelty_marks(y: Any, n_rows: int) -> np.ndarray:
    """A detector's `y` as a mask. Other codes are refused: 1 is normal in scikit-learn's, for one."""
    marks = np.zeros(n_rows, dtype=bool) if y is None else np.asarray(y)
    if marks.shape not in ((n_rows,), (n_rows, 1)):
        raise SemaeError(f"y has shape {marks.shape}; it needs one value for each of the {n_rows} rows.")
    values = dict.fromkeys(marks.ravel().tolist())
    if others := [one for one in values if not isinstance(one, Real | np.bool_) or one not in (0, 1)]:
        raise SemaeError(
            f"y holds {listed(map(repr, others), 4)}. It takes 1 for a known novelty and 0 for a normal row; "
            "if its values are classes, leave it out."
        )
    if n_rows and marks.all():
        raise SemaeError(
            "y marks every row as a known novelty (1), which leaves no normal row (0) to fit on."
        )
    return marks.ravel().astype(bool)


def is_unique(values: np.ndarray) -> bool:
    if values.dtype.kind in "iuf":
        return bool((np.diff(np.sort(values)) > 0).all())
    return len(set(values.tolist())) == len(values)


def indicator_labels(values: np.ndarray) -> np.ndarray:
    if not np.isin(values, (-1, 0, 1)).all():
        raise SemaeError("a label matrix may hold only 0 and 1 (or -1 and 1), one column per class.")
    marked = values > 0
    return marked.argmax(axis=1) if (marked.sum(axis=1) == 1).all() else marked


def plain_values(role: str, values: np.ndarray) -> np.ndarray:
    """Integers where nothing is lost by that, else stripped text."""
    if values.dtype.kind in "biu":
        return values if values.dtype == np.uint64 else values.astype(np.int64)
    if values.dtype.kind == "f" and np.all((values == values.round()) & (np.abs(values) < 2**53)):
        return values.astype(np.int64)
    places: dict[Any, int] = {}
    rows = np.array([places.setdefault(cell, len(places)) for cell in values.tolist()], dtype=int)
    cells = [cell.decode() if isinstance(cell, bytes) else cell for cell in places]
    texts = ["" if cell is None or str(cell) in ("nan", "<NA>") else str(cell).strip() for cell in cells]
    if "" in texts:
        raise SemaeError(f"row {(rows == texts.index('')).argmax()} has no {role}.")
    whole = re.compile(r"(0|-?[1-9]\d{0,17})([.,]0+)?")
    if all(map(whole.fullmatch, texts)):
        return np.array([int(text.replace(",", ".").partition(".")[0]) for text in texts], dtype=np.int64)[
            rows
        ]
    if role == "label":
        spelling: dict[str, str] = {}
        texts = [spelling.setdefault(text.casefold(), text) for text in texts]
    return np.array(texts, dtype=object)[rows]


def part_names(values: np.ndarray) -> np.ndarray:
    names, rows = np.unique(values, return_inverse=True)
    if unknown := set(map(key, names)) - set(PARTS):
        raise SemaeError(f"the split holds {listed(sorted(unknown), 3)}; use train, val and test.")
    return np.array([PARTS[key(name)] for name in names])[rows]
