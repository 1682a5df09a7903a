"""Each model's results on generated data, pinned beside the algorithm versions that gave them.

`make sources` runs this file. It records a changed result only if a version has been raised, and then records
semae's source as released.
"""

import json
import sys
import tempfile
from contextlib import chdir

import numpy as np
import pandas as pd

import semae
from helpers import DETECTORS, RETRIEVERS, ROOT, clustered, only_run, scores_in
from helpers import semae as run_cli
from semae.core.config import option
from semae.experiments import package_source

PINS_PATH = ROOT / "tests/stored/pinned_results.json"
OUTPUT_COUNT = 6


def get_model_overrides(model):
    keys = option("model", model)
    short_training = [f"model.{key}=2" for key in ("epochs", "pretrain_epochs") if key in keys]
    return [
        f"model={model}",
        *short_training,
        *["model.code=3"] * ("label_code" in keys and model != "drsae"),
    ]


CASES = {model: ["data.path=arrays.npz", *get_model_overrides(model)] for model in DETECTORS + RETRIEVERS}
CASES |= {
    "consensus on a table": ["data.path=table.csv", "calibration.contamination=0.05"],
    "kernel_cca without labels": ["data.path=arrays.npz", "data.ignore=[label]", "model=kernel_cca"],
    "msenet by autograd": [*CASES["msenet"], "trainer.fast=false", "optimizer=adamw", "scheduler=cosine"],
    "ECOD": [*CASES["pyod"], "model.detector=ECOD"],
    "a custom module": [
        *("data.path=arrays.npz", "model=mean_distance", "model._target_=own_parts.Denoiser"),
        "+model.epochs=2",
    ],
}


def write_inputs():
    views, labels = clustered(160, noise=4)
    np.savez("arrays.npz", **views, label=labels)
    rng = np.random.default_rng(0)
    table = pd.DataFrame(views["audio"][:, :4], columns=["price", "weight", "width", "height"])
    table = table.mask(rng.random(table.shape) < 0.05).assign(
        color=np.array(["red", "green", "blue"])[(labels + (rng.random(160) < 0.2)) % 3],
        ordered=pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(10**7, size=160), "s"),
        label=labels,
    )
    table.to_csv("table.csv", index=False)
    return views


def compute_result(case):
    """Runs the case in the current directory."""
    views = write_inputs()
    run_cli("train", "data=files", "data.task=new_class", "trainer.accelerator=cpu", *CASES[case])
    run_directory, result = only_run()
    if result["config"]["model"]["job"] == "novelty":
        outputs = scores_in(run_directory)
    else:  # similarities, since the sign of an embedding's column is arbitrary
        embeddings = semae.load(run_directory).transform(views)
        outputs = (embeddings["text"] * embeddings["audio"]).sum(axis=1)
    metrics = {name: value for name, value in result["metrics"].items() if "/" not in name}
    return {
        "versions": {key: value for key, value in result["code_versions"].items() if "algorithm/" in key},
        "metrics": {name: float(f"{value:.6g}") for name, value in metrics.items()},
        "outputs": [float(f"{value:.6g}") for value in outputs[:OUTPUT_COUNT]],
    }


def has_pinned_values(result, pin):
    """A new metric changes no result."""
    metrics = [result["metrics"].get(name, np.nan) for name in pin["metrics"]]
    tolerance = 1e-3 * np.std(pin["outputs"])
    return np.allclose(metrics, list(pin["metrics"].values()), rtol=1e-3) and np.allclose(
        result["outputs"], pin["outputs"], rtol=1e-4, atol=tolerance
    )


def read_pins():
    return json.loads(PINS_PATH.read_text())


def update_pins():
    pins, unversioned_cases = read_pins(), []
    for case in CASES:
        with tempfile.TemporaryDirectory() as directory, chdir(directory):
            result = compute_result(case)
        if case not in pins or result["versions"] != pins[case]["versions"]:
            pins[case] = result
        elif not has_pinned_values(result, pins[case]):
            unversioned_cases.append(case)
    if unversioned_cases:
        sys.exit(
            f"The results of {', '.join(unversioned_cases)} have changed. Raise their ALGORITHM_VERSION."
        )
    lines = [f"{json.dumps(case)}: {json.dumps(pins[case])}" for case in CASES]
    PINS_PATH.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    update_pins()
    package_source.RELEASED_HASHES_PATH.write_text(
        json.dumps(package_source.compute_source_hashes(), indent=1) + "\n"
    )
