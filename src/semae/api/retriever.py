"""`semae.Retriever`."""

from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np

from semae.api.estimator import Estimator
from semae.api.models import split_training_parameters, trainer_setup
from semae.core import storage
from semae.core.config import option, target_of
from semae.core.errors import SemaeError, check_number
from semae.data.readers.hints import Hints
from semae.data.readers.inputs import as_dataset
from semae.data.splits import Split
from semae.metrics.ranking import evaluate_directions, partner_metrics, ranking_metrics
from semae.retrieval.gallery import GalleryIndex, check_ids
from semae.retrieval.pipeline import FittedRetriever
from semae.training.context import Context

AUTO, WITH_LABELS, WITHOUT_LABELS = "auto", "drsae", "kernel_cca"
ONE_EACH = "a search takes one on each side"
HARDWARE = {"accelerator": "accelerator", "precision": "precision", "verbose": "progress"}


def preset_of(model: Any) -> str:
    return getattr(
        target_of(option("model", model)) if isinstance(model, str) else model, "preset", "default"
    )


class Retriever(Estimator):
    """Cross-modal retrieval. Fit it on rows whose modalities belong together.

    `model` is a name, a model object or a RetrievalModule's class. "auto" is `drsae` with labels, which finds
    items of a query's class, and `kernel_cca` without, which finds its partner. A deep model also takes
    `optimizer`, `scheduler`, and `trainer`, a dict of the trainer group's keys.
    """

    job = "retrieval"

    def __init__(
        self,
        model: Any = AUTO,
        *,
        seed: int = 0,
        accelerator: str = "auto",
        precision: str | int = "auto",
        verbose: bool = False,
        **settings: Any,
    ) -> None:
        self.model, self.seed, self.settings = model, seed, settings
        self.accelerator, self.precision, self.verbose = accelerator, precision, verbose

    def build_model(self, model: Any, settings: dict[str, Any]) -> Any:
        if model == AUTO:  # before fit, the settings of either default are in order
            model = (
                WITHOUT_LABELS if settings.keys() <= option("model", WITHOUT_LABELS).keys() else WITH_LABELS
            )
        return super().build_model(model, settings)

    def fit(self, X: Any, y: Any = None, *, groups: Any = None, encoders: Any = None) -> Self:
        """`y` is a class per row, or a 0/1 matrix of rows x classes. A group is held out whole in tuning."""
        self.build_model(self.model, self.settings)  # a wrong setting should not cost an encoding first
        kinds = [WITHOUT_LABELS, WITH_LABELS] if self.model == AUTO else [self.model] * 2
        kinds = kinds if y is None else [kinds[1]] * 2
        hints = Hints(encoders=encoders, presets=(preset_of(kinds[0]), preset_of(kinds[1])))
        train = as_dataset(X, hints, labels=y, groups=groups).for_job(needs_label=True)
        model = self.build_model(kind := kinds[train.labels is not None], self.settings)
        hardware = {key: getattr(self, name) for name, key in HARDWARE.items()}
        context = Context(
            self.seed, trainer_setup(model, split_training_parameters(kind, self.settings)[1], hardware)
        )
        parameters = self.stored_parameters() | ({"model": kind} if self.model == AUTO else {})
        self.keep(*FittedRetriever.fit(model, Split(train), context, parameters), train)
        return self

    def transform(self, X: Any) -> dict[str, np.ndarray]:
        """Embeddings of the given modalities. Their inner product is the similarity."""
        return self.fitted.embed(self.rows(X))

    def score(self, X: Any, y: Any = None) -> dict[str, float]:
        """A run's metrics, where the rows search each other: `recall10_mean`, `map_mean` and the others.

        Recall and median rank are those of a row's own partner. mAP is by the labels if there are any.
        """
        rows = as_dataset(self.rows(X), labels=y)
        if len(embeddings := self.fitted.embed(rows)) < 2 or not len(rows):
            raise SemaeError(f"score needs rows with two modalities, and {rows.source} has none.")
        return partner_metrics(embeddings) | ranking_metrics(evaluate_directions(embeddings, rows.labels))

    def index(self, gallery: Any, *, modality: str | None = None, exact: bool = False) -> GalleryIndex:
        """The gallery embedded once, for `search`; or the index that a file holds.

        `modality` chooses among several. Past 100,000 items, search is approximate unless `exact`.
        """
        index = self.indexed(gallery, modality, exact, "choose one with modality=", needs_ids=True)
        return index.used_with(self.fitted, exact=exact)

    def indexed(
        self, gallery: Any, modality: str | None, exact: bool, remedy: str, needs_ids: bool
    ) -> GalleryIndex:
        if isinstance(gallery, str | PathLike) and storage.is_index(Path(gallery)):
            gallery = GalleryIndex.opened(Path(gallery), self.fitted.allows_changed_code)
        if isinstance(gallery, GalleryIndex):
            return gallery.used_with(self.fitted, modality)
        rows = self.rows(gallery, modality)
        if needs_ids:
            check_ids(rows)
        return GalleryIndex.of(self.fitted, rows, modality, exact, remedy)

    def search(self, queries: Any, gallery: Any, k: int = 10) -> tuple[np.ndarray, np.ndarray]:
        """Scores and gallery rows of each query's k best items, best first. The gallery may be an index."""
        check_number("k", k, 1, whole=True)
        _, codes = self.fitted.embed_one(self.rows(queries), None, ONE_EACH)
        return self.indexed(gallery, None, True, ONE_EACH, needs_ids=False).items.search(codes, k)
