"""Any of PyOD's detectors as a model."""

import re
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.util import find_spec
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np

from semae.core.config import check_settings, parameters_of
from semae.core.errors import SemaeError, check_choice, listed
from semae.core.randomness import seed_host, seeded
from semae.core.state import learned
from semae.data.dataset import Rows, Views, count_rows, take
from semae.novelty.model import Evaluation, NoveltyModel
from semae.numerics.rows import normalize_rows
from semae.training.context import Context

# Modules for raw media, graphs and time series, which take no table of features.
OTHER_INPUTS = ("audio_", "base", "embedding", "pyg_", "ts_", "_")
CHECKED_ROWS = slice(50)
UNSUPPORTED_DETECTORS = {
    **dict.fromkeys(
        ["COF", "LMDD", "LOCI", "SOD", "SOS"], "compares a row with its batch, not with the training rows"
    ),
    **dict.fromkeys(["CD", "DIF", "ROD"], "normalizes a row's score by its batch"),
    "ALAD": "gives random scores",
}
ECDF_DETECTORS = ("COPOD", "ECOD")
SAMPLING_DETECTORS = ("VAE",)  # each row is scored alone and with the same seed, so it gets the same noise


@cache
def detectors() -> dict[str, str]:
    """Where each one is. Importing all of PyOD's modules would take long, and need libraries of theirs."""
    if not (spec := find_spec("pyod")) or not spec.origin:
        raise SemaeError("model=pyod needs semae's bench extra: pip install '.[bench]'.")
    found: dict[str, str] = {}
    for path in sorted(Path(spec.origin).with_name("models").glob("*.py")):
        if not path.name.startswith(OTHER_INPUTS):
            for name in re.findall(r"^class (\w+)\(Base\w*Detector\)", path.read_text("utf-8"), re.MULTILINE):
                found.setdefault(name, f"pyod.models.{path.stem}:{name}")
    return found


def make_unsupported_error(detector: str, reason: str) -> SemaeError:
    return SemaeError(
        f"PyOD's {detector} {reason}, so it cannot be calibrated. Choose another, such as KNN or LOF."
    )


