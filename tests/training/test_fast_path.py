from dataclasses import dataclass

import numpy as np
import pytest
import torch
from lightning.pytorch.callbacks import LambdaCallback
from torch import nn

import own_parts
import semae
from benchmarks import plain_msenet
from benchmarks import sparsity as paper
from helpers import DEEP, assert_close, clustered, quick, trainer
from semae.api.models import named_model
from semae.core.config import chosen
from semae.lightning import CPUFastPath, FeatureDataModule, MSENetModule
from semae.metrics.novelty import sparsity
from semae.novelty.neural import NeuralModel
from semae.novelty.regularizers import L1Star
from semae.training import fitting
from semae.training.context import Context
from semae.training.setup import TrainerSetup

VIEWS, _ = clustered(70, (300, 40))


def trained(model, fast=True, expected=None, precision="32", **optimization):
    optimization = {group: chosen(group, name) for group, name in optimization.items()}
    setup = TrainerSetup({"accelerator": "cpu", "precision": precision}, optimization, fast=fast)
    model.fit(VIEWS, Context(trainer=setup))
    assert model.facts()["training_path"] == (expected or ("fast" if fast else "autograd"))
    return model


def msenet(**settings):
    return named_model("msenet", "novelty", settings)


@pytest.mark.parametrize("kind", ["none", "l1", "l2", "l1_star"])
@pytest.mark.parametrize("n_threads", [1, 3])
def test_it_matches_the_plain_implementation_after_many_steps(kind, n_threads, monkeypatch):
    monkeypatch.setattr(fitting, "threads_for", lambda module: n_threads)
    settings = {"epochs": 40, "lr": 1e-5, "batch_size": 25}
    model = trained(msenet(**settings, regularizer={"name": kind, "strength": 1e-4}))
    scaled = [torch.from_numpy(view) for view in model.scaler_(VIEWS).values()]
    plain, _ = plain_msenet.train(scaled, 0, **settings, kind=kind, strength=1e-4)
    assert_close(model.weights_.values(), [weight.numpy() for weight in plain.state_dict().values()], 1e-5)
    np.testing.assert_allclose(model.evaluate(VIEWS).score, plain(scaled).detach(), rtol=1e-4)


@pytest.mark.parametrize("model", DEEP)
@pytest.mark.parametrize("scheduler", ["none", "cosine"])
def test_it_matches_ordinary_autograd_for_each_model(model, scheduler):
    settings = quick(model) | {"lr": 1e-4, "fine_tune_epochs": 3, "regularizer": "l1_star"}
    fast, ordinary = (
        trained(named_model(model, "novelty", settings), fast, scheduler=scheduler) for fast in (True, False)
    )
    assert_close(fast.weights_.values(), ordinary.weights_.values(), 1e-4)


class Unusual(nn.Module):
    """A layer used twice, its weight used outside it, a 3-d input, dropout, a frozen layer, a batch
    with no rows, and parameters that are empty, scalar or not contiguous."""

    fast_path = True

    def __init__(self):
        super().__init__()
        self.twice, self.frozen = nn.Linear(300, 300), nn.Linear(300, 300)
        self.frozen.requires_grad_(False)
        self.stack = nn.Sequential(nn.Linear(150, 300), nn.ReLU())
        self.mixed = nn.Sequential(nn.Linear(300, 300), nn.LayerNorm(300), nn.Dropout(0.2))
        self.empty, self.scalar = nn.Parameter(torch.empty(0)), nn.Parameter(torch.tensor(0.9))
        self.turned, self.starved = nn.Parameter(torch.rand(300, 4).T), nn.Linear(300, 300)

    def forward(self, batch):
        rows = batch["text"]
        hidden = self.twice(self.frozen(self.twice(rows).tanh_())) @ self.twice.weight
        hidden = self.stack(hidden[:, :150]) + self.stack(hidden.view(-1, 2, 150)).mean(dim=1)
        hidden = hidden * self.scalar + self.turned[1] + self.starved(rows[:0]).sum() + self.empty.sum()
        return {"text": (self.mixed(hidden) - rows).square().mean(dim=1)}


@dataclass(kw_only=True)
class Own(NeuralModel):
    def build(self, widths):
        return Unusual()


def test_a_network_that_opts_in_trains_the_same_way():
    fast, ordinary = (
        trained(Own(epochs=5, lr=1e-4, batch_size=25, regularizer=L1Star(1e-3, 2)), fast=fast)
        for fast in (True, False)
    )
    assert_close(fast.weights_.values(), ordinary.weights_.values(), 1e-4)


