"""The deep autoencoder's network."""

import torch
from torch import nn

from semae.core.errors import check_number
from semae.novelty.layers import MOST_CODE, Features, hidden_widths, squared_error, stack


class JointAutoencoder(nn.Module):
    """One autoencoder over the joined modalities. Its terms are each modality's part of the mean error."""

    fast_path = True

    def __init__(self, widths: dict[str, int], code: int, bias: bool = True) -> None:
        super().__init__()
        check_number("code", code, 1, MOST_CODE, whole=True)
        self.widths, total = dict(widths), sum(widths.values())
        # A code as wide as the input would let the network copy anything, novelties included.
        self.code = max(1, min(code, total // 4))
        hidden = [width for width in hidden_widths(total, self.code) if width > self.code] or [16]
        self.encoder = stack([total, *hidden, self.code], bias)
        self.decoder = stack([self.code, *reversed(hidden), total], bias)

    def forward(self, batch: Features) -> Features:
        joined = torch.cat([batch[name] for name in self.widths], dim=1)
        errors = squared_error(self.decoder(self.encoder(joined)), joined).split(
            list(self.widths.values()), dim=1
        )
        return {
            name: part.sum(dim=1) / joined.shape[1] for name, part in zip(self.widths, errors, strict=True)
        }
