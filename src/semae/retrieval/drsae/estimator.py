"""DRSAE. MMSAE (mu = sigma = 0) and HMMSAE (sigma = 0) are settings of it."""

from dataclasses import dataclass, fields
from typing import TYPE_CHECKING

import numpy as np

from semae.core.errors import check_choice, check_number
from semae.data.dataset import Dataset
from semae.retrieval.label_codes import HAMMING_RIDGE, hamming_loss, label_code
from semae.retrieval.model import LinearModel, indicator
from semae.retrieval.row_span import RowSpan
from semae.training.context import Context
from semae.training.model import LOOP

if TYPE_CHECKING:
    from semae.retrieval.drsae.solver import Solver

CODE_RIDGE = 1e-3


@dataclass(kw_only=True)
class DRSAE(LinearModel):
    """Linear autoencoders with tied weights, sharing one code that stays near a label code."""

    ALGORITHM_VERSION = 1

    rows: str = "unit"
    rescale: bool = True
    pca: float | None = None
    similarity: str = "inner"
    code: int | None = None
    label_code: str = "mcplst"
    alpha: float = 0.06
    beta: float = 1
    sigma: float = 0.1
    mu: float = 0.01
    gamma: float = 0
    delta: float = 0
    graph: str = "heat"
    neighbours: int = 5
    rounds: int = 5

    @property
    def uses(self) -> frozenset[str]:
        return LOOP

    def solve(self, features: list[np.ndarray], labels: np.ndarray, context: Context) -> list[np.ndarray]:
        solver = self.solver(features, labels, context.seed)
        if context.trainer.folder:
            from semae.retrieval.drsae.lightning_module import run_rounds

            run_rounds(self, solver, context)
        else:  # with nothing to log, importing Lightning would take longer than the fit
            for _ in range(self.rounds - 1):
                solver.round()
            solver.update_projections()  # the rest of the last round would change nothing that is kept
        return [modality.projection.T for modality in solver.modalities]

    def solver(self, features: list[np.ndarray], labels: np.ndarray, seed: int) -> Solver:
        # These import scipy, which searching with a saved model does not need.
        from semae.retrieval.drsae.solver import Modality, Solver, Weights
        from semae.retrieval.graphs import LAPLACIANS

        weights = Weights(**{field.name: getattr(self, field.name) for field in fields(Weights)})
        for name, value in vars(weights).items():
            check_number(name, value)
        check_number("rounds", self.rounds, 1, whole=True)
        check_number("neighbours", self.neighbours, 1, 1000, whole=True)
        check_choice("graph", self.graph, LAPLACIANS)

        modalities = [
            Modality(rows, LAPLACIANS[self.graph](rows, self.neighbours) if self.mu else None, weights)
            for rows in features
        ]
        spanned, grams = [one.span.rows for one in modalities], [one.gram for one in modalities]
        codes = label_code(self.label_code, spanned, labels, self.code, CODE_RIDGE, seed, grams).codes
        # Halving turns codes of -1/+1 labels into codes of the 0/1 labels that the weights are meant for.
        return Solver(modalities, (codes - codes.mean(axis=0)) / 2, labels, weights)

    def extra_metrics(self, train: Dataset, test: Dataset, seed: int) -> dict[str, float]:
        """The label code's Hamming loss (the paper's Figure 3), on the raw features."""
        assert train.labels is not None
        features = [view.astype(np.float64) for view in train.dense().values()]
        spanned, labels = [RowSpan(rows).rows for rows in features], indicator(train.labels, len(train))
        code = label_code(self.label_code, spanned, labels, self.code, HAMMING_RIDGE, seed)
        truth = indicator(test.labels, len(test), np.unique(train.labels))
        loss = hamming_loss(code, np.hstack(features), np.hstack(list(test.dense().values())), truth)
        return {"hamming_loss": loss, "hamming_loss_no_labels": float(truth.mean())}
