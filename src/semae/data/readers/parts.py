"""Arrays and files whose names say which part of a split they hold, such as I_tr and I_te."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from semae.core.errors import SemaeError, listed
from semae.data.column_type import key
from semae.data.dataset import floats
from semae.data.readers.hints import Hints
from semae.data.readers.roles import PARTS

PART, INDEX = "|".join(PARTS), "idx|inds?|index|indexes|indices|mask"
NAMINGS = (
    rf"(?P<part>{PART})([-_/. ](?P<stem>.+))?",
    rf"(?P<stem>.+)[-_/. ](?P<part>{PART})",
    r"(?P<stem>.+?)(?P<part>train|test)",
    rf"(?P<part>train|val|test)(?P<stem>{INDEX}|data|labels?)",
)
ORDER = ("train", "val", "test", "gallery")
WHOLE = "features"  # the stem of a name that is only a part's
Parts = dict[str, dict[str, Any]]


def part_in(name: str) -> tuple[str, str] | None:
    """The part, and the rest of the name."""
    for naming in NAMINGS:
        if found := re.fullmatch(naming, name, re.IGNORECASE):
            return PARTS[key(found["part"])], found["stem"] or WHOLE
    return None


def by_part(named: Mapping[str, Any], hints: Hints) -> tuple[Parts, dict[str, Any]]:
    """What belongs to a part, if there are several, and what does not."""
    parts: Parts = {}
    loose = {}
    for name, item in named.items():
        is_free = not hints.is_modality(name) and hints.role_in_training(name) is None
        if is_free and (found := part_in(name)) and found[1] not in parts.get(found[0], {}):
            parts.setdefault(found[0], {})[found[1]] = item
        else:
            loose[name] = item
    if len(parts) < 2:
        return {}, dict(named)
    return {part: parts[part] for part in ORDER if part in parts}, loose


def stems_of(parts: Parts) -> list[str]:
    first = next(iter(parts.values()))
    if differing := {stem for part in parts.values() for stem in part.keys() ^ first.keys()}:
        raise SemaeError(f"{listed(sorted(differing))} is not there for each of {listed(parts)}.")
    return list(first)


def stack_parts(parts: Parts, hints: Hints, matlab: bool) -> tuple[dict[str, Any], dict[str, int]]:
    """Each array with the rows of all parts, and each part's length."""

    # Parts agree in width and differ in length, which shows the way that samples run.
    def as_rows(stem: str) -> list[Any]:
        arrays = [
            floats(part[stem]) if hasattr(part[stem], "toarray") else part[stem] for part in parts.values()
        ]
        by_columns = hints.samples == "columns" or len({array.shape[1:] for array in arrays}) > 1
        arrays = [array.T for array in arrays] if by_columns and (matlab or hints.samples) else arrays
        if len({array.shape[1:] for array in arrays}) > 1:
            raise SemaeError(f"the parts of {stem!r} differ in width.")
        return arrays

    pieces = {stem: as_rows(stem) for stem in stems_of(parts)}
    lengths = dict(zip(parts, common_lengths(pieces), strict=True))
    return {stem: np.concatenate(arrays) for stem, arrays in pieces.items()}, lengths


def common_lengths(pieces: Mapping[str, list[Any]]) -> tuple[int, ...]:
    if len(lengths := {tuple(map(len, one)) for one in pieces.values()}) > 1:
        counts = listed(f"{stem} has {' + '.join(str(len(one)) for one in pieces[stem])}" for stem in pieces)
        raise SemaeError(f"unequal row counts: {counts}.")
    return lengths.pop()


def split_by_lengths(lengths: dict[str, int]) -> np.ndarray:
    return np.repeat(list(lengths), list(lengths.values()))


def is_index(stem: str, array: Any) -> bool:
    return bool(re.fullmatch(f"{INDEX}|{WHOLE}|ids?|split", key(stem))) and np.squeeze(array).ndim <= 1


def split_by_indexes(parts: Parts, n_rows: int, matlab: bool) -> np.ndarray:
    """From lists of rows, or masks. MATLAB's count from 1."""
    given = {
        part: np.concatenate([np.ravel(one) for one in arrays.values()]) for part, arrays in parts.items()
    }
    if all(len(one) == n_rows and np.isin(one, (0, 1)).all() for one in given.values()):
        given, matlab = {part: np.flatnonzero(one) for part, one in given.items()}, False
    rows = np.concatenate(list(given.values()))
    if rows.dtype.kind in "iuf":
        rows = rows - (1 if rows.max() == n_rows or (matlab and rows.min() > 0) else 0)
    if not np.array_equal(np.sort(rows), np.arange(n_rows)):
        raise SemaeError(
            f"the indexes of {listed(given)} do not name each of the {n_rows} rows once. Correct them, or "
            "name them in the ignore option."
        )
    return split_by_lengths({part: len(one) for part, one in given.items()})[np.argsort(rows)]
