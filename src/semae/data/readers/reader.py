"""A user's file or folder as a Dataset."""

from pathlib import Path

from semae.core.errors import SemaeError, check_exists, listed, reading
from semae.data.dataset import Dataset, choose_modalities
from semae.data.readers import containers
from semae.data.readers.assemble import DatasetFragment, assemble
from semae.data.readers.folders import folder_pieces
from semae.data.readers.hints import Hints
from semae.data.readers.layout import container_piece
from semae.data.readers.listing import media_files
from semae.data.readers.pairing import aligned
from semae.data.readers.single import SINGLE, content_of, piece_of

CONTAINERS = {
    ".npz": containers.read_npz,
    ".mat": containers.read_mat,
    **dict.fromkeys([".h5", ".hdf5", ".hdf"], containers.read_hdf5),
    ".safetensors": containers.read_safetensors,
    **dict.fromkeys([".pt", ".pth"], containers.read_torch),
}


def read_dataset(path: str | Path, hints: Hints | None = None) -> Dataset:
    path, hints = Path(path).expanduser(), hints or Hints()
    return dataset_of(pieces_in(path, hints), str(path), hints, folder_of(path))


def encode_shard(path: Path, hints: Hints, shard: tuple[int, int]) -> None:
    """Puts one share of the input's text and media into the cache."""
    from semae.data.readers.raw_features import embed_pieces

    embed_pieces(pieces_in(path, hints), hints, str(path), folder_of(path), shard)


def folder_of(path: Path) -> Path:
    return path if path.is_dir() else path.parent


def pieces_in(path: Path, hints: Hints) -> list[DatasetFragment]:
    check_exists(path, "file or folder")
    with reading(path):
        files = list(path.iterdir()) if path.is_dir() else [path]
        if hints.sheet is not None and all(file.suffix.lower() != ".xlsx" for file in files):
            raise SemaeError("the sheet option is for .xlsx files.")
        if media := media_files(path):
            from semae.data.readers.media_folder import media_table

            return [piece_of(media_table(media, hints), path.name, None, hints)]
        return folder_pieces(path, hints) if path.is_dir() else [file_piece(path, hints)]


def file_piece(path: Path, hints: Hints) -> DatasetFragment:
    suffix = path.suffix.lower()
    if suffix in CONTAINERS:
        if path.stat().st_size == 0:
            raise SemaeError("the file is empty.")
        return container_piece(CONTAINERS[suffix](path), path.name, hints, matlab=suffix == ".mat")
    if suffix not in (*SINGLE, ".txt"):
        raise SemaeError(f"unknown format; use {listed([*CONTAINERS, *SINGLE], 20)} or a folder.")
    (content,) = aligned({"": content_of(path, hints)}, hints).values()
    return piece_of(
        content, path.name, path.stem if hints.widths and hints.is_modality(path.stem) else None, hints
    )


def dataset_of(pieces: list[DatasetFragment], source: str, hints: Hints, folder: Path) -> Dataset:
    """Paths in cells are relative to `folder`."""
    with reading(source):
        check_options(pieces, source, hints)
    if hints.encoders or any(piece.raw for piece in pieces):
        from semae.data.readers.raw_features import embed_pieces

        embed_pieces(pieces, hints, source, folder)
    with reading(source):
        dataset = assemble(pieces, source)
    if not len(dataset) and not hints.widths:
        raise SemaeError(f"{source}: it is empty, with no rows.")
    return dataset


def check_options(pieces: list[DatasetFragment], source: str, hints: Hints) -> None:
    """Refuses an option that had nothing to act on."""
    tables = [piece.names for piece in pieces if piece.is_table]
    hints.check_used(tables, [name for piece in pieces if not piece.is_table for name in piece.names])
    if hints.columns and not tables:
        raise SemaeError("the columns option is for a table.")
    if hints.samples == "columns" and all(piece.is_table for piece in pieces if piece.views):
        raise SemaeError("a table's samples are its rows; the samples option is for arrays.")
    for role, name in hints.named().items():
        if not any(role in piece.roles for piece in pieces) and any(
            piece.views or piece.raw for piece in pieces
        ):
            raise SemaeError(f"there is no array or column {name!r} to use as the {role}.")
    if names := [name for piece in pieces for name in (*piece.views, *piece.raw, *piece.unused)]:
        choose_modalities(hints.modalities, names, source)
