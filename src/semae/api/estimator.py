"""What Detector and Retriever share: scikit-learn's conventions, over the command line's own code."""

import copy
import inspect
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from semae.api.models import job_of, made, named_model, split_training_parameters
from semae.core import storage
from semae.core.errors import SemaeError, listed
from semae.core.state import is_lightning_module
from semae.data.dataset import Dataset
from semae.data.readers.assemble import UNKNOWN
from semae.data.readers.inputs import as_dataset
from semae.training.model import Model
from semae.training.torch_model import get_serializable_name
from semae.training.wrapped_module import TRAINING_ONLY

if TYPE_CHECKING:
    pass


class AttributeUnavailableError(SemaeError, AttributeError):
    """An AttributeError too, because scikit-learn looks at every attribute to display an estimator."""


class Estimator(BaseEstimator):
    """Keyword arguments beyond the named ones are settings of the model, and count as parameters too."""

    job: ClassVar[str]
    model: Any
    settings: dict[str, Any]

    @classmethod
    def own_parameters(cls) -> list[str]:
        return [name for name in inspect.signature(cls).parameters if name != "settings"]

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.own_parameters()} | self.settings

    def set_params(self, **parameters: Any) -> Self:
        own = {name: parameters.pop(name) for name in self.own_parameters() if name in parameters}
        if parameters:
            self.build_model(own.get("model", self.model), parameters)
        for name, value in (own | {"settings": self.settings | parameters}).items():
            setattr(self, name, value)
        return self

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        defaults = type(self)().get_params()
        shown = [
            f"{name}={value!r}"
            for name, value in self.get_params().items()
            if repr(value) != repr(defaults.get(name, ...))
        ]
        return f"{type(self).__name__}({', '.join(shown)})"

    def build_model(self, model: Any, settings: dict[str, Any]) -> Any:
        settings, _ = split_training_parameters(model, settings)
        if isinstance(model, str):
            return named_model(model, self.job, settings)
        if isinstance(model, type) and is_lightning_module(model) and job_of(model) == self.job:
            return made(model, settings)
        if settings or not isinstance(model, Model) or model.job != self.job:
            raise SemaeError(
                f"model must be a name, a LightningModule's class, or a semae {self.job} model with its "
                "settings already in it."
            )
        return copy.deepcopy(model)

    @property
    def fitted(self) -> Any:
        if not hasattr(self, "fitted_"):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet; call fit first.")
        return self.fitted_

    def rows(self, X: Any, only: str | None = None) -> Dataset:
        dataset = as_dataset(X, self.fitted.schema.hints(only=only))
        if unknown := self.fitted.schema.unknown_columns(dataset):
            warnings.warn(f"Left out, as {UNKNOWN}: {listed(unknown)}.", stacklevel=3)
        return dataset

    def keep(self, fitted: Any, facts: dict[str, Any], train: Dataset) -> None:
        self.fitted_, self.facts_ = fitted, facts | {"input": repr(train)}

    def save(self, path: str | Path) -> None:
        storage.save(self.fitted, path)

    def stored_parameters(self) -> dict[str, Any]:
        return {name: stored(name, value) for name, value in self.get_params().items()}


def stored(name: str, value: Any) -> Any:
    if name in TRAINING_ONLY:
        value = get_serializable_name(value)
    return value.tolist() if isinstance(value, np.ndarray) else copy.deepcopy(value)
