import os
import pickle
import shutil
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from scipy.io import loadmat, savemat

from generated import dump, write_mustard, write_urfunny
from semae import SemaeError
from semae.core.config import build, option
from semae.data.sources.cache import cached
from semae.data.sources.pickles import load_pickle


def source(name, **changes):
    config = {key: value for key, value in option("data", name).items() if key != "defaults"}
    return build(config | {"download": False} | changes)


@pytest.fixture
def server(tmp_path):
    (tmp_path / "served").mkdir()
    httpd = ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "served")
    )
    threading.Thread(target=httpd.serve_forever, args=(0.01,), daemon=True).start()
    yield f"http://127.0.0.1:{httpd.server_port}"
    httpd.shutdown()


def test_mustard_features_are_the_published_means_and_incomplete_clips_are_counted(tmp_path):
    expected = write_mustard(tmp_path / "m")
    dataset = source("mustard", path="m").load()
    assert dataset.notes["left_out"] == 1
    for name, values in expected.items():
        np.testing.assert_allclose(dataset.views[name], values[:-1], rtol=1e-6)
    assert len(source("mustard", path="m", modalities=["video", "text"]).load()) == 40


def test_mustard_folds_count_positions_before_clips_are_left_out(tmp_path):
    write_mustard(tmp_path / "m")
    folds = source("mustard", path="m", protocol="folds", fold=4)
    assert folds.novelty_split(folds.load()).test.ids.tolist() == [f"1_{n}" for n in range(36, 1, -5)]
    by_show = source("mustard", path="m", protocol="speaker_independent")
    split = by_show.novelty_split(by_show.load())
    assert (len(split.train), len(split.test), split.train.labels.min()) == (10, 20, 1)


def test_real_mustard_follows_the_papers_protocol(real_data):
    splits = []
    for split_seed in (0, 0, 1):
        mustard = source(
            "mustard", path=real_data / "mustard", modalities=["text", "audio"], split_seed=split_seed
        )
        splits.append(mustard.novelty_split(dataset := mustard.load()))
    split = splits[0]
    assert (dataset.widths, dataset.notes["left_out"]) == ({"text": 768, "audio": 283}, 9)
    assert (len(split.train), len(split.test), split.novel.sum()) == (250, 100, 50)
    assert len({*split.train.ids, *split.test.ids, *split.spare.ids}) == 350 + len(split.spare)
    assert split.test.ids.tolist() == splits[1].test.ids.tolist() != splits[2].test.ids.tolist()


@pytest.mark.parametrize("version", ["v1", "v2"])
def test_urfunny_pads_the_first_twenty_words_on_the_left(tmp_path, version):
    sequences = write_urfunny(tmp_path / "u", version)
    urfunny = source("urfunny", path="u", version=version, n_train=10, n_test=4)
    dataset = urfunny.load()
    assert (len(dataset), dataset.widths) == (50, {"text": 80, "video": 100, "audio": 60})
    for name, clips in sequences.items():
        for clip in (2, 23):
            words = np.nan_to_num(clips[clip][:20], neginf=0)
            np.testing.assert_allclose(
                dataset.views[name][clip], np.pad(words, ((20 - len(words), 0), (0, 0))).ravel(), rtol=1e-6
            )
    split = urfunny.novelty_split(dataset)
    assert (set(split.train.split), set(split.test.split), set(split.spare.split)) == (
        {"train"},
        {"test"},
        {"val"},
    )
    with pytest.raises(SemaeError, match="needs 3500 humorous clips"):
        source("urfunny", path="u", version=version).novelty_split(dataset)


def test_real_urfunny_v1_leaves_out_labels_that_are_in_no_fold(real_data):
    clips, labels, _ = source("urfunny", version="v1").clips(real_data / "urfunny/v1")
    assert (len(clips), set(labels)) == (16514, {0, 1})


def test_multibench_padding_is_left_out_of_the_mean(tmp_path):
    words = np.zeros((2, 4, 3))
    words[:, 2:] = [[1, 2, -np.inf], [3, 4, 6]]
    part = {"text": words, "vision": words, "audio": words, "labels": np.array([[[1.0]], [[-1.0]]])}
    dump(
        tmp_path / "mb.pkl",
        {
            name: part | {"id": [f"{name}0".encode(), f"{name}1".encode()]}
            for name in ("train", "valid", "test")
        },
    )
    dataset = source("mustard", path="mb.pkl").load()
    assert (dataset.views["audio"][0].tolist(), dataset.labels[:2].tolist(), dataset.ids[2]) == (
        [2, 3, 3],
        [1, 0],
        "valid0",
    )
    assert source("urfunny", path="mb.pkl").load().widths["video"] == 12


