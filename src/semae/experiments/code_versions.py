"""The version of each piece of code behind a run. A finished run is repeated when one of them changes.

| key | value |
| --- | --- |
| `source/semae` | "released", or a hash of semae's source if it has been edited |
| `algorithm/novelty`, `algorithm/retrieval` | the `ALGORITHM_VERSION` of the pipeline module |
| `algorithm/GROUP/NAME/CLASS` | the `ALGORITHM_VERSION` of the model, data source or regularizer |
| `source/GROUP/NAME/CLASS` | a hash of a custom class's source, or the import path of a library's class |
"""

from collections.abc import Iterator
from importlib import import_module
from typing import Any

from semae.core.config import Config, find_target_nodes, target_of
from semae.core.source_hashes import LIBRARIES, combine_hashes, hash_module_sources
from semae.experiments.config_validation import active_callbacks
from semae.experiments.package_source import get_package_source_version
from semae.training.model import Model

CodeVersions = dict[str, int | str]
FIRST_ALGORITHM_VERSION = 1
# Hydra's helpers that return the object named by their `path` argument.
PATH_RESOLVERS = {f"hydra.utils.get_{name}" for name in ("class", "method", "static_method", "object")}


def get_code_versions(config: Config, settings: Config, model: Model) -> CodeVersions:
    versions: CodeVersions = {
        "source/semae": get_package_source_version(),
        f"algorithm/{model.job}": import_module(f"semae.{model.job}.pipeline").ALGORITHM_VERSION,
    }
    for component, node in get_components(config, settings).items():
        if (group := component.partition("/")[0]) in ("model", "data", "regularizer"):
            owner = target_of(node)
            if group == "model" and (type(model) is owner or not hasattr(owner, "ALGORITHM_VERSION")):
                owner = model  # a LightningModule without a version has that of its adapter
            key = f"algorithm/{component}/{get_class_name(node['_target_'])}"
            versions[key] = getattr(owner, "ALGORITHM_VERSION", FIRST_ALGORITHM_VERSION)
        for import_path in sorted(set(find_import_paths(node))):
            if not import_path.startswith("semae."):
                key = f"source/{component}/{get_class_name(import_path)}"
                versions[key] = f"{versions.get(key, '')} {get_source_version(import_path)}".strip()
    return versions


def get_components(config: Config, settings: Config) -> dict[str, Config]:
    """The parts of `config` that can name code behind a result, by "GROUP/NAME"."""
    nodes: dict[tuple[str, str], Config] = {
        (group, config[group].get("name", group)): config[group]
        for group in ("model", "data", "regularizer", "optimizer", "scheduler")
        if group in settings and group in config
    }
    nodes |= {("trainer", key): config["trainer"][key] for key in settings.get("trainer", {})}
    nodes |= {("callbacks", name): node for name, node in active_callbacks(config).items()}
    nodes |= {
        ("metrics", name): {"_target_": node} if isinstance(node, str) else node
        for name, node in config["metrics"].items()
    }
    return {f"{group}/{name}": node for (group, name), node in nodes.items()}


def find_import_paths(node: Any) -> Iterator[str]:
    for config in find_target_nodes(node):
        is_resolver = config["_target_"] in PATH_RESOLVERS and "path" in config
        yield config["path" if is_resolver else "_target_"]


def get_class_name(import_path: str) -> str:
    return import_path.rpartition(".")[2]


def get_module_name(import_path: str) -> str:
    return import_path.rpartition(".")[0] or import_path


def get_source_version(import_path: str) -> str:
    if import_path.partition(".")[0] in LIBRARIES:
        return import_path
    return combine_hashes(hash_module_sources(get_module_name(import_path)).values())


def includes_versions(stored: CodeVersions, expected: CodeVersions) -> bool:
    """`stored` may cover more metrics, and lacks a version that was introduced after it was written."""
    return all(stored.get(key, FIRST_ALGORITHM_VERSION) == version for key, version in expected.items())
