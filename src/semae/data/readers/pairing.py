"""What the tables of one folder show about each other: which rows pair up, and a label that all repeat."""

from dataclasses import replace
from typing import Any

import numpy as np

from semae.data.readers.hints import Hints


def aligned(contents: dict[str, Any], hints: Hints) -> dict[str, Any]:
    """Without ids, rows pair by position, so an empty row holds its place if the lengths allow."""
    tables = {name: one for name, one in contents.items() if not isinstance(one, np.ndarray)}
    filled = {name: ~table.blank_rows() for name, table in tables.items()}
    ends = [
        len(one) - int(filled[name][::-1].argmax()) if name in tables and len(one) else len(one)
        for name, one in contents.items()
    ]
    roles = (hints.role(column) for table in tables.values() for column in table.columns)
    if len(contents) > 1 and "id" not in roles and all(len(one) >= max(ends) for one in contents.values()):
        used = np.full(max(ends), len(tables) < len(contents))
        for rows in filled.values():
            used |= rows[: len(used)]
        filled = {name: np.pad(used, (0, len(table) - len(used))) for name, table in tables.items()}
    return contents | {name: table.keep(filled[name]) for name, table in tables.items()}


def with_repeated_label(contents: dict[str, Any], hints: Hints) -> Hints:
    """Multi-view sets often end each file with the class."""
    tables = [one for name, one in contents.items() if not hints.role(name, [0])]
    if hints.widths or hints.label is not None or len(tables) < max(2, len(contents)):
        return hints
    if any(isinstance(one, np.ndarray) or len(one.columns) < 2 for one in tables):
        return hints
    from semae.data.readers.role_inference import is_class

    (name, first), *others = (list(table.columns.items())[-1] for table in tables)
    is_open = not any(hints.role(column) == "label" for table in tables for column in table.columns)
    is_open &= hints.role(name) is None and hints.among(list(tables[0].columns)).type_of(name) is None
    if is_open and is_class(first) and all(first.to_pylist() == column.to_pylist() for _, column in others):
        return replace(hints, label=-1)
    return hints
