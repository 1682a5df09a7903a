"""Galleries that are embedded once."""

import io
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import semae
from helpers import clustered, failure
from helpers import semae as command
from semae.numerics import inner_product_index
from semae.numerics.inner_product_index import InnerProductIndex
from semae.numerics.query_simulation import QuerySimulator
from semae.numerics.top_k import find_top_k

(TRAIN, LABELS), GALLERY = clustered(120), clustered(3000, seed=1)[0]
QUERIES = {"text": GALLERY["text"][:100]}


@pytest.fixture(scope="module")
def retriever():
    return semae.Retriever().fit(TRAIN)


def videos(*span):
    return {"video": GALLERY["video"][slice(*span)]}


def named(*ids):
    return {"id": np.array(ids), **videos(len(ids))}


def test_an_index_that_grew_and_was_reopened_answers_as_its_gallery_does(retriever):
    retriever.index(videos(1000)).add(videos(1000, 2000)).save("g.index")
    retriever.save("m.semae")
    index, expected = semae.load("g.index").add(videos(2000, None)), retriever.search(QUERIES, videos(None))
    index.save("g.index")
    for gallery in (index, "g.index", retriever.index(GALLERY, modality="video")):
        scores, found = semae.load("m.semae").search(QUERIES, gallery)
        np.testing.assert_allclose(scores, expected[0], atol=1e-3)
        assert (found == expected[1]).mean() > 0.99
    assert index.ids.tolist() == list(range(3000))


def test_ids_are_kept_and_never_repeated(retriever):
    retriever.index(named(7, 5)).add(named("=红", "007", "a,b")).save("g.index")
    index = semae.load("g.index")
    with pytest.raises(semae.SemaeError, match="already has the id 5"):
        index.add(named("new", "5"))
    assert (index.ids.tolist(), len(index.items.rows)) == ([7, 5, "=红", "007", "a,b"], 5)


def test_an_index_refuses_another_model_and_a_models_place(retriever):
    index, other = retriever.index(videos(50)), semae.Retriever(seed=1).fit(TRAIN)
    with pytest.raises(semae.SemaeError, match="built by another model"):
        other.search(QUERIES, index)
    other.save("m.semae")
    with pytest.raises(semae.SemaeError, match="is a semae model"):
        index.save("m.semae")


@pytest.mark.parametrize("damage", [lambda data: data[:-99], lambda data: data[:-1] + bytes([data[-1] ^ 1])])
def test_a_damaged_index_is_named(retriever, damage):
    retriever.index(videos(50)).save(path := Path("g.index"))
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(semae.SemaeError, match=r"g\.index: .*(damaged|incomplete)"):
        retriever.search(QUERIES, path)


@pytest.mark.parametrize("model", ["kernel_cca", "drsae"])
def test_a_large_index_is_approximate_and_finds_nearly_all(model, monkeypatch):
    monkeypatch.setattr(inner_product_index, "MAX_EXACT_ROWS", 500)
    fitted = semae.Retriever(model).fit(TRAIN, LABELS)
    fitted.index(videos(400)).add(videos(400, 2500)).add(videos(2500, None)).save("g.index")
    index = fitted.index("g.index")
    assert index.items.probe_counts[0] < inner_product_index.MAX_PROBED_FRACTION * len(index.items.centroids)
    for k in (1, 10, 200, 5000):
        (scores, found), (best, _) = (fitted.search(QUERIES, one, k) for one in (index, videos(None)))
        assert (scores >= best[:, -1:] - 1e-4).mean() > 0.95
        assert (np.diff(np.sort(found)) > 0).all()
    assert fitted.index(videos(None), exact=True).items.centroids is None
    with pytest.raises(semae.SemaeError, match="built without exact"):
        fitted.index("g.index", exact=True)


@given(st.integers(0, 100), st.integers(1, 60))
def test_reading_every_list_is_exact_search(seed, k):
    rng = np.random.default_rng(seed)
    rows, queries = (rng.integers(-3, 4, (count, 3)).astype("f4") for count in (300, 20))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(inner_product_index, "MAX_EXACT_ROWS", 0)
        index = InnerProductIndex(rows[:0]).add_rows(
            np.tile(rows, (2, 1)), [QuerySimulator(queries, queries)]
        )
    scores, found = index.search_lists(queries, k, len(index.centroids))
    exact = queries @ np.tile(rows, (2, 1)).T
    np.testing.assert_array_equal(scores, -np.sort(-exact)[:, :k])
    np.testing.assert_array_equal(scores, np.take_along_axis(exact, found, axis=1))


