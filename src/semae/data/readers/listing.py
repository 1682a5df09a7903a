"""Which files of a folder are read, and which of them are shards of one table."""

import os
import re
from pathlib import Path
from typing import Any

from semae.core.errors import SemaeError, listed
from semae.data.media.items import TYPE_BY_SUFFIX
from semae.data.readers.hints import Hints
from semae.data.readers.parts import part_in
from semae.data.readers.single import SINGLE

# As Hugging Face, Spark, Dask and Arrow name them. The group is what all the shards share.
SHARD = re.compile(
    r"(.*?)[-_.]?(?:\d+-of-\d+.*|(?<![a-z])(?:part|shard|chunk)[-_.]\d+.*|[0-9a-f]{32}-\d+)", re.I
)
Files = dict[str, list[Path]]


def is_read_in_folder(file: Path) -> bool:
    return file.suffix.lower() in SINGLE and is_shown(file)


def is_shown(path: Path) -> bool:
    return path.name[0] not in ".~"


def natural_order(path: Path) -> list[Any]:
    pieces = re.split(r"(\d+)", str(path.with_suffix("")).casefold())
    return [int(one) if one.isdecimal() else one for one in pieces]


def shared_name(file: Path, hints: Hints) -> str | None:
    """For a shard. It is empty if the folder as a whole is the table."""
    if hints.is_modality(file.stem):
        return None
    if shard := SHARD.fullmatch(file.stem):
        return shard[1]
    return "" if file.parent.suffix.lower() in (".parquet", ".pq") and not part_in(file.stem) else None


def named_files(folder: Path, hints: Hints) -> tuple[Files, dict[str, str]]:
    """The files under each name, and what else the folder holds."""
    files: Files = {}
    others: dict[str, str] = {}
    for entry in sorted(filter(is_shown, folder.iterdir()), key=natural_order):
        is_partition = entry.is_dir() and "=" in entry.name
        if not is_partition and not is_read_in_folder(entry):
            others |= {} if entry.name.startswith("_") else {entry.name: "not read in a folder"}
            continue
        shared = "" if is_partition else shared_name(entry, hints)
        if shared is None and entry.stem in files:
            raise SemaeError(f"modality {entry.stem!r} appears twice.")
        inner = (
            sorted(filter(is_read_in_folder, entry.rglob("*")), key=natural_order)
            if entry.is_dir()
            else [entry]
        )
        if inner:
            files.setdefault(entry.stem if shared is None else shared, []).extend(inner)
    if not files:
        raise SemaeError(f"{folder} holds no {listed(SINGLE)} file; name a file instead.")
    return files, others


def media_files(path: Path) -> list[Path]:
    """All files within a folder of media that has no table or array to read instead. Or one media file."""
    if not path.is_dir():
        return [Path(path.name)] if path.suffix.lower() in TYPE_BY_SUFFIX else []
    if any(map(is_read_in_folder, path.iterdir())):
        return []
    files = [
        Path(folder, name).relative_to(path)
        for folder, _, names in os.walk(path, followlinks=True)
        for name in names
    ]
    files = [file for file in files if all(is_shown(Path(part)) for part in file.parts)]
    return files if any(file.suffix.lower() in TYPE_BY_SUFFIX for file in files) else []
