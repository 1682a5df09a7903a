"""Thread pools for array work, and their share of the cores."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from typing import Any

from threadpoolctl import threadpool_limits

MAX_THREADS = 8
blas_limits_lock = threading.Lock()
blas_limits: list[Any] = []


def count_available_cores() -> int:
    """Launchers grant a job its cores through OMP_NUM_THREADS or the affinity mask."""
    core_count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for name in ("OMP_NUM_THREADS", "SLURM_CPUS_PER_TASK"):
        if os.environ.get(name, "").isdecimal():
            core_count = min(core_count, int(os.environ[name]))
    return max(1, core_count)


@contextmanager
def use_single_blas_thread() -> Iterator[None]:
    """The limit is process-wide, so the last thread to exit restores the original."""
    with blas_limits_lock:
        blas_limits.append(threadpool_limits(1, "blas"))
    try:
        yield
    finally:
        with blas_limits_lock:
            blas_limits.pop().restore_original_limits()


def map_in_threads[Item, Result](function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """One item per core, with BLAS single-threaded.

    That also parallelizes the work outside BLAS, and keeps NumPy's and SciPy's BLAS pools from contending.
    """
    items = list(items)
    if len(items) < 2:
        return [function(item) for item in items]
    with use_single_blas_thread(), ThreadPoolExecutor(min(count_available_cores(), MAX_THREADS)) as pool:
        futures = [pool.submit(copy_context().run, function, item) for item in items]
        return [future.result() for future in futures]


def map_in_threads_if_idle[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item]
) -> list[Result]:
    """`map_in_threads`, unless the process has another thread, which the limit on BLAS would affect."""
    threads = [thread for thread in threading.enumerate() if not type(thread).__module__.startswith("tqdm")]
    return map_in_threads(function, items) if len(threads) == 1 else [function(item) for item in items]
