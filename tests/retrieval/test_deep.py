"""Retrievers that train by gradients."""

from dataclasses import dataclass, field

import numpy as np
import pytest
import torch
from lightning.pytorch.callbacks import EarlyStopping
from scipy.special import log_softmax
from torch import nn

import semae
from helpers import assert_close, clustered, history_in, only_run, process, results, trainer
from helpers import semae as command
from semae.lightning import ContrastiveModule, DeepDRSAEModule, FeatureDataModule, RetrievalModule, Towers
from semae.retrieval.deep import scaler
from semae.retrieval.model import RetrievalModel

(TRAIN, LABELS), (TEST, _) = clustered(150), clustered(60, seed=1)


class Linear(RetrievalModule):
    def __init__(self, widths, sizes=(4, 6), **options):
        super().__init__(widths, Towers(widths, lambda width: nn.Linear(width, sum(sizes))), **options)


@dataclass(kw_only=True)
class Random(RetrievalModel):
    hidden: list[int] = field(default_factory=lambda: [5, 3])

    def fit(self, views, labels, context):
        self.weights_ = {
            name: torch.randn(one.shape[1], sum(self.hidden)).numpy() for name, one in views.items()
        }

    def embed(self, modality, rows):
        return rows @ self.weights_[modality]


def test_the_loss_is_the_cross_entropy_of_each_partner():
    module = Linear({"a": 3, "b": 2}, temperature=0.5)
    batch = {"a": torch.randn(7, 3), "b": torch.randn(7, 2)}
    first, second = (one.detach().numpy() for one in module.embed(batch).values())
    expected = -np.mean([log_softmax(first @ second.T / 0.5, axis).diagonal() for axis in (0, 1)])
    assert module.loss(batch, None).item() == pytest.approx(expected, rel=1e-5)


def test_a_users_module_is_seeded_saved_and_takes_a_list():
    def fitted(seed):
        return semae.Retriever(Linear, sizes=[8, 4], epochs=30, lr=0.01, seed=seed).fit(TRAIN)

    state, first = torch.get_rng_state(), fitted(0)
    assert torch.equal(state, torch.get_rng_state())
    assert first.score(TEST)["recall10_mean"] > 0.9
    first.save("m.semae")
    codes = [one.transform(TEST)["text"] for one in (semae.load("m.semae"), fitted(0), fitted(1))]
    assert codes[0].shape == (60, 12)
    assert (np.array_equal(codes[0], codes[1]), np.allclose(codes[0], codes[2])) == (True, False)


def test_a_users_model_is_seeded_and_its_list_is_no_grid():
    first, second = (semae.Retriever(Random()).fit(TRAIN, LABELS).transform(TEST)["text"] for _ in range(2))
    assert first.shape == (60, 8)
    np.testing.assert_array_equal(first, second)


def test_a_features_offset_and_unit_change_nothing():
    moved, plain = {name: view.astype(float) * 1e3 + 1e10 for name, view in TRAIN.items()}, TRAIN
    codes = [
        semae.Retriever("contrastive", epochs=2).fit(one).transform(one)["text"] for one in (moved, plain)
    ]
    np.testing.assert_allclose(*codes, atol=1e-3)


@pytest.mark.parametrize("kind", [ContrastiveModule, DeepDRSAEModule])
def test_a_module_fits_tests_and_reloads_under_any_trainer(kind):
    data = FeatureDataModule(TRAIN, LABELS if kind.needs_labels else None, job="retrieval", batch_size=16)
    module = kind(data.widths, *([data.classes] if kind.needs_labels else []), hidden=[32, 16], lr=0.01)
    own = trainer(15, EarlyStopping("val/loss", patience=20))
    own.fit(module, data)
    (logged,) = own.test(module, data, verbose=False)
    assert logged["test/map_mean" if kind.needs_labels else "test/recall10_mean"] > 0.7
    own.save_checkpoint("m.ckpt")
    query = {"audio": TEST["audio"]}
    assert torch.equal(
        kind.load_from_checkpoint("m.ckpt").eval()(query)["audio"], module.eval()(query)["audio"]
    )


def test_a_sweep_takes_a_list_setting_and_a_callback():
    stop = "+callbacks.stop={_target_:lightning.pytorch.callbacks.EarlyStopping,"
    stop += "monitor:val/recall10_mean,mode:max}"
    command("train", "-m", "model=deep_drsae", "model.hidden=[16,8],[8]", "model.epochs=2", stop)
    assert sorted(one["settings"]["model"]["hidden"] for one in results().values()) == [[8], [16, 8]]
    assert all(len(history_in(folder)) == 2 for folder in results())


@pytest.mark.slow
def test_two_processes_train_what_one_does():
    np.savez("pairs.npz", **TRAIN)
    train = ["train", "data=files", "data.path=pairs.npz", "model=contrastive", "trainer.accelerator=cpu"]
    train += [
        "model.dropout=0",
        "model.noise=0",
        "model.epochs=3",
        "model.batch_size=25",
        "model.hidden=[16]",
    ]
    command(*train, "out=one")
    process(*train, "trainer.devices=2", "out=two")
    (one, expected), (two, found) = only_run("one"), only_run("two")
    weights = [semae.load(run).fitted_.model.parameters() for run in (one, two)]
    assert found["processes"] == 2
    assert_close(*weights, 1e-3)
    assert found["metrics"]["loss"] == pytest.approx(expected["metrics"]["loss"], rel=1e-3)


@pytest.mark.parametrize("widths", [(12, 7), (90, 70)])
@pytest.mark.parametrize("model", ["contrastive", "deep_drsae"])
def test_wild_training_values_do_no_harm(model, widths):
    views, labels = clustered(210, widths)
    train, test = (
        {name: one[rows].copy() for name, one in views.items()} for rows in (slice(150), slice(150, None))
    )

    def quality():
        retriever = semae.Retriever(model, epochs=15).fit(
            train, labels[:150] if model == "deep_drsae" else None
        )
        return retriever.score(test, labels[150:])["map_mean"]

    clean = quality()
    train["text"][7] *= 1e6
    train["text"][9, 3] = -999_999
    assert quality() > clean - 0.03 > 0.7


def test_the_scale_of_many_sorted_rows_comes_from_all_of_them(monkeypatch):
    monkeypatch.setattr(scaler, "MOST_VALUES", 8000)
    rows = torch.linspace(0, 1, 100_000, dtype=torch.float64)[:, None] * torch.tensor([1, 50]) + 1e9
    fitted = scaler.StandardScaler({"a": 2}).fit({"a": batch} for batch in rows.split(700))
    np.testing.assert_allclose(fitted.span["a"], rows.std(dim=0), rtol=0.03)
    np.testing.assert_allclose(fitted.low["a"] - 1e9, [0.5, 25], rtol=0.04)
