"""Hashes of Python source that comments, docstrings, formatting and file names do not change."""

import ast
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import xxhash

from semae.core.errors import SemaeError

# Their source is never hashed, so that upgrading a library changes no hash.
LIBRARIES = {"torch", "lightning", "pytorch_lightning", "torchmetrics", "sklearn", "scipy", "numpy"}
LIBRARIES |= sys.stdlib_module_names
IMPORT_FUNCTIONS = {"__import__", "import_module", "resolve_name", "get_class", "get_method", "get_object"}


def combine_hashes(hashes: Iterable[str]) -> str:
    """Independent of order and repetition, and empty for no hashes."""
    text = " ".join(sorted(set(filter(None, hashes))))
    return xxhash.xxh3_64_hexdigest(text.encode()) if text else ""


def hash_module_sources(module: str, local_only: bool = False) -> dict[Path, str]:
    """The syntax hash of each file that `module` is or imports, directly or indirectly.

    Imports of semae and of installed packages other than the module's own are not followed. With
    `local_only`, only import statements within the directory that holds the module's package are.
    """
    package = module.partition(".")[0]
    root = find_import_root(package)
    if root is None:
        raise SemaeError(f"Cannot import {package}. Is its folder the current one, or on PYTHONPATH?")

    def find_root(imported_package: str) -> Path | None:
        if imported_package == package:
            return root
        if imported_package == "semae" or not imported_package.isidentifier():
            return None
        if not is_installed(root) and (
            (root / imported_package).is_dir() or find_module_file(imported_package, root)
        ):
            return root
        if local_only or imported_package in LIBRARIES:
            return None
        other_root = find_import_root(imported_package)
        return None if other_root is None or is_installed(other_root) else other_root

    hashes, visited, pending = {}, set(), list(get_module_and_parents(module))
    while pending:
        if (name := pending.pop()) in visited:
            continue
        visited.add(name)
        if (directory := find_root(name.partition(".")[0])) and (path := find_module_file(name, directory)):
            hashes[path], imports, dynamic_imports = parse_source(path, name)
            pending += imports if local_only else imports + dynamic_imports
    return hashes


def is_installed(root: Path) -> bool:
    return root.name in ("site-packages", "dist-packages")


def find_import_root(package: str) -> Path | None:
    """The directory that holds a top-level package or module, which is not imported for this."""
    with suppress(ValueError):  # a module without a spec, such as a script's __main__
        if package.isidentifier() and (spec := find_spec(package)):
            location = next(iter(spec.submodule_search_locations or ()), spec.origin)
            return Path(location).parent if location else None
    return None


def find_module_file(module: str, root: Path) -> Path | None:
    stem = root.joinpath(*module.split("."))
    return next((path for path in (stem / "__init__.py", stem.with_suffix(".py")) if path.is_file()), None)


def get_module_and_parents(module: str) -> Iterator[str]:
    while module:
        yield module
        module = module.rpartition(".")[0]


@cache
def parse_source(path: Path, module: str) -> tuple[str, list[str], list[str]]:
    """The file's syntax hash, which is empty if it has no code, and the modules that it may import: by a
    statement, and by passing a string literal to one of `IMPORT_FUNCTIONS`.

    The cache keeps the first version that the process read, as `import` does. Stored runs hold these
    hashes, so the normalization must not change.
    """
    package = module.split(".")[: None if path.name == "__init__.py" else -1]
    imports: list[str] = []
    dynamic_imports: list[str] = []

    def normalize_ast(node: Any) -> Any:
        if type(node) is list:
            return [normalized for child in node if (normalized := normalize_ast(child)) is not ...]
        if not isinstance(node, ast.AST):
            return node
        if type(node) is ast.Expr and type(node.value) is ast.Constant:  # a docstring
            return ...
        if (
            type(node) is ast.Call
            and getattr(node.func, "attr", getattr(node.func, "id", "")) in IMPORT_FUNCTIONS
        ):
            names = [getattr(argument, "value", None) for argument in node.args[:1]]
            dynamic_imports.extend(name.partition(":")[0] for name in names if isinstance(name, str))
        elif type(node) is ast.Import:
            imports.extend(alias.name for alias in node.names)
        elif type(node) is ast.ImportFrom:
            base = [
                *package[: len(package) + 1 - node.level] * bool(node.level),
                *filter(None, [node.module]),
            ]
            imports.extend(".".join([*base, alias.name]) for alias in node.names)
            # The imported file has its own hash, and its path changes when it moves.
            if (
                node.level
                or base[0] == "semae"
                or find_module_file(".".join(base), path.parents[len(package)])
            ):
                return [(alias.name, alias.asname) for alias in node.names]
        # Newer versions of Python add fields that are empty in older code.
        fields = [(name, normalize_ast(getattr(node, name, None))) for name in node._fields]
        return [type(node).__name__, *(field for field in fields if field[1] is not None and field[1] != [])]

    body = normalize_ast(ast.parse(path.read_bytes(), path).body)
    static_modules, dynamic_modules = (
        [name for imported in names for name in get_module_and_parents(imported)]
        for names in (imports, dynamic_imports)
    )
    return xxhash.xxh3_64_hexdigest(ascii(body).encode()) if body else "", static_modules, dynamic_modules
