"""A module's optimizer and scheduler, from a name, a config or a callable."""

from collections.abc import Iterable
from dataclasses import fields, is_dataclass
from functools import partial
from typing import Any

import torch
from lightning.pytorch import Trainer
from omegaconf import OmegaConf
from torch.optim import Optimizer
from torch.optim.lr_scheduler import MultiStepLR, ReduceLROnPlateau

from semae.core.config import chosen, factory, parameters_of, target_of
from semae.core.errors import SemaeError

# Keys of a scheduler's config that tell Lightning when to step it.
STEPPING = ("interval", "frequency", "monitor", "strict")
LENGTHS = ("T_max", "total_steps")


def specified(group: str, value: Any) -> Any:
    """A config with a `_target_`, a callable, or nothing."""
    value = plain(value)
    value = value if isinstance(value, dict) and "_target_" in value else chosen(group, value)
    return None if isinstance(value, dict) and "_target_" not in value else value


def plain(value: Any) -> Any:
    return OmegaConf.to_container(value, resolve=True) if OmegaConf.is_config(value) else value


def described(value: Any) -> Any:
    """A callable as the config that would build it, since only plain values load from a checkpoint."""
    if not callable(value):
        return plain(value)
    if isinstance(value, partial):
        return described(value.func) | {name: described(one) for name, one in value.keywords.items()}
    if hasattr(value, "__qualname__"):
        return {"_target_": f"{value.__module__}.{value.__qualname__}", "_partial_": True}
    names = [one.name for one in fields(value)] if is_dataclass(value) else parameters_of(type(value))
    settings = {name: described(getattr(value, name)) for name in names if hasattr(value, name)}
    return {"_target_": described(type(value))["_target_"]} | settings


def completed(choice: Any, defaults: dict[str, Any]) -> partial[Any]:
    """The choice as a callable, with those of the defaults that it takes and does not set itself."""
    if isinstance(choice, dict):
        make = factory(choice)
    else:
        make = partial(getattr(choice, "func", choice), **getattr(choice, "keywords", {}))
    make.keywords.update(
        {key: one for key, one in defaults.items() if key in parameters_of(make.func)} | make.keywords
    )
    return make


def make_optimizer(
    choice: Any, weights: Iterable[torch.Tensor], lr: float, decay: float, trainer: Trainer | None
) -> Optimizer:
    weights = list(weights)
    make = completed(choice, {"lr": lr} | ({"weight_decay": decay} if decay else {}))
    if decay and "weight_decay" not in make.keywords:
        raise SemaeError(f"weight_decay is {decay}, but this optimizer has no such setting.")
    is_adam = make.func in (torch.optim.Adam, torch.optim.AdamW)
    if (
        is_adam
        and not {"fused", "foreach", "differentiable"} & set(make.keywords)
        and can_fuse(weights, trainer)
    ):
        return make(weights, fused=True)
    return make(weights)


def can_fuse(weights: list[torch.Tensor], trainer: Trainer | None) -> bool:
    # With a fused optimizer, mixed precision refuses to clip, and fp16 shows hooks scaled gradients.
    if trainer and (
        trainer.precision == "16-mixed" or ("mixed" in trainer.precision and trainer.gradient_clip_val)
    ):
        return False
    return all(one.is_floating_point() and one.device.type in ("cpu", "cuda") for one in weights)


def scheduler_monitor(choice: Any) -> str | None:
    choice = specified("scheduler", choice)
    if not isinstance(choice, dict):
        return "val/loss" if getattr(choice, "func", choice) is ReduceLROnPlateau else None
    return choice.get("monitor") or scheduler_monitor(target_of(choice))


def make_scheduler(choice: Any, optimizer: Optimizer, trainer: Trainer) -> dict[str, Any]:
    """A scheduler that needs the length of the training gets it from the Trainer."""
    stepping = {"monitor": scheduler_monitor(choice)}
    if isinstance(choice, dict):
        stepping |= {key: choice[key] for key in STEPPING if key in choice}
        choice = {key: value for key, value in choice.items() if key not in STEPPING}
    make = completed(choice, {})
    if any(name in parameters_of(make.func) and name not in make.keywords for name in LENGTHS):
        by_step = stepping.get("interval") == "step"
        length = int(trainer.estimated_stepping_batches) if by_step else epoch_count(trainer)
        make = completed(choice, dict.fromkeys(LENGTHS, length))
    return {"scheduler": make(optimizer)} | stepping


def fine_tuning(optimizer: Optimizer, n_epochs: int, trainer: Trainer) -> dict[str, Any]:
    """It multiplies the rate once, so whatever a callback has set still counts."""
    return {"scheduler": MultiStepLR(optimizer, [max(epoch_count(trainer) - n_epochs, 0)], 0.1)}


def epoch_count(trainer: Trainer) -> int:
    if (trainer.max_epochs or -1) < 1:
        raise SemaeError("This learning-rate schedule needs the Trainer's max_epochs.")
    return trainer.max_epochs  # type: ignore[return-value]
