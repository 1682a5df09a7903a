"""Deep SVDD's settings, and its two stages of training."""

from dataclasses import dataclass
from typing import Any

from semae.core.errors import check_number
from semae.data.dataset import Views, Widths
from semae.novelty.neural import NeuralModel
from semae.training.context import Context


@dataclass(kw_only=True)
class DeepSVDD(NeuralModel):
    """Deep SVDD (Ruff et al. 2018), started from a pretrained autoencoder without biases."""

    ALGORITHM_VERSION = 1

    code: int = 64
    pretrain_epochs: int = 40
    pretrain_fine_tune_epochs: int = 0
    epochs: int = 20
    weight_decay: float = 1e-6

    def build(self, widths: Widths) -> Any:
        from semae.novelty.dae.network import JointAutoencoder
        from semae.novelty.deep_svdd.network import Hypersphere

        return Hypersphere(JointAutoencoder(widths, self.code, bias=False))

    def module(self, **options: Any) -> Any:
        from semae.novelty.deep_svdd.lightning_module import DeepSVDDModule

        return DeepSVDDModule(self.widths_, self.code, **options)

    def train(self, module: Any, views: Views, context: Context) -> Any:
        check_number("pretrain_epochs", self.pretrain_epochs, whole=True)
        check_number("pretrain_fine_tune_epochs", self.pretrain_fine_tune_epochs, whole=True)
        epochs, was_resumed = self.pretrain_epochs + self.pretrain_fine_tune_epochs, False
        if epochs and not context.trainer.resumes("train"):
            pretraining = module.pretraining(self.pretrain_fine_tune_epochs)
            pretraining.stage = "pretrain"
            was_resumed = "resumed" in self.train_stage(pretraining, views, epochs, context).facts
        outcome = super().train(module, views, context)
        outcome.facts |= {"resumed": True} if was_resumed else {}
        return outcome
