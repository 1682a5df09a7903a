"""The control that learns nothing but the training mean."""

from dataclasses import dataclass

import numpy as np

from semae.core.state import learned
from semae.data.dataset import Views
from semae.novelty.cross_fitting import RefittedModel
from semae.novelty.model import Evaluation
from semae.training.context import Context


@dataclass
class MeanDistance(RefittedModel):
    """MSENet's score for a network that always outputs the mean: one mean squared error per modality."""

    ALGORITHM_VERSION = 1

    means_: Views = learned()

    def fit_scaled(self, views: Views, context: Context) -> None:
        self.means_ = {
            name: view.mean(axis=0, dtype=np.float64).astype(np.float32) for name, view in views.items()
        }

    def evaluate_scaled(self, views: Views) -> Evaluation:
        return Evaluation.sum_of(
            {name: np.square(view - self.means_[name]).mean(axis=1) for name, view in views.items()}
        )
