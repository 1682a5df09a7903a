"""How runs are dealt over GPUs. Those that are not marked `gpu` stand in for them."""

import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
import torch

from helpers import process, results, semae
from semae.core.errors import SemaeError
from semae.experiments import gpus, job, ranks, workers
from semae.training import hardware


def test_runs_take_the_least_busy_gpu_and_small_ones_share(monkeypatch):
    monkeypatch.setattr(gpus.time, "sleep", lambda _: pytest.fail("waited"))
    with ExitStack() as stack:
        assert [
            stack.enter_context(gpus.claimed(dict(enumerate("abc")), True, Path())) for _ in range(5)
        ] == [0, 1, 2, 0, 1]
    with ExitStack() as stack:
        assert [
            stack.enter_context(gpus.claimed(dict(enumerate("ab")), False, Path())) for _ in range(2)
        ] == [0, 1]
        with pytest.raises(pytest.fail.Exception, match="waited"):
            stack.enter_context(gpus.claimed(dict(enumerate("ab")), False, Path()))


@pytest.mark.parametrize(("most_weights", "expected"), [(1e9, 8), (10, 2)])
def test_a_jobs_seeds_fill_the_gpus(train, monkeypatch, most_weights, expected):
    def count(runs, dataset):
        counts.append(workers.count_workers(runs, dataset))
        with (
            workers.placed(
                runs[0], *(arguments := (workers.configured_model(runs[0].config["model"]), dataset))
            ) as first,
            workers.placed(runs[1], *arguments) as second,
        ):
            counts.append([first["devices"], second["devices"]])
        raise KeyboardInterrupt

    counts = []
    monkeypatch.setattr(job, "count_workers", count)
    monkeypatch.setattr(hardware, "probe_gpu", lambda _: None)
    for name, value in {
        "visible_gpus": lambda _: dict(enumerate("ab")),
        "count_available_cores": lambda: 16,
        "MOST_WEIGHTS": most_weights,
    }.items():
        monkeypatch.setattr(workers, name, value)
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "64000")
    with pytest.raises(SystemExit):
        semae(*train, "model=dae", f"seed={list(range(10))}")
    assert counts == [expected, [[0], [1]]]


@pytest.mark.parametrize("visible", ["2,3", None])
def test_submitits_local_jobs_see_the_gpus_of_the_command(monkeypatch, visible):
    monkeypatch.setattr(os, "environ", {gpus.VISIBLE: visible} if visible else {})
    gpus.export_visible_devices()
    os.environ |= {gpus.VISIBLE: "", "SUBMITIT_EXECUTOR": "local"}
    gpus.restore_visible_devices()
    assert os.environ.get(gpus.VISIBLE) == visible


UNUSABLE = """
import sys, torch
from semae.cli.main import main

def start(*_, **__):
    print("CUDA was started", file=sys.stderr)
    raise RuntimeError("The NVIDIA driver on your system is too old (found version 12040). Please update it.")

ones = torch.ones
torch.ones = lambda *size, **more: (start if "cuda" in str(more.get("device")) else ones)(*size, **more)
torch.cuda.is_available, torch.cuda.device_count, torch.cuda._lazy_init = lambda: True, lambda: 1, start
main(sys.argv[1:])
"""


@pytest.mark.slow
@pytest.mark.parametrize("accelerator", ["cpu", "auto", "gpu"])
def test_a_card_that_is_counted_but_cannot_compute(train, accelerator):
    arguments = [
        *train,
        "model=dae,drsae",
        "model.epochs=1",
        "seed=0,1",
        f"trainer.accelerator={accelerator}",
    ]
    arguments += ["trainer.val_fraction=0.2", "trainer.fast=false", "report.enabled=false", "-m"]
    done = subprocess.run([sys.executable, "-c", UNUSABLE, *arguments], capture_output=True, text=True)
    if accelerator == "gpu":
        assert (done.returncode, "driver on your system is too old" in done.stderr) == (1, True)
        return
    assert [result["accelerator"] for result in results().values()] == ["cpu"] * 4, done.stderr
    assert done.stderr.count("too old") == (accelerator == "auto")
    assert ("CUDA was started" in done.stderr) == (accelerator == "auto")


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_seeds_train_on_the_gpus_and_clipping_works_in_mixed_precision(train):
    process(*train, "model=msenet", "model.epochs=30", "seed=[0,1,2]", "trainer.gradient_clip_val=1")
    assert [(one["accelerator"], one["metrics"]["auc"] > 0.8) for one in results().values()] == [
        ("cuda", True)
    ] * 3


@pytest.mark.parametrize("is_srun", [False, True])
def test_ranks_that_would_not_each_get_a_gpu_are_refused(monkeypatch, is_srun):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(hardware, "probe_gpu", lambda index: "invalid device ordinal" * index)
    monkeypatch.setenv("SLURM_STEP_NUM_TASKS", "2" if is_srun else "1")
    trainer = {"accelerator": "auto", "precision": 32, "devices": 2}
    with pytest.raises(SemaeError, match="--gpus-per-node" if is_srun else "Use fewer devices"):
        ranks.select_accelerator(trainer)
    assert ranks.select_accelerator(trainer | {"accelerator": "cpu"}) == "cpu"


def test_a_rank_whose_gpu_fails_does_not_fall_back_to_the_cpu(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(hardware, "probe_gpu", lambda index: "uncorrectable ECC error" * index)
    trainer = {"accelerator": "auto", "precision": 32, "devices": 2}
    trainer["accelerator"] = ranks.select_accelerator(trainer)
    monkeypatch.setenv("LOCAL_RANK", "1")
    with pytest.raises(SemaeError, match="ECC error"):
        hardware.hardware_for(trainer)
