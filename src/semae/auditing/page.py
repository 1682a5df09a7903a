"""An audit as one self-contained HTML page."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from semae.auditing.audit import Audit
from semae.auditing.findings import KINDS
from semae.auditing.previews import as_text, previews
from semae.core.output import write_text

MOST_PER_KIND, NEAREST, MOST_COPIES = 30, 2, 5
MEANINGS = {
    "leak": "A copy of a row in an earlier part of the split.",
    "duplicate": "A copy or near copy of another row, or of one of its modalities.",
    "mismatch": "Each modality looks normal, but they do not belong together.",
    "outlier": "Far from the bulk of the rows.",
    "label": "The features speak for another class.",
}


@dataclass
class Case:
    row: int
    found: dict[str, Any]
    reason: str
    beside: list[tuple[str, int]]  # other rows, each with its caption
    copies: list[int]  # the rows that this one stands for


def counts(audit: Audit) -> dict[str, int]:
    return {kind: int((audit.columns["kind"] == kind).sum()) for kind in KINDS}


def worst_rows(audit: Audit, kind: str) -> list[np.ndarray]:
    """Copies of one original make one case, and the most copied come first."""
    rows = np.flatnonzero(audit.columns["kind"] == kind)
    rows = rows[np.argsort(-audit.columns["score"][rows], kind="stable")]
    if kind not in ("leak", "duplicate"):
        return list(rows[:MOST_PER_KIND, None])
    own = audit.columns["original"][rows].astype(int)
    originals, first, sizes = np.unique(own, return_index=True, return_counts=True)
    return [rows[own == one] for one in originals[np.lexsort((first, -sizes))[:MOST_PER_KIND]]]


def reason(found: dict[str, Any], split: Any, row: int) -> str:
    kind, modality = found["kind"], found["modality"]
    if kind == "leak":
        return f"In {split[row]}, and its {modality or 'original'} is in {split[found['original']]}."
    if kind == "duplicate":
        return f"Its {modality} repeats another row's." if modality else "It repeats another row."
    if kind == "mismatch":
        return f"Does not fit: {modality}."
    if kind == "label":
        return f"Labelled {found['label']}, and looks like {found['suggested_label']}."
    if found.get("column") is not None:
        value, expected = as_text(found["value"]), as_text(found["expected"])
        return f"{found['column']} is {value}, where {expected} was expected."
    return f"Most unusual: {modality}."


def cases(audit: Audit) -> Iterator[Case]:
    chosen = [rows for kind in KINDS for rows in worst_rows(audit, kind)]
    nearest = audit.nearest_normal(np.array([rows[0] for rows in chosen], dtype=int), NEAREST + 1)
    for (row, *copies), normal in zip(chosen, nearest, strict=True):
        found: dict[str, Any] = {name: values[row] for name, values in audit.columns.items()}
        related = {"Original": found["original"], "Would fit": found["suggestion"]}
        beside = [(caption, one) for caption, one in related.items() if one not in (None, row)]
        beside += [("Nearest normal", one) for one in normal if one not in related.values()][:NEAREST]
        yield Case(row, found, reason(found, audit.dataset.split, row), beside[: NEAREST + 1], copies)


def write_page(audit: Audit, path: Path) -> None:
    template = jinja2.Template(
        Path(__file__).with_name("page.html").read_text(encoding="utf-8"), autoescape=True
    )
    found = list(cases(audit))
    page = template.render(
        dataset=audit.dataset,
        name=Path(audit.dataset.source).name,
        summary=repr(audit.dataset).partition("\n")[2],
        has_labels="label" in audit.columns,
        notes=audit.notes,
        counts=counts(audit),
        meanings=MEANINGS,
        cases={kind: [case for case in found if case.found["kind"] == kind] for kind in KINDS},
        previews=cache(partial(previews, audit.dataset)),
        most_copies=MOST_COPIES,
    )
    write_text(path, page.encode(errors="replace").decode())
