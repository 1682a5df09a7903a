"""Whether anything in a Trainer's setup reads validation metrics."""

from collections.abc import Sequence
from typing import Any

from lightning.pytorch import Callback
from lightning.pytorch.utilities.model_helpers import is_overridden

from semae.core.config import Config, build
from semae.training.optimization import scheduler_monitor

HOOKS = [name for name in vars(Callback) if name.startswith("on_validation")]


def monitors_validation(callbacks: Sequence[Config], scheduler: Any) -> bool:
    built = [build(config) for config in callbacks]
    monitors = [scheduler_monitor(scheduler), *(getattr(one, "monitor", None) for one in built)]
    # Lightning's callbacks have validation hooks just in case; a user's expects them to run.
    users = [one for one in built if not type(one).__module__.startswith("lightning.")]
    return any(str(name).startswith("val") for name in monitors) or any(
        is_overridden(hook, one, Callback) for one in users for hook in HOOKS
    )
