"""Faster arithmetic for a network's layers, without touching its definition."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from torch import Tensor, nn


@contextmanager
def rerouted(layers: Collection[nn.Module], forward: Callable[[Any, Tensor], Tensor]) -> Iterator[None]:
    """Let the layers compute through `forward` for a while."""
    for layer in layers:
        vars(layer)["forward"] = partial(forward, layer)
    try:
        yield
    finally:
        for layer in layers:
            del vars(layer)["forward"]
