"""`semae embed`: the features of text and media as a .npz file."""

import sys
import zipfile
from argparse import Namespace

import numpy as np

from semae.cli.options import reading_options
from semae.core.atomic_files import open_atomically
from semae.core.errors import SemaeError, listed
from semae.data.readers.hints import Hints
from semae.data.readers.outputs import check_output
from semae.data.readers.reader import read_dataset


def embed(options: Namespace) -> None:
    if options.output.suffix.lower() != ".npz":
        raise SemaeError(f"{options.output} should end in .npz.")
    check_output(options.output, [options.data])
    hints = Hints(**reading_options(options))
    if options.shards:
        from semae.experiments.shards import run_shards

        run_shards(options.data.absolute(), hints, *options.shards)
    dataset = read_dataset(options.data, hints)
    print(dataset, file=sys.stderr)
    if not dataset.embedded:
        raise SemaeError(f"{options.data} has no text or media. The types option can name a column as such.")
    if others := [name for name in dataset.views if name not in dataset.embedded]:
        print(f"  not written: {listed(others)} (no text or media)", file=sys.stderr)
    arrays = {name: view for name, view in dataset.views.items() if name in dataset.embedded}
    arrays |= {"id": dataset.ids, "label": dataset.labels, "group": dataset.groups, "split": dataset.split}
    # numpy's savez would take some names for its own arguments.
    with open_atomically(options.output) as file, zipfile.ZipFile(file, "w") as archive:
        for name, array in arrays.items():
            if array is not None:
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.save(member, array.astype(str) if array.dtype == object else array)
