"""Each kind of file, damaged in several ways: a rerun ends in the undamaged result, and names the file."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from generated import write_mustard
from helpers import ROOT, failure, only_run, results, semae

QUICK = ["model.epochs=3", "model.pretrain_epochs=2", "model.code=2"]


def zeroed(data, rng):
    start = rng.choice(np.flatnonzero(np.frombuffer(data, np.uint8)))
    return data[:start] + bytes(len(data[start : start + 16])) + data[start + 16 :]


def with_another_digit(data, rng):
    place = rng.choice([index for index, byte in enumerate(data) if byte in b"12345678"])
    return data[:place] + bytes([data[place] + 1]) + data[place + 1 :]


HARMS = {
    "deleted": None,
    "emptied": lambda data, rng: b"",
    "truncated": lambda data, rng: data[: rng.integers(1, len(data) - 1)],
    "shortened by lines": lambda data, rng: b"".join(data.splitlines(keepends=True)[:-2]),
    "zeroed": zeroed,
    "changed": with_another_digit,
    "overwritten": lambda data, rng: rng.bytes(len(data)),
}


def damaged_in_turn(root, pattern, harms=HARMS):
    """Restores `root`, damages one file in one way, and yields that file."""
    shutil.copytree(root, "whole", dirs_exist_ok=True)
    paths, rng = (
        [path for path in sorted(Path(root).glob(pattern)) if path.is_file()],
        np.random.default_rng(0),
    )
    assert paths
    for path in paths:
        for name in harms:
            shutil.rmtree(root)
            shutil.copytree("whole", root)
            path.write_bytes(HARMS[name](path.read_bytes(), rng)) if HARMS[name] else path.unlink()
            yield path, name


def outcome(out="runs"):
    folder, result = only_run(out)
    files = ("model.semae", "scores.csv", "curves.json", "metrics.csv", "config.yaml")
    # safetensors writes its header's keys in any order.
    return result["metrics"], {
        name: sorted((folder / name).read_bytes()) for name in files if (folder / name).exists()
    }


@pytest.mark.parametrize(("model", "pattern"), [("dae", "[!.]*/**/*"), ("cca", "*/curves.json")])
def test_a_finished_run(train, capsys, model, pattern):
    arguments = [
        *train,
        f"model={model}",
        *(QUICK[:1] if model == "dae" else ["model.rows=unit", "model.ridge=1"]),
    ]
    semae(*arguments)
    expected = outcome()
    for path, harm in damaged_in_turn("runs", pattern):
        capsys.readouterr()
        semae(*arguments)
        notices = [line for line in capsys.readouterr().err.splitlines() if path.name in line]
        assert (outcome(), len(notices)) == (expected, 1), (path, harm)


@pytest.mark.slow
def test_an_interrupted_run(train, capsys):
    arguments = [*train, "model=deep_svdd", *QUICK, "trainer.checkpoint_seconds=0"]
    arguments.append("+callbacks.stop={_target_: own_parts.Stop, epoch: 2}")
    semae(*arguments)
    expected = outcome()
    shutil.rmtree("runs")
    Path("stop").touch()
    with pytest.raises(SystemExit):
        semae(*arguments)
    assert len(list(Path("runs").rglob("*.ckpt"))) == 2
    for path, harm in damaged_in_turn("runs", "[!.]*/**/*"):
        capsys.readouterr()
        semae(*arguments)
        assert outcome() == expected, (path, harm)
        if path.name in ("train.ckpt", "unfinished.json") and harm in ("truncated", "emptied", "overwritten"):
            assert f"{path} is damaged" in capsys.readouterr().err


def test_the_cache_of_parsed_data(capsys):
    write_mustard(Path("mustard"), 120)
    arguments = [
        "train",
        "data=mustard",
        "data.path=mustard",
        "data.n_train=30",
        "data.n_test=10",
        "model=kde",
    ]
    semae(*arguments, "force=true")
    expected = outcome()
    for path, harm in damaged_in_turn("semae_cache", "parsed/*.npy"):
        capsys.readouterr()
        semae(*arguments, "force=true")
        assert outcome() == expected, (path, harm)
        assert (f"{path.name} is damaged" in capsys.readouterr().err) == (harm != "deleted")


def test_a_sweeps_own_files(train):
    arguments = [*train, "model=kde,mean_distance", "report.enabled=false", "-m"]
    semae(*arguments)
    before = results()
    for _ in damaged_in_turn("runs", "sweeps/*/**/*.*", ["truncated", "deleted"]):
        semae(*arguments)
        assert results() == before


def test_a_damaged_study_is_named(capsys):
    pytest.importorskip("optuna")
    arguments = [
        "train",
        "sweep=search_drsae",
        "data=digits",
        "model=drsae",
        "hydra.sweeper.n_trials=1",
        "report.enabled=false",
    ]
    semae(*arguments)
    for path, _ in damaged_in_turn("runs", "**/study.db", ["truncated", "overwritten"]):
        with pytest.raises(SystemExit, match=f"{path} is damaged"):
            semae(*arguments)


@pytest.mark.parametrize(
    "pattern", ["*kde*/result.json", "*kde*/scores.csv", "sweeps/*/plan.json", "sweeps/*/jobs/*"]
)
def test_a_report_leaves_out_what_is_damaged_and_names_it(train, pattern, monkeypatch):
    monkeypatch.setattr("semae.report.figures.figures", lambda _: ())
    semae(*train, "model=kde,mean_distance", "report.enabled=false", "-m")
    for path, harm in damaged_in_turn("runs", pattern, ["shortened by lines", "zeroed"]):
        semae("report", "runs")
        assert any(
            str(path) in reason for reason in pd.read_csv("runs/report_files/unfinished.csv")["reason"]
        ), harm
        assert len(pd.read_csv("runs/report_files/results.csv")) == (1 if "kde" in pattern else 2)


@pytest.mark.parametrize("name", ["model.semae", "scores.csv"])
def test_a_run_that_was_stored_without_checksums(capsys, name):
    shutil.copytree(ROOT / "tests/stored/format1/rerun", ".", dirs_exist_ok=True)
    for path, harm in damaged_in_turn(
        "runs", f"*kde*/{name}", ["deleted", "truncated", "shortened by lines", "zeroed"]
    ):
        semae(
            "train",
            "data=files",
            "data.path=generated.npz",
            "data.task=new_class",
            "model=kde",
            "calibration.fraction=0.15",
        )
        assert f"{path} is" in capsys.readouterr().err, harm


def test_scoring_with_a_damaged_model_names_it(train, capsys):
    semae(*train)
    for path, _ in damaged_in_turn(
        "runs", "*/model.semae", ["emptied", "truncated", "zeroed", "overwritten"]
    ):
        assert str(path) in failure(capsys, "score", "runs", "features.npz")
