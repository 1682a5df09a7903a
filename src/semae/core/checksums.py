"""Checksums that show damage to a file. They are no defence against someone who alters it on purpose."""

import json
from pathlib import Path
from typing import Any

import xxhash


def file_checksum(path: Path) -> str:
    digest = xxhash.xxh3_64()
    with path.open("rb") as file:
        while block := file.read(2**20):
            digest.update(block)
    return digest.hexdigest()


def sealed(record: dict[str, Any]) -> dict[str, Any]:
    """The record as JSON would give it back, with a checksum of itself."""
    content = {key: value for key, value in record.items() if key != "checksum"}
    content = json.loads(json.dumps(content, default=lambda array: array.tolist()))
    return content | {"checksum": xxhash.xxh3_64_hexdigest(json.dumps(content, sort_keys=True).encode())}
