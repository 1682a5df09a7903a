"""One run over two CPU processes, on loopback."""

import signal
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import psutil
import pytest

from generated import write_urfunny
from helpers import SEMAE, failure, history_in, only_run, process, results, scores_in, semae, wait_for

pytestmark = pytest.mark.slow
TWO = ["trainer.devices=2", "trainer.strategy=ddp", "trainer.accelerator=cpu"]
ONE = ["trainer.fast=false", "trainer.accelerator=cpu", "out=alone"]


def assert_matches_one_process(out="runs"):
    for (folder, result), (alone, expected) in zip(
        results(out).items(), results("alone").items(), strict=True
    ):
        assert result["processes"] == 2
        np.testing.assert_allclose(scores_in(folder), scores_in(alone), rtol=1e-4)
        assert result["metrics"] == pytest.approx(expected["metrics"], rel=1e-3, abs=1e-4)
        assert history_in(folder).shape == history_in(alone).shape


def torchrun(*options):
    return [sys.executable, "-m", "torch.distributed.run", "--master-addr=127.0.0.1", *options, "-m", "semae"]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@pytest.mark.parametrize("model", ["msenet", "deep_svdd"])
def test_two_processes_match_one_at_the_same_batch(train, model):
    """Of the 80 training rows, a batch of 79 divides unevenly, and the last has none for the second process.
    SGD would show a gradient that is wrongly weighted, which Adam would hide."""
    arguments = [
        *train,
        f"model={model}",
        "model.epochs=10",
        "model.batch_size=79",
        "optimizer=sgd",
        "model.lr=0.02",
    ]
    arguments += ["regularizer=l1_star", "regularizer.strength=0.01", "trainer.val_fraction=0.17"]
    semae(*arguments, *ONE)
    semae(*arguments, *TWO)
    assert only_run()[1]["training_rows"] == 80
    assert_matches_one_process()
    np.testing.assert_allclose(
        *(history_in(only_run(out)[0])["val/loss"] for out in ("runs", "alone")), rtol=1e-4
    )
    assert [path.name for path in Path("runs").glob("[!.]*")] == [only_run()[0].name]


def test_the_second_command_of_the_design(tmp_path):
    write_urfunny(tmp_path / "semae_data/urfunny/v2", sizes=(7000, 100, 900))
    arguments = ["train", "data=urfunny", "model=msenet", "model.epochs=2"]
    semae(*arguments, *ONE)
    process(*arguments, *TWO)
    assert_matches_one_process()


def test_a_run_resumes_after_either_a_process_or_the_command_is_killed(train, capsys):
    stop = "+callbacks.stop={_target_: own_parts.Stop, epoch: 3, rank: 1}"
    arguments = [*train, "model=msenet", "model.epochs=100", "trainer.checkpoint_seconds=0", stop, *TWO]
    semae(*arguments, "out=alone")
    Path("stop").touch()
    assert "ended with code -9" in failure(capsys, *arguments)
    (checkpoint,) = Path("runs").glob("*/checkpoints/train.ckpt")
    saved_at, running = checkpoint.stat().st_mtime, psutil.Popen([*SEMAE, *arguments])
    wait_for(lambda: checkpoint.stat().st_mtime > saved_at)
    ranks = running.children()
    running.send_signal(signal.SIGKILL)
    wait_for(lambda: not any(one.is_running() and one.status() != "zombie" for one in ranks), 10)
    assert (len(ranks), results()) == (2, {})
    semae(*arguments)
    (folder, result), (alone, _) = only_run(), only_run("alone")
    assert result["resumed"]
    for name in ("scores.csv", "metrics.csv"):
        assert (folder / name).read_text() == (alone / name).read_text()


def test_a_mistake_inside_the_processes_ends_in_its_own_message(train, capsys):
    assert "Trainer has no setting nonsense" in failure(
        capsys, *train, "model=dae", *TWO, "trainer.nonsense=1"
    )


def test_a_sweep_under_torchrun_leaves_a_folder_per_run_and_skips_them_the_next_time(train):
    arguments = [*train, "model.epochs=3", "seed=[0,1]", "trainer.accelerator=cpu"]
    command = [
        *torchrun("--nproc-per-node=2", f"--master-port={free_port()}"),
        *arguments,
        "model=dae,mean_distance",
        "-m",
    ]
    first, second = (subprocess.run(command, capture_output=True, text=True, timeout=200) for _ in range(2))
    assert (first.returncode, second.returncode) == (0, 0), first.stderr + second.stderr
    assert (len(results()), first.stdout.count("Report:"), second.stderr.count("already finished")) == (
        4,
        1,
        4,
    )
    assert [result.get("processes") for result in results().values()] == [2, 2, None, None]


def test_two_nodes_under_torchrun_match_one_process(train):
    arguments, port = [*train, "model=dae", "model.epochs=3", "trainer.accelerator=cpu"], free_port()
    nodes = [
        subprocess.Popen(
            [*torchrun("--nnodes=2", f"--node-rank={node}", f"--master-port={port}"), *arguments]
        )
        for node in (0, 1)
    ]
    assert [node.wait(200) for node in nodes] == [0, 0]
    semae(*arguments, *ONE)
    assert only_run()[1]["config"]["trainer"]["num_nodes"] == 2
    assert_matches_one_process()


def test_a_users_own_ddp_trainer_shards_gathers_and_matches():
    Path("own.py").write_text(
        """
import sys, torch
from helpers import clustered, trainer
from semae.lightning import AUC, FeatureDataModule, MSENetModule
torch.manual_seed(0)
data = FeatureDataModule(*clustered(203), task="new_class", batch_size=15)
module, own = MSENetModule(data.widths, optimizer="sgd", lr=0.02), trainer(3, AUC(), devices=int(sys.argv[1]))
own.fit(module, data)
(metrics,) = own.test(module, data, verbose=False)
if own.is_global_zero:
    torch.save([metrics, module.score(data.parts["test"].features)], f"{sys.argv[1]}.pt")
"""
    )
    import torch

    for devices in "12":
        subprocess.run([sys.executable, "own.py", devices], check=True, timeout=200)
    torch.testing.assert_close(torch.load("2.pt"), torch.load("1.pt"), rtol=1e-4, atol=0)
