"""Where a job's seeds run: a seed per core beats a seed on all cores, and small networks share a GPU."""

import logging
import multiprocessing
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from semae.api.models import configured_model
from semae.core.errors import check_number
from semae.core.garbage_collection import collect_rarely
from semae.data.dataset import Dataset
from semae.experiments.console import show_messages
from semae.experiments.gpus import RUNS_PER_GPU, claimed, visible_gpus
from semae.experiments.identity import Run
from semae.experiments.ranks import is_distributed
from semae.numerics.threads import count_available_cores

# A weight, its two moments, and a copy while it is saved; then torch itself.
BYTES_PER_WEIGHT, BYTES_PER_PROCESS = 20, 6e8
# Past this size a step is bound by memory, so one seed on all cores is as fast, in a fraction of the space.
MOST_WEIGHTS = 40e6


def count_weights(model: Any, dataset: Dataset) -> float:
    import torch

    try:
        with torch.device("meta"):
            return sum(
                weight.numel()
                for weight in model.build(dataset.shapes if model.sequences else dataset.widths).parameters()
            )
    except (
        RuntimeError,
        AttributeError,
    ):  # it computes with its weights while it is built, or has no `build`
        return float("inf")


def count_workers(runs: list[Run], dataset: Dataset) -> int:
    trainer, model = runs[0].config["trainer"], configured_model(runs[0].config["model"])
    if trainer["workers"] != "auto":
        check_number("trainer.workers", trainer["workers"], 1, whole=True)
    # joblib's workers have their share of the cores already, and cannot start processes.
    if (
        multiprocessing.parent_process()
        or len(runs) == 1
        or "gradients" not in model.uses
        or is_distributed(trainer)
    ):
        return 1
    if trainer["workers"] != "auto":
        return min(trainer["workers"], len(runs))
    import psutil

    n_weights, gpus = count_weights(model, dataset), visible_gpus(trainer["accelerator"])
    is_small = n_weights <= MOST_WEIGHTS
    if gpus:
        places = (len(gpus) if trainer["devices"] == 1 else 1) * (RUNS_PER_GPU if is_small else 1)
    else:
        places = len(runs) if is_small else 1
    memory = int(os.environ.get("SLURM_MEM_PER_NODE", 0)) * 2**20 or psutil.virtual_memory().total / 2
    needed = BYTES_PER_WEIGHT * n_weights + BYTES_PER_PROCESS * (1 + 3 * bool(gpus))
    return max(1, min(count_available_cores(), len(runs), places, int(memory / needed)))


@contextmanager
def placed(run: Run, model: Any, dataset: Dataset) -> Iterator[dict[str, Any]]:
    """The run's trainer config, with a GPU of its own choosing if it has one device and there are GPUs."""
    trainer = run.config["trainer"]
    is_free = "gradients" in model.uses and trainer["devices"] == 1 and not is_distributed(trainer)
    gpus = visible_gpus(trainer["accelerator"]) if is_free else {}
    while gpus:
        from semae.training.hardware import probe_gpu

        with claimed(
            gpus, count_weights(model, dataset) <= MOST_WEIGHTS, run.folder.parent / ".locks"
        ) as index:
            if not probe_gpu(index):
                yield trainer | {"devices": [index]}
                return
        del gpus[index]
    yield trainer


def run_worker(n_threads: int, work: Callable[..., None], arguments: tuple[Any, ...]) -> None:
    def follow_parent() -> None:
        parent = multiprocessing.parent_process()
        assert parent is not None
        parent.join()
        os._exit(1)

    threading.Thread(target=follow_parent, daemon=True).start()
    collect_rarely()
    import torch

    torch.set_num_threads(n_threads)
    show_messages()
    logging.getLogger("semae.training.hardware").disabled = True  # the parent says why a GPU goes unused
    try:
        work(*arguments)
    except KeyboardInterrupt:
        os._exit(130)


@contextmanager
def helpers(
    n_workers: int, n_pending: int, work: Callable[..., None], arguments: tuple[Any, ...]
) -> Iterator[None]:
    """Run `work` in other processes too. They end with the block, or with this process if it is killed.

    Threads are divided by `n_workers` however few runs are pending, so a resumed job computes the same.
    """
    from semae.training.threads import torch_threads

    n_threads = max(1, count_available_cores() // n_workers)
    spawn = multiprocessing.get_context("spawn")
    processes = [
        spawn.Process(target=run_worker, args=(n_threads, work, arguments))
        for _ in range(min(n_workers, n_pending) - 1)
    ]
    for process in processes:
        process.start()
    try:
        with torch_threads(n_threads):
            yield
    finally:
        for process in processes:
            process.kill()
            process.join()
