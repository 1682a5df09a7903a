"""Pretrained encoders from the hub, and a tiny one in a folder for the cache's sake."""

import json
import os
import shutil
import sqlite3
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

import semae
from helpers import SEMAE, failure, only_run, process, results
from helpers import semae as command
from media_files import picture, pictures, tone
from semae.data.media import embedding, encoding, hub
from semae.data.media.choice import DEFAULT
from semae.numerics.rows import normalize_rows

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    from transformers import ViTConfig, ViTModel

    folder = tmp_path_factory.mktemp("tiny")
    config = ViTConfig(
        hidden_size=16,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=16,
        image_size=32,
        initializer_range=0.3,
    )
    with torch.random.fork_rng():
        torch.manual_seed(0)
        ViTModel(config).save_pretrained(folder)
    (folder / "preprocessor_config.json").write_text(
        json.dumps({"size": 32, "image_mean": [0.5] * 3, "image_std": [0.5] * 3})
    )
    return folder


@pytest.fixture
def counted(monkeypatch):
    """How many items went through an encoder, call by call."""
    counts = []

    def encoded(items, *rest):
        counts.append(len(items))
        return encoding.encoded(items, *rest)

    monkeypatch.setattr(embedding, "encoded", encoded)
    return counts


def vectors(cells, **options):
    return semae.read({"x": cells}, **options).views["x"]


def uncached(cells, **options):
    shutil.rmtree(Path(os.environ["SEMAE_CACHE"], "features"), ignore_errors=True)
    return vectors(cells, **options)


def cosines(first, second):
    return (normalize_rows(np.asarray(first)) * normalize_rows(np.asarray(second))).sum(axis=1)


def test_content_is_encoded_once_whatever_its_name(tiny, counted):
    paths, options = pictures(20), {"encoders": {"x": tiny}}
    first = vectors(paths + paths[:5], **options)
    shutil.move("photos", "moved")
    picture(99).save("moved/0.png")
    again = vectors([one.replace("photos", "moved") for one in paths], **options)
    assert counted == [20, 1]
    np.testing.assert_array_equal(again[1:], first[1:20])
    assert not np.allclose(again[0], first[0])
    with sqlite3.connect(next(Path(os.environ["SEMAE_CACHE"]).glob("features/*.sqlite"))) as database:
        database.execute("update features set vector = zeroblob(64) where rowid = 4")
    assert vectors([one.replace("photos", "moved") for one in paths], **options).any(axis=1).all()
    assert counted == [20, 1, 1]


def test_no_finished_work_is_lost(tiny, counted, monkeypatch):
    paths, options, real = pictures(300), {"encoders": {"x": tiny}}, embedding.encoded

    def interrupted(*arguments):
        if counted:
            raise KeyboardInterrupt
        return real(*arguments)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(embedding, "encoded", interrupted)
        vectors(paths, **options)
    with pytest.raises(semae.SemaeError, match=r"row 300.*gone\.png"):
        vectors([*paths, "gone.png"], **options)
    assert np.isfinite(vectors(paths, **options)).all()
    assert sum(counted) == 300


@pytest.mark.parametrize("launch", ["jobs", "shards"])
def test_parallel_jobs_share_the_work(tiny, launch):
    pictures(600)
    vectors(pictures(1, "other", 1000), encoders={"x": tiny})
    embed = ["embed", "photos", "--encoders", f"image={tiny}", "-o"]
    if launch == "shards":
        process(*embed, "a.npz", "--shards", 2, "hydra/launcher=submitit_local")
        assert len(list(Path(os.environ["SEMAE_CACHE"]).glob("shards/**/*_result.pkl"))) == 2
    else:
        jobs = [subprocess.Popen([*SEMAE, *embed, name]) for name in ("a.npz", "b.npz")]
        assert [job.wait(200) for job in jobs] == [0, 0]
    with sqlite3.connect(next(Path(os.environ["SEMAE_CACHE"]).glob("features/*.sqlite"))) as database:
        # A row that was written twice would have a new, higher number.
        assert database.execute("select count(*), max(rowid) from features").fetchone() == (601, 601)
    written, direct = semae.read("a.npz"), semae.read("photos", encoders={"image": tiny})
    np.testing.assert_equal((written.views, written.ids), (direct.views, direct.ids))


