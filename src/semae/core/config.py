"""Objects from configs, through Hydra's `instantiate`, for the command line and Python alike."""

import copy
import inspect
from annotationlib import Format
from collections.abc import Collection, Iterator, Mapping
from functools import cache, partial
from importlib.resources import files
from pkgutil import resolve_name
from typing import Any, cast

from semae.core.errors import SemaeError, check_choice, listed

Config = dict[str, Any]
# Keys that describe a config to semae. A class gets them only if it has a parameter of that name.
LABELS = ("name", "job")


def target_of(config: Config) -> Any:
    try:
        return resolve_name(config["_target_"])
    except (ImportError, AttributeError, ValueError) as error:
        raise SemaeError(f"Cannot import {config['_target_']}: {error}.") from None


def parameters_of(target: Any) -> Mapping[str, inspect.Parameter]:
    try:
        return inspect.signature(target, annotation_format=Format.FORWARDREF).parameters
    except ValueError:  # a built-in
        return inspect.signature(lambda **anything: None).parameters


def check_settings(target: Any, names: Collection[str]) -> None:
    known = parameters_of(target)
    if not any(one.kind is one.VAR_KEYWORD for one in known.values()) and (
        unknown := [name for name in names if name not in known and not name.startswith("_")]
    ):
        raise SemaeError(f"{target.__name__} has no setting {listed(unknown)}; it has {listed(known, 50)}.")


def checked(node: Any) -> Any:
    """A resolved config as Hydra should see it, without labels."""
    if isinstance(node, list):
        return [checked(item) for item in node]
    if not isinstance(node, dict):
        return node
    if "_target_" in node:
        target = target_of(node)
        node = {
            key: value for key, value in node.items() if key not in LABELS or key in parameters_of(target)
        }
        check_settings(target, node)
    return {key: checked(value) for key, value in node.items()}


def factory(config: Config) -> partial[Any]:
    """`_target_` with the other keys as its arguments, ready to be called with more."""
    from hydra.errors import InstantiationException  # here, since scoring should not wait for Hydra
    from hydra.utils import instantiate

    # The config is resolved already, so this is text, as in a file's name. Hydra would resolve it again.
    texts = {key: value for key, value in config.items() if isinstance(value, str) and "${" in value}
    try:
        make = instantiate(checked(config | dict.fromkeys(texts)), _partial_=True, _convert_="all")
    except InstantiationException as error:
        raise SemaeError(str(error.__cause__ or error)) from error
    make.keywords.update({key: text for key, text in texts.items() if key in make.keywords})
    return make


def build(config: Config) -> Any:
    make = factory(config)
    return make if config.get("_partial_") else make()


def find_target_nodes(node: Any) -> Iterator[Config]:
    """Every config with a `_target_` in `node`, at any depth."""
    if isinstance(node, dict) and "_target_" in node:
        yield node
    for child in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
        yield from find_target_nodes(child)


def targets(node: Any) -> Iterator[str]:
    return (config["_target_"] for config in find_target_nodes(node))


def entries(config: Config | None, group: str) -> dict[str, Config]:
    """The callbacks or loggers of a group, which holds one object or several by name."""
    if config and "_target_" in config:
        return {group: config}
    found = {name: entry for name, entry in (config or {}).items() if entry is not None}
    if unknown := [
        name for name, entry in found.items() if not isinstance(entry, dict) or "_target_" not in entry
    ]:
        raise SemaeError(f"{group}.{unknown[0]} has no effect without a _target_ that names a class.")
    return found


@cache
def options(group: str) -> list[str]:
    names = [file.name for file in (files("semae.conf") / group).iterdir()]
    return sorted(name.removesuffix(".yaml") for name in names if name.endswith(".yaml"))


@cache
def option(group: str, name: str) -> Config:
    """What `group=name` selects, without Hydra's global state, which a caller may be using."""
    from omegaconf import OmegaConf

    check_choice(group, name, options(group))
    text = (files("semae.conf") / group / f"{name}.yaml").read_text(encoding="utf-8")
    return cast(Config, OmegaConf.to_container(OmegaConf.create(text)))


def settings_of(config: Config) -> Config:
    return {key: value for key, value in config.items() if key not in (*LABELS, "_target_", "_partial_")}


def chosen(group: str, value: Any) -> Any:
    """The config that a name, or {"name": ..., **changes}, stands for. An object stands for itself."""
    if value is not None and not isinstance(value, str | dict):
        return value
    changes = dict(value) if isinstance(value, dict) else {"name": value or "none"}
    if any(targets(changes)):  # such a value may have come from a model file
        raise SemaeError(f"Give the {group} as a name or an object; _target_ is for config files.")
    return copy.deepcopy(option(group, changes.pop("name", None))) | changes
