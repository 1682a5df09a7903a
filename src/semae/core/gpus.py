"""Whether a GPU that torch counts can be used."""

import warnings
from functools import cache

import torch


@cache
def probe_gpu(index: int) -> str | None:
    """torch also counts a card whose driver is too old, or for which it has no kernels."""
    try:
        with warnings.catch_warnings(action="ignore"):
            torch.ones(1, device=f"cuda:{index}").add(1).item()
    except Exception as error:
        return str(error).strip().partition("\n")[0].partition(" Please ")[0]
    return None
