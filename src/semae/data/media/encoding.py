"""Raw items through a recipe's encoder, a few at a time."""

import os
from collections.abc import Callable
from functools import lru_cache
from json import dumps, loads
from typing import Any

import numpy as np

from semae.core.errors import SemaeError
from semae.data.media import hub
from semae.data.media.choice import require_extra
from semae.data.recipe import CALLABLE, KINDS, Recipe
from semae.numerics.threads import map_in_threads_if_idle

# So many are decoded at once, which bounds memory.
AT_ONCE = {"text": 512, "image": 128, "frames": 8, "audio": 4, "sound": 4}
Encoder = Callable[[list[Any]], Any]


def encoder_of(recipe: Recipe, turn: int) -> Encoder:
    if recipe.revision == CALLABLE:
        if recipe._function is None:
            raise SemaeError(
                f"{recipe.column!r} was encoded by the callable {recipe}, which a model file cannot hold. "
                "Pass it again: semae.load(path, encoders={...})."
            )
        return recipe._function
    if recipe.model == hub.ACOUSTIC:
        require_extra(recipe.column, "librosa")
        from semae.data.media.acoustic import acoustic_features

        return lambda sounds: [acoustic_features(sound, recipe.settings["rate"]) for sound in sounds]
    require_extra(recipe.column, "transformers")
    precision = os.environ.get("SEMAE_PRECISION")
    return loaded(recipe.model, recipe.revision, recipe.source, dumps(recipe.settings), turn, precision)


@lru_cache(maxsize=4)
def loaded(
    model: str, revision: str, source: str, settings: str, turn: int, precision: str | None
) -> Encoder:
    import torch

    from semae.data.media import networks, pictures, sounds, texts

    kinds: dict[str, Any] = {
        "text": texts.TextEncoder,
        "image": pictures.PictureEncoder,
        "audio": sounds.SoundEncoder,
    }
    folder = hub.folder_of(model, revision)
    with networks.loading(model):
        network = networks.network_in(folder, model, *networks.placement(turn))
        return torch.inference_mode()(kinds[KINDS[source]](network, folder, loads(settings)).__call__)


def decoded(item: Any, recipe: Recipe) -> list[Any] | Exception:
    """What the encoder takes for an item: one thing, or a video's frames."""
    if recipe.source == "text":
        return [item]
    from semae.data.media import decoding

    try:
        if recipe.kind == "audio":
            return [decoding.sound(item, recipe.settings["rate"], may_be_mute=recipe.source == "sound")]
        if recipe.source == "frames":
            return decoding.frames(item, recipe.settings)
        return [decoding.picture(item, recipe.settings)]
    except Exception as error:  # each codec has its own
        return error


def encoded(items: dict[str, Any], recipe: Recipe, turn: int) -> dict[str, np.ndarray | Exception]:
    """For each key, its vector or why it has none."""
    results: dict[str, Any] = {}
    keys = list(items)
    # A callable gets its pictures at their full size.
    step = min(
        AT_ONCE[recipe.source], 8 if recipe.revision == CALLABLE and recipe.kind == "image" else len(keys)
    )
    for start in range(0, len(keys), step or 1):
        some = keys[start : start + step]
        results |= zip(
            some, map_in_threads_if_idle(lambda key: decoded(items[key], recipe), some), strict=True
        )
        if readable := {key: results[key] for key in some if isinstance(results[key], list)}:
            inputs = [one for parts in readable.values() for one in parts]
            vectors = checked(encoder_of(recipe, turn)(inputs), len(inputs), recipe)
            ends = np.cumsum([len(parts) for parts in readable.values()])
            for key, own in zip(readable, np.split(vectors, ends[:-1]), strict=True):
                is_finite = np.isfinite(own).all()
                results[key] = (
                    own.mean(axis=0) if is_finite else ValueError(f"{recipe} gave no finite vector")
                )
    return results


def checked(output: Any, count: int, recipe: Recipe) -> np.ndarray:
    vectors = np.asarray(
        output.detach().float().cpu() if hasattr(output, "detach") else output, dtype=np.float32
    )
    if vectors.ndim != 2 or len(vectors) != count:
        raise SemaeError(
            f"The encoder {recipe} gave shape {vectors.shape} for {count} items; it owes a row each."
        )
    return vectors
