"""The arguments of `semae train`, prepared for Hydra."""

from importlib.resources import files
from itertools import pairwise
from typing import Any, cast

from hydra.core.config_store import ConfigStore
from omegaconf import DictConfig, OmegaConf, open_dict

from semae.core.config import Config, option, options
from semae.core.errors import SemaeError, listed
from semae.experiments.quoting import protected

MULTIRUN = ("-m", "--multirun")
FOLDER_OPTIONS = ("--config-dir", "-cd", "--config-path", "-cp")
GROUPS = ("data", "model", "regularizer", "optimizer", "scheduler")
# Groups whose class takes more arguments than their YAML lists. The class decides which exist.
OPEN_GROUPS = ("trainer", "optimizer", "scheduler")
KEYS = {
    *GROUPS,
    *("trainer", "callbacks", "logger", "calibration", "report", "report.enabled", "report.average_over"),
    *("seed", "out", "force", "save_model", "validate", "skip", "metrics"),
}


def register_sweep(name: str) -> Config:
    """sweeps/ lies outside conf/, so its files join the `sweep` group through the config store."""
    chosen: Any = {}
    for file in files("semae.sweeps").iterdir():
        if file.name.endswith(".yaml"):
            node = OmegaConf.create(file.read_text(encoding="utf-8") if file.name == f"{name}.yaml" else "{}")
            ConfigStore.instance().store(file.name, node, group="sweep", package="_global_")
            chosen = OmegaConf.to_container(node) or chosen
    return cast(Config, chosen)


def prepared(arguments: list[str]) -> list[str]:
    is_multirun = any(one in MULTIRUN or one.startswith("sweep=") for one in arguments)
    # What follows --config-dir is a path that argparse reads.
    arguments = [
        one if before in FOLDER_OPTIONS else protected(one, is_multirun)
        for before, one in pairwise(["", *arguments])
    ]
    given = dict(argument.split("=", 1) for argument in arguments if "=" in argument)
    sweep = register_sweep(given.get("sweep", ""))
    only_looking = {"--cfg", "-c", "--help", "-h", "--info"} & set(arguments)
    if only_looking - {"--help", "-h"}:  # Hydra refuses these beside --multirun
        arguments = [argument for argument in arguments if argument not in MULTIRUN]
    if not set(MULTIRUN) & set(arguments) and ("sweep" not in given or only_looking):
        return list(map(opened, arguments))
    varied = sweep.get("hydra", {}).get("sweeper", {}).get("params", {})
    swept = {group: str((varied | given).get(group, "")).split(",") for group in GROUPS}
    rest = [argument for argument in arguments if argument not in MULTIRUN]
    return ["-m", *(one if one.partition("=")[0] in varied else opened(shared(one, swept)) for one in rest)]


def opened(argument: str) -> str:
    """Let `trainer.KEY=` and `+trainer.KEY=` both work, whether or not the YAML lists the key."""
    group, _, key = argument.partition("=")[0].removeprefix("+").partition(".")
    if group not in OPEN_GROUPS or not key or "=" not in argument:
        return argument
    is_listed = group == "trainer" and key in option("trainer", "default") and not argument.startswith("+")
    return argument if is_listed else f"++{argument.removeprefix('+')}"


def shared(argument: str, swept: dict[str, list[str]]) -> str:
    """Hydra would refuse `model=msenet,kde model.epochs=5`. Here it reaches each model that has it."""
    group, _, key = argument.partition("=")[0].partition(".")
    if not key or len(swept.get(group, [])) < 2:
        return argument
    names = swept[group]
    if set(names) <= set(options(group)) and not any(key in option(group, name) for name in names):
        if group in OPEN_GROUPS:
            return argument
        raise SemaeError(f"None of {listed(names)} has the setting {group}.{key}.")
    return f"++every.{argument}"


def resolved(config: DictConfig) -> Config:
    """The job's config as plain values, with the settings that a sweep shares between its models."""
    with open_dict(config):
        for group, settings in config.pop("every", {}).items():
            for key in settings.keys() & config[group].keys():
                config[group][key] = settings[key]
    # A key of the user's own may feed an interpolation; any other would do nothing.
    text = str(OmegaConf.to_container(config))
    keys = [*map(str, config), *(f"report.{key}" for key in config.report)]
    if unknown := [key for key in keys if key not in KEYS and f"${{{key}" not in text]:
        raise SemaeError(f"There is no setting {listed(unknown)}; `semae train --cfg job` lists them.")
    plain = cast(Config, OmegaConf.to_container(config, resolve=True))
    for group in GROUPS:  # a config of the user's own need not name itself
        if "_target_" in plain[group]:
            is_linked = plain["model"].get(group) == plain[group]
            plain[group].setdefault("name", plain[group]["_target_"].rpartition(".")[2])
            plain["model"] |= {group: plain[group]} if is_linked else {}
    return plain
