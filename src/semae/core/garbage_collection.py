"""Python's garbage collector, which would cost a command over a second during its imports and at its exit."""

import gc
import sys


def collect_rarely() -> None:
    gc.set_threshold(1_000_000)


def skip_last_collection() -> None:
    # triton, which comes with torch's CUDA build, would then print a page about leaked objects.
    if "triton" not in sys.modules:
        gc.freeze()
