"""The accelerator and precision that `auto` stands for."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import torch

from semae.core.errors import SemaeError
from semae.core.gpus import probe_gpu
from semae.training.setup import precision_name

log = logging.getLogger(__name__)


@cache
def fall_back(trouble: str) -> None:
    log.warning("Training on the CPU, since the GPU cannot be used: %s", trouble)


def accelerator_for(wanted: str, index: int) -> str:
    if wanted in ("auto", "gpu", "cuda") and torch.cuda.device_count():
        if not (trouble := probe_gpu(index)):
            return "cuda"
        if wanted != "auto":
            raise SemaeError(f"The accelerator is {wanted!r}, but the GPU cannot be used: {trouble}")
        fall_back(trouble)
    if wanted in ("auto", "gpu", "mps") and torch.backends.mps.is_available():
        return "mps"
    if wanted not in ("auto", "cpu"):
        raise SemaeError(f"The accelerator is {wanted!r}, but torch finds no such device.")
    return "cpu"


def hardware_for(arguments: dict[str, Any]) -> dict[str, Any]:
    accelerator, devices = arguments.get("accelerator", "auto"), arguments.get("devices", 1)
    if isinstance(accelerator, str):
        own = devices if isinstance(devices, list) else range(devices)
        rank = int(os.environ.get("LOCAL_RANK", os.environ.get("SLURM_LOCALID", 0)))
        accelerator = accelerator_for(accelerator, own[rank % len(own)])
    precision = precision_name(arguments.get("precision", "auto"))
    if precision == "auto" and accelerator == "cuda":
        precision = "bf16-mixed" if torch.cuda.is_bf16_supported(including_emulation=False) else "16-mixed"
    elif precision == "auto":
        precision = "32-true"
    if accelerator == "cpu" and precision == "16-mixed":
        raise SemaeError("fp16 needs a GPU. On the CPU, use precision bf16.")
    return {"accelerator": accelerator, "precision": precision}


def no_gpu() -> bool:
    return False


@contextmanager
def without_cuda() -> Iterator[None]:
    """Lightning and torch start CUDA whenever it is available, even for work on the CPU.

    CUDA_VISIBLE_DEVICES would not do: it is read once, and would hide the GPUs from later runs too.
    """
    if torch.cuda.is_initialized() or (is_available := torch.cuda.is_available) is no_gpu:
        yield
        return
    torch.cuda.is_available = no_gpu
    try:
        yield
    finally:
        torch.cuda.is_available = is_available
