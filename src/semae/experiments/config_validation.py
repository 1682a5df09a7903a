"""A job's config cut down to what its model uses. A setting that would have no effect is refused."""

import logging
from collections.abc import Sequence

from semae.api.models import configured_model, named_model
from semae.core.config import Config, check_settings, entries, option, options, target_of
from semae.core.errors import SemaeError, listed
from semae.training.model import Model
from semae.training.setup import OBSERVERS, TrainerSetup

log = logging.getLogger(__name__)
DEFAULTS = {"regularizer": "none", "optimizer": "adam", "scheduler": "none"}
# They say how to train if there is anything to train, so one command line serves every model.
STANDING_KEYS = ("_target_", "accelerator", "precision", "fast", "checkpoint_seconds", "workers", "progress")
GRADIENT_KEYS = ("devices", "num_nodes", "strategy", "sync_batchnorm", "gradient_clip", "accumulate_grad")


def is_default(config: Config, group: str) -> bool:
    """`regularizer=none` has a strength only so that one override can serve a sweep over regularizers."""
    default = option(group, DEFAULTS[group])
    return config[group] == default or (
        group == "regularizer" and config[group]["_target_"] == default["_target_"]
    )


def active_callbacks(config: Config) -> dict[str, Config]:
    """Those that may do more than watch."""
    found = entries(config.get("callbacks"), "callbacks")
    return {name: one for name, one in found.items() if not one["_target_"].startswith(OBSERVERS)}


def changed_trainer(config: Config) -> Config:
    default = option("trainer", "default")
    return {
        key: value for key, value in config.get("trainer", {}).items() if (key, value) not in default.items()
    }


def requests(config: Config) -> dict[str, str]:
    """The settings that depart from the defaults, each with the part that a model has to use for it."""
    asked = {group: group for group in DEFAULTS if not is_default(config, group)}
    asked |= {f"callbacks.{name}": "callbacks" for name in active_callbacks(config)}
    return asked | {
        f"trainer.{key}": "gradients" if key.startswith(GRADIENT_KEYS) else "trainer"
        for key in changed_trainer(config)
        if key not in STANDING_KEYS
    }


def parts_used(config: Config, model: Model) -> set[str]:
    """A model's YAML may also take a group as an argument, by `${group}`, or give its own in its place."""
    given = config["model"]
    linked = {group for group in DEFAULTS if group in given and given[group] == config[group]}
    return (set(model.uses) - (DEFAULTS.keys() & given.keys())) | linked


def applied(config: Config, swept_models: Sequence[str]) -> tuple[Config, Model]:
    """In a sweep over models, a setting reaches those that use it, so long as one does."""
    config = config | {"trainer": option("trainer", "default") | config["trainer"]}
    check_groups(config)
    model = configured_model(config["model"])
    used = parts_used(config, model)
    unused = {name: part for name, part in requests(config).items() if part not in used}
    refused = [name for name, part in unused.items() if not any(may_use(one, part) for one in swept_models)]
    if refused:
        raise SemaeError(f"{config['model']['name']} does not use {listed(refused)}.")
    if unused:
        log.info("%s runs without %s, which it does not use.", config["model"]["name"], listed(unused))
    dropped = {"callbacks", *DEFAULTS} - used
    if "regularizer" not in config["model"] and is_default(config, "regularizer"):
        dropped.add("regularizer")  # the class's own default stands
    config = {group: value for group, value in config.items() if group not in dropped}
    config["trainer"] = {
        key: value for key, value in config["trainer"].items() if f"trainer.{key}" not in unused
    }
    config["model"] = config["model"] | {"job": model.job}
    if "regularizer" in used - dropped and not is_default(config, "regularizer"):
        config["model"]["regularizer"] = config["regularizer"]
    return config, model


def may_use(name: str, part: str) -> bool:
    if name not in options("model"):
        return True
    return part in named_model(name, option("model", name)["job"], {}).uses


def check_groups(config: Config) -> None:
    """Checks that need torch are left to the run."""
    TrainerSetup.of(config["trainer"])
    entries(config["logger"], "logger")
    for group in ("model", "data", "regularizer", "optimizer"):
        if "_target_" not in config[group]:
            raise SemaeError(f"The {group}'s config has no _target_.")
    extra = [key for key in config["scheduler"] if key != "name"]
    if extra and "_target_" not in config["scheduler"]:
        raise SemaeError(f"scheduler.{extra[0]} has no effect without a scheduler, such as scheduler=cosine.")
    check_settings(target_of(config["regularizer"]), config["regularizer"].keys() - {"name"})


def optimization(config: Config, model: Model) -> Config:
    """The chosen optimizer and scheduler, unless the model's YAML takes them as its own arguments."""
    groups = ({"optimizer", "scheduler"} & model.uses) - config["model"].keys()
    return {group: config[group] for group in sorted(groups) if not is_default(config, group)}
