"""Rows that a Python caller already holds."""

from dataclasses import dataclass

from semae.data.dataset import Dataset
from semae.data.sources.source import Source


@dataclass(kw_only=True)
class Given(Source):
    dataset: Dataset

    def load(self) -> Dataset:
        return self.dataset
