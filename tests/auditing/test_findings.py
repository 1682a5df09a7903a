"""What an audit finds in generated piles, and what it leaves alone."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import semae
from benchmarks.piles import with_swaps
from helpers import clustered, failure
from helpers import semae as command


def normal(*shape):
    return np.random.default_rng(0).normal(size=shape)


def marked(findings, kind):
    return np.flatnonzero(findings.kind == kind).tolist()


def wide(n_rows=400):
    return clustered(n_rows, (40, 36, 34), n_classes=6)


CLEAN = {
    "one column": normal(1500, 1),
    "wide": normal(500, 100),
    "long tails": np.exp(normal(1500, 6)),
    "ratings": normal(1500, 4).round().clip(-2, 2),
    "a sparse class far off": np.r_[normal(800, 8), 20 + 8 * normal(200, 8)[:, ::-1]],
    "a series": normal(1500, 6).cumsum(axis=0).cumsum(axis=0),
    "categories": pd.DataFrame(
        np.array(list("abc"))[np.digitize(normal(500, 3), [0, 1])], columns=list("uvw")
    ),
    "five captions each": {"photo": normal(100, 40).repeat(5, axis=0), "text": normal(500, 40)[::-1]},
    "sorted by class": {name: view[np.argsort(wide()[1])] for name, view in wide()[0].items()},
}


@pytest.mark.parametrize("name", CLEAN)
def test_a_clean_pile_has_few_findings(name):
    assert semae.audit(CLEAN[name]).flagged.mean() < 0.015


@pytest.mark.parametrize(("count", "noise"), [(6, 0), (200, 0), (200, 1e-4), (30, 0.5)])
def test_junk_does_not_vouch_for_itself(count, noise):
    rows = normal(1000, 10)
    rows[:count] = 6 + noise * rows[:count]
    findings = semae.audit(rows)
    assert findings.score[:count].min() > findings.score[count:].max()
    assert findings.flagged[:count].all()
    if noise < 0.1:
        assert (findings.kind[0], marked(findings, "duplicate")) == ("outlier", list(range(1, count)))
        assert set(findings.original[1:count]) == {0}
        assert set(findings.other_kinds[1:count]) == {"outlier"}


@pytest.mark.parametrize("noise", [0, 1e-4])
def test_every_use_of_a_placeholder_is_a_duplicate_and_none_a_leak(noise):
    views, _ = wide()
    views["audio"][:60] = noise * normal(60, 36)
    findings = semae.audit(views | {"split": np.tile(["train", "test"], 200)})
    assert marked(findings, "duplicate") == list(range(60))
    assert set(findings.modality[:60]) == {"audio"}
    assert findings.flagged[60:].sum() <= 4


@pytest.mark.parametrize("modalities", [["text", "audio", "video"], ["text", "audio"]])
def test_a_swap_is_a_mismatch_and_its_partner_is_suggested(modalities):
    views, labels = wide()
    swapped, partners = with_swaps(semae.read(views | {"label": labels}).select(modalities), "audio", 0)
    findings = semae.audit(swapped)
    caught = (findings.kind == "mismatch").to_numpy()
    assert caught[partners >= 0].mean() >= 0.9
    assert caught[partners < 0].mean() <= 0.01
    caught = caught & (partners >= 0)
    assert set(findings.modality[caught]) == {"audio" if len(modalities) > 2 else "text+audio"}
    assert (findings.suggestion[caught] == partners[caught]).mean() > 0.7


def test_a_row_that_lacks_a_modality_is_judged_by_the_rest():
    views, labels = wide()
    other = np.flatnonzero(labels != labels[0])[0]
    views["text"][0] = views["text"][other] + 0.3 * normal(40)
    views["video"][::4] = np.nan
    findings = semae.audit(views)
    assert (findings.kind[0], findings.modality[0]) == ("mismatch", "text+audio")
    assert findings.flagged.sum() <= 5


def test_a_copy_across_the_split_is_a_leak_of_its_training_row():
    views, _ = wide()
    for view in views.values():
        view[0], view[1], view[399] = view[300], view[301] + 0.02 * view[2] / view[2].std(), view[302]
    findings = semae.audit(views | {"split": np.repeat(["test", "train"], 200)})
    assert (marked(findings, "leak"), marked(findings, "duplicate")) == ([0, 1], [399])
    assert findings.original[[0, 1, 399]].tolist() == [300, 301, 302]


def test_wrong_labels_are_named_and_change_no_score():
    views, labels = clustered(300)
    names = np.array(["cat", "dog", "eel", "fox"])
    wrong = np.r_[(labels[:6] + 1) % 4, labels[6:]]
    findings = semae.audit(views, labels=names[wrong])
    assert marked(findings, "label") == list(range(6))
    assert findings.suggested_label[:6].tolist() == names[labels[:6]].tolist()
    np.testing.assert_array_equal(findings.score, semae.audit(views).score)
    assert len(marked(semae.audit(views, labels=np.arange(300) % 3), "label")) <= 3
    with pytest.warns(UserWarning, match="labels were not checked: rows have several"):
        semae.audit(views, labels=normal(300, 3) > 0)


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "id": [f"={number}" for number in range(300)],
            "city": rng.choice(["Rome", "Oslo", "Lima"], 300),
            "age": rng.integers(18, 80, 300),
            "pay": rng.normal(3000, 300, 300).round(2),
        }
    )
    frame.loc[3, "age"], frame.loc[9, "pay"] = 999, np.nan
    frame.iloc[7, 1:] = frame.iloc[5, 1:]
    frame.to_csv("people.csv", index=False)
    return frame


def test_the_command_and_python_name_the_same_column_and_original(table, capsys):
    findings = semae.audit(table)
    assert findings.index.tolist() == table["id"].tolist()
    assert findings.loc["=3", ["kind", "column", "value"]].tolist() == ["outlier", "age", 999]
    assert findings.loc["=7", ["kind", "original"]].tolist() == ["duplicate", "=5"]
    command("audit", "people.csv")
    written = pd.read_csv("findings.csv")
    np.testing.assert_allclose(written.score, findings.score, rtol=1e-6)
    assert written.flagged.tolist() == findings.flagged.tolist()
    assert written.original[7] == "'=5"
    assert f"{findings.flagged.sum()} of 300 rows are flagged: 1 duplicate" in capsys.readouterr().out
    assert "age is 999" in Path("findings.html").read_text()


def test_mistakes_are_named_and_the_input_is_spared(table, capsys):
    before = Path("people.csv").read_bytes()
    assert "among the inputs" in failure(capsys, "audit", "people.csv", "-o", "people.csv")
    assert "should end in .csv" in failure(capsys, "audit", "people.csv", "-o", "findings.html")
    for rows, options, message in (
        ("people.csv", {"page": "people.csv"}, "among the inputs"),
        (table[:10], {}, "needs 20 different rows; there are 9"),
        (table, {"lable": "city"}, "no option lable"),
    ):
        with pytest.raises(semae.SemaeError, match=message):
            semae.audit(rows, **options)
    assert Path("people.csv").read_bytes() == before


@settings(max_examples=10)
@given(st.lists(st.integers(0, 79), min_size=1, max_size=40))
def test_copies_of_any_rows_change_no_score(repeated):
    rows = normal(80, 7)
    findings = semae.audit(np.r_[rows, rows[repeated]])
    np.testing.assert_array_equal(findings.score, semae.audit(rows).score[[*range(80), *repeated]])
    assert findings.original[80:].tolist() == repeated


@pytest.mark.slow
def test_swapped_titles_in_a_real_catalogue_are_found(real_data):
    swapped, partners = with_swaps(semae.read(real_data / "raw/fashion/index.csv"), "title", 0)
    is_mismatch = (semae.audit(swapped).kind == "mismatch").to_numpy()
    assert is_mismatch[partners >= 0].mean() > 0.85
    assert is_mismatch[partners < 0].mean() < 0.025
