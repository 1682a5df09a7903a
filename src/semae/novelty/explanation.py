"""The columns most responsible for a row's score, with their values and their expected ones."""

import math
from typing import Any

import numpy as np

from semae.data.column_type import NUMBER, shown
from semae.data.dataset import Dataset, Views, count_rows
from semae.data.encoders.categories import VARIOUS
from semae.data.encoders.table import TableEncoder
from semae.data.schema import Schema
from semae.novelty.model import Evaluation, Expectation, NoveltyModel

FIELDS = ("column", "value", "expected", "other_columns")
MOST_COLUMNS = 3


def responsible_columns(
    model: NoveltyModel, schema: Schema, block: Dataset, views: Views, evaluation: Evaluation
) -> dict[str, np.ndarray]:
    """In each row's modality with the largest share, if its columns have names. Otherwise they are blank."""
    if not schema.columns or not model.has_expectations:
        return {}
    result = {field: np.full(count_rows(views), None, dtype=object) for field in FIELDS}
    largest = np.nan_to_num([evaluation.explanation[name] for name in views]).argmax(axis=0)
    for place, (name, view) in enumerate(views.items()):
        encoder, rows = schema.encoder(name), np.flatnonzero(largest == place)
        if name not in schema.columns or name not in block.views or not len(rows) or not encoder.columns:
            continue
        names, types, columns = schema.columns[name], block.types.get(name, {}), encoder.columns
        cells = block.views[name][rows][:, columns] if name in schema.encoders else view[rows]
        expected = model.expected(name, view[rows])
        sizes = np.maximum.reduceat(expected.deviations(view[rows]), encoder.starts, axis=1)
        sizes[np.isnan(cells)] = -1  # a gap is never to blame
        for row, values, usual, size in zip(rows, cells, expected.values, sizes, strict=True):
            first, *others = np.argsort(-size, kind="stable")[:MOST_COLUMNS]
            (column, value, wanted), *rest = (
                (
                    names[columns[field]],
                    shown(values[field], types.get(columns[field], NUMBER)),
                    expected_cell(encoder, expected, usual, field),
                )
                for field in [first, *(one for one in others if size[one] > min(size[first] / 2, 3))]
            )
            result["column"][row], result["value"][row], result["expected"][row] = column, value, wanted
            result["other_columns"][row] = "; ".join(
                "{}={} (expected {})".format(*one) for one in rest if one[2] != VARIOUS
            )
    # A modality may bear one of these names, and its share came first.
    return {field + "_" * (field in views): column for field, column in result.items()}


def expected_cell(encoder: TableEncoder, expected: Expectation, usual: np.ndarray, field: int) -> Any:
    if field >= len(encoder.numbers):
        part, start = encoder.parts[field - len(encoder.numbers)], encoder.starts[field]
        return part.shown(usual[start : start + part.width])
    origin, unit = (0, 1) if encoder.scales is None else encoder.scales[:, field]
    value = rounded(usual[field] * unit + origin, expected.units[field] * unit)
    return shown(np.float64(value), encoder.types.get(encoder.columns[field], NUMBER))


def rounded(value: float, unit: float) -> float:
    """Without the digits that are only rounding noise."""
    return round(float(value), 3 - math.floor(math.log10(max(unit, 1e-300)))) + 0.0
