"""Which encoder each raw modality gets: the default for its kind, a preset's, or the user's own."""

from collections.abc import Mapping
from dataclasses import replace
from importlib.util import find_spec
from typing import Any

from semae.core.errors import SemaeError, check_choice, listed
from semae.data.column_type import key
from semae.data.media import hub
from semae.data.recipe import CALLABLE, KINDS, Recipe

Choice = tuple[Any, dict[str, Any]]  # a model, and settings in place of those that its own files suggest
DEFAULT: dict[str, Choice] = {
    "text": ("ibm-granite/granite-embedding-107m-multilingual", {}),
    "image": ("facebook/dinov2-small", {}),
    "audio": ("openai/whisper-base", {}),
}
MUSTARD: dict[str, Choice] = {
    "text": ("google-bert/bert-base-uncased", {"pooling": "first of four layers"}),
    "image": ("microsoft/resnet-50", {"crop": 0.875, "frames": 32}),
    "audio": (hub.ACOUSTIC, {}),
}
# An image encoder that learned from captions keeps what texts speak of, and finds partners far more often.
PAIRS: dict[str, Choice] = DEFAULT | {"image": ("google/siglip-base-patch16-224", {})}
PRESETS = {"default": DEFAULT, "pairs": PAIRS, "mustard": MUSTARD}
FRAMES, RATE = 8, 16_000


def options_of(encoders: Any) -> dict[str, Any]:
    options = {"preset": encoders} if isinstance(encoders, str) else encoders or {}
    if not isinstance(options, Mapping):
        raise SemaeError("The encoders option takes a preset's name, or {modality or kind: model}.")
    options = {key(name): model for name, model in options.items()}
    check_choice("The encoders' preset", options.get("preset", "default"), PRESETS)
    return options


def option_for(options: dict[str, Any], modality: str, column: str, source: str) -> str | None:
    """The key that speaks for a modality. A video's own name stands for its frames."""
    names = [modality, *[column] * (source != "sound"), KINDS[source]]
    return next((key(name) for name in names if key(name) in options), None)


def require_extra(column: str, *modules: str) -> None:
    if not all(map(find_spec, modules)):
        raise SemaeError(
            f"{column!r} holds text or media, which needs semae's media extra: pip install '.[media]'. "
            "To do without it, name it in the ignore option."
        )


def recipe_for(options: dict[str, Any], modality: str, column: str, source: str) -> Recipe:
    model, changes = PRESETS[options.get("preset", "default")][KINDS[source]]
    model = options.get(option_for(options, modality, column, source) or "", model)
    if callable(model):
        name = getattr(model, "__qualname__", type(model).__name__)
        recipe = with_function(Recipe(column, source, name, CALLABLE, {"rate": RATE}), model)
    else:
        require_extra(column, "transformers")
        name, revision, settings = hub.described(str(model), KINDS[source])
        recipe = Recipe(column, source, name, revision, settings | changes)
    frames = recipe.settings.pop("frames", FRAMES)
    recipe.settings |= {"frames": frames} if source == "frames" else {}
    return recipe


def with_function(recipe: Recipe, function: Any) -> Recipe:
    vars(recipe)["_function"] = function
    return recipe


def supplied(recipe: Recipe, model: Any) -> Recipe:
    """A saved recipe with the callable that it could not hold, or with a folder that has the same files."""
    if callable(model) != (recipe.revision == CALLABLE):
        raise SemaeError(f"The model was fitted with the encoder {recipe}, and cannot take another.")
    if callable(model):
        return with_function(replace(recipe), model)
    name, revision, _ = hub.described(str(model), recipe.kind)
    if revision != recipe.revision:
        raise SemaeError(f"{model} is not the encoder that the model was fitted with, {recipe}.")
    return replace(recipe, model=name)


def with_encoders(recipes: Mapping[str, Recipe], encoders: Any) -> dict[str, Recipe]:
    """A fitted model's recipes, with the callables and folders that `encoders` supplies."""
    options = options_of(encoders)
    keys = {name: option_for(options, name, one.column, one.source) for name, one in recipes.items()}
    if unused := options.keys() - keys.values():
        raise SemaeError(f"The encoders option names {listed(unused)}, for which the model has no encoder.")
    return {
        name: supplied(one, options[given]) if (given := keys[name]) else one for name, one in recipes.items()
    }
