"""MSENet's settings. torch is imported on use, so that a finished run is recognised without it."""

from dataclasses import dataclass, field
from typing import Any

from semae.data.dataset import Widths
from semae.novelty.neural import NeuralModel
from semae.novelty.regularizers import L1Star


@dataclass(kw_only=True)
class MSENet(NeuralModel):
    """An autoencoder per modality, each decoding from its own code and a shared semantic code."""

    ALGORITHM_VERSION = 1

    code: int = 8
    semantic: bool = True
    regularizer: Any = field(default_factory=L1Star)

    def build(self, widths: Widths) -> Any:
        from semae.novelty.msenet.network import ModalityAutoencoders

        return ModalityAutoencoders(widths, self.code, self.semantic)

    def module(self, **options: Any) -> Any:
        from semae.novelty.msenet.lightning_module import MSENetModule

        return MSENetModule(
            self.widths_, self.code, self.semantic, network=self.build(self.widths_), **options
        )
