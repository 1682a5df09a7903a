"""An encoder's files, from the Hugging Face hub or a folder, and the preprocessing that they ask for.

What a name stood for when it was first used is remembered, so later runs need no network and no slow import.
"""

import re
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import xxhash

from semae.core.checksums import file_checksum
from semae.core.errors import SemaeError, reading
from semae.core.output import read_json, slug, write_json
from semae.data.sources.source import cache_folder

ACOUSTIC = "librosa"  # MUStARD's hand-made audio features, which have no weights
# Weights as safetensors only: the other formats are pickles, which can run code.
WANTED = ["*.json", "*.txt", "*.model", "model.safetensors", "model-*-of-*.safetensors"]
UNWANTED = ["onnx/*", "openvino/*"]
HUB_NAME = re.compile(r"([\w.-]+/)?\w[\w.-]*")
LONGEST_WINDOW = 512  # tokens; attention's cost grows with its square
Settings = dict[str, Any]


def described(model: str, kind: str) -> tuple[str, str, Settings]:
    """The name to store, the revision and the settings."""
    if model == ACOUSTIC and kind == "audio":
        return model, "mustard", {"rate": 22_050}
    if (folder := Path(model).expanduser()).is_dir():
        return str(folder := folder.resolve()), checksum(folder), settings_in(folder, kind, model)
    name, _, revision = model.partition("@")
    note = (
        cache_folder() / "encoders" / f"{slug(name)}-{xxhash.xxh3_64_hexdigest(model.encode())}-{kind}.json"
    )
    with suppress(OSError, ValueError):
        revision, settings = read_json(note)
        return name, revision, settings
    folder = downloaded(name, revision or None)
    write_json(note, [folder.name, settings := settings_in(folder, kind, model)])
    return name, folder.name, settings


def folder_of(model: str, revision: str) -> Path:
    if Path(model).is_absolute():
        if not Path(model).is_dir() or checksum(Path(model)) != revision:
            raise SemaeError(
                f"The encoder in {model} is gone or has changed since the model was fitted. Name a folder "
                "with the same files in the encoders option."
            )
        return Path(model)
    with suppress(SemaeError):
        return downloaded(model, revision, local_files_only=True)
    return downloaded(model, revision)


def downloaded(name: str, revision: str | None, **options: Any) -> Path:
    from huggingface_hub import snapshot_download

    if not HUB_NAME.fullmatch(name):
        raise SemaeError(f"The encoder {name} is neither a folder nor a name on the Hugging Face hub.")
    try:
        found = snapshot_download(
            name, revision=revision, allow_patterns=WANTED, ignore_patterns=UNWANTED, **options
        )
    except Exception as error:
        reason = str(error).strip().partition("\n")[0][:150]
        raise SemaeError(
            f"The encoder {name} is no folder, and could not be fetched from the Hugging Face hub ({reason})."
        ) from error
    if not any(Path(found).glob("*.safetensors")):
        raise SemaeError(f"The encoder {name} has no safetensors weights, and others could run code.")
    return Path(found)


def checksum(folder: Path) -> str:
    files = sorted({file for pattern in (*WANTED, "1_Pooling/*.json") for file in folder.glob(pattern)})
    if not any(file.suffix == ".safetensors" for file in files):
        raise SemaeError(f"The encoder {folder} has no safetensors weights, and others could run code.")
    marks = [(file.name, remembered_checksum(file, file.stat().st_ctime_ns)) for file in files]
    return xxhash.xxh3_128_hexdigest(repr(marks).encode())


@cache
def remembered_checksum(file: Path, changed: int) -> str:
    return file_checksum(file)


def settings_in(folder: Path, kind: str, model: str) -> Settings:
    def file(name: str) -> Settings:
        return read_json(folder / name) if (folder / name).exists() else {}

    with reading(model):
        config, processor = file("config.json"), file("preprocessor_config.json")
        if kind == "image" and "image_mean" in processor:
            size = (processor.get("do_center_crop") and processor.get("crop_size")) or processor["size"]
            side = size if isinstance(size, int) else size.get("height") or size["shortest_edge"]
            return {
                "side": side,
                "crop": None,
                "mean": processor["image_mean"],
                "std": processor["image_std"],
            }
        if kind == "audio" and "sampling_rate" in processor:
            # Late layers serve the model's own task, such as spelling, and forget the sound.
            depth = config.get("encoder_layers") or config["num_hidden_layers"]
            return {"rate": processor["sampling_rate"], "layer": max(1, 2 * depth // 3), "seconds": 30}
        if kind == "text" and file("tokenizer_config.json") and "sampling_rate" not in processor:
            limits = [
                LONGEST_WINDOW,
                file("sentence_bert_config.json").get("max_seq_length"),
                file("tokenizer_config.json").get("model_max_length"),
                config.get("text_config", config).get("max_position_embeddings"),
            ]
            is_first = file("1_Pooling/config.json").get("pooling_mode_cls_token")
            pooling = "own" if "text_config" in config else "first" if is_first else "mean"
            return {"window": int(min(filter(None, limits))), "pooling": pooling}
    raise SemaeError(f"The encoder {model} does not take {kind}.")
