"""Detects that a custom model class no longer computes what it computed when the model was fitted."""

import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from semae.core.errors import SemaeError, describe
from semae.core.randomness import seeded
from semae.core.source_hashes import combine_hashes, hash_module_sources
from semae.core.state import TAG_OF, Arrays, Storable, place_of

OVERRIDE_REMEDY = (
    "Restore the code or fit again. To use the model anyway, pass --allow-changed-code "
    "(in Python: semae.load(path, allow_changed_code=True))."
)
PROBE_ROW_COUNT, MAX_SAMPLE_ROWS = 16, 1000
# A difference is allowed up to these fractions of the outputs' robust scale and of the output itself.
SCALE_TOLERANCE, RELATIVE_TOLERANCE = 1e-3, 1e-5
ComputeOutputs = Callable[[Arrays], np.ndarray]  # from features by modality to one row of outputs per row


@dataclass
class CodeCheck(Storable):
    """Synthetic probe batches with the model's outputs, or a hash of its source if none is usable."""

    probes: list[Arrays]
    expected_outputs: list[np.ndarray]
    source_hash: str

    @classmethod
    def record(cls, model_class: type, features: Arrays, compute_outputs: ComputeOutputs) -> CodeCheck | None:
        """`features` are the training rows. None for semae's classes, whose stored models are migrated."""
        if place_of(model_class) in TAG_OF:
            return None
        probes, expected_outputs = [], []
        for probe in generate_probes(features):
            with suppress(Exception):  # the model may reject synthetic values
                outputs = run_probe(compute_outputs, probe)
                is_informative = len(np.unique(outputs, axis=0)) > 1 and np.isfinite(outputs).any()
                if is_informative and are_close(run_probe(compute_outputs, probe), outputs):
                    probes.append(probe)
                    expected_outputs.append(outputs)
        return cls(probes, expected_outputs, "" if probes else hash_class_sources(model_class))

    def verify(self, model_class: type, compute_outputs: ComputeOutputs) -> None:
        prefix = f"the code of {model_class.__name__} has changed since this model was fitted"
        if self.source_hash and self.source_hash != hash_class_sources(model_class):
            raise SemaeError(f"{prefix}. {OVERRIDE_REMEDY}")
        for probe, expected in zip(self.probes, self.expected_outputs, strict=True):
            try:
                outputs = run_probe(compute_outputs, probe)
            except Exception as error:
                raise SemaeError(f"{prefix}, and now raises {describe(error)}. {OVERRIDE_REMEDY}") from error
            if not are_close(outputs, expected):
                raise SemaeError(f"{prefix}, and now gives other results. {OVERRIDE_REMEDY}")


def generate_probes(features: Arrays) -> list[Arrays]:
    """One batch within each column's range and one outside it. Neither holds a training row."""
    rng = np.random.default_rng(0)
    inliers, outliers = {}, {}
    for name, matrix in features.items():
        sample = matrix[:: 1 + len(matrix) // MAX_SAMPLE_ROWS]
        with warnings.catch_warnings(action="ignore"):  # a modality that no sampled row has gives NaN
            mean, std = np.nanmean(sample, axis=0, dtype=float), np.nanstd(sample, axis=0, dtype=float)
            minimum, maximum = np.nanmin(sample, axis=0), np.nanmax(sample, axis=0)
            noise = rng.standard_normal((PROBE_ROW_COUNT, matrix.shape[1])) * std
            inlier_scales = np.geomspace(0.1, 1.5, PROBE_ROW_COUNT)[:, None]
            inliers[name] = (mean + inlier_scales * noise).clip(minimum, maximum).astype(matrix.dtype)
            outliers[name] = (mean + 20 * inlier_scales * noise).astype(matrix.dtype)
    return [inliers, outliers]


def run_probe(compute_outputs: ComputeOutputs, probe: Arrays) -> np.ndarray:
    with seeded(0, may_import_torch=False), warnings.catch_warnings(action="ignore"):
        return np.asarray(compute_outputs({name: rows.copy() for name, rows in probe.items()}), dtype=float)


def are_close(outputs: np.ndarray, expected: np.ndarray) -> bool:
    # The median absolute deviation, since one overflowing output would make any difference look small.
    finite = expected[np.isfinite(expected)]
    tolerance = SCALE_TOLERANCE * np.median(np.abs(finite - np.median(finite)))
    return outputs.shape == expected.shape and np.allclose(
        outputs, expected, rtol=RELATIVE_TOLERANCE, atol=tolerance, equal_nan=True
    )


def hash_class_sources(model_class: type) -> str:
    """Empty for a class without an importable source file, as in a notebook."""
    with suppress(SemaeError):
        return combine_hashes(hash_module_sources(model_class.__module__).values())
    return ""
