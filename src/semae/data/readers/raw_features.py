"""The raw columns of an input's pieces turned into views."""

from pathlib import Path

import numpy as np

from semae.core.errors import SemaeError, listed
from semae.data.column_type import key
from semae.data.media.choice import option_for, options_of, recipe_for, with_encoders
from semae.data.media.embedding import Embedding, Shard, embed
from semae.data.media.items import Items
from semae.data.readers.assemble import DatasetFragment
from semae.data.readers.hints import Hints
from semae.data.recipe import KINDS, Recipe


def recipes_for(pieces: list[DatasetFragment], hints: Hints) -> dict[str, Recipe]:
    raw = {name: one for piece in pieces for name, one in piece.raw.items()}
    options = options_of(hints.encoders)
    if hints.widths:
        return with_encoders(hints.known_recipes, hints.encoders)
    used = {option_for(options, name, one.column, one.source) for name, one in raw.items()}
    # A sweep over modalities may keep an encoder for one that this run leaves out.
    if hints.modalities:
        left_out = [name for piece in pieces for name in (*piece.unused, *piece.left_out)]
        used |= {*map(key, left_out), *KINDS.values(), "preset"}
    if unused := options.keys() - used - {"preset" if raw else None}:
        there = f"there are {listed(raw)}" if raw else "the input has none"
        raise SemaeError(
            f"the encoders option names {listed(unused)}, but it is for text and media; {there}."
        )
    has_labels = any("label" in piece.roles or piece.spare_label for piece in pieces)
    options = {"preset": hints.presets[has_labels]} | options
    return {name: recipe_for(options, name, one.column, one.source) for name, one in raw.items()}


def embed_pieces(
    pieces: list[DatasetFragment], hints: Hints, source: str, folder: Path, shard: Shard = (0, 1)
) -> None:
    recipes = recipes_for(pieces, hints)
    work = [
        (piece, Embedding(name, recipes[name], raw.cell, len(raw.table), piece.row_name, folder))
        for piece in pieces
        for name, raw in piece.raw.items()
        if key(name) == key(hints.only or name)
    ]
    embed([embedding for _, embedding in work], source, shard)
    for piece, one in reversed(work):
        if one.matrix is None and not hints.widths:
            piece.left_out[one.name] = "empty"
            continue
        width = (hints.widths or {}).get(one.name, 0)
        matrix = np.full((one.n_rows, width), np.nan, dtype=np.float32) if one.matrix is None else one.matrix
        piece.views = {one.name: matrix} | piece.views
        piece.embedded[one.name] = one.recipe, one.digest
        piece.items[one.name] = Items(piece.raw[one.name].cell, one.recipe.source, folder.absolute())
