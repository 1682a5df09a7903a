"""A non-linear DRSAE: kernel encoders to a shared label code, read out as calibrated class probabilities."""

from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np

from semae.core.errors import check_choice, check_number
from semae.core.state import Storable, learned
from semae.data.dataset import Views
from semae.numerics.blocks import split_into_blocks
from semae.numerics.kernels import compute_laplace_kernel, compute_rbf_kernel
from semae.retrieval.model import RetrievalModel
from semae.retrieval.preprocessing import Preprocessor
from semae.retrieval.readout import Readout
from semae.retrieval.tuning import Settings, coordinate_search
from semae.training.context import Context

PER_MODALITY = ("rows", "kernel", "sharpness", "ridge")


@dataclass
class KernelEncoder(Storable):
    preprocessor: Preprocessor
    landmarks: np.ndarray
    kernel: str
    sharpness: float
    coefficients: np.ndarray

    @classmethod
    def on(cls, name: str, rows: np.ndarray, settings: Settings) -> KernelEncoder:
        check_choice("kernel", settings["kernel"], ["gaussian", "laplace"])
        check_number("sharpness", settings["sharpness"], 1e-6)
        check_number("ridge", settings["ridge"], 1e-3)
        preprocessor, landmarks = Preprocessor.fit(name, rows, settings["rows"], rescale=True)
        return cls(
            preprocessor, landmarks.astype(np.float32), settings["kernel"], settings["sharpness"], np.zeros(0)
        )

    def features(self, rows: np.ndarray) -> np.ndarray:
        # Two rows lie at a squared distance of 2 on average.
        features = self.preprocessor(rows).astype(np.float32)
        if self.kernel == "gaussian":
            return compute_rbf_kernel(features, self.landmarks, self.sharpness / 2)
        return compute_laplace_kernel(features, self.landmarks, self.sharpness / 2**0.5)

    def refit(self, rows: np.ndarray, targets: np.ndarray, landmarks: np.ndarray, ridge: float) -> None:
        """Nystroem: regress all rows on their kernel values at the landmarks."""
        gram = ridge * (self.features(landmarks) + 1e-4 * np.eye(len(landmarks)))
        cross = np.zeros((len(landmarks), targets.shape[1]))
        for block in split_into_blocks(len(rows), len(landmarks), 2**24):
            features = self.features(rows[block]).astype(np.float64)
            gram += features.T @ features
            cross += features.T @ targets[block]
        self.coefficients = np.linalg.solve(gram, cross).astype(np.float32)

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        blocks = split_into_blocks(len(rows), len(self.landmarks))
        return np.vstack([self.features(rows[block]) @ self.coefficients for block in blocks])


@dataclass(kw_only=True)
class KernelDRSAE(RetrievalModel):
    """The inner product of two rows' class probabilities is the chance that they share a class.

    Each modality picks its own kernel from the listed settings, by exact leave-one-out error. As in DRSAE,
    its encoder then aims at a code that mixes the labels with what the other modalities make of the row.
    """

    ALGORITHM_VERSION = 1

    tunes_itself: ClassVar[bool] = True

    rows: Any = ("root", "unit", "raw")
    kernel: Any = ("laplace", "gaussian")
    sharpness: Any = (2, 1, 4, 8)
    ridge: Any = (0.3, 0.1, 1)
    sharing: float = 0.3
    landmarks: int = 3000

    encoders_: dict[str, KernelEncoder] = learned()
    readouts_: dict[str, Readout] = learned()
    class_weights_: np.ndarray = learned()

    def facts(self) -> dict[str, Any]:
        return {"chosen": self._chosen}

    def fit(self, views: Views, labels: np.ndarray, context: Context) -> None:
        from semae.numerics.kernel_ridge import KernelRidge

        check_number("landmarks", self.landmarks, 10, 20_000, whole=True)
        check_number("sharing", self.sharing, 0, 1)
        sample = np.sort(np.random.default_rng(context.seed).permutation(len(labels))[: self.landmarks])
        codes = (labels - labels.mean(axis=0)).astype(np.float32)
        options = {name: np.atleast_1d(getattr(self, name)).tolist() for name in PER_MODALITY}

        def regression(name: str, settings: Settings) -> tuple[KernelEncoder, KernelRidge]:
            encoder = KernelEncoder.on(name, views[name][sample], settings)
            return encoder, KernelRidge(encoder.features(views[name][sample]), settings["ridge"])

        def merit(name: str, settings: Settings) -> float:
            return -float(
                np.square(regression(name, settings)[1].fit(codes[sample])[1] - codes[sample]).mean()
            )

        chosen = self._chosen = {name: coordinate_search(options, partial(merit, name)) for name in views}
        fitted = {name: regression(name, chosen[name]) for name in views}
        alone = {name: ridge.fit(codes[sample])[1] for name, (_, ridge) in fitted.items()}
        # Small classes count for more, or doubtful queries would all be sent to the large ones.
        self.class_weights_ = np.maximum(labels.mean(axis=0) * labels.shape[1], 0.1) ** -0.25
        self.encoders_, self.readouts_ = {}, {}
        for name, (encoder, ridge) in fitted.items():
            others = np.mean([code for other, code in alone.items() if other != name], axis=0)
            sharing = self.sharing if len(sample) == len(labels) else 0
            encoder.coefficients, held_out = ridge.fit((1 - sharing) * codes[sample] + sharing * others)
            if len(sample) < len(labels):
                encoder.refit(views[name], codes, views[name][sample], chosen[name]["ridge"])
            self.encoders_[name], self.readouts_[name] = encoder, Readout.fit(held_out, labels[sample])

    def embed(self, modality: str, rows: np.ndarray) -> np.ndarray:
        return self.readouts_[modality](self.encoders_[modality](rows)) * self.class_weights_
