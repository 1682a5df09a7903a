"""Stacks of linear layers as one autograd node each, which leaves their weight gradients to the optimiser."""

from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from semae.training.cpu.kernels.layers import backward, forward
from semae.training.scoring import LARGE_LAYER


@dataclass
class Slot:
    """A parameter, with what the fast path keeps for it."""

    parameter: Tensor
    values: np.ndarray
    moments: list[Tensor]  # Adam's, held here so that the addresses stay valid
    state: tuple[int, ...]  # the addresses of the values and the moments
    rounded: bool  # whether its products are in bf16
    # For each use in this step: the layer's inputs, and the gradient of its outputs.
    uses: list[tuple[np.ndarray, np.ndarray]] = field(default_factory=list)


@dataclass
class Link:
    """A linear layer, and the slope of the leaky ReLU after it, which is 1 if there is none."""

    weight: Slot
    bias: Slot | None
    slope: float


def is_plain(module: nn.Module, kind: type) -> bool:
    return type(module) is kind and all(one.requires_grad for one in module.parameters())


def is_linear(module: Any, n_inputs: int | None = None) -> bool:
    """With shapes that fit, since the kernels would not notice. torch reports those that do not."""
    if not is_plain(module, nn.Linear) or module.weight.ndim != 2 or not module.weight.numel():
        return False
    height, width = module.weight.shape
    return n_inputs in (None, width) and (module.bias is None or module.bias.shape == (height,))


def layers_of(module: Any) -> list[tuple[nn.Linear, float]]:
    """The module as a chain, or nothing if it is not one."""
    if is_linear(module):
        return [(module, 1.0)] if module.weight.numel() >= LARGE_LAYER else []
    layers: list[tuple[nn.Linear, float]] = []
    children: Any = module if type(module) is nn.Sequential else ()
    for child in children:
        slope = getattr(child, "negative_slope", 0.0)
        is_activation = (is_plain(child, nn.LeakyReLU) or is_plain(child, nn.ReLU)) and slope >= 0
        if is_linear(child, len(layers[-1][0].weight) if layers else None):
            layers.append((child, 1.0))
        elif is_activation and layers and layers[-1][1] == 1:
            layers[-1] = layers[-1][0], float(slope)
        else:
            return []
    return layers


def find_chains(module: nn.Module) -> dict[nn.Module, list[tuple[nn.Linear, float]]]:
    if layers := layers_of(module):
        return {module: layers}
    return {chain: layers for child in module.children() for chain, layers in find_chains(child).items()}


@lru_cache(64)
def filled(value: float, *shape: int) -> np.ndarray:
    return np.full(shape, value, np.float32)


class Chain(torch.autograd.Function):
    """`anchor` is any parameter: it makes autograd call backward even when the inputs are data."""

    @staticmethod
    def forward(ctx: Any, inputs: Tensor, anchor: Tensor, links: list[Link]) -> Tensor:
        values, n_threads = [inputs.detach().contiguous().numpy()], torch.get_num_threads()
        for link in links:
            weight = link.weight
            bias = link.bias.values if link.bias else filled(0, len(weight.values))
            values.append(forward(values[-1], weight.values, bias, link.slope, weight.rounded, n_threads))
        ctx.links, ctx.values = links, values
        # The caller may change the result in place, while backward still needs its signs.
        return torch.from_numpy(values[-1] if links[-1].slope == 1 else values[-1].copy())

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, None, None]:
        links, values, n_threads = ctx.links, ctx.values, torch.get_num_threads()
        gradient = gradients[0].contiguous().numpy()
        if links[-1].slope != 1:
            gradient = np.where(values[-1] > 0, gradient, gradient * np.float32(links[-1].slope))
        for index in reversed(range(len(links))):
            weight, bias = links[index].weight, links[index].bias
            weight.uses.append((values[index], gradient))
            if bias:  # its gradient is a product too: one row, of column sums
                bias.uses.append((gradient, filled(1, len(gradient), 1)))
            if index == 0 and not ctx.needs_input_grad[0]:
                return None, None, None
            slope = links[index - 1].slope if index else 1.0
            gradient = backward(gradient, weight.values, values[index], slope, weight.rounded, n_threads)
        return torch.from_numpy(gradient), None, None
