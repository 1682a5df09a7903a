"""The default detector."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from semae.core.errors import SemaeError, check_number, listed
from semae.core.state import learned
from semae.data.dataset import Rows, Views, count_rows, present, take
from semae.novelty.consensus.evidence import ScoreCombiner
from semae.novelty.consensus.geometry import Geometry
from semae.novelty.consensus.known_anomaly_score import KnownAnomalyScorer
from semae.novelty.consensus.neighbours import NeighborSearchConfig, marked
from semae.novelty.consensus.odds import HypothesisLogOdds
from semae.novelty.consensus.reference import Reference, key, sampled
from semae.novelty.cross_fitting import CrossFittedModel, HeldOut, Measures, merged
from semae.novelty.model import Evaluation, Expectation
from semae.novelty.sample_groups import Dependence
from semae.numerics.blocks import split_into_blocks
from semae.numerics.folds import get_fold_masks
from semae.numerics.l2_index import MAX_EXACT_ROWS
from semae.numerics.threads import count_available_cores, map_in_threads, map_in_threads_if_idle
from semae.training.context import Context

MAX_MODALITIES = 32
MIN_MODALITY_ROWS = 5
# Log-odds that a swap gains: where the known novelties are swaps, and lest a known kind crowd swaps out.
SWAPS_SHOWN, SWAPS_BESIDE_KNOWN = 0.4, 0.8
LEAST_PER_CORE = 256  # rows to score
SIDE_BY_SIDE_VALUES = 2**24  # past this, folds take turns, to save memory


@dataclass(kw_only=True)
class Consensus(CrossFittedModel):
    """Asks whether each modality is near training rows, and whether the modalities agree with each other."""

    ALGORITHM_VERSION = 1

    handles_missing: ClassVar[bool] = True
    has_expectations: ClassVar[bool] = True
    needs_folds: ClassVar[bool] = True
    learns_novelties: ClassVar[bool] = True
    min_rows: ClassVar[int] = MIN_MODALITY_ROWS
    exact_rows: ClassVar[int] = MAX_EXACT_ROWS

    neighbours: int = 5
    components: int = 128
    ridge: float = 0.3
    max_rows: int | None = None
    directional: bool = True
    agreement: bool = True
    weighted: bool = True

    reference_: Reference = learned()
    evidence_: ScoreCombiner = learned()
    likeness_: KnownAnomalyScorer | None = field(default=None, init=False, repr=False, compare=False)

    def check(self, views: Views) -> None:
        check_number("neighbours", self.neighbours, 1, 1000, whole=True)
        check_number("components", self.components, 1, 1000, whole=True)
        check_number("ridge", self.ridge, 1e-2)
        if self.max_rows is not None:
            check_number("max_rows", self.max_rows, 16, whole=True)
        if len(views) > MAX_MODALITIES:
            raise SemaeError(f"There are {len(views)} modalities; the limit is {MAX_MODALITIES}. Join some.")
        if reserved := {"unusual", "disagrees"} & set(views):
            raise SemaeError(f"{listed(reserved)} names a column of the explanation; rename that modality.")
        for name, count in zip(views, present(views).sum(axis=0), strict=True):
            if count < MIN_MODALITY_ROWS:
                raise SemaeError(
                    f"Modality {name!r} is in {count} training rows; it needs {MIN_MODALITY_ROWS}."
                )

    def fit(self, views: Views, context: Context) -> None:
        has, seed = present(views), context.seed
        self.check(views)
        folds = Dependence.of(views).folds(seed) if context.folds is None else context.folds
        learned_from, trusted = context.unsuspected(len(has)), context.trusted(len(has))
        # A rare modality has no row to spare.
        learned_from |= has[:, has[learned_from].sum(axis=0) < 2 * MIN_MODALITY_ROWS].any(axis=1)

        def plan(name: str) -> NeighborSearchConfig:
            rows = marked(views[name], ~np.isnan(views[name][:, 0]))
            geometry = Geometry("table") if name in context.tables else Geometry.of(rows, self.directional)
            return NeighborSearchConfig.of(
                rows, geometry, self.neighbours, self.max_rows, self.exact_rows, seed
            )

        width = sum(view.shape[1] for view in views.values())
        is_small = len(has) * width <= SIDE_BY_SIDE_VALUES and len(has) <= MAX_EXACT_ROWS
        mapped: Any = map_in_threads if is_small else map
        plans = list(mapped(plan, views))

        def reference(rows: np.ndarray) -> tuple[Reference, dict[str, np.ndarray]]:
            kept = sampled(
                has & (rows & learned_from)[:, None], self.max_rows or len(has), np.random.default_rng(seed)
            )
            fitted = Reference.fit(views, kept, trusted, plans)
            return fitted, fitted.fit_pairs(self.components, self.ridge, seed) if self.agreement else {}

        def step(held: np.ndarray) -> Any:
            """Measures of a fold, or with no row held the final reference."""
            fitted, shuffled = reference(~held)
            rows = np.flatnonzero(held)
            blocks = [rows[block] for block in split_into_blocks(len(rows), width)]
            return [(one, fitted.measure(take(views, one))) for one in blocks] or (fitted, shuffled)

        masks = [*get_fold_masks(folds), np.zeros(len(has), dtype=bool)]
        *parts, (self.reference_, shuffled) = mapped(step, masks)
        measures = merged((block for fold in parts for block in fold), len(has))
        usual = {name: marked(values, learned_from) for name, values in measures.items()}
        usual = {name: values for name, values in usual.items() if not np.isnan(values[:, 0]).all()}
        for place, name in enumerate(views):
            if key(place) not in usual:
                raise SemaeError(
                    f"All training rows with modality {name!r} belong together (one group, one stretch of "
                    "time or copies of one row), so nothing shows how far new ones may lie. Add rows or "
                    "leave it out."
                )
        self.evidence_ = ScoreCombiner.fit(list(views), self.reference_, usual, shuffled, self.weighted)
        self.reference_.keep_pairs({key(*pair.modalities) for pair in self.evidence_.pairs})
        self.likeness_, held_out = None, {"z": self.evidence_.z_scores(measures).astype(np.float32)}
        if context.novelties is not None and count_rows(examples := self.without_swaps(context.novelties)):
            self.likeness_, held_out["known"] = KnownAnomalyScorer.fit(
                self.reference_, examples, views, measures, self.evidence_.importance, folds, learned_from
            )
        self.held_out_ = HeldOut.of(views, held_out)

    def without_swaps(self, novelties: Views) -> Views:
        """The parts of a known mismatch are normal, so it only shows that swaps are likely."""
        is_swap = self.odds(self.measure(novelties)).is_swap()
        are_swaps = is_swap.mean() >= 0.5
        self.evidence_.priors.swapped += SWAPS_SHOWN if are_swaps else SWAPS_BESIDE_KNOWN
        return take(novelties, ~is_swap & ~are_swaps)

    def facts(self) -> dict[str, Any]:
        names = self.evidence_.names
        modalities = {
            names[place]: {
                "geometry": one.embedding.kind,
                "rows": len(one.index.rows),
                "search": "every row" if one.index.centroids is None else "inverted lists",
                "search_width": (one.index.rows if one.index.axes is None else one.index.axes).shape[1],
            }
            for place, one in self.reference_.neighbours.items()
        }
        pairs = {
            "+".join(names[place] for place in pair.modalities): round(pair.separation, 2)
            for pair in self.evidence_.pairs
        }
        return {"kept": modalities, "pair_separation": pairs}

    def measure(self, views: Views) -> Measures:
        def z_scores(rows: slice) -> Measures:
            raw = self.reference_.measure(block := take(views, rows))
            known = {"known": self.likeness_.z_scores(self.reference_, block, raw)} if self.likeness_ else {}
            return {"z": self.evidence_.z_scores(raw)} | known

        count = count_rows(views)
        uses_faiss = any(one.index.centroids is not None for one in self.reference_.neighbours.values())
        share = (
            count if uses_faiss else max(LEAST_PER_CORE, -(-count // count_available_cores()))
        )  # it has threads
        blocks = map_in_threads_if_idle(z_scores, split_into_blocks(count, 1, share))
        return {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}

    def odds(self, measures: Measures, pattern: np.ndarray | None = None) -> HypothesisLogOdds:
        odds = self.evidence_.odds(measures["z"], pattern)
        if self.likeness_:
            odds.add_known_kind(self.likeness_.pooled(measures["known"], pattern))
        return odds

    def judge(self, measures: Measures) -> Evaluation:
        return self.odds(measures).evaluation(self.evidence_.names)

    def held_out_odds(self, rows: Rows = slice(None), pattern: np.ndarray | None = None) -> HypothesisLogOdds:
        assert self.held_out_ is not None
        return self.odds(take(self.held_out_.measures, rows), pattern)

    def held_out_scores(self, rows: Rows, pattern: np.ndarray) -> np.ndarray:
        return self.held_out_odds(rows, pattern).score()

    def expected(self, name: str, rows: np.ndarray) -> Expectation:
        return self.reference_.neighbours[self.evidence_.names.index(name)].expected(rows)
