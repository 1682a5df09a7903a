"""Spreading runs over the visible GPUs, whichever launcher started them. A run holds a lock on its place."""

import os
import time
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

# A small network leaves a GPU idle between its kernels, so this many runs share one.
RUNS_PER_GPU = 4
VISIBLE, EXPORTED_DEVICES = "CUDA_VISIBLE_DEVICES", "SEMAE_VISIBLE_DEVICES"


def visible_gpus(accelerator: str) -> dict[int, str]:
    """Their UUIDs by index: under SLURM, jobs on one node all call their own GPU number 0."""
    if accelerator not in ("auto", "gpu", "cuda"):
        return {}
    import torch

    try:
        with warnings.catch_warnings(action="ignore"):
            return {
                one: str(torch.cuda.get_device_properties(one).uuid)
                for one in range(torch.cuda.device_count())
            }
    except Exception:  # CUDA does not start, and the run will say why
        return {}


@contextmanager
def claimed(gpus: Mapping[int, str], is_small: bool, locks: Path) -> Iterator[int]:
    """The index of the least busy GPU. It waits while all are full, and a large network fills one."""
    places = [(slot, index) for slot in range(RUNS_PER_GPU if is_small else 1) for index in gpus]
    while True:
        for slot, index in places:
            lock = FileLock(locks / f"gpu-{gpus[index]}-{slot}")
            try:
                lock.acquire(blocking=False)
            except Timeout:
                continue
            try:
                yield index
            finally:
                lock.release()
            return
        time.sleep(0.2)


def export_visible_devices() -> None:
    """submitit's local executor hides every GPU from its jobs, unless it is told how many each should get."""
    os.environ[EXPORTED_DEVICES] = os.environ.get(VISIBLE, "all")


def restore_visible_devices() -> None:
    if os.environ.get("SUBMITIT_EXECUTOR") == "local" and os.environ.get(VISIBLE) == "":
        os.environ[VISIBLE] = os.environ.get(EXPORTED_DEVICES, "")
        if os.environ[VISIBLE] == "all":
            del os.environ[VISIBLE]
