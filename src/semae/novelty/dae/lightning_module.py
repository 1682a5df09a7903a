"""The deep autoencoder for a Trainer."""

from typing import Any

from torch import nn

from semae.data.dataset import Widths
from semae.novelty.dae.estimator import DAE
from semae.novelty.dae.network import JointAutoencoder
from semae.novelty.layers import flattened
from semae.novelty.lightning_module import NoveltyModule


class DAEModule(NoveltyModule):
    """One autoencoder over the joined modalities. Its code is `code` wide, or a quarter of the input if that
    is less. `widths` is a datamodule's; the other options are NoveltyModule's."""

    fast_path = True

    def __init__(
        self, widths: Widths, code: int = DAE.code, network: nn.Module | None = None, **options: Any
    ) -> None:
        widths = flattened(widths)
        super().__init__(widths, JointAutoencoder(widths, code) if network is None else network, **options)
