"""One fit with Lightning's Trainer, as a run or an estimator has set it up."""

import logging
import signal
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from lightning.pytorch import Callback, Trainer
from lightning.pytorch.callbacks import Checkpoint, ModelCheckpoint, ProgressBar
from lightning.pytorch.loggers import CSVLogger
from lightning.pytorch.plugins import CheckpointIO, ClusterEnvironment, Precision
from lightning.pytorch.plugins.environments import LightningEnvironment
from lightning.pytorch.utilities.exceptions import MisconfigurationException, SIGTERMException
from lightning.pytorch.utilities.model_helpers import is_overridden
from lightning.pytorch.utilities.warnings import PossibleUserWarning

from semae.core.config import build, factory
from semae.core.errors import SemaeError
from semae.core.private_apis import ignore_sigterm
from semae.core.run_files import LOGS
from semae.training.batches import UnevenBatchWeighting
from semae.training.checkpoint_io import AtomicCheckpointIO
from semae.training.checks import FiniteLoss
from semae.training.context import Context
from semae.training.cpu.plugin import CPUFastPath
from semae.training.datamodule import RowsDataModule
from semae.training.hardware import hardware_for, without_cuda
from semae.training.process_rank import use_rank_zero
from semae.training.progress import EpochBar
from semae.training.quiet import silenced
from semae.training.resuming import Resumable
from semae.training.seeding import SeedEachEpoch
from semae.training.threads import torch_threads

log = logging.getLogger(__name__)
SMALL_NETWORK = 250_000
IGNORED_WARNINGS_PATTERN = (
    r"Experiment logs directory|Checkpoint directory|GPU available but not|CUDA initialization|.*LeafSpec"
)


@dataclass
class Outcome:
    facts: dict[str, Any] = field(default_factory=dict)
    metrics: dict[str, float] = field(default_factory=dict)  # what was logged on the test rows


def fit(module: Any, data: RowsDataModule, epochs: int, context: Context) -> Outcome:
    """Train, and then test if there are test rows and this is the last stage."""
    setup, stage, fast_path = context.trainer, getattr(module, "stage", "train"), CPUFastPath()
    if setup.optimization:
        module.choose(**setup.optimization)
    resumes, outcome = setup.resumes(stage), Outcome()
    if resumes:
        log.info("Resuming from %s", setup.checkpoint(stage))
        outcome.facts["resumed"] = True
    hardware = hardware_for(setup.arguments)
    on_cpu = without_cuda() if hardware["accelerator"] == "cpu" else nullcontext()
    as_rank_zero = nullcontext() if setup.cluster else use_rank_zero()
    with on_cpu, as_rank_zero, quietly(), torch_threads(threads_for(module)), signals_as_exits():
        trainer = make_trainer(epochs, stage, context, hardware, [fast_path] * setup.fast)
        if signal.getsignal(signal.SIGTERM) is signal.SIG_IGN:
            ignore_sigterm(trainer)
        trainer.fit(module, datamodule=data, ckpt_path=setup.checkpoint(stage) if resumes else None)
        if trainer.received_sigterm:
            raise SIGTERMException
        if not trainer.fit_loop.total_batch_idx + 1:
            raise SemaeError("Training ended before its first step.")
        # The trainer is part of a reference cycle, so the moments would linger until a garbage collection.
        for optimizer in trainer.optimizers:
            optimizer.state.clear()
        module.zero_grad()
        if stage == "train" and data.parts["test"] and is_overridden("test_step", module):
            for logged in trainer.test(module, datamodule=data, verbose=False):
                outcome.metrics |= {name.removeprefix("test/"): value for name, value in logged.items()}
    if trainer.precision in ("64-true", "bf16-true", "16-true"):
        module.float()
    obstacle = fast_path.obstacle if setup.fast else "trainer.fast is false"
    outcome.facts |= {
        "precision": trainer.precision,
        "accelerator": trainer.strategy.root_device.type,
        "processes": trainer.world_size,
        "epochs": trainer.current_epoch,
        "validation_rows": len(data.parts["validation"] or ()),
        "training_path": "autograd" if obstacle else "fast",
    } | ({"why_not_fast": obstacle} if obstacle else {})
    return outcome


