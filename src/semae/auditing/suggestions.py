"""The rows whose modality would fit a mismatch."""

import numpy as np

from semae.data.dataset import Views, present, take
from semae.novelty.mismatches import Mismatches, embedded
from semae.novelty.unsupervised_scoring import UnsupervisedScores
from semae.numerics.blocks import split_into_blocks
from semae.numerics.rows import normalize_rows
from semae.numerics.top_k import find_top_k

MOST_OFFERS = 20_000


def better_fits(views: Views, pile: UnsupervisedScores, found: Mismatches, seed: int) -> np.ndarray:
    """For each mismatch, the row whose odd modality fits its other ones best; else -1.

    Swaps come in twos, so another mismatch is preferred, and the more so if it would gain by the exchange.
    """
    has, best = present(views), np.full(len(found.flagged), -1)
    for place in np.unique(found.modality[found.flagged]):
        is_odd = found.flagged & (found.modality == place)
        rows, others = np.flatnonzero(is_odd), np.flatnonzero(has[:, place] & ~is_odd)
        others = np.random.default_rng(seed).permutation(others)[:MOST_OFFERS]
        wanted, offered = codes(take(views, rows), pile, place)
        scores, partners = find_top_k(np.hstack([wanted, offered]), np.hstack([offered, wanted]) / 2, 2)
        is_other = partners != np.arange(len(rows))[:, None]
        pick = np.arange(len(rows)), is_other.argmax(axis=1)
        is_exchange = is_other[pick] & (scores[pick] > usual_fit(pile, place))
        best[rows] = rows[partners[pick]]
        if not is_exchange.all():
            fitting = find_top_k(wanted[~is_exchange], codes(take(views, others), pile, place)[1], 1)[1]
            best[rows[~is_exchange]] = others[fitting[:, 0]]
    return best


def usual_fit(pile: UnsupervisedScores, place: int) -> float:
    """The low end of what true pairs reach."""
    pairs = [pair for pair in pile.model.evidence_.pairs if place in pair.modalities]
    return sum(pair.separation**2 * (pair.mean - pair.spread) for pair in pairs)


def codes(views: Views, pile: UnsupervisedScores, place: int) -> tuple[np.ndarray, np.ndarray]:
    """What a row's other modalities ask of this one, and what it offers. Their product sums cosines."""
    reference, n_rows = pile.model.reference_, len(present(views))
    blocks = []
    for block in split_into_blocks(n_rows, 1, 2000):
        rows = np.arange(n_rows)[block]
        kernels = {
            one: marks.kernel(embedded(views, pile, one, rows)) for one, marks in reference.landmarks.items()
        }
        wanted, offered = [], []
        for agreement, pair in zip(reference.pairs, pile.model.evidence_.pairs, strict=True):
            if place in pair.modalities:
                other = sum(pair.modalities) - place
                weight = pair.separation**2 * present(take(views, block))[:, other, None]
                wanted.append(weight * normalize_rows(agreement.code(other, kernels[other])))
                offered.append(normalize_rows(agreement.code(place, kernels[place])))
        blocks.append([np.hstack(wanted), np.hstack(offered)])
    wanted, offered = np.concatenate(blocks, axis=1).astype(np.float32)
    return wanted, offered