def test_a_model_notices_that_its_encoder_has_changed_or_moved(tiny, capsys):
    shutil.copytree(tiny, "encoder")
    pictures(30)
    pictures(3, "new", 50)
    command("train", "data=files", "data.path=photos", "data.encoders={image:encoder}")
    shutil.copytree("encoder", "moved")
    Path("encoder/config.json").write_text(Path("encoder/config.json").read_text() + " ")
    encoding.loaded.cache_clear()
    assert "has changed since" in failure(capsys, "score", "runs", "new")
    assert "is not the encoder" in failure(capsys, "score", "runs", "new", "--encoders", "image=encoder")
    command("score", "runs", "new", "--encoders", "image=moved")
    assert len(capsys.readouterr().out.splitlines()) == 4


@pytest.mark.parametrize(
    "change",
    [{"auto_map": {"AutoModel": "trap.Model"}}, {"_attn_implementation_internal": "some/kernels"}, None],
)
def test_an_encoder_runs_no_code_of_its_own(tiny, change):
    shutil.copytree(tiny, "encoder")
    Path("encoder/trap.py").write_text("open('ran', 'w')")
    if change:
        Path("encoder/config.json").write_text(
            json.dumps(json.loads((tiny / "config.json").read_text()) | change)
        )
    else:
        Path("encoder/model.safetensors").rename("encoder/pytorch_model.bin")
    with pytest.raises(semae.SemaeError, match=r"never runs|could run code"):
        vectors(pictures(1), encoders={"x": "encoder"})
    assert not Path("ran").exists()


def test_the_default_for_text_knows_many_languages_and_reads_to_the_end():
    same = [
        "The cat sleeps on the sofa.",
        "猫在沙发上睡觉。",
        "Кошка спит на диване.",
        "القطة تنام على الأريكة.",
        "बिल्ली सोफ़े पर सो रही है।",
    ]
    other = [
        "Taxes will rise next year.",
        "明年税收将上涨。",
        "Налоги вырастут в следующем году.",
        "سترتفع الضرائب في العام المقبل.",
        "अगले साल कर बढ़ेंगे।",
    ]
    cats, taxes = (normalize_rows(vectors(texts)) for texts in (same, other))
    assert (cats @ cats[0] > cats @ taxes[0]).all()
    assert (taxes @ taxes[0] > taxes @ cats[0]).all()
    opening = "The cat sleeps on the sofa. " * 150
    plain, longer = normalize_rows(vectors([opening, opening + "Taxes will rise next year. " * 150]))
    assert longer @ taxes[0] > plain @ taxes[0] + 0.05


def test_features_are_those_of_the_encoders_own_libraries(monkeypatch):
    from sentence_transformers import SentenceTransformer
    from transformers import AutoFeatureExtractor, AutoImageProcessor, AutoModel

    monkeypatch.setenv("SEMAE_PRECISION", "32")
    texts = ["A red shoe.", "Un long manteau de laine pour l'hiver, avec une ceinture."]
    for name in (DEFAULT["text"][0], "sentence-transformers/all-MiniLM-L6-v2"):
        expected = SentenceTransformer(name, device="cpu").float().encode(texts)
        assert cosines(vectors(texts, encoders={"x": name}), expected).min() > 0.9999

    name, images = DEFAULT["image"][0], [picture(0, (224, 224)), picture(1, (224, 224))]
    pixels = AutoImageProcessor.from_pretrained(name)(images, do_resize=False, return_tensors="pt")
    with torch.no_grad():
        np.testing.assert_allclose(
            vectors(images), AutoModel.from_pretrained(name)(**pixels).pooler_output, atol=1e-3
        )

    name, sound = DEFAULT["audio"][0], tone(300, seconds=30)
    mels = AutoFeatureExtractor.from_pretrained(name)(sound, sampling_rate=16_000, return_tensors="pt")
    with torch.no_grad():
        layers = AutoModel.from_pretrained(name).encoder(mels.input_features, output_hidden_states=True)
    np.testing.assert_allclose(vectors([(sound, 16_000)]), layers.hidden_states[4].mean(dim=1), atol=1e-3)
    assert np.isfinite(vectors([(np.zeros(80), 8000), (np.zeros(8000), 8000)])).all()


