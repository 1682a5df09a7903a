"""One run over several processes. Whoever starts them, the first one leads: it alone decides and writes.

torchrun and srun start a process for each device, and each of those runs the whole command. Otherwise semae
starts them for each run, since Lightning's own launcher would repeat the whole command, sweep and all.
"""

import json
import os
from collections.abc import Iterator
from dataclasses import asdict
from datetime import timedelta
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any

from semae.core.config import Config
from semae.core.errors import SemaeError, check_number
from semae.experiments.identity import Run

# A follower waits this long while the leader does work that needs one process.
RANK_WAIT_TIMEOUT = timedelta(days=7)
messages = count()


def is_distributed(trainer: Config) -> bool:
    return count_processes(trainer) > 1 or trainer.get("strategy", "auto") != "auto"


def count_processes(trainer: Config) -> int:
    devices = trainer.get("devices", 1)
    return (len(devices) if isinstance(devices, list) else devices) * trainer.get("num_nodes", 1)


def launcher_of(trainer: Config) -> str | None:
    """srun's tasks may just as well be independent, so they count only if the trainer asks for several."""
    if int(os.environ.get("WORLD_SIZE", 1)) > 1 and "LOCAL_WORLD_SIZE" in os.environ:
        return "torchrun"
    asked = [
        trainer.get(key, one) != one for key, one in (("devices", 1), ("num_nodes", 1), ("strategy", "auto"))
    ]
    return "srun" if int(os.environ.get("SLURM_STEP_NUM_TASKS", 1)) > 1 and any(asked) else None


def is_follower(trainer: Config) -> bool:
    launcher = launcher_of(trainer)
    return launcher is not None and os.environ["RANK" if launcher == "torchrun" else "SLURM_PROCID"] != "0"


def with_devices(trainer: Config) -> Config:
    """The number of devices and nodes, which is the launcher's if there is one."""
    devices, nodes, launcher = trainer["devices"], trainer["num_nodes"], launcher_of(trainer)
    check_number("trainer.num_nodes", nodes, 1, whole=True)
    if isinstance(trainer["strategy"], str) and any(
        word in trainer["strategy"] for word in ("spawn", "fork", "notebook")
    ):
        raise SemaeError(
            f"semae starts a run's processes itself; use trainer.strategy=ddp, not {trainer['strategy']}."
        )
    if launcher:
        world = int(os.environ["WORLD_SIZE" if launcher == "torchrun" else "SLURM_STEP_NUM_TASKS"])
        started = int(os.environ["GROUP_WORLD_SIZE" if launcher == "torchrun" else "SLURM_STEP_NUM_NODES"])
        devices, nodes = (
            world // started if devices in (1, -1, "auto") else devices,
            started if nodes == 1 else nodes,
        )
        if count_processes({"devices": devices, "num_nodes": nodes}) != world:
            raise SemaeError(
                f"{launcher} started {world} processes, not trainer.devices x trainer.num_nodes."
            )
    elif nodes > 1:
        raise SemaeError("Several nodes need torchrun or srun, to start a process for each device.")
    elif devices in (-1, "auto"):
        import torch

        devices = max(torch.cuda.device_count(), 1) if trainer["accelerator"] != "cpu" else 1
    if not isinstance(devices, list):
        check_number("trainer.devices", devices, 1, whole=True)
    return trainer | {"devices": devices, "num_nodes": nodes}


def select_accelerator(trainer: Config) -> Any:
    """The first process chooses for all, so that no rank falls back to the CPU while others use a GPU."""
    if trainer["accelerator"] == "cpu":
        return "cpu"
    import torch

    from semae.training.hardware import hardware_for

    accelerator, devices = hardware_for(trainer)["accelerator"], trainer["devices"]
    required_count = max(devices) + 1 if isinstance(devices, list) else devices
    if accelerator == "cuda" and (visible_count := torch.cuda.device_count()) < required_count:
        remedy = (
            "Every task must see all GPUs of its node: use --gpus-per-node in place of --gpus-per-task"
            if launcher_of(trainer) == "srun"
            else "Use fewer devices"
        )
        raise SemaeError(
            f"trainer.devices={devices} needs {required_count} GPUs, and this process sees {visible_count}. "
            f"{remedy}, or set trainer.accelerator=cpu."
        )
    return accelerator


def cluster_of(launcher: str | None) -> Any:
    from lightning.pytorch.plugins.environments import SLURMEnvironment, TorchElasticEnvironment

    if launcher != "srun":
        return TorchElasticEnvironment()
    # Lightning insists on --ntasks-per-node, although the step's own numbers give it.
    per_node = int(os.environ["SLURM_STEP_NUM_TASKS"]) // int(os.environ["SLURM_STEP_NUM_NODES"])
    os.environ.setdefault("SLURM_NTASKS_PER_NODE", str(per_node))
    return SLURMEnvironment(auto_requeue=False)  # submitit requeues


@cache
def shared_store(launcher: str) -> Any:
    from torch import distributed

    cluster = cluster_of(launcher)
    os.environ |= {"MASTER_ADDR": cluster.main_address, "MASTER_PORT": str(cluster.main_port)}
    found = distributed.rendezvous(
        "env://", cluster.global_rank(), cluster.world_size(), timeout=timedelta(minutes=30)
    )
    return distributed.PrefixStore(f"semae/{os.environ.get('TORCHELASTIC_RESTART_COUNT', 0)}", next(found)[0])


def announce(launcher: str, task: tuple[Run, Path] | None) -> None:
    """Tell the followers which run to join and where, or with None that the job is over."""
    store, key = shared_store(launcher), str(next(messages))
    store.set(key, json.dumps(task and [asdict(task[0]), str(task[1])]))
    # Under srun the store lives in this process, which must not end before all have read it.
    store.wait(
        [f"{key}/{rank}" for rank in range(1, cluster_of(launcher).world_size())], timedelta(minutes=30)
    )


def announced(launcher: str) -> Iterator[tuple[Run, Path]]:
    store = shared_store(launcher)
    for key in map(str, messages):
        store.wait([key], RANK_WAIT_TIMEOUT)
        task = json.loads(store.get(key))
        store.set(f"{key}/{cluster_of(launcher).global_rank()}", "")
        if task is None:
            return
        yield Run(**task[0]), Path(task[1])
