"""Scaling that is fitted on training rows alone."""

from dataclasses import dataclass

import numpy as np

from semae.core.state import Storable
from semae.data.dataset import Views


@dataclass
class MinMaxScaler(Storable):
    """Training values span [0, 1]. New values are not clipped, since their excess is the signal.

    A sequence's steps share one scale per feature.
    """

    low: Views
    span: Views

    @classmethod
    def fit(cls, views: Views) -> MinMaxScaler:
        columns = {name: view.reshape(-1, view.shape[-1]) for name, view in views.items()}
        low = {name: view.min(axis=0) for name, view in columns.items()}
        span = {name: view.max(axis=0) - low[name] for name, view in columns.items()}
        return cls(low, {name: np.where(values > 0, values, 1) for name, values in span.items()})

    def __call__(self, views: Views) -> Views:
        scaled = {name: view - self.low[name] for name, view in views.items()}
        for name, view in scaled.items():
            view /= self.span[name]
        return {name: view.astype(np.float32, copy=False) for name, view in scaled.items()}
