"""How a run or an estimator wants its Trainer made. None of this imports torch."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from semae.core.errors import SemaeError, check_choice, check_number

LEARNING_RATE, BATCH_SIZE, EPOCHS, VAL_FRACTION = 1e-3, 64, 60, 0.15
PRECISIONS = {
    "auto": "auto",
    **dict.fromkeys(["32", "fp32", "32-true"], "32-true"),
    **dict.fromkeys(["bf16", "bf16-mixed"], "bf16-mixed"),
    **dict.fromkeys(["16", "fp16", "16-mixed"], "16-mixed"),
    **dict.fromkeys(["64", "64-true"], "64-true"),
    **{name: name for name in ("bf16-true", "16-true")},
}
# The keys of the trainer group that are semae's. Every other one is an argument of Lightning's Trainer.
OWN_KEYS = ("fast", "val_fraction", "checkpoint_seconds", "progress")
OBSERVERS = "semae.training.callbacks."  # they only watch
VALIDATION_KEYS = {
    "val_check_interval",
    "check_val_every_n_epoch",
    "limit_val_batches",
    "num_sanity_val_steps",
}


def precision_name(precision: object) -> str:
    check_choice("precision", str(precision), PRECISIONS)
    return PRECISIONS[str(precision)]


@dataclass(frozen=True)
class TrainerSetup:
    arguments: dict[str, Any] = field(default_factory=dict)  # a config of Lightning's Trainer
    optimization: dict[str, Any] = field(default_factory=dict)  # an optimizer and a scheduler, if chosen
    callbacks: Sequence[dict[str, Any]] = ()  # configs, so that each fit gets its own
    fast: bool = True
    val_fraction: float | str = "auto"
    checkpoint_seconds: float = 60
    progress: bool = False
    # The rest is set only in a run.
    folder: Path | None = None
    loggers: Sequence[Any] = ()
    cluster: Any = None  # the ClusterEnvironment of a run that has several processes

    @classmethod
    def of(cls, trainer: dict[str, Any], **more: Any) -> TrainerSetup:
        arguments = {key: value for key, value in trainer.items() if key not in (*OWN_KEYS, "workers")}
        return cls(arguments, **{key: trainer[key] for key in OWN_KEYS if key in trainer} | more)

    def __post_init__(self) -> None:
        check_choice("trainer.fast", self.fast, [True, False])
        check_number("checkpoint_seconds", self.checkpoint_seconds)
        if self.val_fraction != "auto":
            check_number("trainer.val_fraction", self.val_fraction, 0, 0.9)
        precision_name(self.arguments.get("precision", "auto"))
        if isinstance(accelerator := self.arguments.get("accelerator", "auto"), str):
            check_choice("accelerator", accelerator, ["auto", "cpu", "gpu", "cuda", "mps"])
        if misplaced := [key for key in ("callbacks", "logger") if key in self.arguments]:
            raise SemaeError(f"trainer.{misplaced[0]} is set by the {misplaced[0]} group.")

    def on_cpu(self) -> TrainerSetup:
        return replace(self, arguments=self.arguments | {"accelerator": "cpu", "precision": 32}, fast=False)

    def checkpoint(self, stage: str) -> Path | None:
        return self.folder and self.folder / "checkpoints" / f"{stage}.ckpt"

    def resumes(self, stage: str) -> bool:
        path = self.checkpoint(stage)
        return bool(path and path.exists())

    def validation_share(self, model: Any) -> float:
        """Holding rows out costs training rows, so by default it happens only if something reads them."""
        if not isinstance(self.val_fraction, str):
            return self.val_fraction
        if model.needs_validation() or VALIDATION_KEYS & set(self.arguments):
            return VAL_FRACTION
        others = [one for one in self.callbacks if not one["_target_"].startswith(OBSERVERS)]
        if not others and not self.optimization:
            return 0
        from semae.training.monitors import monitors_validation

        return VAL_FRACTION * monitors_validation(others, self.optimization.get("scheduler"))
