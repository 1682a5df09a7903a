"""Rows to judge a model by while it trains or is tuned. They are never test rows."""

from dataclasses import dataclass, replace

import numpy as np

from semae.core.errors import SemaeError
from semae.data.dataset import Dataset, floats
from semae.data.splits import Split
from semae.data.tasks import with_mismatches
from semae.numerics.folds import partition_rows

SEARCH_FRACTION = 0.25
MIN_NOVELTIES = 10
MIN_SPARE_ROWS = 10
MAX_ROWS = 2000


@dataclass(frozen=True)
class EvaluationSet:
    """Rows that a model is measured on, and for a detector which of them are novel."""

    rows: Dataset
    novel: np.ndarray | None = None


def two_parts(rows: Dataset, n_second: int, rng: np.random.Generator) -> tuple[Dataset, Dataset]:
    kept, held = partition_rows(np.arange(len(rows)), n_second, rows.groups, rng)
    return rows.take(np.sort(kept)), rows.take(np.sort(held))


def held_out(train: Dataset, count: int, rng: np.random.Generator) -> tuple[Dataset, Dataset]:
    kept, held = two_parts(train, count, rng)
    if len(held) < 2 or not len(kept):
        raise SemaeError(f"Too few rows: {len(train)} training rows leave none for validation.")
    return kept, held


def against_novelties(
    train: Dataset, normal: Dataset, novel: Dataset | None, rng: np.random.Generator
) -> Split:
    """A split that tests `normal` against spare novelties, or else against mismatches made from it."""
    inner = Split(train, normal, np.zeros(len(normal), dtype=bool), keep_train=True)
    if novel is None or len(novel) < MIN_NOVELTIES:
        return with_mismatches(inner, rng)
    views = {
        name: np.vstack([floats(view), floats(novel.views[name])]) for name, view in normal.views.items()
    }
    both = replace(
        normal, views=views, ids=np.r_[normal.ids, novel.ids], labels=None, groups=None, split=None
    )
    return replace(inner, test=both, novel=np.arange(len(both)) >= len(normal))


def search_split(split: Split, seed: int) -> Split:
    """For `validate=true`. The loss would not do as the metric: a network that collapses has a low one."""
    rng = np.random.default_rng(seed)
    train, normal = held_out(split.train, round(SEARCH_FRACTION * len(split.train)), rng)
    return against_novelties(train, normal, split.spare_novel, rng)


def with_validation(
    split: Split, job: str, fraction: float, reserved: int, seed: int
) -> tuple[Split, EvaluationSet]:
    """Take validation rows from the spare ones if there are enough, or else from the training rows.

    If spare rows are `reserved` for calibration, it keeps half: a model chosen on a row fits it too well.
    """
    rng, spare = np.random.default_rng([seed, 1]), split.spare
    rest, rows = two_parts(spare, len(spare) // 2, rng) if spare and reserved else (None, spare)
    if rows and len(rows) >= MIN_SPARE_ROWS and len(rest or ()) >= reserved:
        split = replace(split, spare=rest)
    else:
        train, rows = held_out(split.train, max(2, round(fraction * len(split.train))), rng)
        split = replace(split, train=train)
    if job != "novelty":
        return split, EvaluationSet(rows)
    novel = split.spare_novel
    if novel and len(novel) > MAX_ROWS:
        novel = novel.take(np.sort(rng.permutation(len(novel))[:MAX_ROWS]))
    # Making mismatches is quadratic in the rows, and needs two modalities.
    if len(novel or ()) < MIN_NOVELTIES and (len(rows.views) < 2 or len(rows) > 5 * MAX_ROWS):
        return split, EvaluationSet(rows, np.zeros(len(rows), dtype=bool))
    both = against_novelties(split.train, rows, novel, rng)
    assert both.test is not None
    return split, EvaluationSet(both.test, both.novel)
