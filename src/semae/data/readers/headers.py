"""Where a text table begins, and whether its first row names the columns."""

import re
from collections import Counter
from itertools import pairwise

import numpy as np

from semae.core.errors import SemaeError
from semae.data.column_type import GAP_MARKS, key
from semae.data.readers import spellings
from semae.data.readers.hints import Hints

Row = list[str]
ENDS = 50  # of a very wide table, so many columns at each end tell enough
is_numeral = re.compile(f"{spellings.NUMBER}|{spellings.COMMA_DECIMAL}|(?i:nan)").fullmatch
is_value = re.compile(f"{spellings.NUMBER}|{spellings.COMMA_DECIMAL}|(?i:nan)|{spellings.TIME}").fullmatch


def count_titles(rows: list[Row]) -> int:
    """Titles and comments are lines of text that fill far fewer cells than the table."""
    width = Counter(map(len, reversed(rows))).most_common(1)[0][0]
    for number, (row, following) in enumerate(pairwise(rows)):
        filled = [cell for cell in row if cell]
        narrow = len(row) < width - 1 or (len(filled) == 1 and width > 2)
        above_header = (
            row[0] != "" and len(filled) < sum(map(bool, following)) and not any(map(is_value, following))
        )
        if is_value(filled[0]) or not (narrow or above_header):
            return number
    return 0


def counts_columns(row: Row, body: list[Row]) -> bool:
    """pandas numbers the columns that have no names, and starts again for each frame that was joined on."""
    named = [cell for cell in row if cell]
    if named[0] != "0" or not all(map(str.isdecimal, named)):
        return False
    numbers = list(map(int, named))
    if any(after not in (0, before + 1) for before, after in pairwise(numbers)):
        return False
    is_one_run = numbers[-1] == len(numbers) - 1
    if not is_one_run and (numbers[:3] != [0, 1, 2] or not has_decimals(body)):
        return False
    if len(named) > 3 or len(named) < len(row) or has_decimals(body):
        return True
    raise SemaeError(f"the first line ({','.join(row)}) could be a header or data; add named columns.")


def has_decimals(rows: list[Row]) -> bool:
    return any(re.search(r"\d[.,]\d", " ".join(row)) for row in rows)


def is_header(row: Row, body: list[Row], hints: Hints) -> bool:
    places = [place for place, cell in enumerate(row) if cell and min(place, len(row) - place) < ENDS]
    below = {place: [one[place] for one in body if place < len(one)] for place in places}
    repeated = [place for place in below if row[place] in below[place]]
    above_values = [place for place in below if not body or any(map(is_value, below[place]))]
    texts = [one for one in above_values if not is_value(row[one]) and key(row[one]) not in GAP_MARKS]
    if not above_values:
        return not any(map(is_value, row)) and 2 * len(repeated) < len(below)
    if is_scale([(row[one], below[one]) for one in above_values if is_numeral(row[one])]):
        return True
    words = [row[place] for place in below if place not in repeated and not is_numeral(row[place])]
    if any(map(hints.role, words)) and (texts or not has_decimals([row])):
        return True
    if texts and any(re.search(r"\d[.,]\d", row[one]) for one in above_values if one not in texts):
        raise SemaeError(
            f"the first line mixes text ({row[texts[0]]!r}, column {texts[0]}) with numbers, "
            "so it is neither a header nor data."
        )
    return bool(texts)


def is_scale(columns: list[tuple[str, Row]]) -> bool:
    """Whether the numbers above the columns are wavelengths, years or the like: in order, and unlike data."""
    if len(columns) < 3 or not columns[0][1]:
        return False
    heads = np.array([number(head) for head, _ in columns])
    steps = np.diff(heads)
    if not ((steps > 0).all() or (steps < 0).all()):
        return False
    bodies = [[number(cell) for cell in cells if is_numeral(cell)] or [np.nan] for _, cells in columns]
    low, high = (np.array(list(map(end, bodies))) for end in (min, max))
    if min(map(len, bodies)) >= 3 and ((heads > 2 * high - low) | (heads < 2 * low - high)).mean() > 0.7:
        return len(columns) >= 5 or np.allclose(steps, steps[0])
    is_whole = all(head.isdecimal() for head, _ in columns)
    has_fractions = all(any(value % 1 for value in body) for body in bodies)
    is_regular = len(columns) >= 8 or (np.allclose(steps, steps[0]) and (len(columns) >= 4 or heads[0] == 0))
    return is_regular and is_whole and has_fractions


def number(cell: str) -> float:
    return float(cell.replace(",", "."))
