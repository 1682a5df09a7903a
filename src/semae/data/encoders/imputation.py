"""Empty cells filled with what the rest of their row suggests, so that they add nothing to its score."""

import warnings
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from semae.core.state import Storable
from semae.numerics.blocks import split_into_blocks
from semae.numerics.local_reconstruction import compute_offset_gram, solve_reconstruction
from semae.numerics.threads import map_in_threads_if_idle

GROUP_ROWS = 5  # behind each prototype, so that a model file holds no row
MOST_PROTOTYPES, MOST_VALUES = 512, 2**17
NEIGHBOURS, RIDGE, NEAREST_PROTOTYPE_PENALTY = 12, 0.01, 0.1
FEW_VALUES = 20


def sample_size(width: int) -> int:
    return GROUP_ROWS * int(np.clip(MOST_VALUES // width, 16, MOST_PROTOTYPES))


@dataclass
class KNNImputer(Storable):
    """A field is the run of features that one cell gives. A discrete one takes only values it has had."""

    prototypes: np.ndarray
    origin: np.ndarray
    units: np.ndarray
    starts: np.ndarray  # of the fields
    is_discrete: np.ndarray  # per feature

    @classmethod
    def fit(cls, rows: np.ndarray, starts: np.ndarray) -> KNNImputer:
        ordered, counts, columns = np.sort(rows, axis=0), (rows == rows).sum(axis=0), np.arange(rows.shape[1])
        least, low, origin, high, most = np.nan_to_num(
            [
                ordered[(share * (counts - 1).clip(0)).astype(int), columns]
                for share in (0, 0.05, 0.5, 0.95, 1)
            ]
        )
        n_values = 1 + (ordered[1:] > ordered[:-1]).sum(axis=0)
        units = np.where((n_values > 2) & (high > low), high / 3 - low / 3, 0.8 * most - 0.8 * least)
        sizes = np.diff(starts, append=rows.shape[1])
        is_discrete = (n_values <= min(FEW_VALUES, len(rows) // 2)) | np.repeat(sizes > 1, sizes)
        filler = cls(rows[:0], origin, np.where(units > 0, units, 1), starts, is_discrete)
        groups = rows[similar_rows(np.nan_to_num(filler.standard(rows)))]
        with warnings.catch_warnings(action="ignore"):  # a group may have no value in a column
            means = filler.snapped(np.nanmean(groups, axis=1), groups)
        filler.prototypes = np.where(np.isnan(means), origin, means).astype(rows.dtype)
        return filler

    def standard(self, rows: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):
            return (2 * np.arcsinh((rows - self.origin) / (2 * self.units)).clip(-8, 8)).astype(np.float32)

    @cached_property
    def _standard(self) -> np.ndarray:
        return self.standard(self.prototypes)

    def snapped(self, blends: np.ndarray, options: np.ndarray) -> np.ndarray:
        """Each discrete field from the option that is nearest to the blend."""
        if not self.is_discrete.any():
            return blends
        errors = np.add.reduceat(np.abs(options - blends[:, None]), self.starts, axis=2)
        best = np.where(np.isnan(errors), np.inf, errors).argmin(axis=1)
        best = np.repeat(best, np.diff(self.starts, append=blends.shape[1]), axis=1)
        return np.where(self.is_discrete, np.take_along_axis(options, best[:, None], axis=1)[:, 0], blends)

    def fill(self, features: np.ndarray, rows: np.ndarray) -> None:
        def fill_block(block: slice) -> None:
            some = features[rows[block]]
            features[rows[block]] = np.where(np.isnan(some), self.guesses(some), some)

        size = max(len(self.prototypes), NEIGHBOURS * features.shape[1])
        map_in_threads_if_idle(fill_block, split_into_blocks(len(rows), size, 2**19))

    def guesses(self, rows: np.ndarray) -> np.ndarray:
        """The blend of nearby prototypes that best matches the cells that each row has."""
        has, standard = rows == rows, np.nan_to_num(self.standard(rows))
        # On a grid these sums are exact, so a row finds the same prototypes in any batch.
        grid, own = np.round(16 * self._standard), np.round(16 * standard)
        distances = np.hstack([has, own]) @ np.hstack([grid * grid, -2 * grid]).T
        count = min(NEIGHBOURS, len(grid))
        nearest = np.argpartition(distances, count - 1, axis=1)[:, :count]
        near = self._standard[nearest]
        offsets = (near - standard[:, None]) * has[:, None]
        gram = compute_offset_gram(offsets)
        squares = np.einsum("nii->ni", gram)
        # Where two values would fit, as on a ring, their mean would not. So the nearest prototype leads.
        apart = (near - near[np.arange(len(rows)), squares.argmin(axis=1), None]) * ~has[:, None]
        penalties = (
            RIDGE * squares.mean(axis=1, keepdims=True)
            + NEAREST_PROTOTYPE_PENALTY * np.einsum("nij,nij->ni", apart, apart)
            + 1e-4
        )
        weights, _ = solve_reconstruction(gram, penalties)
        options = self.prototypes[nearest]
        blends = (weights[:, None] @ options)[:, 0].astype(rows.dtype)
        return self.snapped(blends, options).clip(self.prototypes.min(axis=0), self.prototypes.max(axis=0))


def similar_rows(points: np.ndarray) -> np.ndarray:
    """Groups x GROUP_ROWS, from cutting the rows in two again and again where they spread most."""
    size = min(GROUP_ROWS, len(points))
    pending, groups = [np.arange(len(points) // size * size)], []
    while pending:
        if len(rows := pending.pop()) == size:
            groups.append(rows)
            continue
        centred = points[rows] - points[rows].mean(axis=0)
        along = centred @ centred[np.einsum("ij,ij->i", centred, centred).argmax()]
        along = centred @ (along @ centred)
        pending += np.split(rows[np.argsort(along, kind="stable")], [len(rows) // size // 2 * size])
    return np.array(groups)
