"""`semae.audit`."""

import warnings
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from semae.auditing.audit import Audit
from semae.data.readers.hints import Hints
from semae.data.readers.inputs import as_dataset
from semae.data.readers.outputs import check_output


def audit(
    rows: Any,
    *,
    labels: Any = None,
    groups: Any = None,
    page: str | Path | None = None,
    seed: int = 0,
    **options: Any,
) -> pd.DataFrame:
    """Ranks rows that have no clean part, and flags what stands out. The result is in their order, by id.

    `rows` and `options` are as for `semae.read`. `labels` and `groups` give a value per row, where no column
    does. `page` is where to write the findings as HTML.
    """
    hints = Hints.of(options)
    if page is not None:
        check_output(Path(page), [Path(rows)] if isinstance(rows, str | PathLike) else [])
    found = Audit.of(as_dataset(rows, hints, labels, groups), seed)
    for note in found.notes:
        warnings.warn(note, stacklevel=2)
    if page is not None:
        from semae.auditing.page import write_page

        write_page(found, Path(page))
    return pd.DataFrame(found.table()).set_index("id")
