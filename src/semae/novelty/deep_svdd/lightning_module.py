"""Deep SVDD for a Trainer."""

from typing import Any

from semae.data.dataset import Widths
from semae.novelty.dae.lightning_module import DAEModule
from semae.novelty.dae.network import JointAutoencoder
from semae.novelty.deep_svdd.estimator import DeepSVDD
from semae.novelty.deep_svdd.network import Hypersphere
from semae.novelty.layers import flattened
from semae.novelty.lightning_module import NoveltyModule
from semae.training.batches import features_of, training_batches
from semae.training.scoring import evaluating


class DeepSVDDModule(NoveltyModule):
    """The squared distance of a row's code to a centre, which is fixed from the data when training starts.

    To pretrain as the paper does, first fit `pretraining()` with a Trainer of its own. `widths` is a
    datamodule's; the other options are NoveltyModule's.
    """

    fast_path = True

    def __init__(
        self,
        widths: Widths,
        code: int = DeepSVDD.code,
        weight_decay: float = DeepSVDD.weight_decay,
        **options: Any,
    ) -> None:
        autoencoder = JointAutoencoder(flattened(widths), code, bias=False)
        super().__init__(autoencoder.widths, Hypersphere(autoencoder), weight_decay=weight_decay, **options)
        vars(self)["autoencoder"] = autoencoder  # not a submodule: its decoder is no part of this model

    def pretraining(self, fine_tune_epochs: int = 0) -> DAEModule:
        """An autoencoder that shares this module's encoder, scaler and settings."""
        autoencoder = vars(self)["autoencoder"]
        options = {"lr": self.lr, "weight_decay": self.weight_decay, "fine_tune_epochs": fine_tune_epochs}
        module = DAEModule(autoencoder.widths, autoencoder.code, autoencoder, **options, **self.choices)
        module.scaler = self.scaler
        return module

    def on_fit_start(self) -> None:
        if not self.network.centre.any():
            with evaluating(self):
                self.network.place_centre(
                    self.scaler(features_of(one)) for one in training_batches(self.trainer)
                )
            self.network.centre.copy_(self.trainer.strategy.broadcast(self.network.centre.cpu()))
