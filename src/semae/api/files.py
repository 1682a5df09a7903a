"""`semae.load` and `semae.read`."""

from pathlib import Path
from typing import Any

from semae.api.detector import Detector
from semae.api.retriever import Retriever
from semae.core import storage
from semae.data.dataset import Dataset
from semae.data.media.choice import with_encoders
from semae.data.readers.hints import Hints
from semae.data.readers.inputs import as_dataset
from semae.novelty.pipeline import FittedDetector
from semae.retrieval.gallery import GalleryIndex


def load(path: str | Path, *, encoders: Any = None, allow_changed_code: bool = False) -> Any:
    """The Detector or Retriever in a model file or run folder, or the index in an index file.

    `encoders` supplies the callables that it was fitted with, or the folders that its encoders are now in.
    `allow_changed_code` opens a model whose custom class now computes other results than at its fit.
    """
    stored = storage.load(path, allow_changed_code)
    fitted = stored.retriever if isinstance(stored, GalleryIndex) else stored
    fitted.schema.recipes = with_encoders(fitted.schema.recipes, encoders)
    if isinstance(stored, GalleryIndex):
        return stored
    estimator = (Detector if isinstance(fitted, FittedDetector) else Retriever)(**fitted.parameters)
    estimator.fitted_ = fitted
    return estimator


def read(path: Any, **options: Any) -> Dataset:
    """A file, a folder or anything else that `fit` takes, as `data=files` reads it.

    Options: modalities, label, id, group, split, ignore, types, columns, samples, sheet, encoders.
    """
    return as_dataset(path, Hints.of(options))
