"""The global generators, seeded for code that draws from them, and then left as they were."""

import random
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module

import numpy as np


def seed_host(seed: int) -> None:
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(seed)
    np.random.seed(seed % 2**32)
    random.seed(seed)


@contextmanager
def seeded(seed: int, may_import_torch: bool = True) -> Iterator[None]:
    """Lightning's seed_everything would set environment variables and touch every GPU."""
    if may_import_torch:
        import_module("torch")
    with ExitStack() as stack:
        if torch := sys.modules.get("torch"):
            stack.callback(torch.set_rng_state, torch.get_rng_state())
        stack.callback(np.random.set_state, np.random.get_state())
        stack.callback(random.setstate, random.getstate())
        seed_host(seed)
        yield