def test_the_command_line_builds_extends_and_searches(retriever, capsys):
    retriever.save("m.semae")
    np.savez("first.npz", **named("a", "b", "c"), text=GALLERY["text"][:3])
    np.savez("more.npz", id=np.array(["d"]), **videos(3, 4))
    np.savez("q.npz", text=GALLERY["text"][:4])
    assert "--modality" in failure(capsys, "index", "m.semae", "first.npz", "-o", "g.index")
    command("index", "m.semae", "first.npz", "-o", "g.index", "--modality", "video")
    command("index", "m.semae", "more.npz", "-o", "g.index", "--add")
    search = ["search", "m.semae", "--gallery", "g.index", "-k", 1]
    command(*search, "--queries", "q.npz")
    assert pd.read_csv(io.StringIO(capsys.readouterr().out)).item.tolist() == list("abcd")
    assert "fitted on raw text" in failure(capsys, *search, "--text", "red shoes")
    assert "holds 'video'" in failure(capsys, *search, "--queries", "q.npz", "--gallery-modality", "audio")
    assert "is a semae model" in failure(capsys, "index", "m.semae", "more.npz", "-o", "m.semae")
    assert "among the inputs" in failure(capsys, *search, "--queries", "q.npz", "-o", "g.index")


def test_concurrent_additions_are_all_kept(retriever):
    retriever.save("m.semae")
    retriever.index(named("first")).save("g.index")
    for part in range(4):
        np.savez(f"{part}.npz", **named(*(f"{part}-{index}" for index in range(500))))
    with ThreadPoolExecutor(4) as pool:
        list(
            pool.map(
                lambda part: command("index", "m.semae", f"{part}.npz", "-o", "g.index", "--add"), range(4)
            )
        )
    assert len(set(semae.load("g.index").ids)) == 2001


def test_saving_does_not_overwrite_another_writers_addition(retriever):
    (original := retriever.index(named("a"))).save("g.index")
    first, second = (semae.load("g.index").add(named(name)) for name in "bc")
    first.save("g.index")
    first.add(named("d")).save("g.index")
    for outdated in (second, original):
        with pytest.raises(semae.SemaeError, match=r"g\.index has changed since"):
            outdated.save("g.index")
    second.save("other.index")
    assert semae.load("g.index").ids.tolist() == list("abd")


@pytest.mark.parametrize(
    "index", [pd.Index([0, 1], name="sku"), pd.RangeIndex(2, name="sku"), pd.RangeIndex(2)]
)
@pytest.mark.parametrize("is_file", [False, True])
def test_a_named_index_holds_ids_even_if_it_counts_from_zero(retriever, index, is_file):
    frame = pd.DataFrame(GALLERY["video"][:2], index=index).add_prefix("video_")
    frame.to_parquet("more.parquet")
    gallery = retriever.index(named(100, 101)).add("more.parquet" if is_file else frame)
    assert gallery.ids.tolist() == [100, 101, *([0, 1] if index.name else [2, 3])]


@pytest.mark.parametrize("added_count", [300, 4000])
def test_queries_about_added_items_of_a_new_kind_keep_their_recall(added_count, monkeypatch):
    monkeypatch.setattr(inner_product_index, "MAX_EXACT_ROWS", 500)
    monkeypatch.setattr(
        inner_product_index, "MAX_PROBED_FRACTION", 1
    )  # or a small index would search exactly
    rng = np.random.default_rng(0)
    centers, maps = rng.normal(size=(400, 24)), rng.normal(size=(2, 24, 32))

    def generate_pairs(count, clusters):
        latent = centers[rng.choice(clusters, count)] + 0.5 * rng.normal(size=(count, 24))
        return {
            name: latent @ map_ + rng.normal(size=(count, 32)) for name, map_ in zip("qg", maps, strict=True)
        }

    fitted, added = (
        semae.Retriever("cca").fit(generate_pairs(600, 40)),
        generate_pairs(added_count, range(40, 400)),
    )
    fitted.index({"g": generate_pairs(8000, 40)["g"]}).add({"g": added["g"]}).save("g.index")
    index, queries = semae.load("g.index"), {"q": added["q"][:300]}
    for later_count in (0, 200, 6000):  # the last addition clusters the items again
        index.add({"g": generate_pairs(later_count, 40)["g"]})
        best_scores, _ = find_top_k(fitted.transform(queries)["q"], index.items.rows, 10)
        assert (fitted.search(queries, index)[0] >= best_scores[:, -1:] - 1e-5).mean() > 0.96
        assert index.items.probe_counts[0] < len(index.items.centroids) / 2


def test_threads_that_share_an_index_lose_no_items(retriever):
    index = retriever.index(videos(10))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: index.add(videos(200)), range(80)))
    assert (index.ids.tolist(), len(index.items.rows)) == (list(range(16_010)), 16_010)


def test_generated_ids_avoid_those_that_were_given(retriever):
    assert retriever.index(named(5, 9, 7)).add(videos(3)).ids.tolist() == [5, 9, 7, 10, 11, 12]


def test_a_named_index_with_duplicates_is_not_renumbered(retriever):
    frame = pd.DataFrame(GALLERY["video"][:3], index=pd.Index([105, 105, 106], name="sku")).add_prefix(
        "video_"
    )
    for add_items in (retriever.index, retriever.index(videos(5)).add):
        with pytest.raises(semae.SemaeError, match="named index has duplicates"):
            add_items(frame)
    assert retriever.search(QUERIES, frame)[1].shape == (100, 3)
