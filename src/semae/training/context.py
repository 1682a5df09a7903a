"""What a model is given to fit with, besides its rows. It only reads this."""

from dataclasses import dataclass, field, replace

import numpy as np

from semae.core.errors import check_number
from semae.data.dataset import Views
from semae.data.splits import Split
from semae.data.validation import EvaluationSet, with_validation
from semae.training.model import Model
from semae.training.setup import TrainerSetup


@dataclass(frozen=True)
class Context:
    seed: int = 0
    trainer: TrainerSetup = field(default_factory=TrainerSetup)
    validation: EvaluationSet | None = None
    test: EvaluationSet | None = None
    folds: np.ndarray | None = None  # each row's fold, where a detector is to score its own rows held out
    tables: tuple[str, ...] = ()  # modalities whose features stand for categories or times
    # Masks of rows that are scored in their folds like the others, but trusted less.
    suspects: np.ndarray | None = None  # nothing is learned from these
    remote: np.ndarray | None = None  # these vouch for no row
    novelties: Views | None = None  # known ones, for a model that `learns_novelties`
    # For retrievers:
    groups: np.ndarray | None = None
    classes: np.ndarray | None = None  # in the order of the labels' columns
    shared_spaces: tuple[tuple[str, str], ...] = ()  # pairs of modalities that come from one encoder

    def __post_init__(self) -> None:
        check_number("seed", self.seed, 0, 2**32 - 1, whole=True)

    def unsuspected(self, n_rows: int) -> np.ndarray:
        return np.ones(n_rows, dtype=bool) if self.suspects is None else ~self.suspects

    def trusted(self, n_rows: int) -> np.ndarray:
        return self.unsuspected(n_rows) & (True if self.remote is None else ~self.remote)

    def watching(self, split: Split, model: Model, reserved: int = 0) -> tuple[Split, Context]:
        """The split without its validation rows, and a context that has them and the test rows."""
        if "trainer" not in model.uses:
            return split, self
        validation = None
        if share := self.trainer.validation_share(model):
            # A fixed seed, so that each run of a comparison is judged on the same rows.
            split, validation = with_validation(split, model.job, share, reserved, seed=0)
        test = EvaluationSet(split.test, split.novel) if split.test else None
        return split, replace(self, validation=validation, test=test)
