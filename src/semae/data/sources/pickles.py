"""Pickles of arrays and containers, read without running code."""

import collections
import pickle
from pathlib import Path
from typing import Any

import numpy as np

from semae.core.errors import SemaeError, reading


def from_buffer(buffer: Any, dtype: np.dtype, shape: Any = (), order: Any = "C") -> np.ndarray:
    # frombuffer refuses object arrays, whose bytes would be taken for pointers.
    data = buffer.encode("latin1") if isinstance(buffer, str) else buffer
    return np.frombuffer(data, dtype=dtype).reshape(shape, order=order)


# Stand-ins, so that a pickle cannot call numpy's own constructors with arguments of its choice.
NUMPY = {
    "_reconstruct": lambda *_: np.empty(0),
    "ndarray": None,
    "dtype": np.dtype,
    "scalar": lambda dtype, buffer: from_buffer(buffer, dtype)[()],
    "_frombuffer": from_buffer,
}
OTHERS = {
    ("_codecs", "encode"): lambda text, _: text.encode("latin1"),
    ("collections", "OrderedDict"): collections.OrderedDict,
    ("collections", "defaultdict"): collections.defaultdict,
    **{
        (module, kind.__name__): kind
        for module in ("builtins", "__builtin__")
        for kind in (list, dict, set, frozenset, tuple, int, float, bytes)
    },
}


class DataUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if module.partition(".")[0] == "numpy" and name in NUMPY:
            return NUMPY[name]
        if (module, name) in OTHERS:
            return OTHERS[module, name]
        raise SemaeError(f"the pickle asks for {module}.{name}; only arrays and containers are loaded.")


def load_pickle(path: Path) -> Any:
    with reading(path), path.open("rb") as file:
        return DataUnpickler(file, encoding="latin1").load()
