"""A pile's rows ranked, and put through every check."""

from dataclasses import dataclass, replace

import numpy as np

from semae.auditing.duplicates import copy_findings, find_repeats, placeholders
from semae.auditing.findings import OTHER_ROWS, Finding, tabulated
from semae.auditing.labels import likelier_labels, why_unchecked
from semae.auditing.outliers import odd_rows
from semae.core.errors import SemaeError
from semae.data.dataset import Dataset, Views, floats, take
from semae.data.schema import Schema
from semae.novelty.global_knn_score import joint_space
from semae.novelty.pipeline import Columns, finite
from semae.novelty.unsupervised_scoring import UnsupervisedScores
from semae.numerics.neighbors import find_nearest_neighbors
from semae.training.context import Context

MIN_ROWS = 20


@dataclass
class Audit:
    dataset: Dataset
    space: np.ndarray
    columns: Columns  # with other rows by their place
    notes: list[str]

    @classmethod
    def of(cls, given: Dataset, seed: int = 0) -> Audit:
        context, dataset = Context(seed), given.for_job(needs_label=False)
        schema, views = encoded(dataset)
        media = [name for name, recipe in schema.recipes.items() if recipe.kind != "text"]
        repeats = list(
            find_repeats({name: floats(view) for name, view in dataset.views.items()}, views, media)
        )
        # Copies of a row count once, and share its verdict.
        distinct, copy_of = np.unique(repeats[0].originals(np.zeros(len(dataset))), return_inverse=True)
        if len(distinct) < MIN_ROWS:
            raise SemaeError(
                f"{dataset.source}: an audit needs {MIN_ROWS} different rows; there are {len(distinct)}."
            )
        if len(distinct) < len(dataset):
            dataset, views = dataset.take(distinct), take(views, distinct)
        aside = placeholders(repeats)[distinct]
        context = replace(context, tables=tuple(schema.mixed), suspects=aside)
        with np.errstate(all="ignore"):
            pile = UnsupervisedScores.of(views, dataset.groups, context)
            odd = [
                one.among_copies(distinct, copy_of)
                for one in odd_rows(pile, schema, dataset, views, ~aside, seed)
            ]
            score = finite(pile.odds.score())[copy_of]
        space = pile.space[copy_of] if len(distinct) < len(given) else pile.space
        weighty, slight = copy_findings(repeats, given.split)
        findings, notes = [*weighty, *odd, *slight], []
        if given.labels is not None and (reason := why_unchecked(given.labels)):
            notes.append(f"The labels were not checked: {reason}.")
        elif given.labels is not None:
            findings.append(label_finding(given, space, pile.folds[copy_of], seed))
        return cls(given, space, {"score": score} | tabulated(findings, len(given)), notes)

    def table(self) -> Columns:
        ids = self.dataset.ids.tolist()
        named = {
            name: np.array([row if row is None else ids[row] for row in self.columns[name]], dtype=object)
            for name in OTHER_ROWS
        }
        return {"id": self.dataset.ids} | self.columns | named

    def nearest_normal(self, rows: np.ndarray, count: int) -> np.ndarray:
        normal = np.flatnonzero(~self.columns["flagged"])
        return normal[find_nearest_neighbors(self.space[normal], self.space[rows], count)]


def encoded(dataset: Dataset) -> tuple[Schema, Views]:
    schema = Schema.of(dataset)
    return schema, schema.encode(dataset).dense(allow_missing=True)


def label_finding(dataset: Dataset, space: np.ndarray, folds: np.ndarray, seed: int) -> Finding:
    assert dataset.labels is not None
    if dataset.label_column:  # it was a feature so far, and would vouch for itself
        schema, views = encoded(dataset.for_job(needs_label=True))
        space = joint_space(views, tuple(schema.mixed), seed)
    likelier = likelier_labels(space, dataset.labels, folds, seed)
    return Finding(
        "label", likelier != dataset.labels, {"label": dataset.labels, "suggested_label": likelier}
    )