def test_scores_agree_across_batches_and_precisions(real_data, monkeypatch):
    texts = (
        pd.read_csv(real_data / "raw/fashion/index.csv")["title"]
        .drop_duplicates()
        .sample(frac=1, random_state=0)
        .tolist()
    )
    monkeypatch.setenv("SEMAE_PRECISION", "32")
    detector, new = semae.Detector().fit({"x": texts[:600]}), texts[600:]
    exact = vectors(new)
    np.testing.assert_allclose(uncached(new[:1]), exact[:1], atol=1e-4)
    monkeypatch.setenv("SEMAE_PRECISION", "bf16")
    rounded = uncached(new)
    assert np.corrcoef([detector.decision_function(one) for one in (exact, rounded)])[0, 1] > 0.99
    assert detector.predict(rounded).mean() == pytest.approx(detector.predict(exact).mean(), abs=0.01)


def test_real_files_from_training_to_search_and_then_offline(real_data, capsys, monkeypatch):
    folder = real_data / "raw/fashion"
    rows = pd.read_csv(folder / "index.csv").sample(70, random_state=0)
    rows["image"] = [str(folder / one) for one in rows["image"]]
    rows[:60].to_csv("train.csv", index=False)
    rows[60:].to_csv("new.csv", index=False)
    train = ["train", "data=files", "data.path=train.csv"]
    command(*train, "data.task=mismatch", "-m", "model=consensus,kde,msenet", "model.epochs=2")
    assert [one["data"]["widths"] for one in results().values()] == [
        {"image": 384, "title": 384, "other": 5}
    ] * 3
    command(*train, "model=kernel_drsae", "data.modalities=[image,title]", "out=retriever")
    assert only_run("retriever")[1]["data"]["encoders"]["image"].endswith(
        hub.described(DEFAULT["image"][0], "image")[1]
    )
    search = [
        "search",
        "retriever",
        "--queries",
        "new.csv",
        "--gallery",
        "new.csv",
        "-k",
        3,
        "-o",
        "found.csv",
    ]
    offline = os.environ | {"HF_HUB_OFFLINE": "1"}
    process(*search, "--query-modality", "title", "--gallery-modality", "image", env=offline)
    assert set((found := pd.read_csv("found.csv"))["item"]) <= set(rows["id"][60:])
    command("index", "retriever", "new.csv", "--modality", "image", "-o", "photos.index")
    title = rows["title"].iloc[60]
    command("search", "retriever", "--text", title, "--gallery", "photos.index", "-k", 3, "-o", "typed.csv")
    assert pd.read_csv("typed.csv")[["query", "item"]].values.tolist() == [
        [title, one] for one in found["item"][:3]
    ]


def test_mustards_recipe_rebuilds_its_features(real_data):
    from semae.data.sources.mustard import Mustard

    folder = real_data / "raw/mustard_clips"
    rows = pd.read_csv(folder / "index.csv", dtype={"id": str})[:4]
    rows["video"] = [str(folder / one) for one in rows["video"]]
    rebuilt = semae.read(rows, encoders="mustard")
    assert rebuilt.widths == {"video_frames": 2048, "video_sound": 283, "text": 768}
    published = Mustard(path=str(real_data / "mustard"), modalities=["text"], download=False).load()
    places = [published.ids.tolist().index(one) for one in rebuilt.ids]
    assert cosines(rebuilt.views["text"], published.views["text"][places]).min() > 0.999
    # A steady hum is background, so the spectral centroid, which comes last, is that of what changes.
    times = np.arange(44_100) / 22_050
    rising = np.sin(2 * np.pi * (2000 * times + 500 * times**2))
    assert vectors([(rising + np.sin(2 * np.pi * 200 * times), 22_050)], encoders="mustard")[0, -1] > 2000
