"""A few lines on how an input was read."""

from typing import TYPE_CHECKING

from semae.core.errors import listed
from semae.data.column_type import NUMBER

if TYPE_CHECKING:
    from semae.data.dataset import Dataset

MOST_NAMES = 6


def summary(dataset: Dataset) -> str:
    lines = [f"{name}: {modality_line(dataset, name)}" for name in dataset.views]
    roles = dict(dataset.notes.get("roles", {}))
    if dataset.label_column:
        roles["label"] += " (a feature, unless the job needs a label)"
    lines += [f"{role}: {name}" for role, name in roles.items()]
    reasons: dict[str, list[str]] = {}
    for name, reason in dataset.notes.get("left_aside", {}).items():
        reasons.setdefault(reason, []).append(name)
    lines += [f"left out: {listed(names, 2 * MOST_NAMES)} ({reason})" for reason, names in reasons.items()]
    return "\n  ".join([f"{dataset.source}: {len(dataset):,} rows", *map(printable, lines)])


def modality_line(dataset: Dataset, name: str) -> str:
    width = dataset.widths[name]
    if name in dataset.steps:
        return "sequence of {} steps of {}".format(*dataset.shapes[name])
    if name in dataset.embedded:
        recipe, _ = dataset.embedded[name]
        return f"{recipe.source}, as a vector of {width} by {recipe}"
    if name not in dataset.types:
        return f"vector of {width}"
    by_type: dict[str, list[str]] = {}
    for place, column in enumerate(dataset.column_names(name)):
        by_type.setdefault(dataset.types[name].get(place, NUMBER).name, []).append(column)
    return "; ".join(f"{kind} ({listed(columns, MOST_NAMES)})" for kind, columns in by_type.items())


def printable(line: str) -> str:
    """A name from a file must not move a terminal's cursor."""
    return "".join(one if one.isprintable() else repr(one)[1:-1] for one in line)
