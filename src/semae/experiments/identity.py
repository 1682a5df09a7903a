"""What makes two runs the same. None of this imports torch, so finished runs are skipped quickly."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import xxhash

from semae.core.config import Config
from semae.core.output import slug
from semae.data.dataset import Dataset
from semae.data.tasks import known_novelties
from semae.experiments.code_versions import CodeVersions, includes_versions
from semae.experiments.config_validation import active_callbacks, changed_trainer, is_default
from semae.experiments.format_2_fingerprints import matches_format_2_record
from semae.novelty.calibration_split import resolved_fraction
from semae.novelty.model import NoveltyModel
from semae.report.integrity import CorruptFileError, read_result
from semae.training.model import Model
from semae.training.setup import precision_name

# These say where the data is. Its fingerprint says what it is.
LOCATIONS = ("path", "download", "mirror")
# These count only when they are set, so that finished runs keep their names.
READING = ("split", "ignore", "types", "sheet", "encoders")
# Keys of the trainer group that cannot change a result. Every other one counts.
INCIDENTAL = (
    "checkpoint_seconds",
    "default_root_dir",
    "enable_model_summary",
    "enable_progress_bar",
    "log_every_n_steps",
    "profiler",
    "progress",
    "workers",
)


def digest(value: Any, length: int = 10) -> str:
    return xxhash.xxh3_128_hexdigest(json.dumps(value, sort_keys=True).encode())[:length]


def canonical(value: Any) -> Any:
    """1 and 1.0 are one setting, and moving a class does not change what it computes."""
    if isinstance(value, dict):
        return {
            key: item.rpartition(".")[2] if key == "_target_" else canonical(item)
            for key, item in value.items()
        }
    if isinstance(value, list):
        return [canonical(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value


def training_settings(config: Config, model: Model) -> Config:
    """Only what departs from the defaults, so that a new option leaves the names of finished runs alone."""
    settings: Config = {
        group: config[group]
        for group in ("optimizer", "scheduler")
        if group in config and not is_default(config, group)
    }
    trainer = {key: value for key, value in changed_trainer(config).items() if key not in INCIDENTAL}
    hardware = {key: trainer.pop(key) for key in ("accelerator", "precision", "fast") if key in trainer}
    if "gradients" in model.uses:
        trainer |= hardware | {"precision": precision_name(hardware.get("precision", "auto"))}
        if trainer.get("accelerator") == "cpu":
            del trainer["accelerator"]
        if trainer.get("strategy") == "ddp":
            del trainer["strategy"]
    if trainer:
        settings["trainer"] = trainer
    if callbacks := active_callbacks(config):
        settings["callbacks"] = callbacks | ({"order": list(callbacks)} if len(callbacks) > 1 else {})
    return settings


def result_settings(config: Config, dataset: Dataset, model: Model) -> Config:
    """Everything that changes the result, apart from the seed, the data's content and the code."""
    ignored = LOCATIONS + ("task", "normal") * (model.job == "retrieval")
    ignored += tuple(key for key in READING if config["data"].get(key, ...) is None)
    data = {key: value for key, value in config["data"].items() if key not in ignored}
    data |= {"modalities": list(dataset.views)} | ({"steps": dataset.steps} if model.sequences else {})
    settings = {"data": data, "model": dict(config["model"]), "validate": config["validate"]}
    if "regularizer" in config:
        settings["model"].pop("regularizer", None)
        settings["regularizer"] = (
            {"name": "none"} if is_default(config, "regularizer") else config["regularizer"]
        )
    settings |= training_settings(config, model)
    if isinstance(model, NoveltyModel):
        fraction = resolved_fraction(config["calibration"]["fraction"], model)
        settings["calibration"] = config["calibration"] | {"fraction": fraction}
        if not settings["calibration"].get("contamination"):
            settings["calibration"].pop("contamination", None)
        if model.learns_novelties and known_novelties(dataset, data.get("task"), data.get("normal")):
            settings["known_novelties"] = True
    return canonical(settings)


@dataclass(frozen=True)
class Run:
    config: Config  # resolved, with one seed, and without the parts that the model does not use
    settings: Config
    data_fingerprint: str
    code_versions: CodeVersions  # taken when the run is planned, since files may be edited while it trains
    accelerator: Any = None  # of all ranks, if there are several

    @property
    def variant(self) -> str:
        regularizer = self.settings.get("regularizer", {}).get("name", "none")
        return "-".join(map(slug, [self.config["model"]["name"], *[regularizer] * (regularizer != "none")]))

    @cached_property
    def folder(self) -> Path:
        data, identity = slug(self.config["data"]["name"]), digest([self.settings, self.data_fingerprint])
        return Path(self.config["out"]) / f"{data}-{self.variant}-{identity}-seed{self.config['seed']}"

    def has_code_of(self, record: Config) -> bool:
        """Whether the code behind a stored result, unfinished run or job computes what this run's does."""
        if "source_fingerprint" in record:
            return matches_format_2_record(record, self.config, self.settings, self.code_versions)
        return includes_versions(record.get("code_versions", {}), self.code_versions)

    @property
    def wants_model(self) -> bool:
        return self.config["save_model"] and not self.config["validate"]

    def stored(self) -> Config | None:
        """The finished run's result, unless there is none that can be trusted."""
        try:
            return read_result(self.folder)
        except FileNotFoundError, CorruptFileError:
            return None

    def is_current(self, result: Config | None) -> bool:
        return bool(
            result
            and self.has_code_of(result)
            and (not self.wants_model or result["config"]["save_model"])
            and self.config["metrics"].items() <= result["config"].get("metrics", {}).items()
            # `auto` and `cpu` share a folder, but `auto` may have meant a GPU and mixed precision.
            and (self.config["trainer"]["accelerator"] != "cpu" or result["accelerator"] == "cpu")
        )
