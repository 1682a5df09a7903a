"""A result is reused only while the code behind it computes the same."""

import json
import os
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

import pinned_results
from helpers import DETECTORS, RETRIEVERS, ROOT, process, results, semae
from semae.core import source_hashes
from semae.core.config import option, target_of
from semae.core.output import read_json
from semae.experiments import package_source
from semae.novelty import pipeline
from semae.novelty.kernel_models import KDE
from semae.report.page import write_report


@pytest.fixture
def run_in_new_process(monkeypatch):
    """Runs a command in this process, which first forgets the custom modules that it has read."""
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.syspath_prepend(Path.cwd())

    def run_command(*arguments):
        for path in Path().rglob("*.py"):
            sys.modules.pop(path.stem, None)
        source_hashes.parse_source.cache_clear(), sys.path_importer_cache.clear()
        previous_results = results()
        semae(*arguments)
        return results() != previous_results

    yield run_command
    for path in Path().rglob("*.py"):
        sys.modules.pop(path.stem, None)


def test_the_released_hashes_are_those_of_the_source():
    assert read_json(package_source.RELEASED_HASHES_PATH) == package_source.compute_source_hashes(), (
        "Run `make sources`."
    )


@pytest.mark.parametrize("model", DETECTORS + RETRIEVERS)
def test_each_model_has_its_own_algorithm_version(model):
    assert "ALGORITHM_VERSION" in vars(target_of(option("model", model)))


@pytest.mark.parametrize("case", pinned_results.CASES)
def test_a_result_changes_only_with_an_algorithm_version(case):
    result, pin = pinned_results.compute_result(case), pinned_results.read_pins()[case]
    assert result["versions"] == pin["versions"], "Run `make sources`."
    assert pinned_results.has_pinned_values(result, pin), f"Raise ALGORITHM_VERSION: {result} is not {pin}."


def test_a_raised_version_repeats_the_runs_that_it_covers(train, monkeypatch):
    def find_repeated_models():
        previous = results()
        semae(*train, "-m", "model=kde,mean_distance,cca", "report.enabled=false")
        return {
            new["config"]["model"]["name"] for path, new in results().items() if previous.get(path) != new
        }

    assert find_repeated_models() == {"kde", "mean_distance", "cca"}
    monkeypatch.setattr(KDE, "ALGORITHM_VERSION", KDE.ALGORITHM_VERSION + 1)
    assert find_repeated_models() == {"kde"}
    monkeypatch.setattr(pipeline, "ALGORITHM_VERSION", pipeline.ALGORITHM_VERSION + 1)
    assert find_repeated_models() == {"kde", "mean_distance"}


@pytest.fixture
def package_copy():
    directory = shutil.copytree(
        ROOT / "src/semae", "clone/semae", ignore=shutil.ignore_patterns("__pycache__")
    )
    for name in ("conf", "sweeps"):
        shutil.copytree(ROOT / name, Path(directory, name))
    return Path(directory)


def test_every_file_outside_the_excluded_packages_counts(package_copy, monkeypatch):
    monkeypatch.setattr(package_source, "PACKAGE_DIRECTORY", package_copy)
    get_version = package_source.get_package_source_version.__wrapped__
    assert get_version() == package_source.RELEASED
    for name, addition, is_edit in [
        ("numerics/top_k.py", "# a comment", False),
        ("report/page.py", "EDITED = 1", False),
        ("numerics/top_k.py", "EDITED = 1", True),
        ("metrics/novelty.py", "EDITED = 1", True),
        ("data/__init__.py", "EDITED = 1", True),
    ]:
        original = (path := package_copy / name).read_text()
        path.write_text(f"{original}\n{addition}\n")
        monkeypatch.setattr(
            package_source,
            "parse_source",
            lambda file, module, path=path: (
                source_hashes.parse_source.__wrapped__ if file == path else source_hashes.parse_source
            )(file, module),
        )
        assert (get_version() != package_source.RELEASED) == is_edit, name
        path.write_text(original)


@pytest.mark.slow
def test_an_edit_to_semae_repeats_a_run_and_an_upgrade_does_not(train, package_copy):
    environment = os.environ | {"PYTHONPATH": "clone"}

    def is_repeated():
        return "already finished" not in process(*train, env=environment).stderr

    assert is_repeated()
    (package_copy / "core/version.py").write_text('VERSION = "9.0"')
    (package_copy / "numerics/top_k.py").rename(package_copy / "numerics/search.py")
    for path in package_copy.rglob("*.py"):
        path.write_text(path.read_text().replace("semae.numerics.top_k", "semae.numerics.search"))
    assert not is_repeated()
    for name, old, new in [
        ("numerics/search.py", "np.lexsort((-values,", "np.lexsort((values,"),
        ("conf/trainer/default.yaml", "val_fraction: auto", "val_fraction: 0.3"),
    ]:
        (package_copy / name).write_text((package_copy / name).read_text().replace(old, new))
        assert is_repeated()
        assert not is_repeated()


