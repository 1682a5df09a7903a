"""Which of a file's arrays are modalities and labels, and which way their samples run."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from semae.core.errors import SemaeError, listed
from semae.core.limits import check_size, estimate_expanded_bytes
from semae.data.column_type import key
from semae.data.dataset import flat_width
from semae.data.readers.assemble import NOT_ASKED_FOR, UNKNOWN, DatasetFragment, from_tensor, matrix
from semae.data.readers.hints import Hints
from semae.data.readers.parts import (
    by_part,
    is_index,
    part_in,
    split_by_indexes,
    split_by_lengths,
    stack_parts,
)

NOT_PER_ROW = "not numbers for each row"


def container_piece(content: Any, name: str, hints: Hints, matlab: bool) -> DatasetFragment:
    arrays = short_names(flatten(content, hints))
    parts, loose = by_part(arrays, hints)
    if parts and all(is_index(stem, array) for part in parts.values() for stem, array in part.items()):
        piece = arrange(loose, name, hints, matlab)
        if piece.views and hints.widths is None:
            split = split_by_indexes(parts, len(piece), matlab)
            piece.add_role("split", listed(label for label in arrays if label not in loose), split)
    elif any(array.ndim > 1 for part in parts.values() for array in part.values()):
        stacked, lengths = stack_parts(parts, hints, matlab)
        beside = beside_parts(loose, sum(lengths.values()), hints, matlab)
        if twice := stacked.keys() & beside.keys():
            raise SemaeError(
                f"{listed(twice)} is there both whole and in parts; name one in the ignore option."
            )
        piece = arrange(stacked | beside, name, replace(hints, samples="rows"), matlab)
        piece.add_role("split", "the arrays' names", split_by_lengths(lengths))
        reason = UNKNOWN if hints.widths else NOT_PER_ROW
        piece.left_out |= {label: reason for label in loose if label not in beside}
    else:
        piece = arrange(arrays, name, hints, matlab)
    piece.names = list(arrays)
    return piece


def beside_parts(loose: dict[str, Any], n_rows: int, hints: Hints, matlab: bool) -> dict[str, Any]:
    """The arrays that cover the rows of all parts. A label that does not is kept too, to be refused."""
    turned = {
        label: array.T if matlab and array.shape[:1] != (n_rows,) else array for label, array in loose.items()
    }
    return {
        label: array
        for label, array in turned.items()
        if hints.role(label)
        or (array.shape[:1] == (n_rows,) and (not hints.widths or hints.is_modality(label)))
    }


def flatten(content: Any, hints: Hints, path: str = "") -> dict[str, Any]:
    """Structs and cells unrolled into arrays named by their path; a cell's matrices are view0, view1, ..."""
    if isinstance(content, np.ndarray) and content.dtype == object and content.ndim:
        content = content.ravel().tolist()
    if isinstance(content, list | tuple):
        check_size(repr(path or "its lists"), estimate_expanded_bytes(content))
    if isinstance(content, Mapping):
        children = {str(name): child for name, child in content.items()}
    elif isinstance(content, list | tuple) and any(
        np.ndim(item) or isinstance(item, Mapping) for item in content
    ):
        # Multi-view files often repeat the labels once per view.
        if hints.role(path.rpartition("/")[2], content[0]) == "label" and all(
            np.array_equal(item, content[0]) for item in content
        ):
            return flatten(content[0], hints, path)
        children = {f"view{number}": child for number, child in enumerate(content)}
    else:
        return {path: content if hasattr(content, "tocsr") else np.asarray(from_tensor(path, content))}
    return {
        name: array
        for child_name, child in children.items()
        for name, array in flatten(child, hints, f"{path}/{child_name}".lstrip("/")).items()
    }


def short_names(arrays: dict[str, Any]) -> dict[str, Any]:
    def short(path: str) -> str:
        *folders, leaf = path.split("/")
        parts = [found[0] for folder in folders if (found := part_in(folder))]
        return f"{parts[0]}/{leaf}" if parts else leaf

    counts = Counter(map(short, arrays))
    return {short(path) if counts[short(path)] == 1 else path: array for path, array in arrays.items()}


