"""Whether semae's own source is as released. An edited copy repeats its runs, whichever file was edited."""

import json
from functools import cache
from pathlib import Path

import xxhash

from semae.core.config import option
from semae.core.output import read_json
from semae.core.source_hashes import combine_hashes, parse_source
from semae.experiments.config_validation import DEFAULTS

PACKAGE_DIRECTORY = Path(__file__).parents[1]
RELEASED_HASHES_PATH = Path(__file__).with_name("released_source.json")
RELEASED = "released"
# These compute no result of a run. Every other file counts, so a new one is covered without being listed.
EXCLUDED_PREFIXES = ("auditing/", "cli/", "report/", "core/version.py")


@cache
def get_package_source_version() -> str:
    """`RELEASED`, or the syntax hash of the edited source. Equal bytes spare parsing it."""
    released = read_json(RELEASED_HASHES_PATH)
    if compute_byte_hash() == released["bytes"]:
        return RELEASED
    return RELEASED if (syntax_hash := compute_syntax_hash()) == released["syntax"] else syntax_hash


def find_source_files() -> dict[str, Path]:
    """By module name."""
    paths = {path.relative_to(PACKAGE_DIRECTORY).as_posix(): path for path in PACKAGE_DIRECTORY.rglob("*.py")}
    return {
        f"semae/{name}".removesuffix(".py").removesuffix("/__init__").replace("/", "."): path
        for name, path in paths.items()
        if not name.startswith(EXCLUDED_PREFIXES) and path.stem.isidentifier() and path.stat().st_size
    }


def hash_default_options() -> str:
    """A run's identity holds only departures from these options, so their values count as source."""
    options = [option(group, name) for group, name in (DEFAULTS | {"trainer": "default"}).items()]
    return xxhash.xxh3_64_hexdigest(json.dumps(options, sort_keys=True).encode())


def compute_byte_hash() -> str:
    hashes = [xxhash.xxh3_64_hexdigest(path.read_bytes()) for path in find_source_files().values()]
    return combine_hashes([*hashes, hash_default_options()])


def compute_syntax_hash() -> str:
    hashes = [parse_source(path, module)[0] for module, path in find_source_files().items()]
    return combine_hashes([*hashes, hash_default_options()])


def compute_source_hashes() -> dict[str, str]:
    """What `RELEASED_HASHES_PATH` holds for the source as it is."""
    return {"bytes": compute_byte_hash(), "syntax": compute_syntax_hash()}
