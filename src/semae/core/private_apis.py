"""Every use of a private name of Lightning, Hydra, torch or argparse. None has a public equivalent.

tests/test_private_apis.py fails when a release of one of them drops a name. Imports are local, so that this
module loads neither torch nor Hydra.
"""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lightning.pytorch import LightningModule, Trainer
    from torch import Tensor, nn
    from torch.optim import Optimizer

MODULE_HOOKS = ("_forward_hooks", "_forward_pre_hooks", "_backward_hooks", "_backward_pre_hooks")


def find_trainer(module: LightningModule) -> Trainer | None:
    """The public `trainer` property raises without one."""
    return module._trainer


def detects_anomalies(trainer: Trainer) -> bool:
    return trainer._detect_anomaly


def get_logged_step(trainer: Trainer) -> int:
    """The step under which Lightning logs the metrics of the epoch that has just ended."""
    return trainer.fit_loop.epoch_loop._batches_that_stepped - 1


def get_unsharded_train_dataloader(trainer: Trainer) -> Any:
    """Available before the fit loop has its own loader, and without DDP's sampler."""
    return trainer.fit_loop._data_source.dataloader()


def ignore_sigterm(trainer: Trainer) -> None:
    """Lightning stops on SIGTERM even if the process ignores that signal."""
    vars(trainer._signal_connector)["_sigterm_notifier_fn"] = lambda *_: None


def mark_optimizer_stepped(optimizer: Optimizer) -> None:
    """For a step that bypasses `optimizer.step`, or a scheduler warns that it was called first."""
    vars(optimizer)["_opt_called"] = True


def has_module_hooks(module: nn.Module) -> bool:
    from torch.nn.modules import module as registry

    return any(getattr(module, name) or getattr(registry, f"_global{name}") for name in MODULE_HOOKS)


def has_gradient_hooks(parameter: Tensor) -> bool:
    return bool(parameter._backward_hooks or parameter._post_accumulate_grad_hooks)


def has_step_hooks(optimizer: Optimizer) -> bool:
    from torch.optim.optimizer import _global_optimizer_post_hooks, _global_optimizer_pre_hooks

    own_hooks = optimizer._optimizer_step_pre_hooks or optimizer._optimizer_step_post_hooks
    return bool(own_hooks or _global_optimizer_pre_hooks or _global_optimizer_post_hooks)


def apply_onednn_linear(inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    import torch

    return torch.ops.mkldnn._linear_pointwise.default(inputs, weight, bias, "none", [], "")


def get_torch_extension_path() -> str:
    """The shared library through which torch's C interface can be loaded."""
    import torch

    return torch._C.__file__


def has_cpu_bf16() -> bool:
    import torch

    return torch.cpu._is_avx512_bf16_supported()


def expand_sweep_overrides(overrides: list[str]) -> list[list[str]]:
    """The overrides of each job that Hydra's basic sweeper launches."""
    from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
    from hydra.core.override_parser.overrides_parser import OverridesParser

    batches = BasicSweeper.split_arguments(OverridesParser.create().parse_overrides(overrides), None)
    return [job for batch in batches for job in batch]


@contextmanager
def skip_help_validation() -> Iterator[None]:
    """argparse validates each help text as it is added, and fails on one that Hydra builds lazily."""
    parser: Any = argparse.ArgumentParser
    original = parser._check_help
    parser._check_help = lambda *_: None
    try:
        yield
    finally:
        parser._check_help = original
