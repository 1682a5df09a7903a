"""torch's own threads. They spin between its operations, so a second pool would fight them for the cores."""

import ctypes
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import torch

Task = ctypes.CFUNCTYPE(None, ctypes.c_int64, ctypes.c_int64, ctypes.c_void_p)


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@cache
def parallel_for() -> Any:
    """Part of torch's stable C interface, which has no Python binding."""
    function = ctypes.CDLL("torch_cpu" if os.name == "nt" else torch._C.__file__).torch_parallel_for
    function.argtypes = [ctypes.c_int64, ctypes.c_int64, ctypes.c_int64, Task, ctypes.c_void_p]
    return function


def on_threads(work: Callable[[int], float], count: int) -> list[float]:
    """work(0) to work(count - 1) side by side, as far as they release the GIL."""
    results, errors = {}, []

    def run(begin: int, end: int, _: Any) -> None:
        try:
            for index in range(begin, end):
                results[index] = work(index)
        except BaseException as error:  # ctypes would print it and carry on
            errors.append(error)

    parallel_for()(0, count, 1, Task(run), None)
    if errors:
        raise errors[0]
    return [results[index] for index in range(count)]
