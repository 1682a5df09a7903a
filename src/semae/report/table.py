"""A table, and its forms as text, CSV, Markdown and LaTeX. Users' text stays text in each."""

import re
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import pandas as pd
from tabulate import tabulate

from semae.core.output import csv_text

LATEX = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {sign: f"{{{sign}}}" for sign in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "±": r"$\pm$",
    }
)
MARKDOWN = re.compile(r"[\\`*\[\]<>|&$~]|\b_|_\b")


class Spread(NamedTuple):
    """One cell, but two columns of a CSV file."""

    mean: float
    sd: float | None

    @classmethod
    def of(cls, values: Sequence[float]) -> Spread:
        return cls(statistics.fmean(values), statistics.stdev(values) if len(values) > 1 else None)


class Cell(NamedTuple):
    text: str
    is_number: bool = False
    is_best: bool = False


def number(value: Any) -> Any:
    return value.mean if isinstance(value, Spread) else value


def is_blank(value: Any) -> bool:
    return number(value) is None or number(value) == "" or number(value) != number(value)


@dataclass
class Table:
    name: str
    title: str
    rows: Sequence[dict[str, Any]]
    note: str = ""
    style: str = ".2f"
    styles: dict[str, str] = field(default_factory=dict)  # by column
    best: dict[str, Callable[..., Any]] = field(default_factory=dict)  # max or min, for columns with a best
    best_in_row: bool = False  # the highest of each row's numbers is its best
    has_total: bool = False  # as its last row
    row_data_columns: Sequence[str] = ()  # they may quote ids or cells, and are not uploaded by default

    @cached_property
    def columns(self) -> list[str]:
        """Without those that no row has a value for."""
        known = dict.fromkeys(column for row in self.rows for column in row)
        return [column for column in known if not all(is_blank(row.get(column)) for row in self.rows)]

    @cached_property
    def frame(self) -> pd.DataFrame:
        values: dict[str, list[Any]] = {}
        for column in self.columns:
            cells = [row.get(column) for row in self.rows]
            values[column] = list(map(number, cells))
            if any(sd := [getattr(cell, "sd", None) for cell in cells]) or 0 in sd:
                values[f"{column} SD"] = sd
        return pd.DataFrame(values, dtype=object)

    def shown(self, column: str, value: Any) -> str:
        if is_blank(value):
            return ""
        if isinstance(value, Spread):
            return " ± ".join(self.shown(column, one) for one in value if one is not None)
        style = ".3g" if column in ("p", "p (Holm)") else self.styles.get(column, self.style)
        return format(value, f"z{style}") if isinstance(value, float) else " ".join(str(value).split())

    @cached_property
    def cells(self) -> list[list[Cell]]:
        """The header, then the rows. Whatever reads the same as the best is one too."""
        numbers = [
            {
                key: one
                for key in self.columns
                if isinstance(one := number(row.get(key)), float | int) and one == one
            }
            for row in self.rows
        ]
        best = {
            column: self.shown(column, pick(found))
            for column, pick in self.best.items()
            if len(found := [row[column] for row in numbers if column in row]) > 1
        }
        body = []
        for row, own in zip(self.rows, numbers, strict=True):
            top = best | {key: self.shown(key, max(own.values())) for key in own if self.best_in_row}
            body.append(
                [
                    Cell(
                        self.shown(key, row.get(key)),
                        key in own,
                        self.shown(key, own.get(key)) == top.get(key),
                    )
                    for key in self.columns
                ]
            )
        return [[Cell(" ".join(column.split())) for column in self.columns], *body]

    @cached_property
    def alignments(self) -> list[str]:
        columns = zip(*self.cells, strict=True)
        return ["right" if any(cell.is_number for cell in column) else "left" for column in columns]

    def layout(self, write: Callable[[Cell], str], style: str) -> str:
        header, *body = ([write(cell) for cell in row] for row in self.cells)
        return tabulate(body, header, style, disable_numparse=True, colalign=self.alignments)

    def text(self) -> str:
        return self.layout(lambda cell: cell.text, "simple")

    def csv(self) -> str:
        return frame_csv(self.frame)

    def markdown(self) -> str:
        def write(cell: Cell) -> str:
            return ("**{}**" if cell.is_best else "{}").format(MARKDOWN.sub(r"\\\g<0>", cell.text))

        return self.layout(write, "pipe") + "\n"

    def latex(self) -> str:
        def write(cell: Cell) -> str:
            text = cell.text.translate(LATEX)
            if cell.is_number:
                text = re.sub(r"e\+?(-?)0*(\d+)", r"$\\times 10^{\1\2}$", re.sub("^-", "$-$", text))
            return rf"\textbf{{{text}}}" if cell.is_best else text

        header, *body = (" & ".join(map(write, row)) + r" \\" for row in self.cells)
        body[-1:-1] = [r"\midrule"] * self.has_total
        start = rf"\begin{{tabular}}{{{''.join(side[0] for side in self.alignments)}}}"
        return "\n".join(
            [start, r"\toprule", header, r"\midrule", *body, r"\bottomrule", r"\end{tabular}", ""]
        )


def frame_csv(frame: pd.DataFrame) -> str:
    values = frame.astype(object).where(frame.notna(), None)
    return csv_text({column: values[column].to_numpy() for column in values})