@pytest.mark.parametrize(
    ("source", "arguments"),
    [
        (
            "from torchmetrics.classification import BinaryAUROC\nclass Custom(BinaryAUROC): size = 1",
            ["+metrics.custom=custom.Custom"],
        ),
        (
            "from semae.novelty.mean_distance import MeanDistance\nfrom helper import SIZE\n"
            "class Custom(MeanDistance): size = SIZE",
            ["model._target_=custom.Custom"],
        ),
        (
            "import importlib\nfrom semae.novelty.mean_distance import MeanDistance\n"
            "class Custom(MeanDistance): size = importlib.import_module('helper').SIZE",
            ["model._target_=custom.Custom"],
        ),
    ],
    ids=["a metric", "a helper in another directory", "a dynamic import"],
)
def test_custom_code_counts_wherever_it_is(train, run_in_new_process, monkeypatch, source, arguments):
    Path("library").mkdir()
    monkeypatch.syspath_prepend(Path("library").resolve())
    for size, is_repeated in (("1", True), ("1", False), ("2", True)):
        Path("custom.py").write_text(source.replace("1", size))
        Path("library/helper.py").write_text(f"SIZE = {size}")
        assert run_in_new_process(*train, "model=mean_distance", *arguments) == is_repeated


def test_a_class_that_is_passed_as_an_argument_counts(train, run_in_new_process):
    arguments = ["model=mean_distance", "model._target_=own_parts.Plain", "+model.epochs=1"]
    arguments += ["+model.optimizer={_target_:hydra.utils.get_class,path:custom.Custom}", "save_model=false"]
    for size, is_repeated in ((1, True), (1, False), (2, True)):
        Path("custom.py").write_text(f"from torch.optim import Adam\nclass Custom(Adam): size = {size}")
        assert run_in_new_process(*train, *arguments) == is_repeated


def test_a_report_calls_code_mixed_only_after_an_edit(train, run_in_new_process):
    source = "def Ridge(strength): return lambda weights: 1 * strength * weights[0].square().sum()"
    arguments = [*train, "model=dae", "model.epochs=1", "regularizer=l2"]
    Path("penalty.py").write_text(source)
    Path("dataset.py").write_text("from semae.data.sources.files import Files\nclass Custom(Files): pass")
    for override in (
        "seed=0",
        "regularizer._target_=penalty.Ridge",
        "data._target_=dataset.Custom",
        "optimizer=adamw",
    ):
        run_in_new_process(*arguments, override)
    assert not [warning for warning in write_report(Path("runs")).warnings if "Mixed" in warning]
    Path("penalty.py").write_text(source.replace("1 *", "2 *"))
    run_in_new_process(*arguments, "regularizer._target_=penalty.Ridge", "seed=1")
    assert (
        "Mixed code versions: the source of Ridge differs between runs."
        in write_report(Path("runs")).warnings
    )


@pytest.mark.parametrize("change", ["code", "data", "config"])
def test_a_search_starts_a_new_study_after_a_change(train, features_file, run_in_new_process, change):
    optuna = pytest.importorskip("optuna")

    source = "from semae.retrieval.eigen_baselines import CCA\nclass Custom(CCA): size = 1"
    config = option("model", "cca") | {"_target_": "custom.Custom"}
    search = {
        "defaults": [{"override /hydra/sweeper": "optuna"}],
        "validate": True,
        "report": {"enabled": False},
        "hydra": {
            "sweeper": {
                "direction": "maximize",
                "n_trials": 2,
                "n_jobs": 1,
                "study_name": "study",
                "storage": "${study_url:${hydra.sweep.dir}}",
                "params": {"model.ridge": "interval(0.1, 1)"},
            }
        },
    }
    for name in ("model", "sweep"):
        Path("conf", name).mkdir(parents=True)
    Path("custom.py").write_text(source)
    Path("conf/model/custom.yaml").write_text(json.dumps(config | {"code": 3, "power": 1}))
    Path("conf/sweep/search.yaml").write_text(f"# @package _global_\n{json.dumps(search)}")

    def count_trials_after_search():
        run_in_new_process(*train, "model=custom", "sweep=search", "--config-dir", "conf")
        (database,) = Path("runs/sweeps").glob("*/study.db")
        trial_count = len(optuna.load_study("study", f"sqlite:///{database}").trials)
        assert len(list(database.parent.glob("jobs/*.json"))) == trial_count
        return trial_count

    assert [count_trials_after_search(), count_trials_after_search()] == [2, 4]
    if change == "code":
        Path("custom.py").write_text(source.replace("1", "2"))
    elif change == "data":
        np.savez(features_file, **{name: values[::-1] for name, values in np.load(features_file).items()})
    else:
        Path("conf/model/custom.yaml").write_text(json.dumps(config | {"code": 2, "power": 1}))
    assert count_trials_after_search() == 2
    assert len(list(Path("runs/.replaced").glob("*/study.db"))) == 1


def test_a_study_in_other_storage_is_checked_from_any_output_directory(train, run_in_new_process):
    pytest.importorskip("optuna")
    source = "from semae.retrieval.drsae import DRSAE\nclass Custom(DRSAE): size = 1"
    arguments = [
        *train,
        "sweep=search_drsae",
        "model=drsae",
        "model._target_=custom.Custom",
        "report.enabled=false",
    ]
    arguments += ["hydra.sweeper.n_trials=1", "hydra.sweeper.storage=sqlite:///shared.db"]
    Path("custom.py").write_text(source)
    for directory in ("first", "second"):
        run_in_new_process(*arguments, f"out={directory}")
    Path("custom.py").write_text(source.replace("1", "2"))
    with pytest.raises(SystemExit, match=r"has changed .* hydra\.sweeper\.study_name"):
        run_in_new_process(*arguments, "out=third")
