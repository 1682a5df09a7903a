"""Generated files in the publishers' layouts."""

import json
import pickle

import h5py
import numpy as np


def dump(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(pickle.dumps(value, protocol=4))


def write_mustard(folder, n_clips=40):
    """Returns the features that a reader should find. The last clip has no audio."""
    rng, ids = np.random.default_rng(0), [f"1_{number}" for number in range(n_clips, 0, -1)]
    clips = {
        clip: {"sarcasm": index % 2 == 0, "show": "FRIENDS" if index % 4 < 2 else "BBT", "speaker": "A"}
        for index, clip in enumerate(ids)
    }
    (folder / "features/utterances_final").mkdir(parents=True)
    (folder / "sarcasm_data.json").write_text(json.dumps(clips))
    text, audio, video = (rng.random((n_clips, *shape)) for shape in ((2, 4, 6), (5, 7), (3, 8)))
    lines = [
        {
            "features": [
                {"token": "{", "layers": [{"values": layer.tolist()} for layer in token]} for token in clip
            ]
        }
        for clip in text
    ]
    (folder / "bert-output.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    dump(folder / "audio_features.p", dict(zip(ids[:-1], audio, strict=False)))
    with h5py.File(folder / "features/utterances_final/resnet_pool5.hdf5", "w") as file:
        file.update(dict(zip(ids, video, strict=True)))
    every = np.arange(n_clips)
    dump(
        folder / "split_indices.p",
        [(every[every % 5 != fold], every[every % 5 == fold]) for fold in range(5)],
    )
    return {"text": text[:, 0].mean(axis=1), "video": video.mean(axis=1), "audio": audio.mean(axis=2)}


def write_urfunny(folder, version="v2", sizes=(30, 10, 10), widths=(4, 5, 3)):
    """Clip i has 1 + i % 24 words, is humorous if i is even, and has a -inf in its audio."""
    rng, ends = np.random.default_rng(0), np.cumsum((0, *sizes))
    ids = range(ends[-1])
    dump(
        folder / "data_folds.pkl",
        {fold: list(ids[a:b]) for fold, a, b in zip(("train", "dev", "test"), ends, ends[1:], strict=False)},
    )
    dump(folder / "humor_label_sdk.pkl", {clip: np.float64(clip % 2 == 0) for clip in range(ends[-1] + 2)})
    table, words = (
        rng.random((500, widths[0])),
        {clip: rng.integers(500, size=1 + clip % 24).tolist() for clip in ids},
    )
    dump(folder / "word_embedding_list.pkl", list(table))
    name = "language_sdk" if version == "v2" else "word_embedding_indexes_sdk"
    dump(folder / f"{name}.pkl", {clip: {"punchline_embedding_indexes": words[clip]} for clip in ids})
    sequences = {"text": {clip: table[words[clip]] for clip in ids[:50]}}
    for modality, stem, width in (("video", "openface", widths[1]), ("audio", "covarep", widths[2])):
        sequences[modality] = {clip: rng.random((len(words[clip]), width)) for clip in ids}
        for values in sequences[modality].values() if modality == "audio" else ():
            values[0, 0] = -np.inf
        dump(
            folder / f"{stem}_features_sdk.pkl",
            {clip: {"punchline_features": one} for clip, one in sequences[modality].items()},
        )
    return sequences


def rare_kinds(n_rows, n_rare, widths=(64, 32)):
    """Rows of 20 common clusters and of rare ones with 40 each; new rows of rare and of unseen clusters."""
    rng = np.random.default_rng(0)
    centres = [rng.normal(size=(20 + 2 * n_rare, width)) for width in widths]
    rare = 20 + np.arange(n_rare)
    train = rng.permutation(np.r_[rng.integers(20, size=n_rows - 40 * n_rare), rare.repeat(40)])
    return [
        [
            (one[kinds] + 0.3 * rng.normal(size=(len(kinds), one.shape[1]))).astype(np.float32)
            for one in centres
        ]
        for kinds in (train, rare.repeat(3), rare.repeat(3) + n_rare)
    ]


def correlated(n_rows, width, seed=0):
    """Columns with a mean of 0 and an SD of 1. `seed` draws rows of the same world."""
    mixing = np.random.default_rng(99).normal(size=(width, width)) / np.arange(1, width + 1)[:, None] ** 0.5
    return np.random.default_rng(seed).normal(size=(n_rows, width)) @ (
        mixing / np.linalg.norm(mixing, axis=0)
    )


def orders(n_rows, seed=0, start="2024-01-01", days=100):
    """A shop's orders, placed in office hours. The product sets the price, and the country the currency."""
    import pandas as pd

    rng = np.random.default_rng(seed)
    product, country = rng.integers(5, size=n_rows), rng.integers(4, size=n_rows)
    seconds = rng.integers(days, size=n_rows) * 86_400 + rng.integers(9 * 3600, 17 * 3600, size=n_rows)
    price = (20 + 30 * product + rng.normal(size=n_rows)).round(2)
    return pd.DataFrame(
        {
            "placed": pd.Timestamp(start) + pd.to_timedelta(seconds, unit="s"),
            "product": np.array(["pen", "lamp", "chair", "desk", "sofa"])[product],
            "country": np.array(["France", "Japan", "Peru", "Kenya"])[country],
            "currency": np.array(["EUR", "JPY", "PEN", "KES"])[country],
            "price": price,
            "tax": (0.2 * price + 0.1 * rng.normal(size=n_rows)).round(2),
            "count": rng.integers(1, 6, size=n_rows),
            "gift": rng.random(n_rows) < 0.3,
        }
    )
