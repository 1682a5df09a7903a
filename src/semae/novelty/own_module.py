"""A user's own LightningModule as a detector."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from semae.core.errors import SemaeError
from semae.data.dataset import Views, count_rows
from semae.novelty.model import Evaluation
from semae.novelty.torch_model import TorchDetector
from semae.training.context import Context
from semae.training.wrapped_module import WrappedModule

if TYPE_CHECKING:
    from torch import nn


@dataclass(kw_only=True)
class OwnModule(WrappedModule, TorchDetector):
    """The module's `forward` maps unscaled features to a score per row, or to named terms whose sum is the
    score."""

    def check_module(self) -> None:
        if not self.overrides("forward"):
            raise SemaeError(
                f"{self.module.__name__} is no detector: that needs a forward which scores each row."
            )

    def fit(self, views: Views, context: Context) -> None:
        self.fit_module(views, np.zeros(count_rows(views), dtype=bool), context)

    def outputs(self, module: nn.Module, views: Views) -> dict[str, np.ndarray]:
        from semae.training.scoring import score_terms

        dtype = None if getattr(module, "takes_doubles", False) else np.float32
        return score_terms(module, {name: np.require(view, dtype, "W") for name, view in views.items()})

    def evaluate(self, views: Views) -> Evaluation:
        return Evaluation.sum_of(self.outputs(self.network, views))

    def raw_scorer(self) -> nn.Module:
        return self.network
