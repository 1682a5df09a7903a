"""The default retriever for pairs without labels."""

from dataclasses import dataclass
from functools import cache, partial
from itertools import combinations
from typing import Any, ClassVar

import numpy as np

from semae.core.errors import SemaeError, check_number
from semae.core.state import learned
from semae.data.dataset import Views, count_rows, take
from semae.numerics.blocks import split_into_blocks
from semae.numerics.folds import draw_fold_masks
from semae.numerics.row_hashing import hash_rows
from semae.numerics.threads import map_in_threads
from semae.retrieval.kernel_cca.components import Components
from semae.retrieval.kernel_cca.match import HubnessCorrectedSimilarity, directions, share_a_space
from semae.retrieval.kernel_cca.trial import PairCrossValidator
from semae.retrieval.model import RetrievalModel
from semae.retrieval.tuning import Settings, choices, coordinate_search
from semae.training.context import Context

PER_MODALITY = ("rows", "sharpness")
LIMITS = {"ridge": (1e-7, 1e3), "power": (0, 50), "temperature": (0, 100), "blend": (0, 1)}
# A modality's kernel is chosen on fewer rows and components than the model gets.
KERNEL_SEARCH_ROWS, SCOUTED_COMPONENTS, KERNEL_SEARCH_RIDGES = 1000, 192, (1e-4, 1e-3, 1e-2)
N_FOLDS, LEAST_ROWS = 4, 40
MOST_REPEATS = 10  # on average; a modality that repeats more is a category
WIDEST = 2048  # columns of all pairs' codes


