"""Deep SVDD's network."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

from semae.novelty.dae.network import JointAutoencoder
from semae.novelty.layers import Features


class Hypersphere(nn.Module):
    """Deep SVDD: squared distance to a fixed centre. With biases or a zero centre it could collapse."""

    fast_path = True
    centre: Tensor

    def __init__(self, autoencoder: JointAutoencoder) -> None:
        super().__init__()
        self.names, self.encoder = list(autoencoder.widths), autoencoder.encoder
        self.register_buffer("centre", torch.zeros(autoencoder.code))

    def embed(self, batch: Features) -> Tensor:
        return self.encoder(torch.cat([batch[name] for name in self.names], dim=1)).float()

    @torch.no_grad()
    def place_centre(self, batches: Iterable[Features], margin: float = 0.1) -> None:
        mean = torch.cat([self.embed(batch) for batch in batches]).mean(dim=0)
        self.centre = torch.copysign(mean.abs().clamp(min=margin), mean)

    def forward(self, batch: Features) -> Features:
        return {"total": (self.embed(batch) - self.centre).square().sum(dim=1)}
