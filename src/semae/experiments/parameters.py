"""A run's config as an estimator's parameters, so that `semae.load(run).fit` fits the same model."""

from typing import Any

from semae.api.models import configured_model
from semae.core.config import Config, option, options, settings_of
from semae.experiments.config_validation import DEFAULTS, changed_trainer, optimization
from semae.experiments.identity import INCIDENTAL
from semae.training.model import Model
from semae.training.wrapped_module import WrappedModule


def is_built_in(group: str, config: Config) -> bool:
    return config["name"] in options(group) and option(group, config["name"]).get("_target_") == config.get(
        "_target_"
    )


def by_name(group: str, config: Config) -> Config:
    """A user's own class must not pass for the built-in one whose config it borrowed."""
    return {"name": config["name"] if is_built_in(group, config) else config["_target_"]} | settings_of(
        config
    )


def api_parameters(config: Config, model: Model) -> Config:
    """Callbacks have no place among the parameters."""
    kind: Any = config["model"]["name"]
    settings = settings_of(config["model"])
    if not is_built_in("model", config["model"]):
        is_module = isinstance(model, WrappedModule)
        kind, settings = (
            (vars(model)["module"], settings) if is_module else (configured_model(config["model"]), {})
        )
    settings |= optimization(config, model)
    settings |= {
        group: by_name(group, config[group]) for group in settings.keys() & config.keys() & DEFAULTS.keys()
    }
    parameters = {"model": kind, "seed": config["seed"], **settings}
    if "gradients" in model.uses:
        parameters["precision"] = config["trainer"]["precision"]
        left_out = (*INCIDENTAL, "accelerator", "precision", "devices", "num_nodes", "strategy")
        if trainer := {key: value for key, value in changed_trainer(config).items() if key not in left_out}:
            parameters["trainer"] = trainer
    if model.job == "novelty":
        parameters["false_alarm_rate"] = config["calibration"]["false_alarm_rate"]
        parameters["calibration_fraction"] = config["calibration"]["fraction"]
        parameters["contamination"] = config["calibration"].get("contamination", 0)
    return parameters
