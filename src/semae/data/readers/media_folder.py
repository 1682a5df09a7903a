"""A folder of images, sounds or videos as a table. Its subfolders are classes, or parts of a split."""

from pathlib import Path

import pyarrow as pa

from semae.core.errors import SemaeError
from semae.data.column_type import key
from semae.data.media.items import TYPE_BY_SUFFIX
from semae.data.readers.hints import Hints
from semae.data.readers.listing import natural_order
from semae.data.readers.roles import PARTS
from semae.data.readers.table import Table


def media_table(files: list[Path], hints: Hints) -> Table:
    """From paths within the folder. Files of several kinds that share a name are one row."""
    media = [file for file in sorted(files, key=natural_order) if file.suffix.lower() in TYPE_BY_SUFFIX]
    kinds = sorted({TYPE_BY_SUFFIX[file.suffix.lower()] for file in media})
    rows: dict[Path, dict[str, str]] = {}
    for file in media:
        kind, row = (
            TYPE_BY_SUFFIX[file.suffix.lower()],
            rows.setdefault(file.with_suffix("") if kinds[1:] else file, {}),
        )
        if row.setdefault(kind, str(file)) != str(file):
            raise SemaeError(f"{row[kind]} and {file} would be the same row's {kind}; rename one.")
    columns = {"id": [row.as_posix() for row in rows]}
    columns |= {column_for(kind, hints): [row.get(kind, "") for row in rows.values()] for kind in kinds}
    folders = [list(row.parts[:-1]) for row in rows]
    if all(parts and key(parts[0]) in PARTS for parts in folders):
        columns["split"] = [parts.pop(0) for parts in folders]
    if any(folders):
        if not all(folders) and not hints.widths and not hints.ignores("label"):
            raise SemaeError(
                f"{columns['id'][folders.index([])]} is in no subfolder, so it has no class. Move it, or "
                "name label in the ignore option."
            )
        columns["label"] = ["/".join(parts) for parts in folders]
    others = {f"*{file.suffix}": "no media" for file in files if file.suffix.lower() not in TYPE_BY_SUFFIX}
    return Table.of(list(columns), [pa.array(one, pa.string()) for one in columns.values()], left_out=others)


def column_for(kind: str, hints: Hints) -> str:
    """The model's name for its one column of this kind, if it has one."""
    sources = ("frames", "sound") if kind == "video" else (kind,)
    names = {recipe.column for recipe in hints.known_recipes.values() if recipe.source in sources}
    return names.pop() if len(names) == 1 else kind
