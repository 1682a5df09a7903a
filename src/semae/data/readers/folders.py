"""A folder's files as modalities, as the parts of a split, or as the shards of one table."""

from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

from semae.core.errors import SemaeError, listed, reading
from semae.data.readers.assemble import UNKNOWN, DatasetFragment
from semae.data.readers.hints import Hints
from semae.data.readers.listing import Files, named_files
from semae.data.readers.pairing import aligned, with_repeated_label
from semae.data.readers.parts import by_part, common_lengths, split_by_lengths, stack_parts, stems_of
from semae.data.readers.single import content_of, piece_of


def folder_pieces(folder: Path, hints: Hints) -> list[DatasetFragment]:
    files, left_out = named_files(folder, hints)
    parts, loose = by_part(files, hints)
    stems = stems_of(parts) if parts else []
    if twice := loose.keys() & stems:
        raise SemaeError(f"{listed(twice)} is there both whole and in parts.")
    first, *others = names = [*stems, *loose]
    is_named = first in (path.stem for path in files.get(first, ())) and first not in ("index", "metadata")
    is_one_table = not others and not is_named and not hints.is_modality(first)
    if hints.columns and not is_one_table:
        raise SemaeError("the columns option is for one table; in a folder, each file is a modality.")
    rest = DatasetFragment(folder.name, left_out=dict(left_out), names=[*names, *files])
    wanted = names if is_one_table else chosen(names, rest, hints)

    contents = {name: whole(loose[name], folder, hints) for name in wanted if name in loose}
    lengths = None
    if stems := [stem for stem in stems if stem in wanted]:
        in_parts, lengths = joined_parts(parts, stems, folder, hints)
        contents = in_parts | contents
    contents = aligned(contents, hints)
    hints = with_repeated_label(contents, hints)
    pieces = []
    for name, content in contents.items():
        title = loose[name][0].name if len(loose.get(name, ())) == 1 else name
        with reading(folder / title):
            pieces.append(piece_of(content, title, None if is_one_table else name, hints))
    if lengths:
        pieces[0].add_role("split", "the files' names", split_by_lengths(lengths))
    if any(piece.raw for piece in pieces):  # what else the folder holds is what their paths point to
        rest.left_out = {name: why for name, why in rest.left_out.items() if name not in left_out}
    return [*pieces, rest]


def chosen(names: list[str], rest: DatasetFragment, hints: Hints) -> list[str]:
    """The names to read. The others are noted in `rest`."""
    # Scoring must not stumble over a file that has joined the model's own.
    is_complete = hints.widths and sum(map(hints.is_modality, names)) == len(hints.widths)
    for name in names:
        if hints.ignores(name):
            rest.add_role("unused", name, None)
        elif not hints.role(name, [0]) and not hints.wants(name):
            rest.unused.append(name)
        elif not hints.role(name, [0]) and is_complete and not hints.is_modality(name):
            rest.left_out[name] = UNKNOWN
    return [name for name in names if name not in rest.unused and name not in rest.left_out]


def whole(paths: list[Path], folder: Path, hints: Hints) -> Any:
    """One array or Table from its shards. A folder named like `year=2024` adds that column."""
    contents = {str(path.relative_to(folder)): content_of(path, hints) for path in paths}
    for name, content in contents.items():
        if constants := dict(unquote(one).split("=", 1) for one in Path(name).parts[:-1] if "=" in one):
            contents[name] = content.with_constants(constants)
    return concatenated(contents)


def concatenated(contents: dict[str, Any]) -> Any:
    if len(contents) == 1:
        return next(iter(contents.values()))
    arrays = [content for content in contents.values() if isinstance(content, np.ndarray)]
    if not arrays:
        from semae.data.readers.table import stacked

        return stacked(contents)
    if len(arrays) < len(contents) or len({array.shape[1:] for array in arrays}) > 1:
        raise SemaeError(f"{listed(contents, 3)} hold rows of one modality, but differ in width or format.")
    return np.concatenate(arrays)


def joined_parts(
    parts: dict[str, Files], stems: list[str], folder: Path, hints: Hints
) -> tuple[dict[str, Any], dict[str, int]]:
    read = {
        part: aligned({stem: whole(files[stem], folder, hints) for stem in stems}, hints)
        for part, files in parts.items()
    }
    if all(isinstance(one, np.ndarray) for contents in read.values() for one in contents.values()):
        return stack_parts(read, replace(hints, samples="rows"), matlab=False)
    lengths = common_lengths({stem: [contents[stem] for contents in read.values()] for stem in stems})
    joined = {
        stem: concatenated({parts[part][stem][0].name: read[part][stem] for part in parts}) for stem in stems
    }
    return joined, dict(zip(parts, lengths, strict=True))
