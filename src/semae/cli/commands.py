"""The subcommands that use a saved detector, score and export, and what they share with a retriever's."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from semae.cli.options import reading_options
from semae.core import storage
from semae.core.atomic_files import name_write_errors, open_atomically
from semae.core.errors import SemaeError
from semae.core.output import csv_text
from semae.data.dataset import Dataset
from semae.data.readers.outputs import check_output
from semae.data.readers.reader import read_dataset
from semae.novelty.calibration import apply_benjamini_hochberg, rows_needed
from semae.novelty.pipeline import Columns, FittedDetector, joined


def load(options: Namespace, kind: type, command: str) -> Any:
    fitted = storage.load(options.model, options.allow_changed_code)
    if not isinstance(fitted, kind):
        problem = "an index, not a model" if storage.is_index(options.model) else "the wrong kind of model"
        raise SemaeError(f"{options.model} is {problem}: {command}.")
    return fitted


def read(path: Path, fitted: Any, options: Namespace, modality: str | None = None) -> Dataset:
    """With `modality`, no other text or media is encoded."""
    hints = fitted.schema.hints(only=modality, **reading_options(options))
    dataset = read_dataset(path, hints)
    print(dataset, file=sys.stderr)
    return dataset


def write(tables: Iterator[Columns], total: int, output: Path | None) -> None:
    with ExitStack() as stack:
        file = stack.enter_context(open_atomically(output)) if output else None
        stack.enter_context(name_write_errors(output or "standard output"))
        bar = stack.enter_context(tqdm(total=total, unit="row", delay=1, leave=False, mininterval=0.5))
        for number, table in enumerate(tables):
            text = csv_text(table, header=number == 0)
            if file:
                file.write(text.encode())
            else:
                sys.stdout.write(text)
            bar.update(len(table["score"]))
        sys.stdout.flush()


def score(options: Namespace) -> None:
    check_output(options.output, [options.data])
    fitted = load(options, FittedDetector, "score needs a detector, and a retriever goes with search")
    dataset = read(options.data, fitted, options)
    if (rate := options.false_discovery_rate) is not None:
        rows_needed(rate, "--false-discovery-rate")
        table = joined(fitted.tables(dataset, rate, options.explain))
        write(
            iter([table | {"flagged": apply_benjamini_hochberg(table["p_value"], rate)}]),
            len(dataset),
            options.output,
        )
        return
    blank = 0

    def counted() -> Iterator[Columns]:
        nonlocal blank
        for table in fitted.tables(dataset, options.false_alarm_rate, options.explain):
            blank += int(np.isnan(table["p_value"]).sum())
            yield table

    write(counted(), len(dataset), options.output)
    if blank:
        reason = fitted.why_undecided() or "Too few calibration rows have their modalities."
        print(f"{blank} rows have no decision. {reason}", file=sys.stderr)


def export(options: Namespace) -> None:
    from semae.novelty.export import export_onnx

    fitted = load(options, FittedDetector, "only detectors export")
    export_onnx(fitted, options.output, fitted.false_alarm_rate)