@dataclass(kw_only=True)
class KernelCCA(RetrievalModel):
    """Kernel canonical correlation for each pair of modalities, with settings chosen on training rows.

    An embedding has a block of columns for each pair, which is zero if the modality is not in it. Two
    modalities then meet in their own block alone.
    """

    ALGORITHM_VERSION = 1

    needs_labels: ClassVar[bool] = False
    tunes_itself: ClassVar[bool] = True
    preset: ClassVar[str] = "pairs"

    rows: Any = ("root", "raw", "standard")
    sharpness: Any = (0.5, 0.15, 1.5)
    ridge: Any = (1e-3, 3e-4, 1e-4, 3e-5, 1e-5, 3e-3, 1e-2)
    power: Any = (2, 1, 4, 8)
    temperature: Any = (1, 0.5, 0)
    blend: Any = (0.8, 1, 0.6, 0.4, 0.2, 0)
    code: int = 256
    components: int = 768
    landmarks: int = 2000

    encoders_: dict[str, Components] = learned()
    matches_: list[HubnessCorrectedSimilarity] = learned()  # in the order of `combinations`
    code_widths_: list[int] = learned()
    block_widths_: list[int] = learned()

    def facts(self) -> dict[str, Any]:
        return {"chosen": self._chosen}

    def options(self) -> dict[str, list[Any]]:
        check_number("landmarks", self.landmarks, 10, 20_000, whole=True)
        check_number("components", self.components, 1, 4096, whole=True)
        check_number("code", self.code, 1, whole=True)
        options = {name: [getattr(self, name)] for name in (*PER_MODALITY, *LIMITS)} | choices(self)
        for name, limits in LIMITS.items():
            for value in options[name]:
                check_number(name, value, *limits)
        return options

    def fit(self, views: Views, labels: np.ndarray, context: Context) -> None:
        options, rng = self.options(), np.random.default_rng(context.seed)
        insists = min(options["blend"]) > 0
        if insists and len({view.shape[1] for view in views.values()}) == len(views):
            raise SemaeError("A blend above 0 needs two modalities of one width, which share a space.")
        order = rng.permutation(count_rows(views))[: self.landmarks]
        sample, pairs = take(views, order), list(combinations(views, 2))
        held = held_out(sample, None if context.groups is None else context.groups[order], rng)
        self._chosen = self.kernels(take(sample, slice(KERNEL_SEARCH_ROWS)), options, held)
        fitted = map_in_threads(
            lambda name: Components.fit(name, sample[name], self.components, **self._chosen[name]), views
        )
        encoders = dict(zip(views, fitted, strict=True))
        components = {name: encoders[name](sample[name]) for name in views}
        moments = moments_of(views, encoders) if len(order) < count_rows(views) else {}
        options = {name: options[name] for name in LIMITS}
        if not held and len(options["temperature"]) > 1:
            options["temperature"] = [min(options["temperature"])]  # a few rows cannot tell what is a hub
        options["code"] = [min(self.code, max(16, WIDEST // len(pairs)))]

        projections: dict[str, list[np.ndarray]] = {name: [] for name in views}
        self.matches_, self.code_widths_, self.block_widths_ = [], [], []
        for pair in pairs:
            first, second = (sample[name] for name in pair)
            is_shared = pair in context.shared_spaces or share_a_space(first, second)
            is_shared |= insists and first.shape[1] == second.shape[1]
            features = [directions(one) if is_shared else one[:, :0] for one in (first, second)]
            trial = PairCrossValidator([components[name] for name in pair], features, held, moments.get(pair))
            chosen = coordinate_search(options | ({} if is_shared else {"blend": [0]}), trial.merit)
            sides, match = trial.fitted(trial.whole, np.ones(len(order), dtype=bool), chosen)
            for name, projection in zip(pair, sides, strict=True):
                projections[name].append(projection)
            self.matches_.append(match)
            self.code_widths_.append(sides[0].shape[1])
            self.block_widths_.append(match(0, sides[0][:1], features[0][:1]).shape[1])
            self._chosen["+".join(pair)] = chosen | {"code": sides[0].shape[1]}
        self.encoders_ = {name: encoders[name].followed_by(np.hstack(projections[name])) for name in views}

    def kernels(self, sample: Views, options: dict[str, list[Any]], held: list[np.ndarray]) -> Settings:
        """Each modality's in turn, by how well it then matches the next one."""
        options, names = {name: options[name] for name in PER_MODALITY}, list(sample)
        held = [one[:KERNEL_SEARCH_ROWS] for one in held]
        chosen = {name: {setting: values[0] for setting, values in options.items()} for name in names}

        @cache
        def components(name: str, **settings: Any) -> np.ndarray:
            return Components.fit(name, sample[name], SCOUTED_COMPONENTS, **settings)(sample[name])

        def merit(name: str, partner: np.ndarray, settings: Settings) -> float:
            trial = PairCrossValidator([components(name, **settings), partner], [partner[:, :0]] * 2, held)
            plain = {"power": 2, "code": 64, "blend": 0, "temperature": 0}
            return max(trial.merit(plain | {"ridge": ridge}) for ridge in KERNEL_SEARCH_RIDGES)

        for name, other in zip(names, [*names[1:], names[0]], strict=True) if held else ():
            chosen[name] = coordinate_search(
                options, partial(merit, name, components(other, **chosen[other]))
            )
        return chosen

    def embed(self, modality: str, rows: np.ndarray) -> np.ndarray:
        codes, blocks = self.encoders_[modality](rows), []
        for pair, match, code, width in zip(
            combinations(self.encoders_, 2), self.matches_, self.code_widths_, self.block_widths_, strict=True
        ):
            if modality in pair:
                features = directions(rows) if match.weights[1] else rows[:, :0]
                blocks.append(match(pair.index(modality), codes[:, :code], features))
                codes = codes[:, code:]
            else:
                blocks.append(np.zeros((len(rows), width), dtype=np.float32))
        return np.hstack(blocks)


def held_out(sample: Views, groups: np.ndarray | None, rng: np.random.Generator) -> list[np.ndarray]:
    """No folds where rows are too few to choose by. A photo's captions stay together, as a group does."""
    n_rows = count_rows(sample)
    if groups is None:
        keys = [np.unique(hash_rows([view]), return_inverse=True)[1] for view in sample.values()]
        groups = min((one for one in keys if one.max() >= n_rows / MOST_REPEATS), key=np.max, default=None)
    if n_rows < LEAST_ROWS or (groups is not None and len(np.unique(groups)) < N_FOLDS):
        return []
    masks = [
        one
        for one in draw_fold_masks(n_rows, N_FOLDS, groups, rng)
        if 0 < one[:KERNEL_SEARCH_ROWS].mean() < 0.9
    ]
    return masks[: 2 if n_rows >= KERNEL_SEARCH_ROWS else N_FOLDS]


def moments_of(
    views: Views, encoders: dict[str, Components]
) -> dict[tuple[str, str], tuple[np.ndarray, int]]:
    """For each pair, the sum of outer products of its joined components over all rows, and their number."""
    ends = np.cumsum([one.axes.shape[1] for one in encoders.values()])
    total, places = (
        np.zeros((ends[-1], ends[-1])),
        dict(zip(views, np.split(np.arange(ends[-1]), ends), strict=False)),
    )
    for block in split_into_blocks(count_rows(views), ends[-1], 2**23):
        joined = np.hstack([encoders[name](view[block]) for name, view in views.items()])
        total += joined.T @ joined
    columns = {pair: np.r_[places[pair[0]], places[pair[1]]] for pair in combinations(views, 2)}
    return {pair: (total[np.ix_(own, own)], count_rows(views)) for pair, own in columns.items()}
