"""`semae audit`: the findings as CSV, and as a page beside it."""

import sys
from argparse import Namespace

from semae.auditing.audit import Audit
from semae.auditing.page import counts, write_page
from semae.cli.options import reading_options
from semae.core.errors import SemaeError
from semae.core.output import csv_text, write_text
from semae.data.readers.hints import Hints
from semae.data.readers.outputs import check_output
from semae.data.readers.reader import read_dataset


def audit(options: Namespace) -> None:
    if options.output.suffix.lower() != ".csv":
        raise SemaeError(f"{options.output} should end in .csv; the page goes beside it.")
    page = options.output.with_suffix(".html")
    for output in (options.output, page):
        check_output(output, [options.data])
    dataset = read_dataset(options.data, Hints(**reading_options(options)))
    print(dataset, file=sys.stderr)
    found = Audit.of(dataset, options.seed)
    write_text(options.output, csv_text(table := found.table()))
    write_page(found, page)
    for note in found.notes:
        print(note, file=sys.stderr)
    kinds = ", ".join(f"{count:,} {kind}" for kind, count in counts(found).items() if count)
    print(f"{table['flagged'].sum():,} of {len(dataset):,} rows are flagged{': ' * bool(kinds)}{kinds}.")
    print(f"Wrote {options.output} and {page}.")
