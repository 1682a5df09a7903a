import json

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import semae
from helpers import DEEP, clustered, results
from helpers import semae as command
from semae.novelty.msenet.network import ModalityAutoencoders
from semae.novelty.regularizers import L1, L2, L1Star


@pytest.mark.parametrize(
    ("widths", "count"), [((768, 2048, 283), 6_972_051), ((6000, 7420, 1620), 159_444_792)]
)
def test_parameter_counts_are_the_papers(widths, count):
    with torch.device("meta"):
        network = ModalityAutoencoders(dict(zip("tva", widths, strict=True)), 8, semantic=True)
    assert sum(weight.numel() for weight in network.parameters()) == count


def test_layers_of_the_ablation_and_of_narrow_modalities():
    def layers(stack):
        return [getattr(layer, "out_features", "leaky") for layer in stack]

    assert layers(ModalityAutoencoders({"a": 64}, 8, semantic=False).encoders[0]) == [32, "leaky", 16]
    assert layers(ModalityAutoencoders({"a": 3}, 8, semantic=True).encoders[0]) == [16, "leaky", 8]


@given(st.floats(1e-3, 10), st.floats(1, 5))
def test_penalties_are_functions_of_one_global_norm(size, k):
    weights = [
        torch.tensor([[size, -size]], dtype=torch.float64),
        torch.tensor([[size]], dtype=torch.float64),
    ]
    norm = 3 * size
    assert L1(2)(weights).item() == pytest.approx(2 * norm)
    assert L2(2)(weights).item() == pytest.approx(6 * size**2)
    assert L1Star(2, k)(weights).item() == pytest.approx(2 * norm ** (k if norm <= 1 else 1 / k))


def test_k_below_one_is_refused():
    with pytest.raises(semae.SemaeError, match="at least 1"):
        L1Star(1, 0.5)


@pytest.mark.parametrize("model", DEEP)
def test_defaults_really_train_on_the_digits(model):
    command("train", f"model={model}", "data.task=one_class", "calibration.fraction=0")
    ((folder, result),) = results().items()
    history = np.genfromtxt(folder / "metrics.csv", delimiter=",", names=True, dtype=None)
    losses = history["loss"][history["stage"] == "train"]
    assert losses[-1] < 0.5 * losses[0]
    assert result["metrics"]["auc"] > 0.8
    assert history["auc"][-1] == pytest.approx(result["metrics"]["auc"], abs=1e-4)
    assert 5 <= np.isfinite(history["sparsitymean_abs"]).sum() <= 12


def test_deep_svdd_cannot_collapse_to_its_centre():
    views, _ = clustered(100)
    detector = semae.Detector("deep_svdd").fit(views)
    weights, scores = detector.fitted_.model.weights_, detector.decision_function(views)
    assert not any("bias" in name for name in weights)
    assert np.abs(weights["centre"]).min() >= np.float32(0.1)
    assert scores.std() > 0.2 * scores.mean()


def test_a_batch_larger_than_the_data_still_trains():
    views, _ = clustered(8)
    short, long = (
        semae.Detector("dae", epochs=n, batch_size=500).fit(views).decision_function(views) for n in (1, 50)
    )
    assert long.mean() < 0.8 * short.mean()


def test_scores_are_fp32_even_under_autocast():
    views, _ = clustered(300, (300, 200))
    detector = semae.Detector("msenet", epochs=1, precision="bf16").fit(views)
    with torch.autocast("cpu"):
        scores = detector.decision_function(views)
    np.testing.assert_array_equal(scores, detector.decision_function(views))
    assert len(np.unique(scores)) > 295


@pytest.mark.parametrize("model", DEEP)
def test_onnx_gives_the_same_scores_from_raw_features(model):
    runtime = pytest.importorskip("onnxruntime")
    views, _ = clustered(50, (300, 5))
    detector = semae.Detector(model, epochs=2).fit(views)
    detector.save("m.semae")
    command("export", "m.semae", "m.onnx")
    (scores,) = runtime.InferenceSession("m.onnx").run(["score"], views)
    np.testing.assert_allclose(scores, detector.decision_function(views), rtol=1e-3)


@pytest.mark.parametrize(
    "names", [("score", "sub"), ("score_", "score"), ("linear", "inputs_0"), ("données", "a b/c")]
)
def test_onnx_takes_any_modality_name_and_carries_the_names_and_the_threshold(names):
    onnx, runtime = pytest.importorskip("onnx"), pytest.importorskip("onnxruntime")
    views = dict(zip(names, clustered(200)[0].values(), strict=False))
    detector = semae.Detector("msenet", epochs=1).fit(views)
    detector.export_onnx("m.onnx")
    onnx.checker.check_model("m.onnx", full_check=True)
    session = runtime.InferenceSession("m.onnx")
    metadata = session.get_modelmeta().custom_metadata_map
    (scores,) = session.run([metadata["output"]], views)
    np.testing.assert_allclose(scores, detector.decision_function(views), rtol=1e-3)
    assert (json.loads(metadata["modalities"]), float(metadata["threshold"])) == (
        list(names),
        detector.threshold_,
    )


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("model", DEEP)
def test_a_gpu_is_found_and_agrees_with_the_cpu(model):
    views, _ = clustered(200)
    on_gpu, on_cpu = (
        semae.Detector(model, accelerator=name, epochs=5).fit(views) for name in ("auto", "cpu")
    )
    assert (on_gpu.facts_["accelerator"], on_gpu.facts_["precision"][-5:]) == ("cuda", "mixed")
    assert np.corrcoef(on_gpu.decision_function(views), on_cpu.decision_function(views))[0, 1] > 0.9
