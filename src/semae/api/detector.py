"""`semae.Detector`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from semae.api.estimator import AttributeUnavailableError, Estimator
from semae.api.models import split_training_parameters, trainer_setup
from semae.core.errors import SemaeError
from semae.data.dataset import Dataset
from semae.data.readers.assemble import from_tensor
from semae.data.readers.hints import Hints
from semae.data.readers.inputs import as_dataset
from semae.data.readers.roles import novelty_marks
from semae.data.schema import Schema
from semae.data.splits import Split, subset
from semae.novelty.calibration import apply_benjamini_hochberg, is_alarm, rows_needed
from semae.novelty.calibration_split import Calibration, dependence_of
from semae.novelty.pipeline import FittedDetector, joined
from semae.novelty.unsupervised_scoring import highest
from semae.numerics.folds import get_fold_masks
from semae.training.context import Context

if TYPE_CHECKING:
    import pandas as pd


class Detector(Estimator):
    """Novelty detection. Fit it on normal rows, or say with `contamination` what share of them may be novel.

    Features are a dict of matrices by modality, a list of matrices, one matrix, one table, a path, or what
    `semae.read` returns. `p_values` and `predict` are calibrated on held-out scores of the training rows.
    After `fit`, `decision_scores_` has such a score for each of them.

    `model` is a name, a model object or a LightningModule's class. A deep one also takes `optimizer`,
    `scheduler`, and `trainer`, a dict of the trainer group's keys.
    """

    job = "novelty"
    decision_scores_: np.ndarray

    def __init__(
        self,
        model: Any = "consensus",
        *,
        seed: int = 0,
        false_alarm_rate: float = 0.05,
        calibration_fraction: float | str = "auto",
        contamination: float = 0,
        accelerator: str = "auto",
        precision: str | int = "auto",
        verbose: bool = False,
        **settings: Any,
    ) -> None:
        self.model, self.seed, self.settings = model, seed, settings
        self.false_alarm_rate, self.calibration_fraction = false_alarm_rate, calibration_fraction
        self.contamination = contamination
        self.accelerator, self.precision, self.verbose = accelerator, precision, verbose

    def fit(
        self, X: Any, y: Any = None, *, groups: Any = None, calibration: Any = None, encoders: Any = None
    ) -> Self:
        """In `y`, 1 marks a known novelty and 0 a normal row.

        A group is held out whole; with `calibration` rows, none is held out.
        """
        model = self.build_model(self.model, self.settings)
        rows = as_dataset(X, Hints(encoders=encoders), groups=groups).for_job(needs_label=False)
        is_novel = novelty_marks(from_tensor("y", y), len(rows))
        split = Split(
            subset(rows, np.flatnonzero(~is_novel)) or rows, known=subset(rows, np.flatnonzero(is_novel))
        )
        if calibration is not None:
            schema = Schema.of(split.train)
            spare = schema.conform(as_dataset(calibration, schema.hints()), need_all=True)
            split = replace(split, spare=spare, keep_train=True)
        hardware = {"accelerator": self.accelerator, "precision": self.precision, "progress": self.verbose}
        context = Context(
            self.seed, trainer_setup(model, split_training_parameters(self.model, self.settings)[1], hardware)
        )
        rule = Calibration(self.false_alarm_rate, self.calibration_fraction, self.contamination)
        self.keep(*FittedDetector.fit(model, split, rule, context, self.stored_parameters()), rows)
        self._unscored = None if self.fitted_.scored_every_row else (rows, is_novel)
        self.__dict__.pop("decision_scores_", None)
        return self

    def fit_predict(self, X: Any, y: Any = None, **options: Any) -> np.ndarray:
        """`labels_`: 1 for the `contamination` share of the rows that score highest, as in PyOD.

        Without `contamination`, that share is `false_alarm_rate`.
        """
        return self.fit(X, y, **options).labels_

    def __getattr__(self, name: str) -> Any:
        """`decision_scores_` can take five more fits, and a notebook would start them to show a property."""
        if name not in ("decision_scores_", "labels_") or "fitted_" not in vars(self):
            return object.__getattribute__(self, name)
        if name == "labels_":
            share = self.fitted_.parameters.get("contamination") or self.fitted_.false_alarm_rate
            return highest(self.decision_scores_, share).astype(np.int64)
        if (waiting := vars(self).get("_unscored")) is not None:
            self.decision_scores_, self._unscored = self.scores_in_folds(*waiting), None
        elif self.fitted_.scored_every_row:
            self.decision_scores_ = self.fitted_.training_scores()
        else:
            raise AttributeUnavailableError(
                "decision_scores_ of this model are not saved with it; they are there after fit."
            )
        return self.decision_scores_

    def __getstate__(self) -> dict[str, Any]:
        """Without the training rows that `decision_scores_` waits to score."""
        return {name: value for name, value in super().__getstate__().items() if name != "_unscored"}

    def scores_in_folds(self, rows: Dataset, is_novel: np.ndarray) -> np.ndarray:
        scores = np.empty(len(rows), dtype=np.float32)
        dependence = dependence_of(self.fitted.schema.encode(rows), self.fitted.model)
        for held in get_fold_masks(dependence.folds(self.seed)):
            detector = Detector(**self.fitted.parameters | {"calibration_fraction": 0})
            detector.fit(rows.take(np.flatnonzero(~held)), is_novel[~held])
            scores[held] = detector.decision_function(rows.take(np.flatnonzero(held)))
        return scores

    def blocks(self, X: Any) -> Any:
        return self.fitted.blocks(self.rows(X))

    def decision_function(self, X: Any) -> np.ndarray:
        """Higher is more novel."""
        return np.concatenate([self.fitted.evaluate(views).score for _, views in self.blocks(X)])

    def p_values(self, X: Any) -> np.ndarray:
        """A normal row gets a p-value of at most p with probability at most p."""
        return self.checked_p_values(X, self.false_alarm_rate, at_least=1)

    def predict(
        self, X: Any, false_alarm_rate: float | None = None, *, false_discovery_rate: float | None = None
    ) -> np.ndarray:
        """1 for novel and 0 for normal.

        `false_alarm_rate` bounds the share of normal rows that are flagged. `false_discovery_rate` instead
        bounds the share of this batch's flags that are false, so a row's flag depends on the other rows.
        """
        if false_discovery_rate is not None:
            if false_alarm_rate is not None:
                raise SemaeError("Give false_alarm_rate or false_discovery_rate, not both.")
            needed = rows_needed(false_discovery_rate, "false_discovery_rate")
            p = self.checked_p_values(X, false_discovery_rate, needed)
            return apply_benjamini_hochberg(p, false_discovery_rate).astype(np.int64)
        rate = self.false_alarm_rate if false_alarm_rate is None else false_alarm_rate
        return is_alarm(self.checked_p_values(X, rate, rows_needed(rate)), rate).astype(np.int64)

    @property
    def threshold_(self) -> float:
        """`predict` flags a row with every modality exactly when its score is above this."""
        try:
            return self.fitted.threshold(self.false_alarm_rate)
        except SemaeError as error:
            raise AttributeUnavailableError(str(error)) from None

    def checked_p_values(self, X: Any, rate: float, at_least: int) -> np.ndarray:
        blocks = [
            self.fitted.required_p_values(views, self.fitted.evaluate(views).score, rate, at_least)
            for _, views in self.blocks(X)
        ]
        return np.concatenate(blocks)

    def explain(self, X: Any) -> "pd.DataFrame":  # noqa: UP037  (or inspect.signature would fail)
        """Each modality's share of each row's score. The default model adds what is wrong, and where."""
        import pandas as pd

        ids, explanations = zip(
            *(
                (block.ids, self.fitted.explanation(block, views, self.fitted.evaluate(views)))
                for block, views in self.blocks(X)
            ),
            strict=True,
        )
        if not explanations[0]:
            raise SemaeError(f"{type(self.fitted.model).__name__} has no score per modality to explain.")
        return pd.DataFrame(joined(iter(explanations)), index=pd.Index(np.concatenate(ids), name="id"))

    def export_onnx(self, path: str | Path) -> None:
        from semae.novelty.export import export_onnx

        export_onnx(self.fitted, path, self.false_alarm_rate)
