"""DRSAE for a Trainer."""

import json
import math
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from semae.core.config import check_settings
from semae.core.errors import SemaeError, listed
from semae.core.migrations import MODEL_FORMAT, current_model
from semae.core.state import Arrays, decode, encode
from semae.data.dataset import Widths
from semae.retrieval.drsae.estimator import DRSAE
from semae.retrieval.drsae.solver import Solver
from semae.retrieval.model import indicator
from semae.retrieval.ranking_steps import RankingSteps
from semae.training.batches import Features, Rows, features_of, labels_of, training_batches
from semae.training.context import Context
from semae.training.datamodule import RowsDataModule
from semae.training.fitting import fit


def flat(values: Any) -> np.ndarray:
    array = values.cpu().numpy() if isinstance(values, Tensor) else np.asarray(values)
    return array.reshape(len(array), -1)


class DRSAEModule(RankingSteps):
    """Linear autoencoders that share a code. An epoch is one round of closed-form updates over all training
    rows, in one process, and the usual number is five. `settings` are those of `conf/model/drsae.yaml`.

    Called on unscaled features, it gives each modality's embeddings, whose inner product is the similarity.
    It logs the objective as `train/loss` and by term, and mAP and recall for validation and test rows,
    such as `val/map_mean`.
    """

    def __init__(self, widths: Widths, **settings: Any) -> None:
        super().__init__()
        check_settings(DRSAE, settings)
        if "rounds" in settings:
            raise SemaeError("A round is an epoch here, so set the Trainer's max_epochs and not rounds.")
        self.model = DRSAE(**settings)
        own = {name: value for name, value in vars(self.model).items() if name != "rounds"}
        self.save_hyperparameters({"widths": dict(widths)} | own)
        self.widths = {name: int(np.prod(width)) for name, width in widths.items()}
        self.automatic_optimization = False
        self.solver: Solver | None = None
        self.progress: list[np.ndarray] = []

    def views(self, batch: Any) -> dict[str, np.ndarray]:
        views = {name: flat(values) for name, values in features_of(batch).items()}
        if wrong := [name for name, view in views.items() if view.shape[1] != self.widths.get(name)]:
            raise SemaeError(f"Modality {listed(wrong)} does not fit the module's widths, {self.widths}.")
        return views

    def forward(self, features: Any) -> Features:
        if not hasattr(self.model, "projections_"):
            raise SemaeError("The module is not fitted yet: fit it, or load it from a checkpoint.")
        embeddings = {name: self.model.embed(name, view) for name, view in self.views(features).items()}
        return {name: torch.from_numpy(codes).float() for name, codes in embeddings.items()}

    def setup(self, stage: str) -> None:
        super().setup(stage)
        if self.trainer.world_size > 1:
            raise SemaeError("DRSAE is solved in closed form, in one process; give the Trainer one device.")

    def on_fit_start(self) -> None:
        if self.solver is None:
            batches = [(self.views(one), labels_of(one)) for one in training_batches(self.trainer)]
            if batches[0][1] is None:
                raise SemaeError("DRSAE needs labels, and the training rows have none.")
            views = {name: np.concatenate([one[name] for one, _ in batches]) for name in self.widths}
            labels = np.concatenate([one.cpu() for _, one in batches if one is not None])
            if labels.ndim == 1 and labels.dtype == bool:
                raise SemaeError('DRSAE needs classes; give the datamodule job="retrieval".')
            self.solver = self.model.solver(self.model.prepare(views), indicator(labels, len(labels)), seed=0)
        if self.progress:
            self.solver.continue_from(self.progress)
        self.project()

    def project(self) -> None:
        assert self.solver is not None
        projections = [modality.projection.T for modality in self.solver.modalities]
        self.model.projections_ = dict(zip(self.widths, projections, strict=True))

    def configure_optimizers(self) -> torch.optim.Optimizer:
        """It holds nothing, but Lightning counts its steps, and ModelCheckpoint waits for those."""
        return torch.optim.SGD([{"params": []}])

    def training_step(self, batch: Any, batch_idx: int) -> None:
        if batch_idx or self.solver is None:
            return
        self.solver.round()
        self.optimizers().step()  # type: ignore[union-attr]
        self.project()
        self.progress, terms = self.solver.progress(), self.solver.terms()
        if not math.isfinite(objective := sum(terms.values())):
            raise SemaeError("The objective is not finite; the features or weights are too large.")
        metrics = {"train/loss": objective} | {f"train/objective/{name}": one for name, one in terms.items()}
        self.log_dict(metrics, on_step=False, on_epoch=True, batch_size=1)

    def get_extra_state(self) -> dict[str, Any]:
        """The preprocessors and projections as a model file holds them, and what a resume needs."""
        arrays: Arrays = {}
        learned = {name: value for name, value in vars(self.model).items() if name.endswith("_")}
        tree = json.dumps(encode([learned, self.progress], arrays))
        return {
            "format": MODEL_FORMAT,
            "tree": tree,
            "arrays": {name: torch.tensor(one) for name, one in arrays.items()},
        }

    def set_extra_state(self, state: dict[str, Any]) -> None:
        arrays = {name: tensor.cpu().numpy() for name, tensor in state["arrays"].items()}
        learned, self.progress = decode(
            current_model(json.loads(state["tree"]), state["format"], arrays), arrays
        )
        vars(self.model).update(learned)


def run_rounds(model: DRSAE, solver: Solver, context: Context) -> None:
    """The estimator's rounds under a Trainer, so that a run's callbacks and loggers see them."""
    widths = {name: len(one.mean) for name, one in model.preprocessors_.items()}
    module = DRSAEModule(
        widths, **{name: getattr(model, name) for name in DRSAEModule(widths).hparams if name != "widths"}
    )
    module.model, module.solver = model, solver
    # The solver holds the training rows, and the run measures the test rows itself.
    placeholder = Rows({name: np.zeros((1, width)) for name, width in widths.items()})
    context = replace(context, test=None, trainer=context.trainer.on_cpu())
    fit(module, RowsDataModule.for_fit(placeholder, context, None), model.rounds, context)
