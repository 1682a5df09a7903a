"""A column as its distinct texts, so that each is looked at once however many rows hold it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semae.core.errors import SemaeError
from semae.data.column_type import GAP_MARKS
from semae.data.readers.table import as_array

RowName = Callable[[int], object]
SAMPLE = 2000


@dataclass
class DictionaryColumn:
    name: str
    column: Any
    row_name: RowName

    @cached_property
    def encoded(self) -> pa.DictionaryArray:
        column = self.column
        if pa.types.is_dictionary(column.type) or not pa.types.is_string(column.type):
            column = column.cast(pa.large_string())
        encoded = column.dictionary_encode()
        return encoded.combine_chunks() if isinstance(encoded, pa.ChunkedArray) else encoded

    @cached_property
    def texts(self) -> pa.Array:
        return pc.utf8_trim_whitespace(self.encoded.dictionary)

    @cached_property
    def codes(self) -> np.ndarray:
        """Each row's place in `texts`, or -1."""
        return as_array(self.encoded.indices.fill_null(-1))

    @cached_property
    def is_filled(self) -> np.ndarray:
        return ~as_array(pc.is_in(pc.ascii_lower(self.texts), pa.array(GAP_MARKS, self.texts.type)))

    @cached_property
    def sample(self) -> pa.Array:
        """Filled texts from all over the column, to judge its type by."""
        filled = np.flatnonzero(self.is_filled)
        return self.texts.take(filled[:: 1 + len(filled) // SAMPLE])

    def share(self, pattern: str) -> float:
        return float(matches(self.sample, pattern).mean()) if len(self.sample) else 0.0

    def per_row(self, values: np.ndarray) -> np.ndarray:
        """From a value for each text."""
        return np.append(values, np.nan)[self.codes]

    def require(self, is_right: np.ndarray, kind: str) -> None:
        if (wrong := self.is_filled & ~is_right).any():
            row = int(np.append(wrong, False)[self.codes].argmax())
            raise SemaeError(
                f"column {self.name!r}, row {self.row_name(row)} holds "
                f"{self.texts[self.codes[row]].as_py()[:40]!r}, which is not {kind}. Correct it, or name the "
                "column in the types or ignore option."
            )


def matches(texts: Any, pattern: str) -> np.ndarray:
    return as_array(pc.match_substring_regex(texts, f"^({pattern})$").fill_null(False))
