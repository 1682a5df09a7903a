import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from helpers import failure, history_in, only_run, process, results, semae
from semae.lightning import NoveltyModule


def test_a_job_of_several_seeds_leaves_a_whole_folder_for_each(train):
    semae(*train, "model=msenet", "model.epochs=2", "seed=[0,1]", "trainer.workers=1")
    assert [result["config"]["seed"] for result in results().values()] == [0, 1]
    for folder, result in results().items():
        assert {path.name for path in folder.iterdir()} == {
            "config.yaml",
            "lightning_logs",
            "metrics.csv",
            "model.semae",
            "result.json",
            "run.log",
            "scores.csv",
        }
        assert result.keys() >= {
            "metrics",
            "data_fingerprint",
            "code_versions",
            "versions",
            "precision",
            "timings",
        }


def test_the_papers_settings_follow_from_data_and_model(capsys):
    semae("train", "data=urfunny", "model.epochs=3", "--cfg", "job")
    shown = capsys.readouterr().out
    assert all(line in shown for line in ("name: l1_star", "strength: 0.001", "lr: 5.0e-07", "epochs: 3\n"))


def test_a_failed_rerun_leaves_the_finished_run_and_a_good_one_keeps_a_copy(train, capsys, monkeypatch):
    arguments = [*train, "model=dae", "model.epochs=1", "force=true"]
    semae(*arguments)
    before = results()
    with monkeypatch.context() as patch:
        patch.setattr(NoveltyModule, "loss", lambda self, scaled: 1 / 0)
        assert "ZeroDivisionError" in failure(capsys, *arguments)
    assert results() == before
    semae(*arguments)
    assert results().keys() == before.keys()
    assert results() != before
    assert list(results("runs/.replaced").values()) == list(before.values())


def test_save_model_false_keeps_no_weights_until_they_are_wanted(train):
    semae(*train, "save_model=false")
    assert not list(Path("runs").glob("*/model.semae"))
    semae(*train)
    assert len(list(Path("runs").glob("*/model.semae"))) == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["model=msenett"], "no model 'msenett'; choose from"),
        (["model.epoch=3"], "model.epoch"),
        (["data.modalities=[txt]"], "no modality txt; there are text"),
        (["data.path=nowhere.npz"], "nowhere.npz: no such file"),
        (["data.normal=[9]"], "no class 9"),
        (["seed=x"], "seed is 'x'"),
        (["seed=0,1"], "Add -m"),
        (["model=dae", "model.epochs=0"], "epochs is 0"),
        (["model=dae", "model.lr=1e20"], "not finite"),
        (["model=dae", "trainer.precision=8"], "precision is '8'"),
        (["-m", "model=dae,kde", "model.alpha=1"], "None of dae, kde has"),
    ],
)
def test_mistakes_end_in_a_short_message(train, capsys, arguments, message):
    error = failure(capsys, *train, *arguments)
    assert message in error
    assert len(error[error.index("error: ") :].splitlines()) == 1
    assert not results()


def test_slurms_variables_do_not_reach_lightning(train, monkeypatch):
    for name, value in {"SLURM_NTASKS": "2", "SLURM_JOB_NAME": "job", "SLURM_PROCID": "1"}.items():
        monkeypatch.setenv(name, value)
    semae(*train, "model=dae", "model.epochs=1")
    assert len(results()) == 1


def test_finished_runs_are_skipped_without_importing_torch(train):
    arguments = [*train, "model=msenet", "model.epochs=1"]
    semae(*arguments)
    code = (
        f"import sys; from semae.cli.main import main; main({arguments}); assert 'torch' not in sys.modules"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.returncode, "already finished" in done.stderr) == (0, True)


def test_a_default_run_imports_no_slow_library(train):
    code = f"import sys; from semae.cli.main import main; main({train}); print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"torch", "sklearn", "scipy.stats", "pandas", "matplotlib"} & set(imported) == set()


@pytest.mark.slow
def test_a_seeds_result_does_not_depend_on_the_seeds_beside_it(train):
    arguments = [*train, "model=msenet", "model.epochs=150"]
    process(*arguments, "seed=[0,1,2,3]", "trainer.workers=2", "out=together")
    semae(*arguments, "seed=[3,1]", "trainer.workers=1", "out=apart")
    assert len(results("together")) == 4
    for folder in results("apart"):
        alone, beside = (
            np.loadtxt(f"{out}/{folder.name}/scores.csv", delimiter=",", skiprows=1, usecols=2)
            for out in ("apart", "together")
        )
        np.testing.assert_allclose(alone, beside, rtol=1e-4)


def test_a_run_logs_whatever_rank_lightning_read_from_the_environment(train, monkeypatch):
    from lightning.pytorch.utilities import rank_zero_only

    monkeypatch.setattr(rank_zero_only, "rank", 1)
    semae(
        *train,
        "model=dae",
        "model.epochs=3",
        "logger=tensorboard",
        "+callbacks.last._target_=lightning.pytorch.callbacks.ModelCheckpoint",
    )
    run_directory, _ = only_run()
    assert (len(history_in(run_directory)), rank_zero_only.rank) == (3, 1)
    assert any(run_directory.glob("tensorboard/*/events.*"))
    assert any(run_directory.glob("lightning_logs/train/checkpoints/*.ckpt"))
