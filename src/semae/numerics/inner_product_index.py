"""Maximum inner product search: exact among few rows, and through an inverted file (IVF) among many.

It does not use faiss's scan, which reads a list once per query. Here a list is one matrix product for all the
queries that probe it.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

import numpy as np

from semae.core.state import Storable
from semae.numerics.blocks import split_into_blocks
from semae.numerics.clustering import assign_to_centroids, fit_centroids
from semae.numerics.query_simulation import QuerySimulator
from semae.numerics.threads import map_in_threads_if_idle
from semae.numerics.top_k import find_top_k

MAX_EXACT_ROWS = 100_000
CALIBRATION_QUERY_COUNT, CALIBRATED_KS, TARGET_RECALL = 400, (10, 100, 1000), 0.975
MAX_PROBED_FRACTION = 0.25  # of the lists; past that, exact search is as fast
MAX_GROWTH = 1.25  # past this multiple of `clustered_row_count`, the rows are clustered again
MAX_BATCH_COUNT = 12  # additions that are calibrated separately
MIN_BATCH_ROWS = 100  # a smaller addition is calibrated together with the rows before it
Candidates = tuple[np.ndarray, np.ndarray, np.ndarray]  # query indexes, scores and row indexes


@dataclass
class InnerProductIndex(Storable):
    """With centroids, `rows` is sorted by inverted list, so that each list is contiguous."""

    rows: np.ndarray
    input_positions: np.ndarray | None = None  # each row's index in the order of addition
    centroids: np.ndarray | None = None
    list_starts: np.ndarray | None = None
    probe_counts: list[int] | None = None  # the number of lists to scan, for each of CALIBRATED_KS
    batch_starts: list[int] = field(default_factory=list)  # the first input position of each addition
    clustered_row_count: int = 0  # the number of rows when the centroids were computed

    def add_rows(self, new_rows: np.ndarray, simulators: list[QuerySimulator] | None) -> InnerProductIndex:
        """A new index. Queries from `simulators` decide how many lists it scans; None keeps it exact."""
        rows = np.concatenate([self.rows, new_rows]) if len(self.rows) else new_rows
        batch_starts = merge_smallest_batches([*self.batch_starts, len(self.rows)], len(rows))
        if simulators is None or len(rows) <= MAX_EXACT_ROWS:
            return InnerProductIndex(rows, batch_starts=batch_starts)
        positions = np.arange(len(rows))
        if self.input_positions is not None:
            positions[: len(self.rows)] = self.input_positions
        if self.centroids is None or len(rows) > MAX_GROWTH * self.clustered_row_count:
            list_count, clustered_row_count = round(2 * math.sqrt(len(rows))), len(rows)
            sample = np.random.default_rng(0).permutation(len(rows))[: 32 * list_count]
            list_ids = assign_to_centroids(rows, centroids := fit_centroids(rows[sample], list_count))
            batches, earlier_counts = list(pairwise([*batch_starts, len(rows)])), []
        else:
            centroids, clustered_row_count = self.centroids, self.clustered_row_count
            earlier_ids = np.repeat(np.arange(len(centroids)), self._list_sizes)
            list_ids = np.concatenate([earlier_ids, assign_to_centroids(new_rows, centroids)])
            batches, earlier_counts = [(len(self.rows), len(rows))], [self.probe_counts]
        nonempty_lists, list_ids = np.unique(list_ids, return_inverse=True)
        order = np.argsort(list_ids, kind="stable")
        index = InnerProductIndex(
            rows[order],
            positions[order],
            centroids[nonempty_lists],
            np.searchsorted(list_ids[order], np.arange(len(nonempty_lists) + 1)),
            batch_starts=batch_starts,
            clustered_row_count=clustered_row_count,
        )
        counts = list(
            map(index.count_required_probes, index.generate_calibration_queries(simulators, batches))
        )
        index.probe_counts = np.max([*counts, *earlier_counts], axis=0).tolist()
        return index

    def generate_calibration_queries(
        self, simulators: list[QuerySimulator], batches: list[tuple[int, int]]
    ) -> Iterator[np.ndarray]:
        """The training queries, and queries about each batch, since a batch may be of a new kind of item."""
        positions = self.input_positions
        assert positions is not None
        rng = np.random.default_rng(0)
        yield from (simulator.queries for simulator in simulators)
        for start, end in batches:
            is_in_batch = (positions >= min(start, end - MIN_BATCH_ROWS)) & (positions < end)
            items = self.rows[rng.choice(np.flatnonzero(is_in_batch), CALIBRATION_QUERY_COUNT)]
            yield from [simulator.simulate(items) for simulator in simulators] or [items]

    def count_required_probes(self, queries: np.ndarray) -> list[int]:
        """The number of lists that give `TARGET_RECALL`, for each of `CALIBRATED_KS`."""
        assert self.centroids is not None and self.list_starts is not None
        exact_rows = find_top_k(queries, self.rows, CALIBRATED_KS[-1])[1]
        list_ids = np.searchsorted(self.list_starts, exact_rows, "right") - 1
        list_ranks = np.take_along_axis(np.argsort(np.argsort(-queries @ self.centroids.T)), list_ids, axis=1)
        return [int(np.quantile(list_ranks[:, :k], TARGET_RECALL)) + 2 for k in CALIBRATED_KS]

    @cached_property
    def _list_sizes(self) -> np.ndarray:
        assert self.list_starts is not None
        return np.diff(self.list_starts)

    def search(self, queries: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        """Each query's k best scores and their input positions, descending."""
        if self.input_positions is None or self.probe_counts is None:
            return find_top_k(queries, self.rows, k)
        probe_count = [*self.probe_counts, len(self._list_sizes)][np.searchsorted(CALIBRATED_KS, k)]
        if probe_count > MAX_PROBED_FRACTION * len(self._list_sizes) or not len(queries):
            scores, indexes = find_top_k(queries, self.rows, k)
            return scores, self.input_positions[indexes]
        # Even the shortest lists must hold k rows between them.
        probe_count = max(probe_count, int(np.searchsorted(np.sort(self._list_sizes).cumsum(), k)) + 1)
        blocks = split_into_blocks(len(queries), max(probe_count, k), 2**18)
        results = [self.search_lists(queries[block], k, probe_count) for block in blocks]
        scores, positions = map(np.concatenate, zip(*results, strict=True))
        return scores, positions

    def search_lists(self, queries: np.ndarray, k: int, probe_count: int) -> tuple[np.ndarray, np.ndarray]:
        """A query's first lists give a threshold that k rows reach, and few in its other lists exceed."""
        assert self.centroids is not None and self.input_positions is not None
        list_ids = find_top_k(queries, self.centroids, probe_count)[1]
        sizes = self._list_sizes[list_ids]
        is_first = sizes.cumsum(axis=1) - sizes < 2 * k
        thresholds = np.full(len(queries), -np.inf, dtype=np.float32)
        best = select_best(self.scan_lists(queries, list_ids, is_first, thresholds, k), len(queries), k)
        candidates = [best, *self.scan_lists(queries, list_ids, ~is_first, best[1][k - 1 :: k], k)]
        _, scores, indexes = select_best(candidates, len(queries), k)
        return scores.reshape(-1, k), self.input_positions[indexes].reshape(-1, k)

    def scan_lists(
        self, queries: np.ndarray, list_ids: np.ndarray, mask: np.ndarray, thresholds: np.ndarray, k: int
    ) -> list[Candidates]:
        """The rows of `list_ids[mask]` that exceed their query's threshold and are in their list's top k."""
        assert self.list_starts is not None
        order, list_starts = np.argsort(list_ids[mask], kind="stable"), self.list_starts
        probe_queries, probe_lists = np.nonzero(mask)[0][order], list_ids[mask][order]

        def scan_probes(probes: np.ndarray) -> Candidates:
            query_indexes = probe_queries[probes]
            lists, first_probes, counts = np.unique(probe_lists[probes], True, return_counts=True)
            vectors, minimums = queries[query_indexes], thresholds[query_indexes, None]
            spans = np.column_stack(
                [list_starts[lists], list_starts[lists + 1], first_probes, first_probes + counts]
            )
            flat_indexes, values = [], []
            for row_start, row_end, probe_start, probe_end in spans.tolist():
                scores = vectors[probe_start:probe_end] @ self.rows[row_start:row_end].T
                is_candidate = scores > minimums[probe_start:probe_end]
                if np.count_nonzero(is_candidate) > 2 * k * len(scores):
                    is_candidate &= scores >= np.partition(scores, -k, axis=1)[:, -k, None]
                flat_indexes.append(is_candidate.ravel().nonzero()[0])
                values.append(scores.take(flat_indexes[-1]))
            row_starts, row_ends, probe_starts, _ = spans.repeat(list(map(len, flat_indexes)), axis=0).T
            probe_offsets, row_offsets = np.divmod(np.concatenate(flat_indexes), row_ends - row_starts)
            return (
                query_indexes[probe_starts + probe_offsets],
                np.concatenate(values),
                row_starts + row_offsets,
            )

        task_count = max(math.ceil(len(probe_queries) / 4096), 2 * (len(probe_queries) > 500))
        tasks = np.array_split(np.arange(len(probe_queries)), task_count) if task_count else []
        return map_in_threads_if_idle(scan_probes, tasks)


def merge_smallest_batches(batch_starts: list[int], row_count: int) -> list[int]:
    """Joins the two adjacent batches with the fewest rows, if there are more than `MAX_BATCH_COUNT`."""
    if len(batch_starts) <= MAX_BATCH_COUNT:
        return batch_starts
    bounds = np.array([*batch_starts, row_count])
    return np.delete(batch_starts, 1 + np.argmin(bounds[2:] - bounds[:-2])).tolist()


def select_best(candidates: list[Candidates], query_count: int, k: int) -> Candidates:
    """Each query's k best, in the order of the queries and then of descending score."""
    query_indexes, scores, row_indexes = map(np.concatenate, zip(*candidates, strict=True))
    order = np.argsort(-scores)
    order = order[np.argsort(query_indexes[order].astype(np.min_scalar_type(query_count)), kind="stable")]
    best = order[
        np.searchsorted(query_indexes[order], np.arange(query_count))[:, None] + np.arange(k)
    ].ravel()
    return query_indexes[best], scores[best], row_indexes[best]
