"""Which rows stand or fall together: those of one group, repeats of one row, and neighbours in time.

A model that trained on one of them knows the others too well, so they are held out as a whole.
"""

from dataclasses import dataclass, replace

import numpy as np

from semae.data.dataset import Views, count_rows
from semae.novelty.columns import ColumnScales, sample_of
from semae.numerics.blocks import split_into_blocks
from semae.numerics.l2_index import IVFQuantizer, L2Index
from semae.numerics.neighbors import compute_neighbor_distances
from semae.numerics.row_hashing import hash_rows
from semae.numerics.rows import compute_squared_norms

N_FOLDS = 5
SKETCH_WIDTH = 32
PROBES = 300
GAP = 0.6  # near copies are at most this far, against the next row beyond them
MOST_NEAR_COPIES = 24
STATE_SHARE, STATE_ROWS = 1 / 40, 15


@dataclass(frozen=True)
class Dependence:
    units: np.ndarray  # per row, a number from 0. If `ordered`, the numbers follow time.
    ordered: bool = False
    cause: str = ""  # in words; empty for independent rows

    @classmethod
    def of(
        cls,
        views: Views,
        groups: np.ndarray | None = None,
        labels: np.ndarray | None = None,
        in_time: bool = True,
    ) -> Dependence:
        """Without `in_time`, the order of the rows is taken to mean nothing."""
        sketches = [sketch(view, place) for place, view in enumerate(views.values())]
        whole = np.sum(sketches, axis=0)
        units = repeats(views, whole, sketches)
        n_rows, n_units = len(units), int(units.max()) + 1
        if groups is not None:
            members = np.unique(groups, return_inverse=True)[1]
            units = joined(members, np.arange(n_rows), firsts(units)[units])
            return cls(units, cause=f"come in {units.max() + 1:,} groups")
        first = firsts(units)
        kinds = labels[first] if labels is not None and labels.ndim == 1 else np.zeros(n_units)
        if in_time and (span := memory(whole[first], kinds)) > 1:
            cause = (
                f"stay alike over about {span:,} rows in a row (if their order means nothing, shuffle them)"
            )
            return cls(units // span, True, cause)
        return cls(units, cause=f"are repeats of {n_units:,} rows" if n_units < 0.95 * n_rows else "")

    @property
    def count(self) -> int:
        return int(self.units.max()) + 1

    def among(self, rows: np.ndarray) -> Dependence:
        return replace(self, units=np.unique(self.units[rows], return_inverse=True)[1])

    def folds(self, seed: int, n_folds: int = N_FOLDS) -> np.ndarray:
        """Whole units, and in time unbroken stretches. A lone unit has to be cut."""
        if self.count == 1:
            return Dependence(np.arange(len(self.units)), self.ordered).folds(seed, n_folds)
        if self.ordered:
            return self.units * n_folds // self.count
        # Dealing out the largest first keeps the folds even.
        order = np.lexsort((np.random.default_rng(seed).random(self.count), -np.bincount(self.units)))
        return np.argsort(order)[self.units] % n_folds

    def held_out(self, n_rows: int, n_units: int, rng: np.random.Generator) -> np.ndarray:
        """A mask of at least so many rows and units, short of all. In time, they are the latest."""
        order = np.arange(self.count)[::-1] if self.ordered else rng.permutation(self.count)
        enough = int(np.searchsorted(np.bincount(self.units)[order].cumsum(), n_rows)) + 1
        return np.isin(self.units, order[: min(max(enough, n_units), self.count - 1)])


def sketch(view: np.ndarray, seed: int) -> np.ndarray:
    """A few numbers per row that keep its standardised distances to other rows; 0 where it is absent."""
    sample = sample_of(view)
    result = np.zeros((len(view), SKETCH_WIDTH), dtype=np.float32)
    if not len(sample := sample[~np.isnan(sample[:, 0])]):
        return result
    columns, rng = ColumnScales.fit(sample[:: 1 + len(sample) // 1000]), np.random.default_rng(seed)
    projection = rng.standard_normal((view.shape[1], SKETCH_WIDTH), dtype=np.float32)
    projection *= columns.varies[:, None] / np.sqrt(SKETCH_WIDTH * max(columns.varies.sum(), 1))
    for rows in split_into_blocks(len(view), view.shape[1], 2**17):
        with np.errstate(over="ignore"):
            standard = ((view[rows] - columns.centre) / columns.units).clip(-30, 30)
        result[rows] = standard.astype(np.float32) @ projection
    return np.nan_to_num(result, copy=False)


def is_frequent_value(copies: np.ndarray, n_rows: int) -> np.ndarray:
    """A row with very many copies is a state that new rows share, such as an idle machine's."""
    return copies > max(STATE_ROWS, STATE_SHARE * n_rows)


def firsts(units: np.ndarray) -> np.ndarray:
    return np.unique(units, return_index=True)[1]


def joined(units: np.ndarray, rows: np.ndarray, partners: np.ndarray) -> np.ndarray:
    """Units merged wherever a row has a partner, and numbered by their first rows.

    Links that would chain many of the rows into one unit are so common that new rows will have them too.
    """
    if (units[rows] == units[partners]).all():
        return units
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    links = coo_array(
        (np.ones(len(rows), dtype=bool), (units[rows], units[partners])), (units.max() + 1,) * 2
    )
    merged = connected_components(links, directed=False)[1][units]
    largest = max(4 * int(np.bincount(units).max()), 4 * STATE_ROWS, len(units) // 10)
    if np.bincount(merged).max() > largest or not merged.any():
        return units
    return np.argsort(np.argsort(firsts(merged)))[merged]


def repeats(views: Views, whole: np.ndarray, sketches: list[np.ndarray]) -> np.ndarray:
    """Units of rows that are equal or nearly so: as a whole, or in a modality too wide for chance."""
    rows = units = np.arange(count_rows(views))
    wide = [
        ([view], one)
        for view, one in zip(views.values(), sketches, strict=True)
        if len(views) > 1 and view.shape[1] >= 8
    ]
    for matrices, points in [(list(views.values()), whole), *wide]:
        _, first, copy_of, counts = np.unique(
            hash_rows(matrices), return_index=True, return_inverse=True, return_counts=True
        )
        is_repeat = ~is_frequent_value(counts, len(rows))
        is_repeat &= ~np.isnan([matrix[first, 0] for matrix in matrices]).all(axis=0)
        units = joined(units, rows, np.where(is_repeat[copy_of], first[copy_of], rows))
        distinct = np.sort(first[is_repeat])
        units = joined(units, *distinct[near_copies(points[distinct])])
    return units


def near_copies(points: np.ndarray) -> np.ndarray:
    """2 x links, from each point to those that lie far closer to it than all the rest."""
    most = min(int(np.clip(STATE_SHARE * len(points), 4, MOST_NEAR_COPIES)), len(points) // 4)
    if most < 2:
        return np.zeros((2, 0), dtype=int)

    def neighbours(index: L2Index, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        nearest = index.find_neighbors(points[rows], most + 1)[:, 1:]
        squares = compute_neighbor_distances(points, points[rows], nearest)
        return nearest, np.diff(np.log(squares + 1e-20) / 2, axis=1)

    # A few probes spare most data the search from every point.
    index = L2Index(points, np.arange(len(points)))
    _, gaps = neighbours(index, np.random.default_rng(0).permutation(len(points))[:PROBES])
    # Among independent rows, the gap after the j-th neighbour is exponential with mean 1 / (j * dimension).
    ranks = np.arange(1, most)
    least = np.maximum(-np.log(GAP), 10 * np.median((gaps * ranks)[:, most // 3 :]) / ranks)
    if (gaps > least).any(axis=1).mean() < 0.02:
        return np.zeros((2, 0), dtype=int)
    index = L2Index.build(points, most + 1, IVFQuantizer.fit(points, most + 1, seed=0))
    links = []
    for block in split_into_blocks(len(points), most * SKETCH_WIDTH, 2**24):
        nearest, gaps = neighbours(index, np.arange(block.start, block.stop))
        row, place = np.nonzero(np.logical_or.accumulate((gaps > least)[:, ::-1], axis=1)[:, ::-1])
        links.append([block.start + row, nearest[row, place]])
    return np.hstack(links)


def memory(points: np.ndarray, kinds: np.ndarray) -> int:
    """Over how many rows a series stays alike; 1 if the order of the rows says nothing.

    A file that is merely sorted by class is no series: there the next row is no nearer than the eighth next.
    """
    count = len(points)
    starts = np.random.default_rng(0).permutation(count)[:4000]

    def squares(lag: int, before: int) -> np.ndarray:
        rows = starts[starts < count - before]
        return compute_squared_norms(points[rows] - points[rows + lag])

    # Several series may take turns, row by row.
    steps = range(1, min(32, count // 24) + 1)
    if not (medians := [np.median(squares(lag, lag)) for lag in steps]):
        return 1
    step = next(lag for lag in steps if medians[lag - 1] <= 1.1 * min(medians))
    rows = starts[starts < count - 8 * step]
    alike = kinds[rows] == kinds[rows + 8 * step]
    near, far = (squares(lag, 8 * step)[alike] for lag in (step, 8 * step))
    # Close pairs thin out with the lag in a series, but hardly within a sorted class.
    if len(near) < 30 or (far <= np.quantile(near, 0.2)).mean() > 0.2 * (0.7 - 3.5 / len(near) ** 0.5):
        return 1
    unrelated = np.median(compute_squared_norms(points[starts] - points[np.roll(starts, 1)]))
    lag = 2
    while lag * step < count // 2 and np.median(squares(lag * step, lag * step)) < 0.8 * unrelated:
        lag += 1 + lag // 4
    return lag * step
