"""A row as a person would look at it: its text and cells, and its pictures and sound as data URLs."""

import base64
import io
from dataclasses import dataclass
from typing import Any

import numpy as np

from semae.data.column_type import NUMBER, shown
from semae.data.dataset import Dataset, floats

SIDE = 176  # pixels
MOST_CHARACTERS, MOST_CELLS, MOST_SECONDS = 400, 12, 10
RATE, BIT_RATE = 16_000, 24_000


@dataclass
class Preview:
    modality: str
    kind: str  # text, image, audio or cells
    content: Any


def previews(dataset: Dataset, row: int, first_column: str | None) -> list[Preview]:
    return [preview(dataset, name, row, first_column) for name in dataset.views]


def preview(dataset: Dataset, name: str, row: int, first_column: str | None) -> Preview:
    values = floats(dataset.views[name][row : row + 1])[0]
    if np.isnan(values).all():
        return Preview(name, "cells", [("", "absent")])
    if name in dataset.items:
        items = dataset.items[name]
        try:
            return Preview(name, *of_item(items[dataset.ids[row]], items.source))
        except OSError, ValueError:  # it was read once, so the file has changed since
            return Preview(name, "cells", [("", "can no longer be read")])
    if name not in dataset.columns and len(values) > MOST_CELLS:
        return Preview(name, "cells", [("", f"{len(values):,} numbers")])
    names, types = dataset.column_names(name), dataset.types.get(name, {})
    places = sorted(range(len(names)), key=lambda place: names[place] != first_column)[:MOST_CELLS]
    cells = [(names[one], as_text(shown(values[one], types.get(one, NUMBER)))) for one in sorted(places)]
    return Preview(
        name, "cells", cells + [("", f"and {len(names) - MOST_CELLS:,} more")] * (len(names) > MOST_CELLS)
    )


def as_text(cell: Any) -> str:
    return "" if cell is None else f"{cell:.6g}" if isinstance(cell, float) else clipped(str(cell))


def clipped(text: str) -> str:
    return text[:MOST_CHARACTERS] + "…" * (len(text) > MOST_CHARACTERS)


def of_item(item: Any, source: str) -> tuple[str, str]:
    """Media is decoded and written anew, so no file's own bytes reach the page."""
    if source == "text":
        return "text", clipped(item)
    from semae.data.media import decoding

    content = io.BytesIO()
    if source in ("image", "frames"):
        picture = decoding.picture(item, {}) if source == "image" else decoding.frames(item, {"frames": 1})[0]
        picture.thumbnail((SIDE, SIDE))
        picture.save(content, "JPEG", quality=80, comment=b"")
        return "image", data_url("image/jpeg", content)
    write_mp3(decoding.sound(item, RATE, may_be_mute=True)[: MOST_SECONDS * RATE], content)
    return "audio", data_url("audio/mpeg", content)


def write_mp3(samples: np.ndarray, content: io.BytesIO) -> None:
    import av

    with av.open(content, "w", format="mp3") as clip:
        stream: Any = clip.add_stream("mp3", rate=RATE, layout="mono", bit_rate=BIT_RATE)
        frame = av.AudioFrame.from_ndarray(samples[None].clip(-1, 1), format="fltp", layout="mono")
        frame.sample_rate = RATE
        clip.mux([*stream.encode(frame), *stream.encode(None)])


def data_url(kind: str, content: io.BytesIO) -> str:
    return f"data:{kind};base64,{base64.b64encode(content.getvalue()).decode()}"
