"""One raw cell: a text, a path, bytes, a PIL image or a waveform."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import xxhash

from semae.core.checksums import file_checksum

SUFFIXES = {
    "image": ("jpg", "jpeg", "png", "gif", "bmp", "tif", "tiff", "webp"),
    "audio": ("wav", "mp3", "flac", "ogg", "opus", "m4a", "aac", "aif", "aiff"),
    "video": ("mp4", "m4v", "avi", "mov", "mkv", "webm"),
}
TYPE_BY_SUFFIX = {f".{suffix}": name for name, suffixes in SUFFIXES.items() for suffix in suffixes}
URL = r"[A-Za-z][A-Za-z0-9+.-]+://.*"
MOST_CHARACTERS, MOST_BYTES = 200_000, 4 * 10**9


class SizeLimitError(ValueError):
    pass


@dataclass(frozen=True)
class Waveform:
    samples: np.ndarray
    rate: int

    @classmethod
    def of(cls, cell: Any) -> Waveform:
        """Whole numbers span their type's range. With two dimensions, the shorter one counts channels."""
        samples, rate = (cell["array"], cell["sampling_rate"]) if isinstance(cell, Mapping) else cell
        samples = np.asarray(samples)
        if samples.dtype.kind in "iu":
            full = 2.0 ** (8 * min(samples.dtype.itemsize, 4) - 1)
            samples = samples / full - (samples.dtype.kind == "u")
        samples = samples.mean(axis=int(np.argmin(samples.shape))) if samples.ndim == 2 else samples
        return cls(np.ascontiguousarray(samples, dtype=np.float32), int(rate))


def type_of_object(cell: Any) -> str | None:
    """For cells that an Arrow table cannot hold."""
    if hasattr(cell, "getpixel"):
        return "image"
    is_pair = isinstance(cell, tuple) and len(cell) == 2 and np.ndim(cell[0]) > 0 and np.ndim(cell[1]) == 0
    return (
        "audio"
        if is_pair or (isinstance(cell, Mapping) and {"array", "sampling_rate"} <= set(cell))
        else None
    )


def is_empty(cell: Any) -> bool:
    if isinstance(cell, str):
        return not cell.strip()
    return cell is None or (isinstance(cell, float) and np.isnan(cell)) or type(cell).__name__ == "NAType"


def item_of(cell: Any, source: str, folder: Path) -> Any:
    """None for an empty cell."""
    if is_empty(cell):
        return None
    if source == "text":
        if len(text := str(cell).strip()) > MOST_CHARACTERS:
            raise SizeLimitError(f"it has {len(text):,} characters; the limit is {MOST_CHARACTERS:,}")
        return text
    if not isinstance(cell, str | Path):
        return Waveform.of(cell) if type_of_object(cell) == "audio" else cell
    if re.fullmatch(URL, name := str(cell).strip()):
        raise ValueError("URLs are never fetched")
    # A table that was made on Windows has backslashes.
    for path in (folder / name, folder / name.replace("\\", "/")):
        if path.is_file():
            if path.stat().st_size > MOST_BYTES:
                raise SizeLimitError(f"it is larger than the limit of {MOST_BYTES / 1e9:g} GB")
            return path.absolute()
    raise ValueError(f"there is no such file in {folder.absolute()}")


@dataclass
class Items:
    """The items behind a modality's features, by id."""

    cell: Callable[[int], Any]
    source: str
    folder: Path
    ids: Any = None
    rows: Any = None  # of the cells, for each id; None if they are in that order

    @cached_property
    def places(self) -> dict[Any, int]:
        return dict(
            zip(self.ids.tolist(), range(len(self.ids)) if self.rows is None else self.rows, strict=True)
        )

    def __getitem__(self, name: Any) -> Any:
        return item_of(self.cell(self.places[name]), self.source, self.folder)


def content_key(item: Any) -> str:
    if isinstance(item, Path):
        return file_checksum(item)
    if isinstance(item, Waveform):
        item = repr(item.rate).encode() + item.samples.tobytes()
    elif type_of_object(item) == "image":
        about = (
            item.mode,
            item.size,
            item.getpalette(),
            item.info.get("transparency"),
            item.getexif().get(0x0112),
        )
        item = repr(about).encode() + item.tobytes()
    return xxhash.xxh3_128_hexdigest(item.encode(errors="replace") if isinstance(item, str) else item)
