"""Timing, peak memory and printing for the benchmarks."""

import contextlib
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import psutil
from tabulate import tabulate

SEMAE = [str(Path(sys.executable).with_name("semae"))]


@dataclass
class Process:
    seconds: float
    gigabytes: float  # the peak over the process and its children, without mapped files
    output: str


def run(*command):
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start, peak = time.perf_counter(), 0
        process = psutil.Popen([str(part) for part in command], stdout=output, stderr=errors)
        family, checks = [process], 0
        while process.poll() is None:
            with contextlib.suppress(psutil.Error):
                family = family if checks % 25 else [process, *process.children(recursive=True)]
                memory = [member.memory_info() for member in family]
                peak = max(peak, sum(one.rss - getattr(one, "shared", 0) for one in memory))
            checks += 1
            time.sleep(0.02)
        seconds = time.perf_counter() - start
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            raise subprocess.SubprocessError(errors.read())
        return Process(seconds, peak / 1e9, output.read())


def timed(function, repeats=1):
    """The least time, and the result."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = function()
        times.append(time.perf_counter() - start)
    return min(times), result


def compared(work, baseline, theirs, ours, **more):
    return {
        "work": work,
        "baseline": baseline,
        "baseline s": theirs,
        "semae s": ours,
        "ratio": theirs / ours,
    } | more


def show(rows, digits=3):
    print(tabulate(rows, "keys", "pipe", floatfmt=f".{digits}g"), end="\n\n", flush=True)


def main(parts):
    """Run the parts that the command line names, or all of them, each with a scratch folder."""
    for part in parts:
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            with tempfile.TemporaryDirectory() as folder:
                show(list(part(Path(folder))))
