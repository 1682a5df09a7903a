"""A fitted retriever: the model and the layout of its input. This is what is saved."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from semae.core import storage
from semae.core.code_check import CodeCheck
from semae.core.errors import SemaeError, listed
from semae.core.randomness import seeded
from semae.core.state import Storable
from semae.data.dataset import Dataset, Views, choose_modalities
from semae.data.recipe import CALLABLE
from semae.data.schema import UNNAMED, Schema
from semae.data.splits import Split
from semae.numerics.inner_product_index import CALIBRATION_QUERY_COUNT
from semae.numerics.query_simulation import QuerySimulator
from semae.retrieval.model import RetrievalModel, indicator
from semae.retrieval.tuning import best_settings
from semae.training.context import Context

# Raise it when a change to splits, encoders, tuning or metrics alters the results of every retriever.
ALGORITHM_VERSION = 1
MIN_ROWS = 6


@dataclass
class FittedRetriever(Storable):
    model: RetrievalModel
    schema: Schema
    parameters: dict[str, Any]  # the arguments of an equal semae.Retriever
    sample: Views | None = None  # embeddings of some training rows, by which an index expects its queries
    code_check: CodeCheck | None = None  # for a custom model class

    @classmethod
    def fit(
        cls, model: Any, split: Split, context: Context, parameters: dict[str, Any]
    ) -> tuple[FittedRetriever, dict[str, Any]]:
        """Also returns what the model chose, and how many rows it used."""
        check_trainable(model, split.train)
        schema = Schema.of(split.train)
        split, context = context.watching(schema.encode_split(replace(split, gallery=None)), model)
        train, views = split.train, split.train.dense()
        revisions = {name: one.revision for name, one in schema.recipes.items() if one.revision != CALLABLE}
        context = replace(
            context,
            groups=train.groups,
            classes=None if train.labels is None else np.unique(train.labels),
            shared_spaces=tuple(
                (first, second)
                for first, second in combinations(revisions, 2)
                if (revisions[first], schema.widths[first]) == (revisions[second], schema.widths[second])
            ),
        )
        chosen = best_settings(model, train, context.seed)
        model = replace(model, **chosen) if chosen else model
        with randomness_of(model, context.seed):
            model.fit(views, indicator(train.labels if model.needs_labels else None, len(train)), context)
        rows = np.random.default_rng(0).permutation(len(train))[:CALIBRATION_QUERY_COUNT]
        sample = {name: model.embed(name, view[rows]).astype(np.float32) for name, view in views.items()}
        facts = ({"chosen": chosen} if chosen else {}) | model.facts() | {"training_rows": len(train)}
        fitted = cls(model, schema, parameters, sample)
        fitted.code_check = CodeCheck.record(model.get_implementation_class(), views, fitted.embed_jointly)
        return fitted, schema.facts() | facts

    def on_load(self, path: Path, checksum: str, allow_changed_code: bool) -> None:
        self._allows_changed_code = allow_changed_code

    def verify_code(self) -> bool:
        if self.code_check:
            self.code_check.verify(self.model.get_implementation_class(), self.embed_jointly)
        return self.code_check is not None

    @property
    def allows_changed_code(self) -> bool:
        """Whether it was loaded with that option, which then also applies to the indexes that it opens."""
        return vars(self).get("_allows_changed_code", False)

    def embed_jointly(self, views: Views) -> np.ndarray:
        """Each row's embeddings in all modalities, concatenated."""
        return np.hstack([self.model.embed(name, view) for name, view in views.items()])

    def fingerprint(self) -> str:
        """Equal for retrievers that embed alike."""
        recipes = {name: recipe.essence for name, recipe in self.schema.recipes.items()}
        return storage.fingerprint([self.model, self.schema.widths, self.schema.encoders, recipes])

    def get_query_simulators(self, gallery_modality: str) -> list[QuerySimulator]:
        """One for each other modality. A model of format 1 or 2 has no sample, and so none."""
        sample = self.sample or {}
        return [
            QuerySimulator(queries, sample[gallery_modality])
            for name, queries in sample.items()
            if name != gallery_modality
        ]

    def embed(self, dataset: Dataset) -> Views:
        blocks = []
        for block in dataset.blocks(sum(self.schema.encoded_widths.values())):
            views = self.schema.encode(self.schema.conform(block, need_all=False)).dense()
            if not len(block):  # no model has to know about empty batches
                views = {name: np.zeros((1, view.shape[1])) for name, view in views.items()}
            embedded = {name: self.model.embed(name, view) for name, view in views.items()}
            blocks.append({name: codes[: len(block)].astype(np.float32) for name, codes in embedded.items()})
        embeddings = {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}
        for name, embedding in embeddings.items():
            if not (finite := np.isfinite(embedding).all(axis=1)).all():
                raise SemaeError(
                    f"{dataset.source}: row {dataset.ids[finite.argmin()]} of {name!r} is too large to embed."
                )
        return embeddings

    def embed_one(self, dataset: Dataset, modality: str | None, remedy: str) -> tuple[str, np.ndarray]:
        """The name and embeddings of one side of a search, which has to be a single modality."""
        if modality is not None and len(dataset.views) == 1 and set(dataset.views) <= UNNAMED:
            (name,) = choose_modalities([modality], list(self.schema.widths), "The model")
            dataset = dataset.renamed(next(iter(dataset.views)), name)
        dataset = dataset.select(None if modality is None else [modality])
        if len(dataset.views) > 1 and len(dataset):
            raise SemaeError(f"{dataset.source} holds {listed(dataset.views)}; {remedy}.")
        return next(iter(self.embed(dataset).items()))


def randomness_of(model: RetrievalModel, seed: int) -> AbstractContextManager[None]:
    """A user's own model may draw from global generators. semae's do not."""
    return nullcontext() if type(model).__module__.startswith("semae.") else seeded(seed)


def check_trainable(model: RetrievalModel, train: Dataset) -> None:
    if len(train.views) < 2:
        raise SemaeError(
            f"Retrieval needs at least two modalities; {train.source} has only {listed(train.views)}."
        )
    if len(train) < MIN_ROWS:
        raise SemaeError(f"Too few rows: retrieval needs {MIN_ROWS} to train, and got {len(train)}.")
    if model.needs_labels and train.labels is None:
        raise SemaeError(f"This model needs labels, and {train.source} has none. kernel_cca works without.")