def make_trainer(
    epochs: int, stage: str, context: Context, hardware: dict[str, Any], extra: list[Any]
) -> Trainer:
    setup = context.trainer
    make = factory({"_target_": "lightning.pytorch.Trainer"} | setup.arguments | hardware)
    callbacks: list[Callback] = [SeedEachEpoch(context.seed), UnevenBatchWeighting(), FiniteLoss(), *extra]
    callbacks += map(build, setup.callbacks)
    if wrong := [type(one).__name__ for one in callbacks if not isinstance(one, Callback)]:
        raise SemaeError(f"{wrong[0]} is not a lightning.pytorch.Callback.")
    loggers = list(setup.loggers)
    if setup.folder and (checkpoint := setup.checkpoint(stage)):
        loggers.append(table := CSVLogger(setup.folder, LOGS, stage))
        for callback in callbacks:
            # Lightning would follow the first logger, whose directory may be outside the run's.
            if isinstance(callback, ModelCheckpoint) and callback.dirpath is None:
                callback.dirpath = str(Path(table.log_dir, "checkpoints"))
        callbacks.insert(0, Resumable(checkpoint, setup.checkpoint_seconds, table))
    has_bar = any(isinstance(one, ProgressBar) for one in callbacks)
    if setup.progress and not has_bar and not make.keywords.get("enable_progress_bar"):
        callbacks.append(EpochBar(stage))
    given = make.keywords.get("plugins") or []
    plugins = list(given) if isinstance(given, list) else [given]
    if not any(isinstance(one, ClusterEnvironment) for one in plugins):
        # Left to itself, Lightning reads SLURM's variables and competes with submitit to requeue.
        plugins.append(setup.cluster or LightningEnvironment())
    if not any(isinstance(plugin, CheckpointIO) for plugin in plugins) and isinstance(
        make.keywords.get("strategy", "auto"), str
    ):  # a Strategy object may have its own
        plugins.append(AtomicCheckpointIO())
    defaults = {
        "devices": 1,
        "max_epochs": epochs,
        "default_root_dir": setup.folder,
        "enable_checkpointing": any(isinstance(one, Checkpoint) for one in callbacks),
        "enable_progress_bar": has_bar,
        "enable_model_summary": False,
        "enable_autolog_hparams": False,
    }
    arguments = (
        defaults | make.keywords | {"callbacks": callbacks, "logger": loggers or False, "plugins": plugins}
    )
    if (
        any(isinstance(one, Precision) for one in plugins)
        and setup.arguments.get("precision", "auto") == "auto"
    ):
        arguments["precision"] = None
    return make(**arguments)


def threads_for(module: torch.nn.Module) -> int:
    """A small network is as fast on one thread, and on a busy machine many times faster."""
    n_weights = sum(weight.numel() for weight in module.parameters())
    return 1 if n_weights < SMALL_NETWORK else torch.get_num_threads()


@contextmanager
def quietly() -> Iterator[None]:
    """Without Lightning's chatter, and without leaving a Trainer's global switches for the next fit."""
    with ExitStack() as stack:
        stack.enter_context(silenced("lightning.pytorch.utilities.rank_zero"))
        stack.enter_context(silenced("lightning.pytorch.accelerators"))
        stack.enter_context(silenced("lightning.fabric"))
        stack.enter_context(warnings.catch_warnings())
        warnings.filterwarnings("ignore", category=PossibleUserWarning)
        warnings.filterwarnings("ignore", IGNORED_WARNINGS_PATTERN)
        stack.callback(setattr, torch.backends.cudnn, "benchmark", torch.backends.cudnn.benchmark)
        was_deterministic = torch.are_deterministic_algorithms_enabled()
        try:
            yield
        finally:
            if torch.are_deterministic_algorithms_enabled() != was_deterministic:
                torch.use_deterministic_algorithms(was_deterministic)


@contextmanager
def signals_as_exits() -> Iterator[None]:
    try:
        yield
    except SIGTERMException:
        raise SystemExit(143) from None  # Lightning's own exit code would be 0
    except SystemExit as stop:
        # Lightning turns Ctrl-C into an exit, which would end a notebook.
        if isinstance(stop.__context__, KeyboardInterrupt):
            raise KeyboardInterrupt from None
        raise
    except MisconfigurationException as error:
        raise SemaeError(" ".join(str(error).split())) from error
