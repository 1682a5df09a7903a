"""semae's modules under a Trainer that semae has never seen."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from lightning.pytorch import Callback
from lightning.pytorch.callbacks import EarlyStopping, ModelCheckpoint
from lightning.pytorch.loggers import CSVLogger
from lightning.pytorch.strategies import SingleDeviceStrategy
from lightning.pytorch.tuner import Tuner
from omegaconf import OmegaConf
from torch.utils.data import DataLoader

import own_parts
import semae
from helpers import DETECTORS, clustered, rows, trainer
from semae import lightning as parts
from semae.api.models import named_model
from semae.core.config import option, target_of
from semae.lightning import (
    AUC,
    CPUFastPath,
    DAEModule,
    DeepSVDDModule,
    DRSAEModule,
    FeatureDataModule,
    KruskalWallis,
    L1Star,
    MSENetModule,
    MUStARDDataModule,
    Sparsity,
    WikiDataModule,
)
from semae.metrics.novelty import auc

VIEWS, LABELS = clustered(300)
VIEWS["audio"] = 1000 + 50 * VIEWS["audio"]
MODULES = [MSENetModule, partial(MSENetModule, semantic=False), DAEModule, DeepSVDDModule, own_parts.Denoiser]


@pytest.fixture
def data():
    torch.manual_seed(0)
    return FeatureDataModule(VIEWS, LABELS, normal=[0], batch_size=8)


def weights(module):
    return torch.cat([weight.detach().flatten() for weight in module.parameters()])


@pytest.mark.parametrize("kind", MODULES)
def test_a_detector_fits_validates_tests_predicts_and_reloads(kind, data):
    module, best = kind(data.widths), ModelCheckpoint(monitor="val/loss", save_last=True)
    callbacks = [AUC(), KruskalWallis(), Sparsity(), EarlyStopping("val/loss", patience=99), best]
    own = trainer(25, *callbacks, logger=CSVLogger("."), enable_checkpointing=True)
    own.fit(module, data)
    (validated,), (tested,) = own.validate(module, data), own.test(module, data)
    scores, test = torch.cat(own.predict(module, data)), data.parts["test"]
    assert tested["test/auc"] == pytest.approx(auc(test.labels, scores.numpy()))
    assert tested["test/auc"] > 0.95
    validation = data.parts["validation"]
    assert validated["val/auc"] == pytest.approx(
        auc(validation.labels, module.score(validation.features).numpy())
    )
    logged = pd.read_csv(Path(own.log_dir, "metrics.csv"))
    assert {"train/loss", "val/loss", "val/auc", "test/kruskal_wallis/p", "train/sparsity/mean_abs"} <= set(
        logged
    )
    assert logged["train/loss"].dropna().iloc[-1] < logged["train/loss"].dropna().iloc[0]

    own.save_checkpoint("final.ckpt")
    assert torch.load(best.best_model_path, weights_only=True)["hyper_parameters"]["widths"] == data.widths
    loaded = type(module).load_from_checkpoint("final.ckpt")
    torch.testing.assert_close(loaded.score(test.features), scores)
    torch.testing.assert_close(sum(loaded(next(iter(data.test_dataloader()))).values()), scores[:32])


def test_the_validation_loss_is_over_normal_rows_and_early_stopping_acts_on_it(data):
    module = DAEModule(data.widths, lr=0.05)
    (own := trainer(500, EarlyStopping("val/loss", patience=1))).fit(module, data)
    validation = data.parts["validation"]
    assert own.current_epoch < 100
    expected = module.score(validation.features)[~validation.labels].mean()
    assert own.callback_metrics["val/loss"].item() == pytest.approx(expected.item(), rel=1e-5)


def test_a_module_and_the_estimator_train_alike():
    torch.manual_seed(3)
    data = FeatureDataModule(VIEWS, val_fraction=0, seed=3)
    trainer(4, CPUFastPath()).fit(module := MSENetModule(data.widths), data)
    detector = semae.Detector("msenet", epochs=4, seed=3, calibration_fraction=0, accelerator="cpu").fit(
        VIEWS
    )
    np.testing.assert_allclose(module.score(VIEWS), detector.decision_function(VIEWS), rtol=1e-5)


def test_any_loader_serves_and_the_scaler_is_fitted_once_on_its_rows():
    records = [rows(VIEWS, row) for row in range(100)]
    module = MSENetModule({name: view.shape[1] for name, view in VIEWS.items()})
    trainer().fit(module, DataLoader(records, 16, shuffle=True))
    trainer().fit(module, DataLoader([(record, 0) for record in records[:20]], 16))
    scaled = module.scaler(rows(VIEWS, slice(100)))["audio"]
    assert (scaled.amin(dim=0).tolist(), scaled.amax(dim=0).tolist()) == ([0] * 9, [1] * 9)
    assert len(torch.cat(trainer().predict(module, DataLoader(records, 30)))) == 100


def test_a_large_offset_survives_the_scaler_and_its_checkpoint():
    def scores(offset):
        torch.manual_seed(0)
        data = FeatureDataModule(views := {"text": VIEWS["text"].astype(float) + offset})
        (own := trainer()).fit(DAEModule(data.widths), data)
        own.save_checkpoint("m.ckpt")
        return DAEModule.load_from_checkpoint("m.ckpt").score(views)

    torch.testing.assert_close(scores(1e9), scores(0), rtol=1e-3, atol=0)


@pytest.mark.parametrize(
    "options",
    [
        {"regularizer": L1Star(1e-3, 3), "optimizer": partial(torch.optim.AdamW, weight_decay=0.5)},
        {"regularizer": own_parts.Ridge(0.1), "optimizer": torch.optim.RMSprop, "scheduler": "cosine"},
        {"optimizer": OmegaConf.create({"_target_": "torch.optim.SGD", "momentum": 0.5})},
        {"regularizer": {"name": "l2", "strength": 0.1}, "scheduler": {"name": "step", "step_size": 1}},
    ],
)
def test_objects_and_configs_among_the_hyperparameters_come_back_from_a_checkpoint(options, data):
    module = DAEModule(OmegaConf.create(data.widths), **options)
    (own := trainer(1)).fit(module, data)
    own.save_checkpoint("m.ckpt")
    loaded = DAEModule.load_from_checkpoint("m.ckpt", weights_only=True)
    for one in (module, loaded):
        trainer().fit(one, data)
    torch.testing.assert_close(weights(loaded), weights(module))


def test_scores_are_fp32_under_mixed_precision(data):
    module, mixed = MSENetModule(data.widths), trainer(1, precision="bf16-mixed")
    mixed.fit(module, data)
    torch.testing.assert_close(
        torch.cat(mixed.predict(module, data)), module.score(data.parts["test"].features)
    )


def test_a_callbacks_learning_rate_holds_and_fine_tuning_takes_a_tenth_of_it(data):
    class Rates(Callback):
        def on_train_epoch_start(self, trainer, module):
            rates.append(trainer.optimizers[0].param_groups[0]["lr"])

    rates = []
    trainer(4, own_parts.SetRate(0.02), Rates()).fit(DAEModule(data.widths, fine_tune_epochs=1), data)
    assert rates == pytest.approx([0.02, 0.02, 0.02, 0.002])


def test_lightnings_tuner_and_torch_compile_work(data):
    module = MSENetModule(data.widths)
    found = Tuner(trainer(50)).lr_find(module, data, num_training=30)
    assert module.lr == found.suggestion()
    before = weights(module)
    (own := trainer(1)).fit(torch.compile(module, backend="eager"), data)
    assert own.callback_metrics["train/loss"] > 0 and not torch.equal(weights(module), before)


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        (own_parts.Denoiser, {"hidden": 3, "regularizer": own_parts.Ridge(1e-4)}),
        (own_parts.Plain, {"optimizer": torch.optim.Adam}),
        (MSENetModule, {"optimizer": "sgd", "scheduler": "plateau"}),
    ],
)
def test_the_estimator_takes_a_modules_class_and_saves_and_exports_it(kind, settings):
    runtime = pytest.importorskip("onnxruntime")
    detector = semae.Detector(kind, epochs=2, **settings).fit(VIEWS)
    detector.save("m.semae")
    np.testing.assert_array_equal(semae.load("m.semae").p_values(VIEWS), detector.p_values(VIEWS))
    detector.export_onnx("m.onnx")
    (scores,) = runtime.InferenceSession("m.onnx").run(["score"], VIEWS)
    np.testing.assert_allclose(scores, detector.decision_function(VIEWS), rtol=1e-3)


def test_the_default_optimizer_is_fused_adam(data):
    optimizer = DAEModule(data.widths).configure_optimizers()
    assert (type(optimizer), optimizer.defaults["fused"]) == (torch.optim.Adam, True)


def test_deep_svdd_pretrains_its_own_encoder_and_then_fixes_its_centre(data):
    module = DeepSVDDModule(data.widths)
    before = weights(module)
    trainer().fit(module.pretraining(), data)
    assert not torch.equal(weights(module), before) and not module.network.centre.any()
    trainer().fit(module, data)
    centre = module.network.centre.clone()
    trainer().fit(module, data)
    assert torch.equal(module.network.centre, centre) and centre.abs().min() >= 0.1


class ScoresUnscaled(own_parts.Denoiser):
    def forward(self, features):
        return self.terms(features)


class TrainsUnscaled(own_parts.Denoiser):
    def training_step(self, batch, _):
        return self.loss(batch.features)


class ScalesTwice(own_parts.Denoiser):
    def loss(self, scaled):
        return self(scaled)["total"].mean()


class ForgetsThePenalty(MSENetModule):
    def training_step(self, batch, _):
        return self.loss(self.scaler(batch.features))


@pytest.mark.parametrize(
    ("kind", "message"),
    [
        (ScoresUnscaled, "forward gets unscaled"),
        (TrainsUnscaled, "training_step gets unscaled"),
        (ScalesTwice, "scales them again"),
        (ForgetsThePenalty, "ignores the regularizer"),
    ],
)
def test_a_subclass_that_would_train_wrongly_is_stopped(kind, message, data):
    with pytest.raises(semae.SemaeError, match=message):
        trainer().fit(kind(data.widths), data)


def test_features_that_do_not_fit_are_named(data):
    with pytest.raises(semae.SemaeError, match="no scaler yet"):
        (module := DAEModule(data.widths)).score(VIEWS)
    trainer(1).fit(module, data)
    with pytest.raises(semae.SemaeError, match=r"'audio' has rows of shape \(1,\)"):
        module.score(VIEWS | {"audio": VIEWS["audio"][:, :1]})


@pytest.mark.parametrize("kind", MODULES[:4])
def test_no_step_waits_for_the_device(kind, data, monkeypatch):
    """Reading a value on the meta device raises, just where a GPU would make the host wait."""

    class StopBeforeTheEpochEnds(Callback):
        def on_train_batch_end(self, trainer, module, outputs, batch, index):
            assert next(iter(trainer.train_dataloader.tensors.values())).is_meta
            assert all(weight.grad.is_meta for weight in module.parameters())
            if index == 2:
                trainer.validating = True
                module.log = lambda *_, **__: None
                AUC().on_validation_batch_end(trainer, module, module.validation_step(batch), batch)
                raise StopAsyncIteration

    module = kind(data.widths, regularizer="l1_star")
    trainer(1).fit(module, data)
    module.on_fit_start = lambda: None  # it reads Deep SVDD's centre, once
    monkeypatch.setattr("lightning.pytorch.loops.fit_loop.has_len_all_ranks", lambda *_: True)
    strategy = SingleDeviceStrategy("meta")
    strategy.setup_environment = lambda: None  # the CPU accelerator would refuse the device
    strategy.teardown = lambda: None  # nothing can be copied back
    with pytest.raises(StopAsyncIteration):
        trainer(1, StopBeforeTheEpochEnds(), strategy=strategy, limit_val_batches=0).fit(module, data)


def test_drsae_gives_the_estimators_result_and_resumes_and_reloads():
    settings = {"gamma": 0.1, "delta": 0.1}
    data = FeatureDataModule(VIEWS, LABELS, job="retrieval", batch_size=50)
    module, saving = (
        DRSAEModule(data.widths, **settings),
        ModelCheckpoint(".", monitor="val/map_mean", save_last=True),
    )
    trainer(2, saving, enable_checkpointing=True).fit(module, data)
    (own := trainer(5)).fit(
        module := DRSAEModule(data.widths, **settings), data, ckpt_path=saving.last_model_path
    )
    own.save_checkpoint("m.ckpt")
    train, test = data.parts["train"], data.parts["test"]
    expected = semae.Retriever(**settings).fit(train.features, train.labels).transform(test.features)
    loaded = DRSAEModule.load_from_checkpoint("m.ckpt")
    np.testing.assert_allclose(loaded(test.features)["text"], expected["text"], atol=1e-6)
    np.testing.assert_allclose(own.predict(loaded, data)[0]["audio"], expected["audio"], atol=1e-6)
    assert own.test(loaded, data)[0]["test/map_mean"] > 0.7
    assert loaded.hparams.items() >= (settings | {"alpha": 0.06}).items()


@pytest.mark.parametrize("name", sorted({*DETECTORS, "drsae", "kernel_drsae"} - {"baseline"}))
def test_python_and_yaml_have_the_same_defaults(name):
    def settings(model):
        return {key: list(one) if isinstance(one, tuple) else one for key, one in vars(model).items()}

    config = option("model", name)
    assert settings(target_of(config)()) == settings(named_model(name, config["job"], {}))


def test_each_part_has_its_own_docstring():
    assert [name for name in parts.__all__ if not vars(getattr(parts, name)).get("__doc__")] == []


def test_the_example_on_mustard(real_data, monkeypatch):
    monkeypatch.setenv("SEMAE_DATA", str(real_data))
    data = MUStARDDataModule(modalities=["text", "audio"])
    module, own = (
        MSENetModule(data.widths),
        trainer(3, AUC(), KruskalWallis(), Sparsity(), EarlyStopping("val/loss")),
    )
    own.fit(module, data)
    assert {name: len(part) for name, part in data.parts.items() if name != "validation"} == {
        "train": 250,
        "test": 100,
    }
    assert 0.4 < own.test(module, data)[0]["test/auc"] < 0.7


def test_drsae_on_wiki_has_the_command_lines_figure(real_data):
    data = WikiDataModule(path=real_data / "wiki", val_fraction=0)
    (own := trainer(5)).fit(module := DRSAEModule(data.widths), data)
    assert own.test(module, data)[0]["test/map_mean"] == pytest.approx(0.287, abs=0.001)
