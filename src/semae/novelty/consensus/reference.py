"""What some training rows say about a new one, in raw measures: one fold's model, or the final one."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from semae.core.state import Storable
from semae.data.dataset import Views, count_rows, present
from semae.novelty.consensus.agreement import Agreement, Components, Landmarks, cosine
from semae.novelty.consensus.neighbours import NeighborQueryResult, NeighborSearchConfig, Neighbours, marked
from semae.novelty.cross_fitting import Measures
from semae.numerics.blocks import split_into_blocks
from semae.numerics.threads import map_in_threads_if_idle

MIN_PAIR_ROWS = 12
MOST_PAIR_ROWS = 10_000  # per modality, to learn the codes from


def key(*modalities: int) -> str:
    """The name of a modality's measures, or a pair's."""
    return "+".join(map(str, modalities))


def sampled(has: np.ndarray, most: int, rng: np.random.Generator) -> np.ndarray:
    """`has` with `most` random rows left in each modality. Drawing them in one order makes them overlap."""
    if len(has) <= most:
        return has
    order, kept = rng.permutation(len(has)), has.copy()
    kept[order] &= has[order].cumsum(axis=0) <= most
    return kept


@dataclass
class Reference(Storable):
    neighbours: dict[int, Neighbours]  # by the modality's place; a fold may lack a rare one
    has: np.ndarray | None  # training rows x modalities; None in a model from before format 3
    landmarks: dict[int, Landmarks]
    pairs: list[Agreement]

    @classmethod
    def fit(
        cls, views: Views, has: np.ndarray, trusted: np.ndarray, plans: list[NeighborSearchConfig]
    ) -> Reference:
        """On the rows of each modality that `has` marks."""
        neighbours = {
            place: Neighbours.fit(view, has[:, place], trusted, plan)
            for place, (view, plan) in enumerate(zip(views.values(), plans, strict=True))
            if has[:, place].any()
        }
        return cls(neighbours, has, {}, [])

    def fit_pairs(self, components: int, ridge: float, seed: int) -> dict[str, np.ndarray]:
        """Returns the cosines of shuffled rows, for each pair."""
        assert self.has is not None
        rng = np.random.default_rng(seed)
        used = sampled(self.has, MOST_PAIR_ROWS, rng)
        varying = [place for place, one in self.neighbours.items() if one.varies]
        pairs = [
            list(pair)
            for pair in combinations(varying, 2)
            if used[:, pair].all(axis=1).sum() >= MIN_PAIR_ROWS
        ]
        sides = {}
        for place in sorted({place for pair in pairs for place in pair}):
            rows = marked(self.neighbours[place].index.rows, used[self.has[:, place], place])
            sides[place] = Components.fit(rows, components, ridge, rng)
            self.landmarks[place] = sides[place].landmarks
        shuffled = {}
        for pair in pairs:
            shared = [used[used[:, own], other] for own, other in (pair, pair[::-1])]
            agreement, shuffled[key(*pair)] = Agreement.fit(pair, [sides[one] for one in pair], shared, rng)
            self.pairs.append(agreement)
        return shuffled

    def keep_pairs(self, keys: set[str]) -> None:
        self.pairs = [pair for pair in self.pairs if key(*pair.modalities) in keys]
        self.landmarks = {place: self.landmarks[place] for pair in self.pairs for place in pair.modalities}

    def measure(self, views: Views) -> Measures:
        """NaN where a row lacks what a measure needs."""
        has, matrices = present(views), list(views.values())
        seen = {
            place: one.query_neighbors(marked(matrices[place], has[:, place]))
            for place, one in self.neighbours.items()
        }
        measures = {key(place): scattered(one.measures, has[:, place]) for place, one in seen.items()}
        if not self.pairs:
            return measures
        places = np.where(has, has.cumsum(axis=0) - 1, -1)
        most = max(len(one.rows) for one in self.landmarks.values())
        blocks = map_in_threads_if_idle(
            lambda rows: self.compare(seen, places[rows]), split_into_blocks(count_rows(views), most, 2**18)
        )
        compared = np.concatenate(blocks, axis=1)
        return measures | {key(*pair.modalities): one for pair, one in zip(self.pairs, compared, strict=True)}

    def compare(self, seen: dict[int, NeighborQueryResult], places: np.ndarray) -> np.ndarray:
        """Pairs x rows x (cosine, apartness, doubt). `places` has the rows' places in `seen`, or -1."""
        # A row that lacks a modality goes through as that modality's last row, and is blanked at the end.
        rows = {one: seen[one].take(places[:, one]) for one in self.landmarks if len(seen[one].embedded)}
        kernels = {one: self.landmarks[one].kernel(rows[one].embedded) for one in rows}
        result = np.full((len(self.pairs), len(places), 3), np.nan)
        for found, pair in zip(result, self.pairs, strict=True):
            if (both := (places[:, pair.modalities] >= 0).all(axis=1)).any():
                first, second = pair.modalities
                found[:, 0] = cosine(pair.code(first, kernels[first]), pair.code(second, kernels[second]))
                if self.has is not None:
                    found[:, 1:] = np.fmax(self.apart(rows, first, second), self.apart(rows, second, first))
                found[~both] = np.nan
        return result

    @cached_property
    def _links(self) -> tuple[list[np.ndarray], np.ndarray]:
        """The training row behind each row of a modality, and each training row's place in each modality."""
        assert self.has is not None
        return [np.flatnonzero(one) for one in self.has.T], np.where(
            self.has, self.has.cumsum(axis=0) - 1, -1
        )

    def apart(self, rows: dict[int, NeighborQueryResult], first: int, second: int) -> np.ndarray:
        """How far a row's neighbours in one modality lie from it in the other.

        The first column is 0 if one of them is as near as its own neighbours there, and 1 if none is nearer
        than a random row. The second is the doubt that is left: 0 if that nearness is too great to be chance.
        Unlike the codes, these know every training row, so they speak for rare kinds.
        """
        training_rows, places = self._links
        partners, own = places[training_rows[first][rows[first].nearest], second], rows[second]
        squares = self.neighbours[second].index.compute_squared_distances(own.embedded, partners)
        near, random = own.measures[:, 0], np.hypot(own.measures[:, 3], 1)
        apart = (np.sqrt(np.fmin.reduce(squares, axis=1)) - near) / np.maximum(random - near, 0.3 * random)
        vouching = (2 - 20 * apart).clip(0, 1) * (4 - 5 * near / random).clip(0, 1)
        return np.column_stack([apart.clip(-1, 2), 1 - vouching])


def scattered(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """`values` at the marked rows, and NaN elsewhere."""
    result = np.full((len(rows), *values.shape[1:]), np.nan, dtype=values.dtype)
    result[rows] = values
    return result
