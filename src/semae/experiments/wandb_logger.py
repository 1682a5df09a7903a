"""Lightning's W&B logger, with names that W&B can sort and filter by."""

import re
from collections.abc import Mapping
from typing import Any

from lightning.pytorch import loggers

from semae.core.errors import check_choice


def sortable(name: str) -> str:
    """Letters, digits and underscores. Other alphabets become code points, so that their names stay apart."""
    name = re.sub(r"[^\x00-\x7f]", lambda letter: f"u{ord(letter[0]):04x}", name)
    return re.sub(r"\W|^(?=\d)", "_", name)


class WandbLogger(loggers.WandbLogger):
    """Takes the arguments of Lightning's logger, and one more.

    Args:
        include_row_data: Whether tables and figures that hold ids, labels or cell values are uploaded.
    """

    def __init__(self, *arguments: Any, include_row_data: bool = False, **options: Any) -> None:
        check_choice("logger.include_row_data", include_row_data, [True, False])
        super().__init__(*arguments, **options)
        self.include_row_data = include_row_data

    def log_metrics(self, metrics: Mapping[str, Any], step: int | None = None) -> None:
        super().log_metrics({sortable(name): value for name, value in metrics.items()}, step)
