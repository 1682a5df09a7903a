"""A model and its Trainer's setup, from a config or from an estimator's arguments."""

from typing import Any

from semae.core.config import (
    Config,
    build,
    check_settings,
    chosen,
    factory,
    option,
    options,
    parameters_of,
    settings_of,
    target_of,
    targets,
)
from semae.core.errors import SemaeError, check_choice, listed
from semae.core.state import encode, is_lightning_module
from semae.novelty.own_module import OwnModule
from semae.retrieval.deep.estimator import DeepRetriever
from semae.training.model import Model
from semae.training.setup import TrainerSetup

# An estimator's settings that belong to its training and not to its model.
TRAINING = ("optimizer", "scheduler", "trainer")


def split_training_parameters(model: Any, settings: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The model's settings, and its training's. A LightningModule may take its own `optimizer`."""
    names = set(TRAINING) - set(parameters_of(model) if isinstance(model, type) else ())
    training = {name: settings[name] for name in sorted(names) if settings.get(name) is not None}
    return {name: value for name, value in settings.items() if name not in names}, training


def job_of(module: Any) -> str:
    return getattr(module, "job", "novelty")


def made(kind: Any, settings: dict[str, Any]) -> Model:
    if is_lightning_module(kind):
        return (DeepRetriever if job_of(kind) == "retrieval" else OwnModule).of(kind, settings)
    check_settings(kind, settings)
    if not isinstance(model := kind(**settings), Model):
        raise SemaeError(f"{type(model).__name__} is neither a semae model nor a LightningModule.")
    return model


def configured_model(config: Config, **changes: Any) -> Model:
    if is_lightning_module(kind := target_of(config)):
        # Its YAML also holds semae's own keys, such as `epochs`, so they cannot all go to its constructor.
        config = config | {"_target_": "builtins.dict"}
    model = made(kind, factory(config).keywords | changes)
    if config.get("job", model.job) != model.job:
        raise SemaeError(f"The config's job is {config['job']}, but its class is a {model.job} model.")
    return model


def named_model(name: str, job: str, changes: Config) -> Model:
    config = dict(option("model", name))
    if config["job"] != job:
        check_choice(
            f"The {job} model", name, [one for one in options("model") if option("model", one)["job"] == job]
        )
    defaults = {key: value for entry in config.pop("defaults", []) for key, value in entry.items()}
    if unknown := [key for key in changes if key not in settings_of(config)]:
        raise SemaeError(
            f"{name} has no setting {listed(unknown)}; it has {listed(settings_of(config), 30)}."
        )
    if config.pop("regularizer", None):
        default = defaults.get("override /regularizer@_global_.regularizer", "none")
        given = changes.get("regularizer", {})
        choice = chosen("regularizer", {"name": default} | given if isinstance(given, dict) else given)
        changes = changes | {"regularizer": build(choice) if isinstance(choice, dict) else choice}
    return configured_model(config, **changes)


def is_plain(settings: dict[str, Any]) -> bool:
    """Whether a model file can hold them, and a refit from that file would run no code that they name."""
    try:
        encode(settings, {})
    except SemaeError:
        return False
    return not any(targets(settings))


def trainer_setup(model: Model, given: dict[str, Any], hardware: dict[str, Any]) -> TrainerSetup:
    if unused := [name for name in given if name not in model.uses or "gradients" not in model.uses]:
        raise SemaeError(f"This model has no setting {listed(unused)}.")
    trainer = given.pop("trainer", {})
    devices = trainer.get("devices", 1)
    has_one_device = devices == 1 or (isinstance(devices, list) and len(devices) == 1)
    if not (is_plain(trainer) and has_one_device) or {"num_nodes", "strategy", "workers"} & set(trainer):
        raise SemaeError(
            "trainer takes plain values, for one device. For callbacks, loggers or several devices, give "
            "semae.lightning's modules to your own Trainer, or use `semae train`."
        )
    optimization = {group: chosen(group, value) for group, value in given.items()}
    return TrainerSetup.of(hardware | trainer, optimization=optimization)
