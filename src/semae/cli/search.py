"""The subcommands that use a saved retriever: search and index."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from semae.cli.commands import load, read, write
from semae.cli.options import reading_options
from semae.core import storage
from semae.core.atomic_files import open_atomically
from semae.core.errors import SemaeError, check_number, listed
from semae.data.dataset import Dataset
from semae.data.readers.inputs import as_dataset
from semae.data.readers.outputs import check_output, check_spares_inputs
from semae.numerics.blocks import split_into_blocks
from semae.retrieval.gallery import GalleryIndex, check_ids
from semae.retrieval.pipeline import FittedRetriever

WRONG_KIND = "this needs a retriever, and a detector goes with score"


def embedded(path: Path, fitted: FittedRetriever, options: Namespace, flag: str, exact: bool) -> GalleryIndex:
    gallery, modality = read(path, fitted, options, options.gallery_modality), options.gallery_modality
    check_ids(gallery)
    return GalleryIndex.of(fitted, gallery, modality, exact, f"choose one with {flag}")


def typed_queries(fitted: FittedRetriever, options: Namespace) -> Dataset:
    """They are their own ids."""
    kind, values = ("text", options.text) if options.text else ("image", options.image)
    names = [name for name, recipe in fitted.schema.recipes.items() if recipe.source == kind]
    if not names:
        raise SemaeError(
            f"--{kind} needs a model that was fitted on raw {kind}; give features with --queries."
        )
    names = [
        name for name in names if (options.query_modality or name).casefold() == name.casefold()
    ] or names
    if len(names) > 1 or (options.query_modality or names[0]).casefold() != names[0].casefold():
        raise SemaeError(f"The model takes {kind} as {listed(names)}; choose one with --query-modality.")
    if not all(value.strip() for value in values):
        raise SemaeError(f"--{kind} is empty.")
    hints = fitted.schema.hints(only=names[0], encoders=reading_options(options)["encoders"])
    return replace(as_dataset({names[0]: values}, hints), ids=np.array(values, dtype=object))


def search(options: Namespace) -> None:
    check_output(options.output, [one for one in (options.queries, options.gallery) if one])
    check_number("-k", options.k, 1, whole=True)
    fitted = load(options, FittedRetriever, WRONG_KIND)
    if options.queries:
        queries = read(options.queries, fitted, options, options.query_modality)
    else:
        queries = typed_queries(fitted, options)
    _, codes = fitted.embed_one(queries, options.query_modality, "choose one with --query-modality")
    if storage.is_index(options.gallery):
        gallery = GalleryIndex.opened(options.gallery, options.allow_changed_code)
        gallery.used_with(fitted, options.gallery_modality)
    else:
        gallery = embedded(options.gallery, fitted, options, "--gallery-modality", exact=True)
    k = min(options.k, len(gallery))

    def tables() -> Iterator[dict[str, np.ndarray]]:
        for rows in split_into_blocks(len(queries), max(k, 32), 2**18) or [slice(0)]:
            scores, found = gallery.items.search(codes[rows], k)
            yield {
                "query": np.repeat(queries.ids[rows], k),
                "rank": np.tile(np.arange(1, k + 1), len(found)),
                "item": gallery.ids[found.ravel()],
                "score": scores.ravel(),
            }

    write(tables(), len(queries) * k, options.output)


def index(options: Namespace) -> None:
    check_spares_inputs(options.output, [options.gallery])
    storage.check_kind(options.output, storage.INDEX)
    fitted = load(options, FittedRetriever, WRONG_KIND)
    if options.add:
        gallery = add_to_index(fitted, options)
    else:
        gallery = embedded(options.gallery, fitted, options, "--modality", options.exact)
        gallery.save(options.output)
    print(f"{gallery!r}, is in {options.output}.", file=sys.stderr)


def add_to_index(fitted: FittedRetriever, options: Namespace) -> GalleryIndex:
    """Concurrent commands embed their rows side by side, and then extend the file in turn."""

    def open_index(modality: str | None) -> GalleryIndex:
        gallery = GalleryIndex.opened(options.output, options.allow_changed_code)
        return gallery.used_with(fitted, modality, options.exact)

    modality = open_index(options.gallery_modality).modality
    check_ids(rows := read(options.gallery, fitted, options, modality))
    _, embeddings = fitted.embed_one(rows, modality, "")
    with open_atomically(options.output) as file:
        gallery = open_index(modality).extended(rows, embeddings)
        storage.write(gallery, file, storage.INDEX)
    return gallery
