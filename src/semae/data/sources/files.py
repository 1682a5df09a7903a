"""The user's own file or folder."""

from dataclasses import dataclass
from typing import Any

from semae.core.errors import SemaeError
from semae.data.dataset import Dataset
from semae.data.readers.hints import OPTIONS, Hints
from semae.data.readers.reader import read_dataset
from semae.data.sources.source import Source


@dataclass(kw_only=True)
class Files(Source):
    path: str | None = None
    label: str | None = None
    id: str | None = None
    group: str | None = None
    split: str | None = None
    ignore: list[str] | None = None
    types: dict[str, str] | None = None
    columns: dict[str, Any] | None = None
    samples: str | None = None
    sheet: str | None = None
    encoders: Any = None

    def load(self) -> Dataset:
        if self.path is None:
            raise SemaeError("data=files needs data.path=FILE_OR_FOLDER.")
        options = {name: getattr(self, name) for name in OPTIONS}
        return read_dataset(str(self.path), Hints(**options, presets=(self.preset, self.preset)))