class Mismatched(nn.Module):
    fast_path = True

    def __init__(self, first, second):
        super().__init__()
        self.stack = nn.Sequential(nn.Linear(first, 200), nn.ReLU(), nn.Linear(second, 300))

    def forward(self, batch):
        return {"text": self.stack(batch["text"]).mean(dim=1)}


@pytest.mark.parametrize("widths", [(299, 200), (300, 201)])
def test_layers_that_do_not_fit_get_torchs_error(widths, monkeypatch):
    monkeypatch.setattr(Own, "build", lambda *_: Mismatched(*widths))
    with pytest.raises(RuntimeError, match="shapes cannot be multiplied"):
        trained(Own(epochs=1, lr=1e-4, batch_size=25))


class Tempered(nn.Linear):
    fast_path = True

    def __init__(self):
        super().__init__(300, 300)
        self.temperature = nn.Parameter(torch.tensor(1.5, dtype=torch.float64))

    def forward(self, batch):
        return {"text": (super().forward(batch["text"]) * self.temperature).square().mean(dim=1)}


def test_a_parameter_of_another_dtype_keeps_it(monkeypatch):
    monkeypatch.setattr(Own, "build", lambda *_: Tempered())
    fast, ordinary = (
        trained(Own(epochs=2, lr=1e-4, batch_size=25), fast, "autograd") for fast in (True, False)
    )
    assert fast.weights_["temperature"].dtype == np.float64
    assert_close(fast.weights_.values(), ordinary.weights_.values(), 1e-4)


def test_lightnings_mixed_precision_trains_too():
    mixed, full = (trained(msenet(epochs=5, lr=1e-4), precision=name, fast=False) for name in ("bf16", "32"))
    np.testing.assert_allclose(mixed.evaluate(VIEWS).score, full.evaluate(VIEWS).score, rtol=0.01)


def test_bf16_keeps_tiny_steps_and_the_penalty():
    def weights(precision, epochs, kind):
        settings = {"epochs": epochs, "lr": 5e-7, "regularizer": {"name": kind, "strength": 1e-3}}
        model = trained(msenet(**settings), precision=precision)
        return model.weights_["encoders.0.0.weight"]

    start, unpenalised = weights("32", 1, "none"), weights("32", 10, "none")
    full, half = weights("32", 10, "l1_star"), weights("bf16", 10, "l1_star")
    assert np.abs(half - full).mean() < 0.05 * np.abs(full - start).mean()
    assert np.abs(half - full).mean() < 0.05 * np.abs(full - unpenalised).mean()


@pytest.mark.parametrize("network", [own_parts.Clamped, own_parts.WithTarget])
def test_a_network_that_has_not_opted_in_gets_autograds_result(network, monkeypatch):
    monkeypatch.setattr(Own, "build", lambda _, widths: network(widths["text"]))
    default, ordinary = (trained(Own(epochs=3, weight_decay=0.1), fast, "autograd") for fast in (True, False))
    np.testing.assert_equal(default.weights_, ordinary.weights_)
    assert default.facts()["why_not_fast"] == f"{network.__name__} has not opted in"


@pytest.mark.parametrize("network", [own_parts.Clamped, own_parts.WithTarget])
def test_a_network_that_opts_in_wrongly_is_stopped(network, monkeypatch):
    monkeypatch.setattr(network, "fast_path", True, raising=False)
    monkeypatch.setattr(Own, "build", lambda _, widths: network(widths["text"]))
    with pytest.raises(semae.SemaeError, match="cannot set fast_path"):
        trained(Own(epochs=1))


def test_neither_decay_nor_a_penalty_touches_a_target_network(monkeypatch):
    monkeypatch.setattr(Own, "build", lambda _, widths: own_parts.WithTarget(widths["text"]))
    short, long = (
        trained(Own(epochs=n, weight_decay=0.1, regularizer="l1"), True, "autograd") for n in (1, 9)
    )
    np.testing.assert_array_equal(short.weights_["target.weight"], long.weights_["target.weight"])
    assert not np.array_equal(short.weights_["student.weight"], long.weights_["student.weight"])


class Subclass(MSENetModule):
    pass


def with_layer_hook(module):
    module.network.encoders[0][0].register_forward_hook(lambda *_: None)


