"""Each private name that semae uses still exists and does what semae relies on."""

import argparse
import ast
import signal
import warnings

import pytest
import torch
from lightning.pytorch.callbacks import LambdaCallback
from lightning.pytorch.loggers import CSVLogger

from helpers import ROOT, clustered, trainer
from semae.core import private_apis
from semae.lightning import DAEModule, FeatureDataModule


def test_no_other_module_uses_a_private_attribute():
    allowed_names = {"_exit", "_fields", "_function"}  # documented by os and ast; Recipe's own
    uses = [
        f"{path.name}: {ast.unparse(node)}"
        for path in (ROOT / "src/semae").rglob("*.py")
        if path.name != "private_apis.py"
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Attribute)
        and node.attr.startswith("_")
        and not (node.attr.endswith("_") or node.attr in allowed_names or ast.unparse(node.value) == "self")
    ]
    assert uses == []


def test_lightnings_private_state():
    data, observed = FeatureDataModule(clustered(100)[0], batch_size=20), {}

    def observe(fitting_trainer, module):
        signal.raise_signal(signal.SIGTERM)
        observed["step"] = private_apis.get_logged_step(fitting_trainer)
        observed["batch_count"] = len(private_apis.get_unsharded_train_dataloader(fitting_trainer))

    module = DAEModule(data.widths)
    assert private_apis.find_trainer(module) is None
    fitting_trainer = trainer(1, LambdaCallback(on_train_epoch_end=observe), logger=CSVLogger("."))
    private_apis.ignore_sigterm(fitting_trainer)
    previous_handler = signal.signal(signal.SIGTERM, signal.SIG_IGN)
    try:
        fitting_trainer.fit(module, datamodule=data)
    finally:
        signal.signal(signal.SIGTERM, previous_handler)
    assert observed == {"step": fitting_trainer.global_step - 1, "batch_count": fitting_trainer.global_step}
    assert private_apis.find_trainer(module) is fitting_trainer
    assert not fitting_trainer.received_sigterm
    assert not private_apis.detects_anomalies(fitting_trainer)
    assert private_apis.detects_anomalies(trainer(detect_anomaly=True))


def test_torchs_hooks_are_seen():
    layer = torch.nn.Linear(2, 2)
    optimizer = torch.optim.Adam(layer.parameters())
    for has_hooks, owner, register_hook in [
        (private_apis.has_module_hooks, layer, layer.register_forward_hook),
        (private_apis.has_module_hooks, layer, torch.nn.modules.module.register_module_forward_pre_hook),
        (private_apis.has_gradient_hooks, layer.weight, layer.weight.register_hook),
        (private_apis.has_gradient_hooks, layer.bias, layer.bias.register_post_accumulate_grad_hook),
        (private_apis.has_step_hooks, optimizer, optimizer.register_step_post_hook),
    ]:
        assert not has_hooks(owner)
        with register_hook(lambda *_: None):
            assert has_hooks(owner)


def test_a_marked_optimizer_does_not_make_its_scheduler_warn():
    optimizer = torch.optim.Adam(torch.nn.Linear(2, 2).parameters())
    scheduler = torch.optim.lr_scheduler.StepLR(optimizer, 1)
    private_apis.mark_optimizer_stepped(optimizer)
    with warnings.catch_warnings(record=True, action="always") as caught:
        scheduler.step()
    assert caught == []


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="needs oneDNN")
def test_the_onednn_product_is_torchs_linear():
    arguments = torch.arange(15.0).view(5, 3), torch.arange(12.0).view(4, 3), torch.arange(4.0)
    torch.testing.assert_close(
        private_apis.apply_onednn_linear(*arguments), torch.nn.functional.linear(*arguments)
    )
    assert isinstance(private_apis.has_cpu_bf16(), bool)


def test_a_sweep_expands_to_its_jobs():
    assert private_apis.expand_sweep_overrides(["a=1,2", "b=3"]) == [["a=1", "b=3"], ["a=2", "b=3"]]


def test_help_validation_is_skipped_only_within_the_block():
    with private_apis.skip_help_validation():
        argparse.ArgumentParser().add_argument("--rate", help="100%")
    with pytest.raises(ValueError, match="badly formed help"):
        argparse.ArgumentParser().add_argument("--rate", help="100%")
