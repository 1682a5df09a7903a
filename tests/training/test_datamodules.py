from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import savemat

import own_parts
import semae
from generated import write_mustard, write_urfunny
from helpers import clustered, only_run, scores_in, trainer
from helpers import semae as command
from semae.data.dataset import Dataset
from semae.data.splits import Split
from semae.data.validation import with_validation
from semae.lightning import (
    FeatureDataModule,
    MSENetModule,
    MUStARDDataModule,
    NoveltyModule,
    URFunnyDataModule,
)
from semae.training.batches import Batches, Rows

VIEWS, LABELS = clustered(240)
WORDS = {"text": VIEWS["text"].reshape(240, 4, 3), "audio": VIEWS["audio"]}


def urfunny(**options):
    write_urfunny(Path("v2"), sizes=(60, 30, 20))
    return URFunnyDataModule(path="v2", n_train=25, n_test=5, download=False, **options)


def mustard(**options):
    write_mustard(Path("mustard"), 120)
    return MUStARDDataModule(path="mustard", n_train=30, n_test=10, download=False, **options)


def first_modality(part):
    return {row.tobytes() for row in next(iter(part.features.values()))}


@pytest.mark.parametrize(
    "make",
    [
        mustard,
        lambda: mustard(protocol="folds"),
        urfunny,
        lambda: FeatureDataModule(VIEWS, LABELS, task="one_class"),
        lambda: FeatureDataModule(VIEWS, LABELS, task="mismatch"),
        lambda: FeatureDataModule(VIEWS, LABELS, job="retrieval"),
    ],
)
def test_validation_rows_are_neither_training_nor_test_rows(make):
    data = make()
    data.prepare_data()
    assert not data.parts
    data.setup("fit")
    train, validation, test = map(first_modality, data.parts.values())
    assert validation and validation.isdisjoint(train | test) and train.isdisjoint(test)


@given(st.integers(0, 60), st.integers(0, 30), st.integers(0, 99))
def test_validation_shares_no_row_or_group_with_training_or_calibration(n_spare, reserved, seed):
    rows = Dataset(
        {"a": np.zeros((120 + n_spare, 1))}, np.arange(120 + n_spare), groups=np.arange(120 + n_spare) // 3
    )
    split = Split(rows.take(slice(120)), spare=rows.take(slice(120, None)) if n_spare else None)
    rest, validation = with_validation(split, "novelty", 0.15, reserved, seed)
    parts = [part for part in (rest.train, rest.spare, validation.rows) if part]
    assert sorted(np.concatenate([part.ids for part in parts])) == list(rows.ids)
    assert sum(len(set(part.groups)) for part in parts) == len(set(rows.groups))
    assert len(rest.spare or ()) >= min(reserved, n_spare)


def test_a_file_gives_the_test_rows_of_a_run(train, features_file):
    command(*train, "model=mean_distance")
    data, (folder, _) = FeatureDataModule(features_file, task="new_class"), only_run()
    scores = semae.load(folder).decision_function(data.test_dataloader().rows.features)
    np.testing.assert_allclose(scores, scores_in(folder), rtol=1e-6)


@given(st.integers(4, 50), st.integers(4, 20), st.integers(1, 4), st.sampled_from([None, 0]))
def test_the_shards_of_a_batch_make_up_the_batch(n_rows, size, n_ranks, seed):
    def loader(rank, n_ranks):
        where = {"global_rank": rank, "world_size": n_ranks, "current_epoch": 2, "overfit_batches": 0}
        strategy = SimpleNamespace(root_device=torch.device("cpu"))
        own = SimpleNamespace(**where, strategy=strategy, lightning_module=None)
        return Batches(Rows({"a": np.arange(n_rows, dtype="f4")[:, None]}), size, own, seed)

    loaders = [loader(rank, n_ranks) for rank in range(n_ranks)]
    shards = [[batch.features["a"] for batch in one] for one in loaders]
    if seed is None:
        assert torch.cat([shard for own in shards for shard in own]).flatten().sort().values.tolist() == list(
            range(n_rows)
        )
        assert all(len(shard) for own in shards for shard in own)
        return
    for index, batch in enumerate(loader(0, 1)):
        mean = np.mean(
            [one.weight(index) * own[index].mean() for one, own in zip(loaders, shards, strict=True)]
        )
        assert mean == pytest.approx(batch.features["a"].mean().item(), rel=1e-5)


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((VIEWS,), {"tsak": "one_class"}, "no setting tsak"),
        (("x.npz", LABELS), {}, "its own labels"),
        ((VIEWS,), {"batch_size": 0}, "batch_size is 0"),
        ((VIEWS,), {}, "no test rows"),
    ],
)
def test_mistakes_are_named(arguments, options, message):
    with pytest.raises(semae.SemaeError, match=message):
        FeatureDataModule(*arguments, **options).test_dataloader()


def test_urfunnys_words_reach_a_network_that_asks_and_are_flattened_for_msenet():
    data = urfunny(sequences=True)
    assert data.widths == {"text": (20, 4), "video": (20, 5), "audio": (20, 3)}
    assert next(iter(data.train_dataloader())).features["text"].shape == (25, 20, 4)
    trainer().fit(NoveltyModule(data.widths, own_parts.Recurrent(4)), data)
    scores = []
    for one in (data, urfunny()):
        torch.manual_seed(0)
        trainer().fit(module := MSENetModule(one.widths), one)
        scores.append(module.score(data.parts["test"].features))
    assert torch.equal(*scores)


@pytest.mark.parametrize("model", ["consensus", "dae"])
def test_a_built_in_model_scores_a_sequence_as_its_flat_rows(model):
    flat = WORDS | {"text": VIEWS["text"]}
    expected = semae.Detector(model).fit(flat).decision_function(flat)
    np.testing.assert_array_equal(semae.Detector(model).fit(WORDS).decision_function(WORDS), expected)


@pytest.mark.parametrize("suffix", ["npz", "mat"])
def test_a_users_sequence_model_runs_saves_and_checks_the_steps(suffix):
    savemat("x.mat", WORDS | {"label": LABELS})
    np.savez("x.npz", **WORDS, label=LABELS)
    model = ["model=dae", "model._target_=own_parts.NextWord", "~model.code", "model.epochs=2"]
    command("train", "data=files", f"data.path=x.{suffix}", "data.task=new_class", *model)
    detector = semae.load(only_run()[0])
    np.testing.assert_array_equal(
        detector.decision_function(semae.read(f"x.{suffix}")),
        detector.decision_function(WORDS | {"text": VIEWS["text"]}),
    )
    assert detector.fitted_.model.scaler_.low["text"].shape == (3,)
    with pytest.raises(semae.SemaeError, match="has 3 steps; the model expects 4"):
        detector.decision_function(WORDS | {"text": WORDS["text"].transpose(0, 2, 1)})
