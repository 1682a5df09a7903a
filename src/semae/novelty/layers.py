"""The layers that the paper's networks share."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np
from torch import Tensor, nn

Features = dict[str, Tensor]
MOST_CODE = 2048
WIDEST_LAYER = 4096


def hidden_widths(width: int, floor: int) -> list[int]:
    """The powers of two from just below `width` down to `floor`; one layer of `floor` if there are none."""
    powers = [2**exponent for exponent in range(WIDEST_LAYER.bit_length())]
    return [power for power in reversed(powers) if floor <= power < width] or [floor]


def stack(widths: list[int], bias: bool = True) -> nn.Sequential:
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(widths):
        layers += [nn.Linear(inputs, outputs, bias=bias), nn.LeakyReLU()]
    return nn.Sequential(*layers[:-1])


def squared_error(output: Tensor, target: Tensor) -> Tensor:
    return nn.functional.mse_loss(output.float(), target.float(), reduction="none")


def flattened(widths: Mapping[str, Any]) -> dict[str, int]:
    return {name: int(np.prod(width)) for name, width in widths.items()}
