"""Text and media wherever matrices go, with callables as encoders."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from PIL import Image

import semae
from helpers import results
from helpers import semae as command
from media_files import letters, picture, pictures, thumbnails
from semae.data.media.choice import PRESETS

TITLES = [f"item number {number} is {'a' * (number % 7)} nice {'o' * (number % 5)}" for number in range(40)]
ENCODERS = {"photo": thumbnails, "text": letters}


@pytest.fixture
def table():
    pictures(40, "shop/photos")
    frame = pd.DataFrame(
        {"id": range(100, 140), "photo": [f"photos/{one}.png" for one in range(40)], "title": TITLES}
    )
    frame.to_csv("shop/index.csv", index=False)
    return frame


def test_every_form_gives_the_same_scores(table):
    detector = semae.Detector().fit("shop/index.csv", encoders=ENCODERS)
    paths = ["shop/" + one for one in table["photo"]]
    stored = pa.array([{"bytes": Path(one).read_bytes(), "path": None} for one in paths])
    for rows in (
        {"photo": paths, "title": TITLES},
        {"title": table["title"], "photo": list(map(Image.open, paths))},
        [np.array(paths), tuple(TITLES)],
        table.assign(photo=[one.replace("/", "\\") for one in paths]),
        table.assign(photo=list(map(picture, range(40)))).to_dict("records"),
        pa.table({"photo": stored, "title": TITLES}),
        {"photo": thumbnails(map(picture, range(40))), "title": TITLES},
    ):
        np.testing.assert_array_equal(detector.decision_function(rows), detector.decision_scores_)
    again = semae.Detector().fit({"photo": paths, "title": TITLES}, encoders=ENCODERS)
    np.testing.assert_array_equal(again.decision_scores_, detector.decision_scores_)


def test_an_absent_cell_is_a_missing_modality(table):
    detector = semae.Detector().fit("shop/index.csv", encoders=ENCODERS)
    alone = detector.decision_function({"title": TITLES[:1]})
    for rows in ({"photo": [None], "title": TITLES[:1]}, [{"photo": " ", "title": TITLES[0]}]):
        np.testing.assert_array_equal(detector.decision_function(rows), alone)
    assert detector.decision_function({"photo": [], "title": []}).shape == (0,)
    with pytest.raises(semae.SemaeError, match="unknown column foto"):
        detector.decision_function(table.rename(columns={"photo": "foto"}))


def test_all_unreadable_files_are_named_with_their_rows(table):
    Path("shop/photos/3.png").unlink()
    Path("shop/photos/7.png").write_text("<html>")
    Path("shop/photos/30.png").write_bytes(Path("shop/photos/30.png").read_bytes()[:90])
    with pytest.raises(semae.SemaeError) as caught:
        semae.read("shop/index.csv", encoders=ENCODERS)
    _, *lines = str(caught.value).splitlines()
    assert [line.partition("):")[0] for line in lines] == [
        f"  row {100 + row}, column 'photo' (photos/{row}.png" for row in (3, 7, 30)
    ]


def test_a_folders_subfolders_are_its_classes_and_its_split():
    for first, place in enumerate(["train/good", "test/good", "test/scratched"]):
        pictures(10, f"parts/{place}", 10 * first)
    Path("parts/licence.md").touch()
    dataset = semae.read("parts", encoders={"image": thumbnails})
    assert (dataset.ids[10], dataset.labels[10], dataset.split[10]) == (
        "test/scratched/20.png",
        "scratched",
        "test",
    )
    assert "left out: *.md" in repr(dataset)
    detector = semae.Detector().fit({"photo": pictures(30)}, encoders={"photo": thumbnails})
    np.testing.assert_array_equal(detector.decision_function("photos"), detector.decision_scores_)
    np.testing.assert_array_equal(detector.decision_function("photos/4.png"), detector.decision_scores_[4:5])


def test_a_saved_model_asks_for_its_callables(table):
    detector = semae.Detector("kde").fit("shop/index.csv", encoders=ENCODERS)
    detector.save("m.semae")
    with pytest.raises(semae.SemaeError, match="callable thumbnails"):
        semae.load("m.semae").predict("shop/index.csv")
    scores = semae.load("m.semae", encoders=ENCODERS).decision_function("shop/index.csv")
    np.testing.assert_array_equal(scores, detector.decision_scores_)


def test_features_of_another_encoder_are_refused(table):
    detector = semae.Detector().fit("shop/index.csv", encoders=ENCODERS)
    other = semae.read("shop/index.csv", encoders=ENCODERS | {"text": lambda texts: letters(texts)})
    with pytest.raises(semae.SemaeError, match="'title' was encoded by"):
        detector.predict(other)


def test_texts_find_their_pictures():
    paths = pictures(60)
    titles = [
        " ".join(letter * (level // 8) + "x" for letter, level in zip("aeioustn", row, strict=False))
        for row in thumbnails(map(picture, range(60)))
    ]
    retriever = semae.Retriever("cca").fit({"photo": paths, "title": titles}, encoders=ENCODERS)
    _, found = retriever.search({"title": titles[:20]}, {"photo": paths}, k=1)
    assert found[:, 0].tolist() == list(range(20))


@pytest.mark.parametrize(
    ("encoders", "message"),
    [
        (ENCODERS | {"sound": letters}, "names sound"),
        (ENCODERS | {"text": lambda texts: letters(texts[1:])}, "owes a row each"),
        (ENCODERS | {"text": lambda texts: np.full((len(texts), 2), np.nan)}, "no finite vector"),
        (ENCODERS | {"text": "./nowhere/at/all"}, "neither a folder nor"),
        ("ketchup", "choose from default, pairs, mustard"),
    ],
)
def test_bad_encoders_are_named(table, encoders, message):
    with pytest.raises(semae.SemaeError, match=message):
        semae.read("shop/index.csv", encoders=encoders)


def test_without_the_extra_the_message_says_what_to_install(table, monkeypatch):
    monkeypatch.setattr("semae.data.media.choice.find_spec", lambda _: None)
    with pytest.raises(semae.SemaeError, match=r"'photo' holds text or media.*pip install '\.\[media\]'"):
        semae.read("shop/index.csv")
    assert semae.read(table.assign(size=1.5), ignore=["photo", "title"]).widths == {"features": 1}


def test_an_encoder_for_no_modality_is_refused_also_among_chosen_ones(table):
    assert list(semae.read("shop/index.csv", modalities=["title"], encoders=ENCODERS).views) == ["title"]
    with pytest.raises(semae.SemaeError, match="encoders option names foto"):
        semae.read("shop/index.csv", modalities=["title"], encoders={"foto": thumbnails, "text": letters})


def test_the_model_for_pairs_gets_the_encoders_for_pairs(table, monkeypatch):
    def halves(images):
        return np.array(thumbnails(images))[:, ::2]

    for preset, encoder in (("default", thumbnails), ("pairs", halves)):
        monkeypatch.setitem(PRESETS, preset, {"image": (encoder, {}), "text": (letters, {})})
    table.assign(label=np.arange(40) % 2).to_csv("shop/labelled.csv", index=False)
    for model, file, y, expected in (
        ("auto", "index", None, "halves"),
        ("auto", "index", np.arange(40) % 2, "thumbnails"),
        ("auto", "labelled", None, "thumbnails"),
        ("kernel_cca", "labelled", None, "halves"),
        ("cca", "index", None, "thumbnails"),
    ):
        recipes = semae.Retriever(model).fit(f"shop/{file}.csv", y).fitted_.schema.recipes
        assert recipes["photo"].model.endswith(expected)
    command(
        "train",
        "-m",
        "data=files",
        "data.path=shop/index.csv",
        "model=cca,kernel_cca",
        "report.enabled=false",
    )
    plain, halved = (one["data"]["widths"]["photo"] for one in results().values())
    assert plain == 2 * halved