def test_multibench_clips_without_text_are_left_out_whichever_modalities_are_chosen(tmp_path):
    words = np.ones((3, 4, 2))
    part = {
        "text": words * [[[1]], [[0]], [[1]]],
        "vision": words,
        "audio": words,
        "labels": np.ones((3, 1, 1)),
    }
    dump(
        tmp_path / "mb.pkl",
        {name: part | {"id": [f"{name}{n}" for n in range(3)]} for name in ("train", "valid", "test")},
    )
    for name in ("mustard", "urfunny"):
        dataset = source(name, path="mb.pkl", modalities=["audio"]).load()
        assert (list(dataset.ids[:3]), dataset.notes["left_out"]) == (["train0", "train2", "valid0"], 3)


def test_every_wiki_layout_gives_the_same_data(real_data, tmp_path):
    wiki = real_data / "wiki"
    raw, labels = loadmat(wiki / "raw_features.mat"), loadmat(wiki / "cnn128.mat")
    parts = ("tr", "te")
    savemat("icptv4_log_norzm.mat", {f"img_{part}": raw[f"I_{part}"].T for part in parts})
    savemat(
        "data_norzm.mat",
        {f"txt_{p}": raw[f"T_{p}"] for p in parts} | {f"label_{p}": labels[f"L_{p}"] - 1 for p in parts},
    )
    paths = [wiki, wiki / "raw_features.mat", *wiki.glob("other_layouts/*.mat"), tmp_path]
    datasets = [source("wiki", path=path).load() for path in paths]
    assert len({dataset.fingerprint for dataset in datasets}) == 1
    split = source("wiki").retrieval_split(datasets[0])
    assert (len(split.train), len(split.test), split.train.widths) == (2173, 693, {"image": 128, "text": 10})


def test_downloads_are_checked_before_they_are_kept(tmp_path, server):
    write_mustard(tmp_path / "original")
    for file in (path for path in (tmp_path / "original").rglob("*") if path.is_file()):
        shutil.copy(file, tmp_path / "served")
    with zipfile.ZipFile("served/BERT_text_features.zip", "w") as archive:
        archive.write("original/bert-output.jsonl", "nested/bert-output.jsonl")
    (tmp_path / "served/audio_features.p").write_text("<html>Sign in</html>")
    mustard = source("mustard", path="fetched", download=True, mirror=server)
    with pytest.raises(
        SemaeError, match=r"fetched/audio_features.p is missing. Get audio_features.p from https"
    ):
        mustard.load()
    assert not (tmp_path / "fetched/audio_features.p").exists()
    shutil.copy("original/audio_features.p", "served")
    assert mustard.load().fingerprint == source("mustard", path="original").load().fingerprint
    (video := tmp_path / "fetched/features/utterances_final/resnet_pool5.hdf5").touch()
    mustard.load()
    video.write_bytes(video.read_bytes()[:-8] + b"damaged!")
    with pytest.raises(SemaeError, match=r"resnet_pool5\.hdf5 has changed since it was downloaded"):
        mustard.load()


def test_a_failed_download_says_which_file_to_put_where(server):
    with pytest.raises(SemaeError, match=r"w/raw_features.mat is missing.*inside wikipedia_dataset.zip"):
        source("wiki", path="w", download=True, mirror=server).load()


@pytest.mark.parametrize("name", ["audio_features.p", "bert-output.jsonl", "sarcasm_data.json"])
def test_a_truncated_file_is_named_although_the_whole_one_was_cached(tmp_path, name):
    write_mustard(tmp_path / "m")
    source("mustard", path="m").load()
    os.truncate(tmp_path / "m" / name, 900)
    with pytest.raises(SemaeError, match=name):
        source("mustard", path="m").load()


def test_parallel_jobs_parse_once_and_a_changed_source_is_parsed_again(tmp_path):
    (path := tmp_path / "source").write_text("1")
    calls = []

    def parse():
        calls.append(1)
        return np.array([int(path.read_text())])

    with ThreadPoolExecutor(4) as pool:
        assert [one[0] for one in pool.map(lambda _: cached("x", [path], parse), range(4))] == [1] * 4
    path.write_text("22")
    assert (cached("x", [path], parse)[0], len(calls)) == (22, 2)


@pytest.mark.parametrize("protocol", [0, 2, 4, 5])
def test_pickles_of_arrays_load(tmp_path, protocol):
    value = {
        "array": np.arange(6.0).reshape(2, 3).T,
        "scalar": np.float32(2),
        "objects": np.array(["a", 1], object),
    }
    (tmp_path / "p").write_bytes(pickle.dumps(value, protocol))
    np.testing.assert_equal(load_pickle(tmp_path / "p"), value)


def test_a_pickle_never_runs_code(tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, ("made",)

    dump(tmp_path / "p", MakesFolder())
    with pytest.raises(SemaeError, match="only arrays and containers"):
        load_pickle(tmp_path / "p")
    assert not (tmp_path / "made").exists()
