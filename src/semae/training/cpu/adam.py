"""Adam that never holds a linear layer's whole gradient.

Backward only records a linear layer's inputs and output gradients. `step` then multiplies them a few rows at
a time and updates those rows at once. The penalty's gradient is added in closed form, in fp32. Every other
parameter gets its gradient from autograd.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from semae.core.errors import SemaeError
from semae.training.cpu.chains import Chain, Link, Slot, find_chains
from semae.training.cpu.kernels.adam import update_from_gradient, update_from_product
from semae.training.cpu.kernels.packing import aligned
from semae.training.cpu.rerouting import rerouted
from semae.training.scoring import LARGE_LAYER

MOMENTS = ("exp_avg", "exp_avg_sq")


def aligned_copy(tensor: Tensor) -> Tensor:
    """In numpy's memory, which asks for huge pages: every step streams through all of it."""
    return torch.from_numpy(aligned(tensor.numel())).view(tensor.shape).copy_(tensor)


class FastAdam:
    """Uses the settings and state of torch's Adam, so schedulers apply and checkpoints suit either."""

    def __init__(
        self, network: nn.Module, adam: Any, regularizer: Any, is_bf16: bool, l1_norm: float | None = None
    ) -> None:
        self.adam, self.regularizer = adam, regularizer
        self.names: dict[Tensor, str] = {
            one: name for name, one in network.named_parameters() if one.requires_grad
        }
        self.steps = torch.tensor([float(adam.state[one].get("step", 0)) for one in self.names])
        self.slots: dict[Tensor, Slot] = {}
        for parameter, step in zip(self.names, self.steps, strict=True):
            state = adam.state[parameter]
            weight = parameter.data = aligned_copy(parameter.detach())
            state["step"] = step  # a view, so that one addition advances them all
            for name in MOMENTS:
                state[name] = aligned_copy(state.get(name, torch.zeros(()).expand_as(weight)))
            moments = [state[name] for name in MOMENTS]
            addresses = tuple(one.data_ptr() for one in (weight, *moments))
            rounded = is_bf16 and weight.ndim > 1 and weight.numel() >= LARGE_LAYER
            self.slots[parameter] = Slot(parameter, weight.numpy(), moments, addresses, rounded)
        self.links = {
            chain: [
                Link(self.slots[layer.weight], self.slots.get(layer.bias), slope) for layer, slope in layers
            ]
            for chain, layers in find_chains(network).items()
        }
        matrices = [slot.values for slot in self.slots.values() if slot.values.ndim > 1]
        self.l1_norm = sum(float(np.abs(one).sum()) for one in matrices) if l1_norm is None else l1_norm

    def chain_forward(self, chain: nn.Module, inputs: Tensor) -> Tensor:
        first = self.links[chain][0].weight
        fits = inputs.shape[1:] == first.values.shape[1:] and inputs.dtype is torch.float32
        if not fits or not inputs.numel():  # the kernels check nothing
            return type(chain).forward(chain, inputs)
        return Chain.apply(inputs, first.parameter, self.links[chain])

    def step(self, closure: Callable[[], Any]) -> Any:
        with rerouted(self.links, self.chain_forward):
            loss = closure()
        self.steps += 1
        (plain, penalised), norm, n_threads = self.rates(), 0.0, torch.get_num_threads()
        for parameter, slot in self.slots.items():
            if (not slot.uses and parameter.grad is None) or parameter.data_ptr() != slot.state[0]:
                raise SemaeError(
                    f"{self.names[parameter]} got no gradient or was replaced during a step, so its network "
                    "cannot set fast_path = True."
                )
            if slot.values.ndim > 1:
                norm += update(slot, penalised, n_threads)
            else:
                update(slot, plain, n_threads)
        self.l1_norm = norm
        return loss

    def rates(self) -> tuple[Any, Any]:
        """The kernel's coefficients for biases and for weight matrices."""
        group, n_steps = self.adam.param_groups[0], self.steps[0].item()
        beta1, beta2 = group["betas"]
        step, correction = group["lr"] / (1 - beta1**n_steps), 1 / math.sqrt(1 - beta2**n_steps)
        plain = np.array(
            [step, correction, 1 - beta1, 1 - beta2, group["eps"], 0, group["weight_decay"]], np.float32
        )
        penalised = plain.copy()
        if self.regularizer:
            # The one penalty of the squared norm is linear in it, so its slope needs no sum.
            power = self.regularizer.power
            variable = torch.tensor(self.l1_norm, dtype=torch.float64, requires_grad=True)
            with torch.enable_grad():
                (slope,) = torch.autograd.grad(self.regularizer.of_sum(variable), variable)
            penalised[4 + power] += power * slope.item()
        return tuple(plain), tuple(penalised)


def update(slot: Slot, rates: tuple[np.float32, ...], n_threads: int) -> float:
    """Returns the new sum |w|."""
    stored: Any
    uses, slot.uses, stored = slot.uses, [], slot.parameter.grad
    if len(uses) > 1:
        uses = [(np.concatenate([use[0] for use in uses]), np.concatenate([use[1] for use in uses]))]
    if uses and stored is None:
        return update_from_product(slot.state, *uses[0], rates, slot.rounded, n_threads)
    gradient = stored.detach().to_dense()
    for inputs, outputs in uses:  # the parameter is also used outside its layer
        gradient = gradient + (torch.from_numpy(outputs).T @ torch.from_numpy(inputs)).view_as(gradient)
    return update_from_gradient(slot.state, gradient.contiguous().numpy().reshape(-1), rates)
