"""A fitted detector: the model, the layout of its input, and its calibration. This is what is saved."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from semae.core.code_check import CodeCheck
from semae.core.errors import SemaeError, listed
from semae.core.state import Storable
from semae.data.dataset import Dataset, Rows, Views, as_sequences, count_rows, present, take
from semae.data.schema import Schema
from semae.data.splits import Split
from semae.novelty.calibration import (
    MIN_TRAINING_ROWS,
    estimate_effective_sample_ratio,
    is_alarm,
    p_values,
    rows_needed,
    threshold,
)
from semae.novelty.calibration_split import Calibration, CalibrationSplit, dependence_of
from semae.novelty.contamination_filter import mask_extreme_outliers, with_trust
from semae.novelty.cross_fitting import CrossFittedModel
from semae.novelty.explanation import responsible_columns
from semae.novelty.model import Evaluation, NoveltyModel
from semae.training.context import Context

# Raise it when a change to splits, encoders, calibration or metrics alters the results of every detector.
ALGORITHM_VERSION = 1
LARGEST_SCORE = float(np.finfo(np.float32).max)
PLENTY_OF_ROWS = 5000  # to calibrate a pattern of modalities that few rows have
Columns = dict[str, np.ndarray]


@dataclass
class FittedDetector(Storable):
    model: NoveltyModel
    schema: Schema
    false_alarm_rate: float
    parameters: dict[str, Any]  # the arguments of an equal semae.Detector
    normal_scores: np.ndarray = field(default_factory=lambda: np.empty(0, dtype=np.float32))
    # For models that score incomplete rows, each pattern of modalities needs its own calibration. They keep
    # the calibration rows, or where the training rows calibrate in folds, which modalities each of those has.
    normal_rows: Views | None = None
    fold_patterns: np.ndarray | None = None
    worth: float = 1.0  # of a calibration row, in independent ones
    dependence: str = ""  # why that is less than 1
    scored_every_row: bool = False  # whether `training_scores` covers all the rows that were given
    code_check: CodeCheck | None = None  # for a custom model class

    @classmethod
    def fit(
        cls,
        model: NoveltyModel,
        split: Split,
        calibration: Calibration,
        context: Context,
        parameters: dict[str, Any],
    ) -> tuple[FittedDetector, dict[str, Any]]:
        """Also returns what the model chose, and how many rows it used."""
        rate, schema = calibration.false_alarm_rate, Schema.of(split.train)
        known, split = split.known, replace(split, known=None)
        split, context = schema.encode_split(split), replace(context, tables=tuple(schema.mixed))
        for block in split.test.blocks() if split.test else ():  # a bad row should not cost a training first
            block.dense(model.handles_missing)
        split, context = context.watching(split, model, rows_needed(rate))
        division = calibration.divide(split, model, context.seed)
        train = division.train
        if len(train) < model.min_rows:
            raise SemaeError(
                f"Too few rows: this model needs {model.min_rows} to train, and got {len(train)}."
            )
        if division.in_folds or (isinstance(model, CrossFittedModel) and model.needs_folds):
            dependence = division.dependence if division.in_folds else None
            context = replace(context, folds=(dependence or dependence_of(train, model)).folds(context.seed))
        fitted, views = cls(model, schema, rate, parameters), train.dense(model.handles_missing)
        if calibration.contamination:
            context = with_trust(views, train.groups, context, calibration.contamination)
        if known and model.learns_novelties:
            context = replace(context, novelties=joined(block for _, block in fitted.blocks(known)))
        # A model that is fitted in folds also scores the rows that it does not trust.
        trusted = context.trusted(len(train))
        takes_all = trusted.all() or isinstance(model, CrossFittedModel)
        model.fit(fitted.shaped(views if takes_all else take(views, trusted)), context)
        fitted.scored_every_row = context.folds is not None and train is split.train
        n_normal = fitted.calibrate(division, views, calibration.contamination)
        fitted.code_check = CodeCheck.record(model.get_implementation_class(), views, fitted.compute_scores)
        facts: dict[str, Any] = {"training_rows": int(trusted.sum()), "calibration_rows": n_normal}
        if known:
            fitted.scored_every_row = False
            facts["known_novelties" if model.learns_novelties else "novelties_left_out"] = len(known)
        if fitted.dependence:
            facts |= {
                "dependence": f"The rows {fitted.dependence}.",
                "independent_rows": round(fitted.worth * n_normal),
            }
        return fitted, model.facts() | schema.facts() | facts

    def verify_code(self) -> bool:
        if self.code_check:
            self.code_check.verify(self.model.get_implementation_class(), self.compute_scores)
        return self.code_check is not None

    def compute_scores(self, views: Views) -> np.ndarray:
        return self.evaluate(views).score

    def calibrate(self, division: CalibrationSplit, train: Views, contamination: float) -> int:
        """Returns the number of calibration rows."""
        self.dependence = division.dependence.cause if division.dependence else ""
        if division.normal is None or division.dependence is None:
            return 0
        normal = train if division.in_folds else division.normal.dense(self.model.handles_missing)
        scores = self.training_scores() if division.in_folds else self.evaluate(normal).score
        # Leaving out every suspect would take the normal fringe too, and raise the false-alarm rate.
        used = ~mask_extreme_outliers(scores, contamination)
        self.worth = estimate_effective_sample_ratio(scores[used], division.dependence.units[used])
        if not self.model.handles_missing:
            self.normal_scores = np.sort(scores[used])
        elif division.in_folds:
            self.fold_patterns = present(train) & used[:, None]
        else:
            self.normal_rows = take(normal, used)
        return int(used.sum())

    def training_scores(self, rows: Rows = slice(None), pattern: np.ndarray | None = None) -> np.ndarray:
        """Each from a model without the row's fold, and with just the modalities in `pattern`."""
        assert isinstance(self.model, CrossFittedModel)
        pattern = np.ones(len(self.schema.widths), dtype=bool) if pattern is None else pattern
        with np.errstate(all="ignore"):
            return finite(self.model.held_out_scores(rows, pattern))

    def shaped(self, views: Views) -> Views:
        return as_sequences(views, self.schema.steps) if self.model.sequences else views

    def blocks(self, dataset: Dataset) -> Iterator[tuple[Dataset, Views]]:
        """Blocks of rows, as given and as checked features, with NaN for a modality that is absent."""
        widths = self.schema.encoded_widths
        for block in dataset.blocks(sum(widths.values())):
            block = self.schema.conform(block, need_all=not self.model.handles_missing)
            views = self.schema.encode(block).dense(self.model.handles_missing)
            yield (
                block,
                {
                    name: views[name]
                    if name in views
                    else np.full((len(block), width), np.nan, dtype=np.float32)
                    for name, width in widths.items()
                },
            )

    def evaluate(self, views: Views) -> Evaluation:
        if not count_rows(views):  # no model has to know about empty batches
            zeros = {name: np.zeros((1, view.shape[1]), dtype=np.float32) for name, view in views.items()}
            one = self.evaluate(zeros)
            return Evaluation(one.score[:0], take(one.terms, slice(0)), take(one.explanation, slice(0)))
        with np.errstate(all="ignore"):
            evaluation = self.model.evaluate(self.shaped(views))
            evaluation.score = finite(evaluation.score)
        return evaluation

    def explanation(self, block: Dataset, views: Views, evaluation: Evaluation) -> Columns:
        return evaluation.explanation | responsible_columns(self.model, self.schema, block, views, evaluation)

    def calibration_scores(self, pattern: np.ndarray, needed: int) -> np.ndarray:
        """Sorted scores of normal rows with just the modalities in `pattern`."""
        has = self.fold_patterns if self.normal_rows is None else present(self.normal_rows)
        if has is None:
            return self.normal_scores
        known = vars(self).setdefault("_calibration_scores", {})
        if (key := (pattern.tobytes(), needed)) not in known:
            # Rows that really lack the other modalities may differ from the rest, so they come first.
            rows = np.flatnonzero((has == pattern).all(axis=1))
            if not self.suffice(len(rows), needed):
                rows = np.flatnonzero(has[:, pattern].all(axis=1))
                rows = rows[:: max(1, int(self.worth * len(rows)) // max(PLENTY_OF_ROWS, 5 * needed))]
            known[key] = np.sort(self.scores_with_just(pattern, rows)) if len(rows) else self.normal_scores
        return known[key]

    def scores_with_just(self, pattern: np.ndarray, rows: np.ndarray) -> np.ndarray:
        if self.normal_rows is None:
            return self.training_scores(rows, pattern)
        masked = {
            name: view if keep else np.full_like(view, np.nan)
            for (name, view), keep in zip(take(self.normal_rows, rows).items(), pattern, strict=True)
        }
        return self.evaluate(masked).score

    def suffice(self, n_rows: int, needed: int) -> bool:
        return self.worth * n_rows >= needed - 1e-9

    def p_values(self, views: Views, scores: np.ndarray, rate: float, at_least: int) -> np.ndarray:
        """NaN for rows whose pattern of modalities has fewer than `at_least` calibration rows."""
        result, has = np.full(count_rows(views), np.nan), present(views)
        for pattern in has[:1] if has.all() else np.unique(has, axis=0):
            normal = self.calibration_scores(pattern, rows_needed(rate))
            if self.suffice(len(normal), at_least):
                rows = (has == pattern).all(axis=1)
                result[rows] = p_values(normal, scores[rows], self.worth)
        return result

    def required_p_values(self, views: Views, scores: np.ndarray, rate: float, at_least: int) -> np.ndarray:
        p = self.p_values(views, scores, rate, at_least)
        if np.isnan(p).any():
            raise self.too_few_rows(present(views)[np.isnan(p).argmax()], rate)
        return p

    def threshold(self, rate: float) -> float:
        complete = np.ones(len(self.schema.widths), dtype=bool)
        normal = self.calibration_scores(complete, rows_needed(rate))
        if not self.suffice(len(normal), rows_needed(rate)):
            raise self.too_few_rows(complete, rate)
        return threshold(normal, rate, self.worth)

    def too_few_rows(self, pattern: np.ndarray, rate: float) -> SemaeError:
        needed = rows_needed(rate)
        kind = "" if pattern.all() else f" that have {listed(np.array(list(self.schema.widths))[pattern])}"
        count = len(self.calibration_scores(pattern, needed))
        if self.dependence:
            return SemaeError(
                f"A false-alarm rate of {rate:g} needs {needed} independent calibration rows{kind}. The "
                f"normal rows {self.dependence}, so the model's {count:,} count as "
                f"{int(self.worth * count + 1e-9)}. Its scores still rank rows. For decisions, ask for a "
                "higher rate or fit on more varied rows."
            )
        in_folds = isinstance(self.model, CrossFittedModel)
        return SemaeError(
            f"A false-alarm rate of {rate:g} needs {needed} calibration rows{kind}, and the model has "
            f"{count}. Ask for a higher rate, or fit with this one on at least "
            f"{needed if in_folds else needed + MIN_TRAINING_ROWS} such normal rows and "
            + ("the calibration fraction auto." if in_folds else "a calibration fraction that is not 0.")
        )

    def why_undecided(self) -> str:
        """Empty if rows with every modality get decisions at the model's own rate."""
        try:
            self.threshold(self.false_alarm_rate)
        except SemaeError as error:
            return str(error)
        return ""

    def tables(self, dataset: Dataset, rate: float | None = None, details: bool = False) -> Iterator[Columns]:
        """Blocks of output rows. Without a `rate`, decisions are blank where calibration is short."""
        used = self.false_alarm_rate if rate is None else rate
        calibrated = self.p_values if rate is None else self.required_p_values
        for block, views in self.blocks(dataset):
            evaluation = self.evaluate(views)
            p = calibrated(views, evaluation.score, used, rows_needed(used))
            flagged = np.where(np.isnan(p), np.nan, is_alarm(p, used)).astype(np.float32)
            columns = {"id": block.ids, "score": evaluation.score, "p_value": p, "flagged": flagged}
            if details:
                columns |= {f"term/{name}": term for name, term in evaluation.terms.items()}
                columns |= {
                    f"share/{name}" if values.dtype.kind == "f" else name: values
                    for name, values in self.explanation(block, views, evaluation).items()
                }
            yield columns


def finite(scores: np.ndarray) -> np.ndarray:
    """Finite input gives NaN only by overflowing, and such a row is as novel as can be."""
    return np.nan_to_num(scores.astype(np.float32), nan=LARGEST_SCORE)


def joined(tables: Iterator[Columns]) -> Columns:
    blocks = list(tables)
    return {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}
