"""The deep autoencoder's settings."""

from dataclasses import dataclass
from typing import Any

from semae.data.dataset import Widths
from semae.novelty.neural import NeuralModel


@dataclass(kw_only=True)
class DAE(NeuralModel):
    """A deep autoencoder over the joined modalities."""

    ALGORITHM_VERSION = 1

    code: int = 64

    def build(self, widths: Widths) -> Any:
        from semae.novelty.dae.network import JointAutoencoder

        return JointAutoencoder(widths, self.code)

    def module(self, **options: Any) -> Any:
        from semae.novelty.dae.lightning_module import DAEModule

        return DAEModule(self.widths_, self.code, network=self.build(self.widths_), **options)
