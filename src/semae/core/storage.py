"""The model file: safetensors arrays, a JSON description of the objects that own them, and a checksum."""

import json
import zipfile
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import IO, Any

import numpy as np
import xxhash
from safetensors import SafetensorError, safe_open

from semae.core.atomic_files import get_open_file_path, open_atomically
from semae.core.errors import SemaeError, check_exists, describe, reading
from semae.core.migrations import MODEL_FORMAT, check_readable, current_model
from semae.core.run_files import check_not_a_runs
from semae.core.safetensors_io import map_arrays, write_arrays
from semae.core.state import Arrays, Storable, decode, encode
from semae.core.version import VERSION

MODEL, INDEX = "model", "index"


def save(value: Storable, path: str | Path) -> None:
    check_kind(Path(path), MODEL)
    with open_atomically(Path(path)) as file:
        write(value, file, MODEL)


def write(value: Storable, file: IO[bytes], kind: str) -> str:
    """Returns the checksum of the content."""
    arrays: Arrays = {}
    tree = json.dumps(encode(value, arrays))
    check_round_trip(value, tree, arrays)
    metadata = {
        "semae_format": str(MODEL_FORMAT),
        "semae_version": VERSION,
        "semae_kind": kind,
        "tree": tree,
        "checksum": checksum(tree, arrays),
    }
    write_arrays(file, arrays, metadata)
    return metadata["checksum"]


def check_round_trip(value: Storable, tree: str, arrays: Arrays) -> None:
    """A custom class may depend on something that is not stored."""
    try:
        if not value.verify_code():
            return
        restored = decode(json.loads(tree), arrays)
    except SemaeError:  # it was loaded with changed code, or its class is not importable from here
        return
    try:
        restored.verify_code()
    except SemaeError as error:
        cause = f" ({describe(error.__cause__)})" if error.__cause__ else ""
        raise SemaeError(
            f"This model would give other results once loaded{cause}. Keep what it learns in attributes "
            "that do not start with an underscore, as arrays and plain values."
        ) from error


def load(path: str | Path, allow_changed_code: bool = False) -> Any:
    """Open a model or index file, or the model in a run folder."""
    path = Path(path)
    if path.is_dir():
        with reading(path):
            next(path.iterdir(), None)  # glob hides a PermissionError
        found = sorted(path.glob("model.semae")) or sorted(path.glob("[!.]*/model.semae"))
        if len(found) != 1:
            raise SemaeError(f"{path} holds {len(found)} saved models; name one run's model.semae.")
        path = found[0]
    tree, arrays, file_checksum = read(path)
    with reading(path):
        try:
            value = decode(tree, arrays)
        except SemaeError, ImportError, MemoryError:
            raise
        except Exception as error:  # the checksum matched, so the file is intact
            raise SemaeError(
                "the code of its model class has changed since it was saved, and no longer fits the stored "
                f"values ({' '.join(describe(error).split())[:200]}). Restore the code or fit again."
            ) from error
        value.on_load(path.resolve(), file_checksum, allow_changed_code)
        if not allow_changed_code:
            value.verify_code()
    return value


def read(path: Path) -> tuple[Any, Arrays, str]:
    """The tree in the current format, its arrays, and the file's checksum."""
    check_exists(path, "file")
    if not path.is_file():
        raise SemaeError(f"{path} is not a regular file. A model is read by offset, so it cannot be a pipe.")
    with reading(path), path.open("rb") as file:
        check_signature(file)
        # Through the descriptor, so that header and arrays are of one file even if `path` is replaced.
        with safe_open(get_open_file_path(file), "numpy") as content:
            metadata = content.metadata() or {}
            if "semae_format" not in metadata:
                raise SemaeError("this is not a semae model.")
            check_readable(version := int(metadata["semae_format"]), MODEL_FORMAT)
            arrays = map_arrays(file) if metadata.get("semae_kind") == INDEX else content.get_tensors()
        if checksum(metadata["tree"], arrays) != metadata["checksum"]:
            raise SemaeError("the file is damaged: its checksum does not match.")
        return current_model(json.loads(metadata["tree"]), version, arrays), arrays, metadata["checksum"]


def check_signature(file: IO[bytes]) -> None:
    """A safetensors file has 8 bytes of header length, and then a JSON object."""
    if (signature := file.read(9))[8:] == b"{" and signature[4:8] == bytes(4):
        return
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(file) as archive:
        if any(name.endswith("/data.pkl") for name in archive.namelist()):
            raise SemaeError(
                "this is a Lightning or PyTorch checkpoint, not a semae model. Open it with its module's "
                "load_from_checkpoint, or give a run's model.semae."
            )
        raise SemaeError("this is a zip archive, such as a .npz or .xlsx file, not a semae model or index.")
    is_named_as_model = Path(file.name).suffix in (".semae", f".{INDEX}")
    raise SemaeError(f"this is not a semae model or index{', or it is damaged' * is_named_as_model}.")


def check_kind(path: Path, kind: str) -> None:
    """A model and an index do not take each other's place."""
    if (found := kind_of(path)) not in (None, kind):
        raise SemaeError(f"{path} is a semae {found}; give the {kind} another name.")
    check_not_a_runs(path)


def check_spares_models(path: Path) -> None:
    """For any file that is not a model."""
    if ".semae" in (path.suffix.lower(), path.resolve().suffix.lower()) or kind_of(path):
        raise SemaeError(f"{path} is a semae model or index, or would pass for one; give another name.")
    check_not_a_runs(path)


def is_index(path: Path) -> bool:
    """Or named like one, so that a damaged one is reported as such."""
    return path.suffix == f".{INDEX}" or kind_of(path) == INDEX


def kind_of(path: Path) -> str | None:
    """Whatever its name."""
    metadata = read_metadata(path)
    return metadata.get("semae_kind", MODEL) if "semae_format" in metadata else None


def read_metadata(path: Path) -> dict[str, str]:
    """Empty unless `path` is a readable safetensors file."""
    try:
        with safe_open(path, "numpy") if path.is_file() else nullcontext() as file:
            return (file is not None and file.metadata()) or {}
    except SafetensorError, OSError:
        return {}


def checksum(tree: str, arrays: Arrays) -> str:
    digest = xxhash.xxh3_128(tree.encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name}{array.dtype}{array.shape}".encode())
        digest.update(array.reshape(-1).view(np.uint8).data)
    return digest.hexdigest()


def fingerprint(value: Any) -> str:
    arrays: Arrays = {}
    return checksum(json.dumps(encode(value, arrays)), arrays)
