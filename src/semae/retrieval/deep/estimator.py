"""A RetrievalModule as a retriever."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from semae.core.errors import SemaeError
from semae.data.dataset import Views, count_rows
from semae.retrieval.model import RetrievalModel
from semae.training.context import Context
from semae.training.wrapped_module import WrappedModule

if TYPE_CHECKING:
    from torch import nn


@dataclass(kw_only=True)
class DeepRetriever(WrappedModule, RetrievalModel):
    tunes_itself: ClassVar[bool] = True

    classes: int = 1

    @property
    def needs_labels(self) -> bool:  # type: ignore[override]
        return self.module.needs_labels

    def check_module(self) -> None:
        if not self.is_semaes_kind:
            raise SemaeError(f"{self.module.__name__} must be a semae.lightning.RetrievalModule to retrieve.")

    def offered(self) -> dict[str, Any]:
        return super().offered() | {"classes": self.classes}

    def fit(self, views: Views, labels: np.ndarray, context: Context) -> None:
        self.classes, is_one_each = labels.shape[1], (labels.sum(axis=1) == 1).all()
        given = labels.argmax(axis=1) if is_one_each else labels.astype(bool) if labels.size else None
        self.fit_module(views, given, context)

    def outputs(self, module: nn.Module, views: Views) -> Views:
        from semae.training.scoring import evaluating

        with evaluating(module):
            embeddings = {name: codes.float().numpy() for name, codes in module(views).items()}
        for name in views:
            if (shape := np.shape(embeddings.get(name, ())))[:-1] != (count_rows(views),):
                raise SemaeError(
                    f"{type(module).__name__} gave {name!r} the shape {shape}; embeddings need a row per row."
                )
        return embeddings

    def embed(self, modality: str, rows: np.ndarray) -> np.ndarray:
        return self.outputs(self.network, {modality: rows})[modality]
