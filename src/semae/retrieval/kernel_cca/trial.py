"""Settings for one pair of modalities, judged by how held-out training rows find their partners."""

from functools import cached_property

import numpy as np

from semae.metrics.ranking import partner_ranks
from semae.numerics.cca import RegularizedCCA
from semae.numerics.threads import map_in_threads
from semae.retrieval.kernel_cca.match import HubnessCorrectedSimilarity
from semae.retrieval.tuning import Settings

BANK_ROWS = 1000


class PairCrossValidator:
    """`components` and `features` are those of a sample, and `moments` may cover more rows than that."""

    def __init__(
        self,
        components: list[np.ndarray],
        features: list[np.ndarray],
        folds: list[np.ndarray],
        moments: tuple[np.ndarray, int] | None = None,
    ) -> None:
        self.components, self.features, self.folds = components, features, folds
        self.joined = np.hstack(components).astype(np.float64)
        self.moments: np.ndarray = moments[0] if moments else self.joined.T @ self.joined
        self.n_rows = moments[1] if moments else len(self.joined)
        self.without_fold = map_in_threads(self.canonical, folds)

    def canonical(self, held: np.ndarray) -> RegularizedCCA:
        rows = self.joined[held]
        return RegularizedCCA(
            self.moments - rows.T @ rows, self.n_rows - len(rows), self.components[0].shape[1]
        )

    @cached_property
    def whole(self) -> RegularizedCCA:
        return self.canonical(np.zeros(len(self.joined), dtype=bool))

    def fitted(
        self, canonical: RegularizedCCA, rows: np.ndarray, settings: Settings
    ) -> tuple[list[np.ndarray], HubnessCorrectedSimilarity]:
        projections = canonical.compute_projections(settings["ridge"], settings["power"], settings["code"])
        bank = np.flatnonzero(rows)[:BANK_ROWS]
        codes = [one[bank] @ projection for one, projection in zip(self.components, projections, strict=True)]
        features = [one[bank] for one in self.features]
        return projections, HubnessCorrectedSimilarity.fit(
            codes, features, settings["blend"], settings["temperature"]
        )

    def merit(self, settings: Settings) -> float:
        """Minus the mean log rank, which is far steadier than a recall."""
        ranks = []
        for held, canonical in zip(self.folds, self.without_fold, strict=True):
            projections, match = self.fitted(canonical, ~held, settings)
            first, second = (
                match(side, self.components[side][held] @ projections[side], self.features[side][held])
                for side in (0, 1)
            )
            ranks += [partner_ranks(first, second), partner_ranks(second, first)]
        return -float(np.log(np.concatenate(ranks) + 2).mean()) if ranks else 0
