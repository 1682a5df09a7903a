"""A network for each modality."""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np
from torch import nn

from semae.core.errors import SemaeError, check_number
from semae.data.dataset import Widths
from semae.training.batches import Features


class Towers(nn.Module):
    """`make` gets a modality's width. Any name will do for a modality, which is not so in a ModuleDict."""

    def __init__(self, widths: Widths, make: Callable[[int], nn.Module]) -> None:
        super().__init__()
        self.names = list(widths)
        self.towers = nn.ModuleList(make(math.prod(np.atleast_1d(one).tolist())) for one in widths.values())

    def forward(self, batch: Features) -> Features:
        return {name: self.towers[self.names.index(name)](rows.flatten(1)) for name, rows in batch.items()}


def perceptron(first: int, hidden: Sequence[int], last: int, dropout: float) -> nn.Module:
    if not isinstance(hidden, Sequence) or isinstance(hidden, str):
        raise SemaeError(f"hidden is {hidden!r}; it must be a list of widths, such as [512].")
    for width in hidden:
        check_number("hidden", width, 1, whole=True)
    check_number("code", last, 1, whole=True)
    check_number("dropout", dropout, 0, 0.95)
    layers = [
        layer
        for before, after in pairwise([first, *hidden])
        for layer in (nn.Linear(before, after), nn.GELU(), nn.Dropout(dropout))
    ]
    return nn.Sequential(*layers, nn.Linear([first, *hidden][-1], last))
