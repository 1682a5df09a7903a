import lightning as L
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from lightning.pytorch.callbacks import EarlyStopping
from lightning.pytorch.loggers import CSVLogger
from scipy.stats import kruskal
from sklearn.metrics import roc_auc_score
from torch.utils.data import DataLoader

from helpers import clustered, trainer
from semae.lightning import AUC, DAEModule, FeatureDataModule, KruskalWallis, Sparsity


class Echo(L.LightningModule):
    def forward(self, features):
        return {name: values[:, 0] for name, values in features.items()}

    def test_step(self, batch):
        pass


def measured(terms, novel, batch_size):
    records = [
        ({name: torch.tensor([float(term[row])]) for name, term in terms.items()}, int(novel[row]))
        for row in range(len(novel))
    ]
    return trainer(1, AUC(), KruskalWallis()).test(Echo(), DataLoader(records, batch_size), verbose=False)[0]


@pytest.mark.parametrize("batch_size", [1, 2, 4])
def test_scores_outside_zero_to_one_are_ranked_raw(batch_size):
    assert measured({"a": [20, 21, 30, 31]}, [0, 0, 1, 1], batch_size)["test/auc"] == 1


@settings(max_examples=10)
@given(st.integers(0, 999), st.integers(1, 40))
def test_each_term_and_their_sum_agree_with_scikit_learn_and_scipy(seed, batch_size):
    rng, novel = np.random.default_rng(seed), np.arange(40) % 3 == 0
    terms = {"a": rng.integers(-5, 5, 40) + 2 * novel, "b": 100 * rng.integers(9, size=40)}
    found = measured(terms, novel, batch_size)
    for suffix, scores in {"": terms["a"] + terms["b"], "/a": terms["a"], "/b": terms["b"]}.items():
        assert found[f"test/auc{suffix}"] == pytest.approx(roc_auc_score(novel, scores))
        ours = [found[f"test/kruskal_wallis{suffix}/{name}"] for name in "Hp"]
        assert ours == pytest.approx(list(kruskal(scores[novel], scores[~novel])), abs=1e-6, rel=1e-6)


def test_one_class_or_tied_scores_log_no_figure_that_does_not_exist():
    assert trainer(1, AUC()).test(Echo(), DataLoader([({"a": torch.ones(1)}, 0)] * 3)) in ([], [{}])
    assert measured({"a": [1] * 4}, [0, 0, 1, 1], 2) == {"test/auc": 0.5, "test/auc/a": 0.5}


def test_no_callback_can_select_by_the_test_auc():
    data = FeatureDataModule(*clustered(100), task="one_class")
    with pytest.raises(RuntimeError, match="`train/auc` which is not available"):
        trainer(2, AUC(1), EarlyStopping("train/auc"), logger=CSVLogger(".")).fit(
            DAEModule(data.widths), data
        )


def test_sparsity_counts_weights_and_not_biases():
    data = FeatureDataModule(*clustered(100), task="one_class")
    (own := trainer(1, Sparsity())).fit(module := DAEModule(data.widths), data)
    module.network.encoder[0].weight.data.zero_()
    sizes = torch.cat([one.abs().flatten() for name, one in module.named_parameters() if "weight" in name])
    (found,) = own.test(module, data)
    assert found["test/sparsity/below_1e-6"] == pytest.approx((sizes < 1e-6).float().mean().item())
    assert found["test/sparsity/mean_abs"] == pytest.approx(sizes.mean().item())