def arrange(arrays: dict[str, Any], name: str, hints: Hints, matlab: bool) -> DatasetFragment:
    piece = DatasetFragment(name)
    roles = {label: role for label, array in arrays.items() if (role := hints.role(label, array))}
    rest = {label: array for label, array in arrays.items() if label not in roles}
    numeric = {
        label: array for label, array in rest.items() if array.dtype.kind not in "OUS" or array.ndim > 1
    }
    piece.unused = [label for label, array in numeric.items() if array.ndim and not hints.wants(label)]
    wanted = {label: array for label, array in numeric.items() if label not in piece.unused}
    widths = {key(label): width for label, width in (hints.widths or {}).items()}
    for label, array in wanted.items():
        if array.ndim < 2 and key(label) in widths:  # one row or one column; MATLAB files lose which
            wanted[label] = array.reshape((-1, 1) if widths[key(label)] == 1 else (1, -1))
        elif array.ndim == 1 and hints.modalities:
            wanted[label] = array[:, None]
    views = {label: matrix(label, array) for label, array in wanted.items() if array.ndim > 1}
    for label in rest.keys() - views.keys() - set(piece.unused):
        piece.left_out[label] = NOT_ASKED_FOR if hints.widths else NOT_PER_ROW
    piece.left_out = dict(sorted(piece.left_out.items()))
    if not views:
        return piece

    # An array that is ignored may have any length.
    piece.left_out |= {label: NOT_ASKED_FOR for label in roles if hints.role_in_training(label) == "unused"}
    # Of two labels that agree, the plain one names the classes.
    by_size = sorted(roles, key=lambda label: np.prod(arrays[label].shape))
    roles = {label: roles[label] for label in by_size if label not in piece.left_out}
    vectors = [arrays[label] for label in roles if arrays[label].ndim == 1 or 1 in arrays[label].shape]
    vectors = sorted(vectors, key=lambda array: -max(array.shape))
    n_rows = max(vectors[0].shape) if vectors else None
    # Matrices that were not chosen still show which dimension counts samples.
    others = [numeric[label].shape for label in piece.unused if numeric[label].ndim > 1]
    piece.views = oriented(views, n_rows, others, hints, matlab)
    n_rows = len(piece)
    for label, role in roles.items():
        values = arrays[label]
        values = values.T if values.ndim == 2 and values.shape[0] != n_rows == values.shape[1] else values
        if (values.shape or (1,))[0] == n_rows:
            piece.add_role(role, label, values)
        elif key(label) == "classes":  # that one may list the names of the classes
            piece.left_out[label] = NOT_PER_ROW
        else:
            raise SemaeError(f"unequal row counts: {label!r} has shape {values.shape} for {n_rows} rows.")
    for label, array in wanted.items():
        if array.shape == (n_rows,) and hints.widths is None:
            raise SemaeError(
                f"{label!r} has one value per row, so it could be a label or a feature. Name it in the "
                f"label, id or group option, or list the modalities ({listed(views)})."
            )
    return piece


def oriented(
    views: dict[str, Any], n_rows: int | None, others: list[tuple[int, ...]], hints: Hints, matlab: bool
) -> dict[str, Any]:
    shapes = listed(f"{name} is {' x '.join(map(str, view.shape))}" for name, view in views.items())
    widths = {key(name): width for name, width in (hints.widths or {}).items()}
    common = set.intersection(*({view.shape[0], view.shape[-1]} for view in views.values()))
    common = common.intersection(*others) or common
    if hints.samples:
        flipped = dict.fromkeys(views, hints.samples == "columns")
    elif not matlab:
        flipped = dict.fromkeys(views, False)
    elif all(key(name) in widths for name in views):
        flipped = {
            name: flat_width(view) != widths[key(name)] == flat_width(view.T) for name, view in views.items()
        }
    elif not common or (n_rows and n_rows not in common):
        raise SemaeError(
            f"unequal row counts: {shapes}{f', and there are {n_rows} labels or ids' * bool(n_rows)}."
        )
    else:
        count = n_rows or max(common)
        flipped = {name: view.shape[0] != count for name, view in views.items()}
        # Without labels, 100 x 8 beside 99 x 8 is more likely a lost row than eight samples.
        few_columns = any(flipped.values()) and all(
            max(shape) > count for shape in [*others, *(view.shape for view in views.values())]
        )
        if all(view.shape[0] == view.shape[-1] for view in views.values()) or (
            n_rows is None and (len(common) > 1 or few_columns)
        ):
            raise SemaeError(
                f"samples could be rows or columns ({shapes}). Set the samples option to rows or columns."
            )
    oblong = [flipped[name] for name, view in views.items() if view.shape[0] != view.shape[-1]]
    for name, view in views.items():
        if oblong and view.shape[0] == view.shape[-1]:
            flipped[name] = all(oblong)
    views = {name: matrix(name, view.T) if flipped[name] else view for name, view in views.items()}
    if len({view.shape[0] for view in views.values()}) > 1:
        raise SemaeError(f"unequal row counts: {shapes}.")
    return views
