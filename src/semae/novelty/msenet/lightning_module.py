"""MSENet for a Trainer."""

from typing import Any

from torch import nn

from semae.data.dataset import Widths
from semae.novelty.layers import flattened
from semae.novelty.lightning_module import NoveltyModule
from semae.novelty.msenet.estimator import MSENet
from semae.novelty.msenet.network import ModalityAutoencoders


class MSENetModule(NoveltyModule):
    """An autoencoder per modality, each decoding from its own code of width `code` and a shared semantic
    code.

    `semantic=False` is the paper's ablation. The regularizer is L1*, or for the ablation none. `widths` is a
    datamodule's; the other options are NoveltyModule's.
    """

    fast_path = True

    def __init__(
        self,
        widths: Widths,
        code: int = MSENet.code,
        semantic: bool = MSENet.semantic,
        network: nn.Module | None = None,
        **options: Any,
    ) -> None:
        widths = flattened(widths)
        network = ModalityAutoencoders(widths, code, semantic) if network is None else network
        super().__init__(widths, network, **{"regularizer": "l1_star" if semantic else None} | options)
