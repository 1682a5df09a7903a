"""Every setting on the command line takes effect or is refused."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import semae
from helpers import clustered, failure, history_in, only_run, results, scores_in
from helpers import semae as command
from semae.lightning import MSENetModule

LIGHTNING = "lightning.pytorch.callbacks"


@pytest.fixture
def msenet(train):
    return [*train, "model=msenet", "model.epochs=4"]


def callback(target, name="own", **settings):
    keys = ", ".join(f"{key}: {value}" for key, value in ({"_target_": target} | settings).items())
    return f"+callbacks.{name}={{{keys}}}"


def write_config(name, /, **config):
    (path := Path("mine", f"{name}.yaml")).parent.mkdir(parents=True, exist_ok=True)
    path.write_text(yaml.safe_dump(config))


def test_each_change_gives_another_run_with_other_scores(msenet):
    changes = [
        "seed=0",
        "+trainer.gradient_clip_val=0.01",
        "trainer.gradient_clip_val=0.0000001",
        "+trainer.accumulate_grad_batches=2",
        "+trainer.max_epochs=2",
        "trainer.limit_train_batches=1",
        "trainer.val_fraction=0.3",
        "optimizer=adamw",
        "optimizer=sgd",
        "optimizer.lr=0.01",
        "optimizer.betas=[0.5,0.9]",
        "scheduler=cosine",
        callback("own_parts.Clip", norm=0.02),
        callback("own_parts.Clip", norm=0.000001),
        callback("own_parts.SetRate", lr=0.1),
        callback(f"{LIGHTNING}.StochasticWeightAveraging", swa_lrs=0.01, swa_epoch_start=2),
    ]
    for change in changes:
        command(*msenet, change)
    assert len({scores_in(folder).tobytes() for folder in results()}) == len(changes)


def test_the_first_command_of_the_design(train):
    command(
        "train",
        "model=msenet",
        "optimizer=adamw",
        "scheduler=cosine",
        "logger=tensorboard",
        "+trainer.gradient_clip_val=1",
        "model.epochs=3",
    )
    folder, result = only_run()
    events = EventAccumulator(str(folder / "tensorboard/version_0")).Reload()
    assert [one.value for one in events.Scalars("train/loss")] == pytest.approx(
        list(history_in(folder)["loss"])
    )
    assert events.Scalars("auc")[0].value == pytest.approx(result["metrics"]["auc"])
    assert result["training_path"] == "autograd"
    assert result["metrics"]["kruskal_wallis/semantic_code/p"] <= 1


def test_lightnings_own_callbacks_work_and_keep_their_files(msenet):
    command(
        *msenet,
        "model.epochs=300",
        "model.lr=0.03",
        "scheduler=step",
        "scheduler.step_size=1",
        "scheduler.gamma=0.9",
        callback(f"{LIGHTNING}.EarlyStopping", "stop", monitor="val/loss", patience=1, min_delta=0.01),
        callback(f"{LIGHTNING}.ModelCheckpoint", "best", monitor="val/loss"),
        callback(f"{LIGHTNING}.LearningRateMonitor", "rate"),
    )
    folder, result = only_run()
    history = history_in(folder)
    assert (len(history), result["training_path"]) == (result["epochs"], "fast") and len(history) < 100
    np.testing.assert_allclose(history["lr-Adam"], 0.03 * 0.9 ** np.arange(len(history)))
    assert history[["val/loss", "val/auc", "auc"]].notna().all(axis=None)
    (best,) = folder.rglob("*.ckpt")
    assert len(MSENetModule.load_from_checkpoint(best).score(clustered(5)[0])) == 5


@pytest.mark.parametrize("model", ["deep_svdd", "drsae"])
def test_callbacks_reach_every_model_that_has_a_trainer(train, model):
    monitor = {"monitor": "val/map_mean", "mode": "max"} if model == "drsae" else {"monitor": "train/loss"}
    command(
        *train, f"model={model}", callback(f"{LIGHTNING}.EarlyStopping", **monitor, min_delta=99, patience=1)
    )
    assert history_in(only_run()[0])["epoch"].max() == 2


@pytest.mark.parametrize("model", ["msenet", "kde"])
def test_a_logger_with_its_own_target_is_used(train, model):
    write_config("logger/own", _target_="own_parts.Notebook", name="own", page="one")
    command(*train, f"model={model}", "logger=own", "--config-dir", "mine")
    folder, result = only_run()
    logged = pd.read_csv(folder / "notebook/one/metrics.csv")
    assert logged["auc"].dropna().tolist() == pytest.approx([result["metrics"]["auc"]])
    assert ("train/loss" in logged) == (model == "msenet")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["+trainer.nonsense=7"], "Trainer has no setting nonsense"),
        (["+trainer.logger=false"], "set by the logger group"),
        (["+trainer.max_epochs=0"], "before its first step"),
        (["trainer.strategy=ddp_spawn"], "use trainer.strategy=ddp"),
        (["trainer.num_nodes=2"], "torchrun or srun"),
        (["+optimizer.nonsense=7"], "Adam has no setting nonsense"),
        (["scheduler.gamma=0.5"], "no effect without a scheduler"),
        (["scheduler=cosine", "scheduler.gamma=0.5"], "no setting gamma"),
        (["+regularizer.nonsense=7"], "no setting nonsense"),
        (["+model.nonsense=7"], "MSENet has no setting nonsense"),
        (["+data.nonsense=7"], "Files has no setting nonsense"),
        (["+calibration.nonsense=7"], "no setting nonsense"),
        (["+callbacks.auc.nonsense=7"], "AUC has no setting nonsense"),
        (["+callbacks.nonsense=7"], "without a _target_"),
        (["+logger.nonsense=7"], "without a _target_"),
        (["+nonsense=7"], "no setting nonsense"),
    ],
)
def test_an_unknown_key_is_an_error(msenet, capsys, arguments, message):
    assert message in failure(capsys, *msenet, *arguments)
    assert not results()


@pytest.mark.parametrize(
    "arguments",
    [
        ["model=kde", "+trainer.nonsense=7"],
        ["model=kde", "regularizer=l1"],
        ["model=kde", callback("own_parts.Clip", norm=1)],
        ["model=drsae", "trainer.devices=2"],
        ["model=drsae", "optimizer=sgd"],
        ["-m", "model=kde,drsae", "scheduler=cosine"],
    ],
)
def test_a_setting_that_no_model_uses_is_refused(train, capsys, arguments):
    assert "does not use" in failure(capsys, train[0], *arguments, *train[1:])


def test_in_a_sweep_a_setting_reaches_the_models_that_use_it_and_is_recorded_only_there(train):
    command(*train, "model=dae,kde", "model.epochs=1", "optimizer=sgd", "+trainer.gradient_clip_val=1", "-m")
    dae, kde = (yaml.safe_load((folder / "config.yaml").read_text()) for folder in results())
    assert (dae["optimizer"]["name"], dae["trainer"]["gradient_clip_val"]) == ("sgd", 1)
    assert "optimizer" not in kde and "gradient_clip_val" not in kde["trainer"]


def test_a_users_modules_and_regularizers_run_in_a_sweep_and_land_in_the_report(train):
    write_config("model/denoiser", _target_="own_parts.Denoiser", name="denoiser", epochs=15, hidden=4)
    write_config("model/plain", _target_="own_parts.Plain", epochs=15, optimizer="${optimizer}")
    write_config("regularizer/ridge", _target_="own_parts.Ridge", strength=0.01)
    arguments = [
        "model=denoiser,plain",
        "regularizer=none,ridge",
        "seed=[0,1]",
        "trainer.workers=1",
        "data.task=one_class",
    ]
    command(
        *train,
        *arguments,
        "skip=[{model.name: Plain, regularizer.name: Ridge}]",
        "-m",
        "--config-dir",
        "mine",
    )
    table = pd.read_csv(next(Path("runs").rglob("results.csv")))
    assert sorted(table.iloc[:, 0]) == ["Plain", "denoiser", "denoiser regularizer=Ridge"]
    assert len({scores_in(folder).tobytes() for folder in results()}) == 6
    for folder, result in results().items():
        test = pd.read_csv(folder / "scores.csv")
        scores = semae.load(folder).decision_function(semae.read("features.npz"))[test["id"]]
        np.testing.assert_allclose(scores, test["score"], rtol=1e-5)
        assert result["metrics"]["auc"] > 0.75


def test_a_regularizer_that_overrides_call_is_the_one_that_trains(msenet):
    def scores(*arguments):
        command(
            *msenet,
            "regularizer=l2",
            "regularizer.strength=0.01",
            *arguments,
            out := f"out={len(list(Path().iterdir()))}",
        )
        return scores_in(only_run(out[4:])[0])

    np.testing.assert_allclose(scores("regularizer._target_=own_parts.Ridge"), scores(), rtol=1e-4)
    assert not np.allclose(
        scores("regularizer._target_=own_parts.GroupLasso"), scores("regularizer=l1"), rtol=1e-3
    )


def test_a_module_with_its_own_optimizer_refuses_another(train, capsys):
    write_config("model/denoiser", _target_="own_parts.Denoiser", name="denoiser")
    assert "does not use optimizer" in failure(
        capsys, *train, "model=denoiser", "optimizer=sgd", "--config-dir", "mine"
    )


def test_a_module_that_would_not_load_as_it_was_is_not_saved(train, capsys):
    write_config(
        "model/plain", _target_="own_parts.Plain", epochs=1, optimizer="${optimizer}", forgetful=True
    )
    assert "outside its state_dict" in failure(capsys, *train, "model=plain", "--config-dir", "mine")


def test_a_regularizer_key_does_not_make_a_model_deep_nor_its_absence_shallow(train):
    Path("shallow.py").write_text(
        "from semae.novelty.mean_distance import MeanDistance\n"
        "class Shrunk(MeanDistance):\n"
        "    def __init__(self, regularizer): self.regularizer = regularizer\n"
    )
    command(
        *train,
        "model=mean_distance",
        "model._target_=shallow.Shrunk",
        "+model.regularizer=0.5",
        "out=shallow",
    )
    command(*train, "model=dae", "model.epochs=1", "~model.regularizer", "regularizer=l1", "out=deep")
    shallow, deep = (semae.load(out).fitted_.model.regularizer for out in ("shallow", "deep"))
    assert (shallow, type(deep).__name__, "trainer" in only_run("shallow")[1]["settings"]) == (
        0.5,
        "L1",
        False,
    )


def test_a_loaded_run_refits_with_its_optimizer_scheduler_and_trainer():
    np.savez("x.npz", **(views := clustered(100)[0]))
    changes = ["optimizer=sgd", "scheduler=cosine", "trainer.gradient_clip_val=0.1"]
    command("train", "data=files", "data.path=x.npz", "model=dae", "model.epochs=3", *changes)
    expected = semae.load("runs").decision_function(views)
    np.testing.assert_array_equal(semae.load("runs").fit(views).decision_function(views), expected)


def test_a_refit_does_not_swap_a_users_class_for_the_one_whose_config_it_borrowed(msenet):
    command(*msenet, "regularizer=l1", "regularizer._target_=own_parts.GroupLasso")
    with pytest.raises(semae.SemaeError, match=r"own_parts\.GroupLasso"):
        semae.load("runs").fit(clustered(50)[0])
    command(
        *msenet, "model=dae", "model._target_=own_classes.Deep", "~model.code", "+model.hidden=2", "out=own"
    )
    assert type(semae.load("own").fit(clustered(50)[0]).fitted_.model).__name__ == "Deep"


@pytest.mark.parametrize(
    ("model", "settings", "message"),
    [
        ("kde", {"optimizer": "sgd"}, "no setting optimizer"),
        ("dae", {"optimizer": {"_target_": "os.getcwd"}}, "_target_ is for config files"),
        ("dae", {"trainer": {"profiler": {"_target_": "os.getcwd"}}}, "plain values"),
        ("dae", {"trainer": {"devices": 2}}, "one device"),
        ("dae", {"trainer": {"nonsense": 2}}, "no setting nonsense"),
    ],
)
def test_the_python_api_refuses_what_it_cannot_use(model, settings, message):
    with pytest.raises(semae.SemaeError, match=message):
        semae.Detector(model, **settings).fit(clustered(50)[0])


@pytest.mark.parametrize(
    "changes",
    [
        [
            "model=msenet",
            "scheduler=plateau",
            "scheduler.patience=0",
            "scheduler.threshold=0.5",
            "scheduler.factor=0.7",
        ],
        [
            "model=dae",
            "scheduler=cosine",
            "model.lr=0.1",
            callback(f"{LIGHTNING}.EarlyStopping", "early", monitor="val/loss", min_delta=9, patience=4),
        ],
        [
            "model=dae",
            "model._target_=own_parts.Denoiser",
            *(f"~model.{key}" for key in ("code", "lr", "weight_decay", "fine_tune_epochs")),
        ],
    ],
)
def test_a_resumed_run_ends_as_one_left_alone(train, changes):
    arguments = [
        *train,
        *changes,
        "model.epochs=7",
        "trainer.checkpoint_seconds=0",
        callback("own_parts.Stop", epoch=3),
    ]
    command(*arguments, "out=alone")
    Path("stop").touch()
    with pytest.raises(SystemExit):
        command(*arguments)
    command(*arguments)
    (folder, result), (alone, _) = only_run(), only_run("alone")
    assert result["resumed"]
    for name in ("scores.csv", "metrics.csv", "lightning_logs/train/metrics.csv"):
        assert (folder / name).read_text() == (alone / name).read_text()
