"""The base class for a deep detector that supplies only its network."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from semae.core.config import chosen
from semae.core.randomness import seeded
from semae.core.state import learned
from semae.data.dataset import Views, widths_of
from semae.data.scaling import MinMaxScaler
from semae.novelty.model import Evaluation
from semae.novelty.torch_model import TorchDetector
from semae.training.context import Context
from semae.training.model import EVERYTHING
from semae.training.setup import LEARNING_RATE
from semae.training.torch_model import get_serializable_name

if TYPE_CHECKING:
    from torch import nn

    from semae.novelty.lightning_module import NoveltyModule
    from semae.training.fitting import Outcome


@dataclass(kw_only=True)
class NeuralModel(TorchDetector):
    """Subclasses implement `build`. The network maps {modality: scaled batch} to {term: one value per row},
    and the terms' sum is both the loss and the score. `fine_tune_epochs` follow `epochs`, at a tenth of the
    rate."""

    lr: float = LEARNING_RATE
    fine_tune_epochs: int = 0
    weight_decay: float = 0
    regularizer: Any = None

    scaler_: MinMaxScaler = learned()

    @property
    def uses(self) -> frozenset[str]:
        return EVERYTHING

    def module(self, **options: Any) -> NoveltyModule:
        from semae.novelty.lightning_module import NoveltyModule

        return NoveltyModule(self.widths_, self.build(self.widths_), **options)

    def fit(self, views: Views, context: Context) -> None:
        self.scaler_, self.widths_ = MinMaxScaler.fit(views), widths_of(views)
        with seeded(context.seed):
            module = self.module(
                lr=self.lr,
                weight_decay=self.weight_decay,
                fine_tune_epochs=self.fine_tune_epochs,
                regularizer=chosen("regularizer", self.regularizer),
            )
            module.scaler.use(self.scaler_)
            outcome = self.train(module, views, context)
        self.keep(module.network, outcome)

    def train(self, module: Any, views: Views, context: Context) -> Outcome:
        return self.train_stage(module, views, self.epochs + self.fine_tune_epochs, context)

    def evaluate(self, views: Views) -> Evaluation:
        from semae.training.scoring import score_terms

        return Evaluation.sum_of(score_terms(self.network, self.scaler_(views)))

    def raw_scorer(self) -> nn.Module:
        from torch import nn

        from semae.training.scaler import Scaler

        scaler = Scaler(self.widths_)
        scaler.use(self.scaler_)
        return nn.Sequential(scaler, self.network)

    def state(self) -> dict[str, Any]:
        return super().state() | {"regularizer": get_serializable_name(self.regularizer)}
