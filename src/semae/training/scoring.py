"""A network's score terms, always in fp32: bf16 would merge scores that differ by half a percent.

Nothing here changes a network that is in evaluation mode, so threads may share one.
"""

import platform
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from semae.core.errors import SemaeError
from semae.core.private_apis import apply_onednn_linear
from semae.data.dataset import Views, count_rows, flat_width
from semae.numerics.blocks import split_into_blocks

ONEDNN = torch.backends.mkldnn.is_available() and platform.machine().lower() in ("x86_64", "amd64")
# Below this many weights, a layer's time goes to Python and not to arithmetic.
LARGE_LAYER = 2**15
Terms = dict[str, Tensor]


class OneDNN(TorchFunctionMode):
    """On AMD processors, large linear layers are twice as fast this way as by torch's fp32 default."""

    def __torch_function__(self, function: Any, kinds: Any, arguments: Any = (), options: Any = None) -> Any:
        if function is nn.functional.linear and len(arguments) == 3 and not torch.is_grad_enabled():
            inputs, weight, _ = arguments
            fits = inputs.ndim > 1 and inputs.numel() and inputs.shape[-1:] == weight.shape[1:]
            if fits and weight.numel() >= LARGE_LAYER and inputs.dtype is weight.dtype is torch.float32:
                return apply_onednn_linear(*arguments)
        return function(*arguments, **options or {})


def device_of(network: nn.Module) -> torch.device:
    return next((weight.device for weight in network.parameters()), torch.device("cpu"))


@contextmanager
def evaluating(network: nn.Module) -> Iterator[None]:
    """Evaluation mode, without gradients or autocast. Layers that were frozen in that mode stay in it."""
    training = [module for module in network.modules() if module.training] if network.training else []
    with ExitStack() as stack:
        stack.enter_context(torch.no_grad())
        if (device := device_of(network).type) != "meta":
            stack.enter_context(torch.autocast(device, enabled=False))
        for module in training:
            module.training = False
            stack.callback(setattr, module, "training", True)
        yield


def terms_of(network: nn.Module, features: Mapping[str, Tensor]) -> Terms:
    """A network gives a score for each row, or named terms whose sum is the score."""
    n_rows = len(next(iter(features.values())))
    with evaluating(network), ExitStack() as stack:
        is_large = n_rows > 4 and any(weight.numel() >= LARGE_LAYER for weight in network.parameters())
        if ONEDNN and is_large and device_of(network).type == "cpu":
            stack.enter_context(OneDNN())
        terms = named(network(features))
    for name, term in terms.items():
        if (shape := tuple(getattr(term, "shape", ()))) != (n_rows,):
            raise SemaeError(
                f"{type(network).__name__} gave {name!r} of shape {shape} for {n_rows} rows; a score "
                "or a term needs one value per row."
            )
    return {name: term.float() for name, term in terms.items()}


def named(output: Any) -> Terms:
    return dict(output) if isinstance(output, Mapping) else {"total": output}


def total(terms: Terms) -> Tensor:
    return torch.stack(list(terms.values())).sum(dim=0)


def score_terms(network: nn.Module, views: Views) -> dict[str, np.ndarray]:
    blocks = [
        terms_of(network, {name: torch.from_numpy(view[rows]) for name, view in views.items()})
        for rows in split_into_blocks(count_rows(views), sum(map(flat_width, views.values())))
    ]
    return {name: np.concatenate([block[name].numpy() for block in blocks]) for name in blocks[0]}
