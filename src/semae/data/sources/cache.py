"""Parsed features kept on disk until their source files change."""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import xxhash
from filelock import FileLock

from semae.core.atomic_files import open_atomically
from semae.core.checksums import file_checksum
from semae.core.version import VERSION
from semae.data.sources.source import cache_folder

log = logging.getLogger(__name__)


def cached(name: str, sources: Sequence[Path], parse: Callable[[], np.ndarray]) -> np.ndarray:
    """The array is memory-mapped, so parallel jobs share one copy. Its file's name ends in its checksum."""
    place = xxhash.xxh3_64_hexdigest(repr([str(path.resolve()) for path in sources]).encode())
    stamps = [(stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for stat in map(Path.stat, sources)]
    state = xxhash.xxh3_64_hexdigest(repr((stamps, VERSION)).encode())
    folder = cache_folder() / "parsed"
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / f"{name}-{place}.lock"):
        for path in folder.glob(f"{name}-{place}-{state}-*.npy"):
            if path.stem.endswith(file_checksum(path)):
                return np.load(path, mmap_mode="r")
            log.warning("%s is damaged, so its source is parsed again.", path)
        array = parse()
        for outdated in folder.glob(f"{name}-{place}-*.npy"):
            outdated.unlink()
        with open_atomically(written := folder / f"{name}-{place}-new.npy") as file:
            np.save(file, array)
        path = written.rename(folder / f"{name}-{place}-{state}-{file_checksum(written)}.npy")
        return np.load(path, mmap_mode="r")
