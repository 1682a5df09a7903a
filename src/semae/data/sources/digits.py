"""scikit-learn's 1797 handwritten digits (Alpaydin and Kaynak, UCI) as three views."""

from dataclasses import dataclass

import numpy as np

from semae.data.dataset import Dataset
from semae.data.sources.source import Source


@dataclass(kw_only=True)
class Digits(Source):
    task: str | None = "new_class"

    def load(self) -> Dataset:
        from sklearn.datasets import load_digits

        digits = load_digits()
        images = digits.images.astype(np.float32)
        views = {
            "top": images[:, :4].reshape(len(images), -1),
            "bottom": images[:, 4:].reshape(len(images), -1),
            "profile": np.hstack([images.sum(axis=1), images.sum(axis=2)]),
        }
        return Dataset(views, np.arange(len(images)), digits.target, source="digits")
