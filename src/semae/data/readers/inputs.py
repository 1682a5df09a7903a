"""What Python callers pass as features, turned into a Dataset."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from semae.core.errors import SemaeError, listed
from semae.data.dataset import Dataset
from semae.data.media.items import is_empty, type_of_object
from semae.data.readers.assemble import DatasetFragment, empty_piece, from_tensor, matrix
from semae.data.readers.hints import Hints
from semae.data.readers.reader import dataset_of, read_dataset
from semae.data.readers.roles import tidy


def as_dataset(features: Any, hints: Hints | None = None, labels: Any = None, groups: Any = None) -> Dataset:
    hints = hints or Hints()
    if isinstance(features, Dataset):
        if not hints.widths and replace(hints, modalities=None) != Hints():
            raise SemaeError("This Dataset has been read already; give the options when it is read.")
        dataset = features.select(hints.modalities)
    elif isinstance(features, str | PathLike):
        dataset = read_dataset(str(features), hints)
    elif hints.sheet is not None:
        raise SemaeError("the sheet option is for .xlsx files.")
    else:
        dataset = dataset_of(pieces(features, hints), "the input", hints, Path())
    for role, values in (("label", labels), ("group", groups)):
        if values is None:
            continue
        tidied = tidy(role, from_tensor(role, values))
        if len(tidied) != len(dataset):
            raise SemaeError(f"There are {len(tidied)} {role}s for {len(dataset)} rows.")
        dataset = dataset.for_job(needs_label=False) if role == "label" else dataset
        notes = dataset.notes | {"roles": dataset.notes.get("roles", {}) | {role: "given"}}
        dataset = replace(dataset, labels=tidied) if role == "label" else replace(dataset, groups=tidied)
        dataset = replace(dataset, notes=notes)
    return dataset


def pieces(features: Any, hints: Hints) -> list[DatasetFragment]:
    if isinstance(features, list | tuple) and not features:
        return [empty_piece(hints.widths or {"features": 1})]
    if isinstance(features, Mapping) and hasattr(features, "with_format"):
        raise SemaeError(f"This holds several datasets ({listed(features)}); pass one of them.")
    if is_table(features) and not is_raw(features):
        return [from_table(features, "the table", hints, None)]
    if not isinstance(features, Mapping):
        several = (
            isinstance(features, list | tuple)
            and not is_raw(features)
            and all(
                item is None or is_table(item) or is_raw(item) or np.ndim(item) in (2, 3) for item in features
            )
        )
        matrices = list(features) if several else [features]
        names = list(hints.widths) if hints.widths else [f"view{number}" for number in range(len(matrices))]
        if len(names) != len(matrices):
            raise SemaeError(f"Got {len(matrices)} matrices for {listed(names)}; pass a dict to name them.")
        features = dict(zip(names, matrices, strict=True))
    if hints.columns:
        raise SemaeError("the columns option is for one table.")
    return [piece(str(name), values, hints) for name, values in features.items() if values is not None]


def is_table(values: Any) -> bool:
    if isinstance(values, list | tuple):
        return bool(values) and all(isinstance(item, Mapping) for item in values)
    return any(hasattr(type(values), name) for name in ("columns", "column_names"))


def is_raw(values: Any) -> bool:
    """Whether it is a column of texts, paths, images or waveforms."""
    if (
        isinstance(values, str | Mapping)
        or getattr(values, "ndim", 1) != 1
        or not isinstance(values, Iterable)
    ):
        return False
    if not isinstance(values, list | tuple) and is_table(values):
        return False
    first = next((cell for cell in values if not is_empty(cell)), None)
    return isinstance(first, str | bytes | PathLike) or type_of_object(first) is not None


def from_table(values: Any, name: str, hints: Hints, modality: str | None) -> DatasetFragment:
    from semae.data.readers.in_memory import as_table
    from semae.data.readers.table_piece import table_piece

    return table_piece(as_table(values), name, hints, modality)


def piece(name: str, values: Any, hints: Hints) -> DatasetFragment:
    # A matrix is a modality whatever its name.
    if (role := hints.role(name)) and (hints.ignores(name) or np.ndim(values) == 1):
        described = DatasetFragment(name, names=[name])
        described.add_role(role, name, from_tensor(name, values))
        return described
    if is_raw(values) or (
        name in hints.known_recipes
        and isinstance(values, list)
        and not any(one is not None for one in values)
    ):
        column = values.to_frame(name) if hasattr(values, "to_frame") else [{name: cell} for cell in values]
        return from_table(column, name, hints, name)
    if not hints.wants(name):
        return DatasetFragment(name, unused=[name])
    if is_table(values) or hasattr(values, "to_frame"):
        return from_table(values if is_table(values) else values.to_frame(), name, hints, name)
    view = matrix(name, values)
    return DatasetFragment(name, {name: view.T if hints.samples == "columns" else view})
