"""The safetensors layout, written to an open file and read through a memory map.

The library copies every array on reading. On writing it either copies them or creates a temporary file of
its own, which a killed process leaves behind.
"""

import json
from typing import IO

import numpy as np

from semae.core.errors import SemaeError

MAX_HEADER_BYTES = 100_000_000  # the library's limit


def write_arrays(file: IO[bytes], arrays: dict[str, np.ndarray], metadata: dict[str, str]) -> None:
    """Arrays with the largest items come first, which aligns each of them without padding."""
    names = sorted(arrays, key=lambda name: -arrays[name].itemsize)
    entries: dict[str, object] = {"__metadata__": metadata}
    offset = 0
    for name in names:
        array = arrays[name]
        entries[name] = {
            "dtype": format_dtype(array.dtype),
            "shape": array.shape,
            "data_offsets": [offset, offset := offset + array.nbytes],
        }
    header = json.dumps(entries, separators=(",", ":")).encode()
    header += b" " * (-len(header) % 8)
    if len(header) > MAX_HEADER_BYTES:
        raise SemaeError(
            f"The model's plain values take {len(header):,} bytes, past the limit of {MAX_HEADER_BYTES:,}. "
            "Store long lists of numbers as arrays."
        )
    file.write(len(header).to_bytes(8, "little") + header)
    for name in names:
        file.write(arrays[name].reshape(-1).view(np.uint8).data)


def map_arrays(file: IO[bytes]) -> dict[str, np.ndarray]:
    """Copy-on-write views of the arrays in a file that the library has validated."""
    content = np.asarray(np.memmap(file, mode="c"))
    start = 8 + int(content[:8].view("<u8")[0])
    return {
        name: content[start:][slice(*entry["data_offsets"])]
        .view(parse_dtype(entry["dtype"]))
        .reshape(entry["shape"])
        for name, entry in json.loads(content[8:start].tobytes()).items()
        if name != "__metadata__"
    }


def format_dtype(dtype: np.dtype) -> str:
    if dtype.itemsize > 8:
        raise SemaeError(f"A model file cannot hold an array of {dtype}; convert it to float64.")
    return "BOOL" if dtype.kind == "b" else f"{dtype.kind.upper()}{8 * dtype.itemsize}"


def parse_dtype(name: str) -> str:
    return "?" if name == "BOOL" else f"<{name[0].lower()}{int(name[1:]) // 8}"
