"""A path is the text that the shell handed over."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from hydra.core.override_parser.overrides_parser import OverridesParser
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers import clustered, only_run, results, semae
from semae.experiments.quoting import protected

NAMES = [
    "données",
    "data (1)",
    "Bob's",
    "k=v",
    "a[1]",
    "a,b",
    "2024_01",
    "1e3",
    "{x}",
    'say "hi"',
    " 数据#;&!",
    "a\\b",
    "50%",
]
FILES = ["train", "data=files", "data.task=new_class", "model=mean_distance"]


@pytest.mark.parametrize("name", [*NAMES, "${x}", "'quoted'", "true"])
def test_any_name_serves_for_the_data(name, features_file):
    views, labels = clustered(100)
    Path(name).mkdir()
    for stem, array in (views | {"label": labels}).items():
        np.save(f"{name}/{stem}.npy", array)
    shutil.copy(features_file, f"{name}.npz")
    semae(*FILES, f"data.path={name}")
    semae(*FILES, f"data.path={name}.npz", "report.enabled=false", "-m")
    assert {result["config"]["data"]["path"] for result in results().values()} == {name, f"{name}.npz"}


@pytest.mark.parametrize("name", [*NAMES, "null"])
def test_any_name_serves_for_the_output(name, train):
    semae(
        *train,
        "model=dae",
        "model.epochs=2",
        "trainer.checkpoint_seconds=0",
        "logger=tensorboard",
        f"out={name}",
    )
    assert (only_run(name)[0] / "metrics.csv").read_text().count("\n") == 3


def test_commas_still_sweep_and_hydras_own_syntax_still_works():
    for seed, name in enumerate(["é (1).npz", "Bob's.npz", "a b.npz", "c,d.npz"]):
        np.savez(name, **clustered(100, seed=seed)[0], label=np.arange(100) % 4)
    semae(*FILES, "data.path=é (1).npz,Bob's.npz,a\\ b.npz,'c,d.npz'", "out=2024_01 [é]", "-m")
    assert (len(results("2024_01 [é]")), len(list(Path("2024_01 [é]").rglob("report.html")))) == (4, 1)
    semae(*FILES, 'data.path="a b.npz"', "out=runs/${model.name}")
    assert only_run("runs/mean_distance")[1]["config"]["data"]["path"] == "a b.npz"


def test_names_of_columns_classes_and_modalities_are_text_too():
    views, labels = clustered(100)
    np.savez(
        "x.npz",
        **{
            "vidéo": views["video"],
            "text": views["text"],
            "espèce (1)": np.array(["thé", "café", "b", "c"])[labels],
        },
    )
    semae(
        "train",
        "data=files",
        "data.path=x.npz",
        "data.label=espèce (1)",
        "data.normal=[thé, café]",
        "data.modalities=[vidéo]",
    )
    assert list(only_run()[1]["data"]["widths"]) == ["vidéo"]


@settings(max_examples=200)
@given(
    st.text(st.characters(exclude_categories=["C"], exclude_characters="\\"), min_size=1).filter(
        lambda text: text[0] not in "'\"" and text != "null"
    )
)
def test_hydra_reads_back_any_text(text):
    (override,) = OverridesParser.create().parse_overrides(
        [protected(f"data.path={text}", is_multirun=False)]
    )
    assert override.value() == text


def test_a_searchs_study_is_kept_in_its_output_folder():
    pytest.importorskip("optuna")
    search = ["sweep=search_drsae", "data=digits", "model=drsae", "hydra.sweeper.n_trials=1"]
    semae("train", *search, "report.enabled=false", "out=why é?%41")
    assert [path.name for path in Path().iterdir()] == ["why é?%41"]
    assert len(list(Path().rglob("study.db"))) == 1
