"""Where the fast path is known to give autograd's result.

A network, module or callback vouches for itself with `fast_path = True` in its own class body.
A subclass does not inherit that, since it may do anything.
"""

from collections.abc import Iterator
from typing import Any

import torch
from lightning.pytorch import Trainer, callbacks
from lightning.pytorch.plugins import MixedPrecision, Precision
from lightning.pytorch.strategies import SingleDeviceStrategy
from lightning.pytorch.utilities.model_helpers import is_overridden

from semae.core.private_apis import detects_anomalies, has_gradient_hooks, has_module_hooks, has_step_hooks
from semae.training.base import GradientModule

# These read neither gradients nor weights in the middle of a step, and change no weights.
KNOWN_CALLBACKS = (
    callbacks.EarlyStopping,
    callbacks.LearningRateMonitor,
    callbacks.ModelCheckpoint,
    callbacks.ModelSummary,
    callbacks.RichModelSummary,
    callbacks.RichProgressBar,
    callbacks.Timer,
    callbacks.TQDMProgressBar,
)
GRADIENT_HOOKS = (
    "backward",
    "configure_gradient_clipping",
    "on_after_backward",
    "on_before_optimizer_step",
    "on_before_zero_grad",
    "optimizer_step",
    "optimizer_zero_grad",
)


def has_opted_in(thing: object) -> bool:
    return vars(type(thing)).get("fast_path") is True and not is_patched(thing)


def is_patched(thing: object) -> bool:
    """Whether one of its methods was replaced on the object itself."""
    own = getattr(thing, "__dict__", {})
    return any(callable(getattr(type(thing), name, None)) for name in own if name not in ("log", "log_dict"))


def obstacles(trainer: Trainer, module: Any) -> Iterator[str]:
    yield from in_trainer(trainer)
    yield from in_module(module)
    yield from in_optimizer(trainer.optimizers, module)


def in_trainer(trainer: Any) -> Iterator[str]:
    if type(trainer.strategy) is not SingleDeviceStrategy or trainer.strategy.root_device.type != "cpu":
        yield "it needs one process on the CPU"
    kinds = {"32-true": Precision, "bf16-mixed": MixedPrecision}
    if type(trainer.precision_plugin) is not kinds.get(trainer.precision):
        yield "it needs precision 32 or bf16"
    if trainer.gradient_clip_val or trainer.accumulate_grad_batches != 1 or detects_anomalies(trainer):
        yield "gradients are clipped, accumulated or inspected"
    for callback in trainer.callbacks:
        if not (has_opted_in(callback) or (type(callback) in KNOWN_CALLBACKS and not is_patched(callback))):
            yield f"callback {type(callback).__name__} has not opted in"


def in_module(module: Any) -> Iterator[str]:
    if not isinstance(module, GradientModule) or not module.automatic_optimization:
        yield f"{type(module).__name__} trains in its own way"
        return
    for layer in module.modules():
        is_torchs = type(layer).__module__.startswith("torch.nn.modules.") and not is_patched(layer)
        if not (is_torchs or has_opted_in(layer)):
            yield f"{type(layer).__name__} has not opted in"
        if has_module_hooks(layer):
            yield f"{type(layer).__name__} has a hook"
    yield from (f"the module overrides {hook}" for hook in GRADIENT_HOOKS if is_overridden(hook, module))
    for weight in (weight for weight in module.parameters() if weight.requires_grad):
        if weight.dtype is not torch.float32 or has_gradient_hooks(weight):
            yield "a parameter has a hook or is not fp32"
    penalty = module.regularizer
    if penalty is not None and not (has_opted_in(penalty) and type(penalty).__module__.startswith("semae.")):
        yield "the regularizer is not one of semae's"


def in_optimizer(found: list[Any], module: Any) -> Iterator[str]:
    if len(found) != 1 or type(adam := found[0]) is not torch.optim.Adam or len(adam.param_groups) != 1:
        yield "it needs torch's Adam with one parameter group"
        return
    (group,) = adam.param_groups
    if any(group.get(name) for name in ("amsgrad", "maximize", "decoupled_weight_decay", "differentiable")):
        yield "it needs Adam in its plain form"
    if {one for one in module.parameters() if one.requires_grad} != {
        one for one in group["params"] if one.requires_grad
    }:
        yield "the optimizer does not hold exactly the module's parameters"
    if has_step_hooks(adam):
        yield "the optimizer has a hook"
