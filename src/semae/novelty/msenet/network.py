"""MSENet's network."""

import torch
from torch import nn

from semae.core.errors import SemaeError, check_number
from semae.novelty.layers import MOST_CODE, Features, hidden_widths, squared_error, stack

SEMANTIC_TERM = "semantic_code"


class ModalityAutoencoders(nn.Module):
    """MSENet, or without `semantic` the paper's ablation: separate autoencoders with codes twice as wide."""

    fast_path = True

    def __init__(self, widths: dict[str, int], code: int, semantic: bool) -> None:
        super().__init__()
        check_number("code", code, 1, MOST_CODE, whole=True)
        if SEMANTIC_TERM in widths:
            raise SemaeError(f"{SEMANTIC_TERM!r} names a score term; rename that modality.")
        self.names, self.has_semantic = list(widths), semantic
        self.encoders, self.decoders = nn.ModuleList(), nn.ModuleList()
        for width in widths.values():
            hidden = hidden_widths(width, 2 * code)
            if semantic:
                self.encoders.append(stack([width, *hidden, code]))
            else:
                self.encoders.append(stack([width, *(hidden[:-1] or hidden), 2 * code]))
            self.decoders.append(stack([2 * code, *reversed(hidden), width]))
        if semantic:
            self.semantic_encoder = stack([code * len(widths), 2 * code, code])
            self.semantic_decoder = stack([code, 2 * code, code * len(widths)])

    def forward(self, batch: Features) -> Features:
        codes = [encoder(batch[name]) for name, encoder in zip(self.names, self.encoders, strict=True)]
        extra = {}
        if self.has_semantic:
            fused = torch.cat(codes, dim=1)
            shared = self.semantic_encoder(fused)
            extra[SEMANTIC_TERM] = squared_error(self.semantic_decoder(shared), fused).mean(dim=1)
            codes = [torch.cat([code, shared], dim=1) for code in codes]
        return {
            name: squared_error(decoder(code), batch[name]).mean(dim=1)
            for name, decoder, code in zip(self.names, self.decoders, codes, strict=True)
        } | extra