@dataclass(kw_only=True)
class PyOD(NoveltyModel):
    """A model file can hold none of PyOD's objects, so it holds the training rows, and fits them again."""

    detector: str = "KNN"
    options: dict[str, Any] | None = None
    scaling: str = "standard"
    per_modality: bool = False

    rows_: Views = learned()
    seed_: int = learned()
    expected_: np.ndarray = learned()
    scores_rows_separately_: bool = learned()  # false only in a file of format 3

    @property
    def ALGORITHM_VERSION(self) -> int:  # type: ignore[override]
        return 2 if self.detector in (*ECDF_DETECTORS, *SAMPLING_DETECTORS, "RGraph") else 1

    def __post_init__(self) -> None:
        check_choice("scaling", self.scaling, ["standard", "unit", "none"])
        check_choice("per_modality", self.per_modality, [True, False])
        self.kind()

    def __getstate__(self) -> dict[str, Any]:
        return self.state()

    def kind(self) -> Any:
        if self.detector not in detectors():
            raise SemaeError(f"PyOD has no detector {self.detector!r}; it has {listed(detectors(), 60)}.")
        if self.detector in UNSUPPORTED_DETECTORS:
            raise make_unsupported_error(self.detector, UNSUPPORTED_DETECTORS[self.detector])
        try:
            kind = resolve_name(detectors()[self.detector])
        except ImportError as error:
            raise SemaeError(f"PyOD's {self.detector} needs another library: {error}.") from None
        check_settings(kind, self.options or {})
        return kind

    @cached_property
    def _scales(self) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        return {
            name: (
                view.mean(axis=0, dtype=float),
                np.where(np.ptp(view, axis=0), view.std(axis=0, dtype=float), 1),
            )
            for name, view in self.rows_.items()
        }

    def prepared(self, views: Views) -> Any:
        if self.scaling == "standard":
            views = {
                name: (view - self._scales[name][0]) / self._scales[name][1] for name, view in views.items()
            }
        elif self.scaling == "unit":
            views = {name: normalize_rows(view) for name, view in views.items()}
        return views if self.per_modality else np.hstack(list(views.values()))

    def made(self, width: int) -> Any:
        if self.scores_rows_separately_ and self.detector in ECDF_DETECTORS:
            from semae.novelty.ecdf_scores import EcdfScorer

            return EcdfScorer(self.detector)
        kind, usual = self.kind(), {"random_state": self.seed_, "verbose": 0, "n_features": width}
        taken = {key: one for key, one in usual.items() if key in parameters_of(kind)}
        return kind(**taken | (self.options or {}))

    def trained(self) -> Any:
        self.kind()  # imported first, so that the torch which it may bring is seeded too
        with seeded(self.seed_, may_import_torch=False):
            if self.per_modality:
                from pyod.models.embedding import MultiModalOD

                detector = MultiModalOD({name: self.made(view.shape[1]) for name, view in self.rows_.items()})
            else:
                detector = self.made(sum(view.shape[1] for view in self.rows_.values()))
            detector.fit(self.prepared(self.rows_))
        return detector

    def scores(self, detector: Any, views: Views) -> np.ndarray:
        def score_batch(batch: Views) -> np.ndarray:
            return np.ravel(detector.decision_function(self.prepared(batch))).astype(np.float64)

        if (
            self.detector == "AE1SVM" and (row_count := count_rows(views)) % 2
        ):  # it fails on a batch of one row
            return score_batch(take(views, np.r_[:row_count, 0]))[:-1]
        if not (self.scores_rows_separately_ and self.detector in SAMPLING_DETECTORS):
            return score_batch(views)
        scores = np.empty(count_rows(views))
        with seeded(self.seed_):
            for index in range(len(scores)):
                seed_host(self.seed_)
                scores[index] = score_batch(take(views, slice(index, index + 1)))[0]
        return scores

    def fit(self, views: Views, context: Context) -> None:
        self.rows_, self.seed_ = {name: np.array(view) for name, view in views.items()}, context.seed
        self.scores_rows_separately_ = True
        vars(self).pop("_scales", None)
        try:
            self._fitted = self.trained()
            self.expected_ = self.scores(self._fitted, take(views, CHECKED_ROWS))
        except (ValueError, TypeError, ImportError, AttributeError) as error:
            raise SemaeError(f"PyOD's {self.detector} failed: {error}") from error
        self.check_batch_independence()

    def check_batch_independence(self) -> None:
        """Covers the options and releases of PyOD that `UNSUPPORTED_DETECTORS` does not know."""
        last_rows = np.arange(len(self.expected_))[-2:]
        try:
            scores = self.scores(self._fitted, take(self.rows_, last_rows))
        except (ValueError, IndexError) as error:
            raise make_unsupported_error(self.detector, "cannot score a batch of two rows") from error
        if not self.matches_expected(scores, last_rows):
            raise make_unsupported_error(self.detector, "gives a row another score in another batch")

    def matches_expected(self, scores: np.ndarray, rows: Rows) -> bool:
        tolerance = 1e-3 * self.expected_.std()
        return np.allclose(scores, self.expected_[rows], rtol=1e-3, atol=tolerance, equal_nan=True)

    @cached_property
    def _fitted(self) -> Any:
        scores = self.scores(detector := self.trained(), take(self.rows_, CHECKED_ROWS))
        if not self.matches_expected(scores, CHECKED_ROWS):
            raise SemaeError(
                f"PyOD's {self.detector} no longer gives the scores that it was saved with. Fit it again, "
                "or use the versions in the run's result.json."
            )
        return detector

    def evaluate(self, views: Views) -> Evaluation:
        return Evaluation(self.scores(self._fitted, views))
