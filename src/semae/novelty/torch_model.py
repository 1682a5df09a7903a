"""What the detectors that keep a torch network share. torch is imported on use."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from semae.data.dataset import Views, count_rows
from semae.metrics.novelty import sparsity
from semae.novelty.model import NoveltyModel
from semae.training.context import Context
from semae.training.torch_model import TorchModel

if TYPE_CHECKING:
    from torch import nn

    from semae.training.fitting import Outcome


@dataclass(kw_only=True)
class TorchDetector(TorchModel, NoveltyModel):
    @abstractmethod
    def raw_scorer(self) -> nn.Module:
        """A module from unscaled features to score terms."""

    def train_stage(self, module: Any, views: Views, epochs: int, context: Context) -> Outcome:
        return self.train_on(module, views, np.zeros(count_rows(views), dtype=bool), epochs, context)

    def measurements(self) -> dict[str, float]:
        return super().measurements() | sparsity(self.parameters())
