"""Against the one-node cluster that `make test-slurm` starts."""

import os
import shlex
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

from helpers import SEMAE, history_in, process, results, scores_in, semae, wait_for

pytestmark = [
    pytest.mark.slurm,
    pytest.mark.skipif(not os.environ.get("SEMAE_TEST_SLURM"), reason="make test-slurm runs this"),
]


def test_a_sweep_runs_and_reports():
    small = ["hydra.launcher.cpus_per_task=1", "hydra.launcher.mem_gb=1"]
    done = process("train", "-m", "model=kde,mean_distance", "seed=[0,1]", "hydra/launcher=slurm_cpu", *small)
    assert (len(results()), "Report:" in done.stdout) == (4, True)


@pytest.mark.parametrize(
    ("warnings", "more"),
    [([], []), (["CONT", "TERM"], []), (["CONT", "TERM"], ["trainer.devices=2"])],
    ids=["time-out", "preemption", "preemption of two processes"],
)
def test_a_job_is_requeued_and_resumes(warnings, more):
    epochs = 120 if more else 280  # enough to outlast the signals; two processes are the slower
    arguments = ["train", "model=msenet", f"model.epochs={epochs}", "trainer.checkpoint_seconds=0.5", *more]
    launcher = [
        "hydra/launcher=submitit_slurm",
        "hydra.launcher.timeout_min=2",
        "hydra.launcher.signal_delay_s=5",
    ]
    running = subprocess.Popen([*SEMAE, *arguments, "-m", *launcher])
    wait_for(lambda: any(Path("runs").glob("*/checkpoints/train.ckpt")))
    (job,) = subprocess.check_output(["squeue", "-h", "-o", "%i"], text=True).split()
    (checkpoint,) = Path("runs").glob("*/checkpoints/train.ckpt")
    for name in warnings:
        subprocess.run(["scancel", f"--signal={name}", job], check=True)
        time.sleep(0.3)
        saved = checkpoint.stat().st_mtime
        wait_for(lambda saved=saved: checkpoint.stat().st_mtime > saved, 10)
    subprocess.run(["scancel", "--signal=USR2", job], check=True)  # submitit's signal to requeue
    wait_for(lambda: subprocess.check_output(["squeue", "-h", "-o", "%r"], text=True).strip() == "BeginTime")
    subprocess.run(["scontrol", "update", f"JobId={job}", "StartTime=now"], check=True)
    assert running.wait(90) == 0
    semae(*arguments, "out=alone")
    ((folder, result),), (alone,) = results().items(), results("alone")
    assert result["resumed"]
    assert (folder / "scores.csv").read_text() == (alone / "scores.csv").read_text()


@pytest.mark.parametrize("way", ["srun", "submitit"])
def test_a_run_over_two_tasks_leaves_one_folder_and_matches_one_process(train, way):
    arguments = [*train, "model=msenet", "model.epochs=3", "seed=[0,1]", "trainer.accelerator=cpu"]
    if way == "srun":
        subprocess.run(
            ["srun", "--ntasks=2", *SEMAE, *arguments, "trainer.devices=2"], check=True, timeout=200
        )
    else:
        launcher = ["hydra/launcher=submitit_slurm", "hydra.launcher.tasks_per_node=2", "-m"]
        process(*arguments, "trainer.devices=2", "trainer.strategy=ddp", *launcher)
    semae(*arguments, "trainer.fast=false", "trainer.workers=1", "out=alone")
    assert [result["processes"] for result in results().values()] == [2, 2]
    for folder, alone in zip(results(), results("alone"), strict=True):
        np.testing.assert_allclose(scores_in(folder), scores_in(alone), rtol=1e-4)


def test_independent_tasks_each_log_their_curves_and_a_wandb_run(train):
    script = (
        shlex.join([*SEMAE, *train, "model=dae", "model.epochs=3", "logger=wandb"]) + " seed=$SLURM_PROCID"
    )
    subprocess.run(["srun", "--ntasks=2", "sh", "-c", script], check=True, timeout=200)
    assert [len(history_in(run_directory)) for run_directory in results()] == [3, 3]
    assert len(list(Path("runs/wandb").glob("offline-run-*"))) == 2
