"""Objects as a JSON tree and a set of arrays, and back. A tree cannot cause foreign code to be imported."""

import sys
from annotationlib import Format, get_annotations
from dataclasses import field
from functools import cache
from importlib.machinery import PathFinder
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, ClassVar, Self, get_origin

import numpy as np

from semae.core.errors import SemaeError, listed
from semae.core.tags import TAGS

Arrays = dict[str, np.ndarray]
TAG_OF = {place: tag for tag, place in TAGS.items()}


class Storable:
    """Goes into a model file. It may hold numeric arrays, plain values, Storables, and lists or dicts.

    A class in `semae.core.tags` saves the attributes that it annotates, and no others. Any other class saves
    each attribute that does not start with an underscore.
    """

    def state(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        restored = object.__new__(cls)
        vars(restored).update(state)
        return restored

    def on_load(self, path: Path, checksum: str, allow_changed_code: bool) -> None:
        """Called on the root object of the file at `path`, once it is restored."""

    def verify_code(self) -> bool:
        """Raises a SemaeError if a custom class's results have changed. False if nothing is checked."""
        return False


def learned() -> Any:
    """Declares an attribute of a dataclass that `fit` sets."""
    return field(init=False, repr=False, compare=False)


def place_of(kind: type) -> str:
    return f"{kind.__module__}:{kind.__qualname__}"


@cache
def declared(kind: type) -> set[str]:
    return {
        name
        for base in kind.__mro__
        for name, annotation in get_annotations(base, format=Format.FORWARDREF).items()
        if get_origin(annotation) is not ClassVar
    }


def check_declared(tag: str, kind: type, state: dict[str, Any]) -> None:
    if tag in TAGS and (unknown := [name for name in state if name not in declared(kind)]):
        raise SemaeError(f"{kind.__name__} does not declare the attribute {listed(unknown)}.")


def encode(value: Any, arrays: Arrays, keep_tuples: bool = False) -> Any:
    """Tuples become lists, except in a custom class, where code may tell them apart."""
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        name = str(len(arrays))
        arrays[name] = np.asarray(value, value.dtype.newbyteorder("<"), order="C")
        return {"array": name}
    if isinstance(value, Storable):
        tag, state = TAG_OF.get(place_of(type(value)), place_of(type(value))), value.state()
        check_declared(tag, type(value), state)
        return {
            "tag": tag,
            "state": {name: encode(item, arrays, tag not in TAGS) for name, item in state.items()},
        }
    if isinstance(value, dict):
        return {"items": [[key, encode(item, arrays, keep_tuples)] for key, item in value.items()]}
    if isinstance(value, list | tuple):
        items = [encode(item, arrays, keep_tuples) for item in value]
        return {"tuple": items} if keep_tuples and isinstance(value, tuple) else items
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, type) and is_lightning_module(value):
        return {"module": TAG_OF.get(place_of(value), place_of(value))}
    raise SemaeError(f"A {type(value).__name__} cannot go into a model file; keep arrays and plain values.")


def decode(node: Any, arrays: Arrays) -> Any:
    if isinstance(node, list):
        return [decode(item, arrays) for item in node]
    if not isinstance(node, dict):
        return node
    if "array" in node:
        return arrays[node["array"]]
    if "tuple" in node:
        return tuple(decode(node["tuple"], arrays))
    if "items" in node:
        return {
            tuple(key) if isinstance(key, list) else key: decode(item, arrays) for key, item in node["items"]
        }
    tag = node.get("tag") or node["module"]
    kind = resolve_name(TAGS[tag]) if tag in TAGS else untagged_class(tag)
    if not isinstance(kind, type) or not (
        is_lightning_module(kind) if "module" in node else issubclass(kind, Storable)
    ):
        raise SemaeError(f"{tag} is not a semae model class.")
    if "module" in node:
        return kind
    state = {name: decode(item, arrays) for name, item in node["state"].items()}
    check_declared(tag, kind, state)
    return kind.from_state(state)  # type: ignore[attr-defined]


def is_lightning_module(kind: type) -> bool:
    """By name, since importing Lightning takes seconds."""
    return any(base.__name__ == "LightningModule" for base in getattr(kind, "__mro__", ()))


def untagged_class(place: str) -> Any:
    module, _, name = place.partition(":")
    # Importing runs code, so a file may only cause the import of semae's own models.
    if module.startswith(("semae.novelty.", "semae.retrieval.", "semae.data.")):
        return resolve_name(place)
    if module in sys.modules:
        return vars(sys.modules[module]).get(name)
    if PathFinder.find_spec(module.partition(".")[0]) is None:  # the file has moved since
        found = [vars(one).get(name) for one in list(sys.modules.values()) if hasattr(one, "__dict__")]
        models = {one for one in found if isinstance(one, type) and not one.__module__.startswith("semae.")}
        models = {one for one in models if issubclass(one, Storable) or is_lightning_module(one)}
        if len(models) == 1:
            return models.pop()
    raise SemaeError(
        f"the model's class is in module {module!r}. If you trust it, import it first "
        f"(on the command line: --import {module})."
    )
