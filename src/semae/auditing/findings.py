"""What an audit's checks report, and the table that it makes."""

from dataclasses import dataclass, field

import numpy as np

from semae.novelty.pipeline import Columns

KINDS = ("leak", "duplicate", "mismatch", "outlier", "label")
OTHER_ROWS = ("original", "suggestion")  # details that hold a row's place


@dataclass
class Finding:
    kind: str
    rows: np.ndarray  # a mask
    details: Columns = field(default_factory=dict)  # a value for every row, which counts for those marked

    def among_copies(self, distinct: np.ndarray, copy_of: np.ndarray) -> Finding:
        """For all rows, from one about the distinct ones."""
        details = {
            name: (distinct[values] if name in OTHER_ROWS else values)[copy_of]
            for name, values in self.details.items()
        }
        return Finding(self.kind, self.rows[copy_of], details)


def tabulated(findings: list[Finding], n_rows: int) -> Columns:
    """The first finding to mark a row gives it its kind and its modality."""
    kind, other_kinds = np.full((2, n_rows), "", dtype=object)
    names = ["modality", *OTHER_ROWS, *(name for finding in findings for name in finding.details)]
    details = {name: np.full(n_rows, None, dtype=object) for name in names}
    for finding in reversed(findings):
        kind[finding.rows], details["modality"][finding.rows] = finding.kind, None
        for name, values in finding.details.items():
            details[name][finding.rows] = values[finding.rows]
    for name in KINDS:
        is_found = np.any([finding.rows for finding in findings if finding.kind == name], axis=0)
        also = is_found & (kind != name)
        other_kinds[also] = [f"{others}+{name}".lstrip("+") for others in other_kinds[also]]
    return {"flagged": kind != "", "kind": kind, "other_kinds": other_kinds} | details
