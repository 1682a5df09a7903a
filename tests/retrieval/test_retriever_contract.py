"""What every retrieval model promises."""

import numpy as np
import pytest
from sklearn.base import clone

import semae
from helpers import RETRIEVERS, clustered, results, rows
from helpers import semae as command
from semae.core.config import option
from semae.retrieval import row_span

(TRAIN, LABELS), (TEST, TRUTH) = clustered(120), clustered(60, seed=1)


def retriever(model, **settings):
    return semae.Retriever(model, **({"code": 4} if model in ("drsae_paper", "hmmsae") else {}) | settings)


def precision(fitted, test=TEST):
    _, found = fitted.search({"text": test["text"]}, {"video": test["video"]}, k=5)
    return (TRUTH[found] == TRUTH[:, None]).mean()


@pytest.mark.parametrize("model", RETRIEVERS)
def test_it_retrieves_the_class_repeats_and_survives_saving(model, capfd):
    fitted = retriever(model).fit(TRAIN, LABELS)
    assert precision(fitted) > 0.65
    fitted.save("m.semae")
    np.testing.assert_equal(semae.load("m.semae").transform(TEST), fitted.transform(TEST))
    np.testing.assert_allclose(
        clone(fitted).fit(TRAIN, np.eye(4)[LABELS]).transform(TEST)["text"],
        fitted.transform(TEST)["text"],
        atol=1e-6,
    )
    np.testing.assert_allclose(
        fitted.transform(rows(TEST, [3]))["audio"], fitted.transform(TEST)["audio"][[3]], atol=1e-4
    )
    assert tuple(capfd.readouterr()) == ("", "")


@pytest.mark.parametrize("model", RETRIEVERS)
def test_rank_deficiency_duplicates_a_lone_member_and_multiple_labels(model):
    def deficient(views):
        return {name: np.c_[view, view[:, :3], np.ones(len(view))] for name, view in views.items()}

    index = np.r_[np.arange(120), np.zeros(12, int)]
    labels = np.c_[np.eye(4)[LABELS[index]], np.arange(132) == 5]
    assert precision(retriever(model).fit(rows(deficient(TRAIN), index), labels), deficient(TEST)) > 0.65


@pytest.mark.parametrize(
    "model", ["cca", "pls", "cca3", "ml_cca", "gmlda", "lgcfl", "jfssl", "drsae", "mmsae"]
)
@pytest.mark.parametrize("pca", [None, 0.9])
def test_wide_rows_give_what_their_columns_would(model, pca, monkeypatch):
    views, labels = clustered(30, (80, 45, 7), noise=2)
    first = {name: one[0] for name, one in option("model", model).items() if isinstance(one, list)}

    def similarities():
        codes = semae.Retriever(model, **first | {"pca": pca}).fit(views, labels).transform(views)
        return codes["text"] @ codes["video"].T

    by_rows = similarities()
    monkeypatch.setattr(row_span, "is_wide", lambda _: False)
    np.testing.assert_allclose(by_rows, similarities(), atol=1e-4 * np.abs(by_rows).max())


def test_drsae_does_not_depend_on_feature_scale():
    scaled = semae.Retriever().fit({name: view * 1024.0 for name, view in TRAIN.items()}, LABELS)
    expected = semae.Retriever().fit(TRAIN, LABELS).transform(TEST)["text"]
    np.testing.assert_allclose(scaled.transform({"text": TEST["text"] * 1024.0})["text"], expected, atol=1e-6)


def test_kernel_drsae_uses_all_rows_past_its_landmarks():
    assert precision(semae.Retriever("kernel_drsae", landmarks=40).fit(TRAIN, LABELS)) > 0.95


@pytest.mark.parametrize(
    ("settings", "views", "labels", "message"),
    [
        ({"code": 5}, TRAIN, LABELS, "wider than the 4 classes"),
        ({"model": "drsae"}, TRAIN, None, "needs labels"),
        ({"alpha": 1}, TRAIN, None, "kernel_cca has no setting alpha"),
        ({}, TRAIN, LABELS * 0, "only one class"),
        ({}, TRAIN, LABELS[1:], "119 labels for 120 rows"),
        ({}, {"text": TRAIN["text"]}, LABELS, "two modalities"),
        ({"alpha": -1}, TRAIN, LABELS, "alpha is -1"),
        ({"model": "kde"}, TRAIN, LABELS, "retrieval model is 'kde'"),
    ],
)
def test_clear_errors(settings, views, labels, message):
    with pytest.raises(semae.SemaeError, match=message):
        semae.Retriever(**settings).fit(views, labels)


def test_cca_needs_no_labels():
    assert precision(semae.Retriever("cca").fit(TRAIN)) > 0.65


def test_a_run_logs_each_term_of_each_round():
    command("train", "model=drsae", "model.gamma=0.1", "model.delta=0.1")
    (folder,) = results()
    history = np.genfromtxt(folder / "metrics.csv", delimiter=",", names=True)
    terms = [history[name] for name in history.dtype.names if name.startswith("objective")]
    assert np.shape(terms) == (7, 5)
    assert np.min(terms) > 0
    np.testing.assert_allclose(np.sum(terms, axis=0), history["loss"])


@pytest.mark.parametrize(
    ("file", "floors"), [("raw_features", (0.27, 0.285, 0.335)), ("cnn128", (0.44, 0.455, 0.485))]
)
@pytest.mark.slow
def test_real_wiki_figures(real_data, file, floors):
    models = ("mmsae", "drsae", "kernel_drsae")
    command(
        "train",
        "-m",
        "data=wiki",
        f"data.path={real_data}/wiki/{file}.mat",
        f"model={','.join(models)}",
        "report.enabled=false",
    )
    found = {
        result["config"]["model"]["name"]: result["metrics"]["map_mean"] for result in results().values()
    }
    assert all(found[model] >= floor for model, floor in zip(models, floors, strict=True)), found
    assert found["drsae"] >= found["mmsae"]