def with_gradient_hook(module):
    next(module.parameters()).register_hook(lambda gradient: gradient / 2)


def with_own_layer(module):
    module.network.encoders[0].append(type("Own", (nn.Identity,), {})())


def with_patched_hook(module):
    module.on_after_backward = lambda: None


@pytest.mark.parametrize(
    ("change", "options", "arguments", "reason"),
    [
        (None, {}, {}, None),
        (None, {"scheduler": "step"}, {"precision": "bf16-mixed"}, None),
        (None, {"optimizer": "adamw"}, {}, "needs torch's Adam"),
        (None, {"optimizer": {"name": "adam", "amsgrad": True}}, {}, "plain form"),
        (None, {"regularizer": own_parts.GroupLasso(1e-3)}, {}, "regularizer"),
        (None, {}, {"gradient_clip_val": 1}, "clipped"),
        (None, {}, {"gradient_clip_val": 1, "precision": "bf16-mixed"}, "clipped"),
        (None, {}, {"accumulate_grad_batches": 2}, "accumulated"),
        (None, {}, {"precision": "64-true"}, "precision"),
        (with_layer_hook, {}, {}, "Linear has a hook"),
        (with_gradient_hook, {}, {}, "parameter has a hook"),
        (with_own_layer, {}, {}, "Own has not opted in"),
        (with_patched_hook, {}, {}, "MSENetModule has not opted in"),
        (lambda module: setattr(module, "__class__", Subclass), {}, {}, "Subclass has not opted in"),
    ],
)
def test_it_steps_aside_for_whatever_it_does_not_know(change, options, arguments, reason):
    data, plugin = FeatureDataModule(VIEWS), CPUFastPath()
    module = MSENetModule(data.widths, **options)
    change and change(module)
    trainer(1, plugin, **arguments).fit(module, data)
    assert reason in plugin.obstacle if reason else plugin.obstacle is None
    assert module.regularizer is not None


def test_it_steps_aside_for_an_unknown_callback_which_then_sees_gradients():
    data, plugin, seen = FeatureDataModule(VIEWS, val_fraction=0), CPUFastPath(), []
    look = LambdaCallback(
        on_before_optimizer_step=lambda _, module, __: seen.extend(one.grad for one in module.parameters())
    )
    trainer(1, plugin, look).fit(MSENetModule(data.widths), data)
    assert "LambdaCallback" in plugin.obstacle
    assert seen and all(gradient is not None for gradient in seen)


@pytest.mark.parametrize("fast_first", [True, False])
def test_a_checkpoint_of_one_path_resumes_on_the_other(fast_first):
    def weights(*legs):
        torch.manual_seed(0)
        data = FeatureDataModule(VIEWS, batch_size=25)
        module = MSENetModule(data.widths, lr=1e-4)
        for number, (epochs, fast) in enumerate(legs):
            (leg := trainer(epochs, *[CPUFastPath()] * fast)).fit(
                module, data, ckpt_path="leg.ckpt" if number else None
            )
            leg.save_checkpoint("leg.ckpt")
        return [weight.detach().numpy() for weight in module.parameters()]

    assert_close(weights((2, fast_first), (5, not fast_first)), weights((5, False)), 1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["l1", "l1_star"])  # the penalties that make weights sparse
def test_sparsity_is_the_plain_implementations_on_the_same_rows(real_data, kind):
    views, settings = paper.at_the_papers_widths(real_data / "mustard"), paper.SETTINGS | {"epochs": 80}
    detector = paper.trained(views, kind, 0, settings)
    model = detector.fitted_.model
    scaled = [torch.from_numpy(view) for view in model.scaler_(views).values()]
    plain, _ = plain_msenet.train(scaled, 0, **settings, kind=kind, strength=1e-6)
    measured, expected = (
        np.array(list(sparsity(weights).values()))
        for weights in (model.weights_.values(), [one.numpy() for one in plain.state_dict().values()])
    )
    # Rounding decides which side of a threshold a weight ends on, so counts differ as two Poisson draws do.
    count = detector.facts_["parameters"]
    assert (np.abs(measured - expected)[:3] <= 4 * np.sqrt(2 * expected[:3] / count)).all(), (
        measured,
        expected,
    )
    assert measured[3] == pytest.approx(expected[3], rel=1e-3)
    assert measured[2] > 2e-4  # five times what no penalty leaves
