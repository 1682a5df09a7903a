"""A saved model of a custom class is refused once that class computes something else."""

import importlib
import sys
from pathlib import Path

import numpy as np
import pytest

import semae
from helpers import clustered, failure
from helpers import semae as run_cli
from semae.core import source_hashes

VIEWS, LABELS = clustered(80)
SOURCE = """
import numpy as np
from torch import nn
from semae.lightning import NoveltyModule
from semae.novelty.model import Evaluation, NoveltyModel
from semae.retrieval.eigen_baselines import CCA

class Deep(NoveltyModule):
    def __init__(self, widths, **options):
        super().__init__(widths, **options)
        self.stack = nn.Sequential(nn.Linear(12, 4), nn.ReLU(), nn.Linear(4, 12))

    def terms(self, scaled):
        return (self.stack(scaled["text"]) - scaled["text"]).square().mean(dim=1)

class Shallow(NoveltyModel):
    def fit(self, views, context):
        self.center = np.median(views["text"], axis=0)

    def evaluate(self, views):
        return Evaluation(np.abs(views["text"] - self.center).clip(0, 1e9).sum(axis=1))

class Sampling(Shallow):
    def evaluate(self, views):
        return Evaluation(super().evaluate(views).score + np.random.random(len(views["text"])))

class Unseeded(Shallow):
    def evaluate(self, views):
        return Evaluation(super().evaluate(views).score + np.random.default_rng().random(len(views["text"])))

class Projection(CCA):
    def embed(self, modality, rows):
        return np.tanh(super().embed(modality, rows))
"""


@pytest.fixture
def import_source(monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.syspath_prepend(Path.cwd())

    def import_custom_module(source):
        Path("custom.py").write_text(source)
        sys.modules.pop("custom", None)
        source_hashes.parse_source.cache_clear(), importlib.invalidate_caches()
        return importlib.import_module("custom")

    yield import_custom_module
    sys.modules.pop("custom", None)


def fit_detector(module, class_name):
    model = getattr(module, class_name)
    return (semae.Detector(model, epochs=2) if class_name == "Deep" else semae.Detector(model())).fit(VIEWS)


@pytest.mark.parametrize(
    ("class_name", "old", "new"),
    [
        ("Deep", "ReLU", "Sigmoid"),
        ("Deep", ".mean(dim=1)", ".mean(dim=1) * 1.01"),
        ("Shallow", "1e9", "50"),  # only the scores of novel rows change
        ("Shallow", "- self.center", "- self.centre"),
        ("Sampling", ".sum(axis=1)", ".max(axis=1)"),
        ("Unseeded", ".sum(axis=1)", ".max(axis=1)"),
    ],
)
def test_an_edit_that_changes_scores_is_refused(import_source, class_name, old, new):
    fit_detector(import_source(SOURCE), class_name).save("m.semae")
    semae.load("m.semae")
    import_source(SOURCE.replace(old, new))
    with pytest.raises(
        semae.SemaeError, match=f"m.semae: the code of {class_name} .*allow_changed_code=True"
    ):
        semae.load("m.semae")
    semae.load("m.semae", allow_changed_code=True).save("copy.semae")
    with pytest.raises(semae.SemaeError, match="has changed"):
        semae.load("copy.semae")


def test_an_edit_that_leaves_scores_alone_is_accepted(import_source):
    (detector := fit_detector(import_source(SOURCE), "Shallow")).save("m.semae")
    import_source(SOURCE.replace("np.median", "np.mean").replace(".clip(0, 1e9)", ""))
    np.testing.assert_array_equal(
        semae.load("m.semae").decision_function(VIEWS), detector.decision_function(VIEWS)
    )


def test_another_architecture_is_not_called_damage(import_source):
    fit_detector(import_source(SOURCE), "Deep").save("m.semae")
    import_source(SOURCE.replace("12, 4", "12, 5").replace("4, 12", "5, 12"))
    with pytest.raises(semae.SemaeError, match=r"code of its model class has changed.*size mismatch"):
        semae.load("m.semae")


def test_the_probes_hold_no_training_row(import_source):
    for probe in fit_detector(import_source(SOURCE), "Shallow").fitted_.code_check.probes:
        assert np.isin(probe["text"], VIEWS["text"]).mean() < 0.1  # a column's extremes, where it is clipped


def test_each_command_refuses_and_takes_the_override(import_source, capsys):
    def fit_retriever(module):
        settings = {"rows": "raw", "rescale": False, "pca": None, "similarity": "cosine"}
        return semae.Retriever(module.Projection(code=3, ridge=0.1, power=1, **settings)).fit(VIEWS)

    module = import_source(SOURCE)
    fit_detector(module, "Shallow").save("detector.semae")
    (retriever := fit_retriever(module)).save("retriever.semae")
    retriever.index({"audio": VIEWS["audio"]}).save("g.index")
    np.savez("rows.npz", **VIEWS)
    module = import_source(SOURCE.replace("np.tanh", "np.cbrt").replace("1e9", "1"))
    for arguments in (
        ["score", "detector.semae", "rows.npz"],
        [
            "search",
            "retriever.semae",
            "--queries",
            "rows.npz",
            "--query-modality",
            "text",
            "--gallery",
            "g.index",
        ],
        ["index", "retriever.semae", "rows.npz", "-o", "g.index", "--add"],
    ):
        assert "--allow-changed-code" in failure(capsys, *arguments)
        run_cli(*arguments, "--allow-changed-code")
    # A new fit has the same weights, but the index holds the embeddings of the earlier code.
    with pytest.raises(semae.SemaeError, match=r"g\.index: the code of Projection"):
        fit_retriever(module).search({"text": VIEWS["text"]}, "g.index")


def test_a_tuple_is_restored_as_a_tuple(import_source):
    source = SOURCE.replace("self.center = ", "self.index = (0, 3); self.center = ").replace(
        "- self.center)", "- self.center * np.eye(12)[self.index] - np.eye(12)[self.index].sum())"
    )
    (detector := fit_detector(import_source(source), "Shallow")).save("m.semae")
    np.testing.assert_array_equal(
        semae.load("m.semae").decision_function(VIEWS), detector.decision_function(VIEWS)
    )


def test_a_model_that_would_not_be_restored_is_refused_when_it_is_saved(import_source):
    detector = fit_detector(import_source(SOURCE.replace("self.center", "self._center")), "Shallow")
    with pytest.raises(semae.SemaeError, match=r"other results once loaded .*_center"):
        detector.save("m.semae")
    assert not Path("m.semae").exists()
