import signal
import subprocess
from pathlib import Path

import pandas as pd
import pytest
import yaml

from helpers import ROOT, SEMAE, failure, process, results, semae, wait_for
from semae.experiments import job
from semae.report.runs import collect

SWEEPS = sorted(path.stem for path in (ROOT / "sweeps").glob("*.yaml") if not path.stem.startswith("search"))


@pytest.fixture
def sweep(features_file):
    return ["train", "-m", "data=files", f"data.path={features_file}", "data.task=new_class"]


@pytest.mark.parametrize("name", SWEEPS)
def test_each_named_sweep_composes(name, monkeypatch):
    seen = []
    monkeypatch.setattr(job, "run_job", lambda config, *_: seen.append(config) or job.Outcome())
    fewer = ["model.code=2"] * ("code_size" in name) + ["data.modalities=[text]"] * ("clips" in name)
    semae("train", "-m", f"sweep={name}", *fewer, *["data.split_seed=0"] * name.endswith(("splits", "clips")))
    assert len(seen) > 1
    data = {"demo": "digits", "mustard_clips": "files", "adbench": "files"}.get(name, name.split("_")[0])
    assert {config["data"]["name"] for config in seen} == {data}


def test_the_ablation_is_table_4_and_the_control_and_takes_overrides(real_data):
    semae(
        "train",
        "-m",
        "sweep=mustard_ablation",
        f"data.path={real_data}/mustard",
        "data.modalities=[audio]",
        "seed=0",
        "model.epochs=1",
        "report.enabled=false",
    )
    assert sorted("-".join(folder.name.split("-")[1:-2]) for folder in results()) == [
        *(
            "baseline",
            "baseline-l1_star",
            "mean_distance",
            "msenet",
            "msenet-l1",
            "msenet-l1_star",
            "msenet-l2",
        )
    ]


def test_a_failed_job_is_listed_and_does_not_stop_the_others(sweep, capsys):
    message = failure(capsys, *sweep, "model.neighbours=0,3", "data.modalities=[text],[nope]")
    assert "3 of 4 jobs failed" in message
    assert len(results()) == 1
    assert pd.read_csv(next(Path("runs").rglob("unfinished.csv")))["state"].tolist() == ["failed"] * 3


def test_an_error_in_the_report_sets_the_exit_code(sweep, capsys):
    assert "The report failed" in failure(capsys, *sweep, "report.average_over=[nope]")


def test_two_sweeps_share_a_folder_at_once_and_each_has_its_own_runs(sweep):
    running = [
        subprocess.Popen([*SEMAE, *sweep, f"seed={seeds}", "report.enabled=false"])
        for seeds in ("0,1,2", "1,2,3,4")
    ]
    assert [one.wait(120) for one in running] == [0, 0]
    assert len(results()) == 5
    assert sorted(len(collect(folder)[0]) for folder in Path("runs/sweeps").iterdir()) == [3, 4]


@pytest.mark.parametrize("model", ["msenet", "drsae"])
def test_an_optuna_study_is_stored_and_resumed(model):
    optuna = pytest.importorskip("optuna")
    arguments = [
        f"sweep=search_{model}",
        "data=digits",
        f"model={model}",
        "hydra.sweeper.n_trials=2",
        "report.enabled=false",
    ]
    for _ in range(2):
        semae("train", "-m", *arguments, *["model.epochs=1"] * (model == "msenet"))
    (database,) = Path("runs").rglob("study.db")
    values = sorted(
        trial.value for trial in optuna.load_study(database.parent.name, f"sqlite:///{database}").trials
    )
    assert values == sorted(result["metrics"].pop("validation") for result in results().values())
    assert len(values) == 4


@pytest.mark.parametrize("model", ["msenet", "drsae"])
def test_the_wandb_sweep_files_name_a_command_and_its_metric(model):
    sweep = yaml.safe_load((ROOT / f"sweeps/wandb/{model}.yaml").read_text())
    settings = [f"{name}={bounds['min']}" for name, bounds in sweep["parameters"].items()]
    assert (sweep["program"], sweep["command"][:2]) == ("semae", ["${env}", "${program}"])
    semae(*sweep["command"][2:-1], *settings, "logger=csv", *["model.epochs=1"] * (model == "msenet"))
    assert [list(result["metrics"]) for result in results().values()] == [[sweep["metric"]["name"]]]


@pytest.mark.slow
def test_a_sweep_killed_at_several_points_ends_as_one_left_alone(sweep):
    arguments = [
        *sweep,
        "model=msenet,deep_svdd,mean_distance",
        "seed=[0,1]",
        "model.epochs=120",
        "trainer.checkpoint_seconds=0.1",
    ]
    process(*arguments, "out=alone")
    points = [
        (signal.SIGKILL, "*/unfinished.json"),
        (signal.SIGTERM, "*msenet*/checkpoints/train.ckpt"),
        (signal.SIGKILL, "*svdd*/checkpoints/*train.ckpt"),
        (signal.SIGTERM, "*svdd*/checkpoints/train.ckpt"),
    ]
    for kill, pattern in points:
        running = subprocess.Popen([*SEMAE, *arguments])
        wait_for(lambda pattern=pattern: any(Path("runs").glob(pattern)))
        running.send_signal(kill)
        assert running.wait(60) != 0
        assert {state for _, state, _ in collect(Path("runs"))[1]} == {"missing"}
    process(*arguments)
    assert any(result.get("resumed") for result in results().values())
    assert not list(Path("runs").rglob("*.ckpt"))
    tables = [path.relative_to("alone") for path in Path("alone").rglob("*.csv")]
    assert len(tables) > 15
    for path in tables:
        texts = [Path(out, path).read_text() for out in ("runs", "alone")]
        if path.name == "runs.csv":  # its last two columns are a run's time and folder
            texts = [[line.rsplit(",", 2)[0] for line in text.splitlines()] for text in texts]
        assert texts[0] == texts[1], path
