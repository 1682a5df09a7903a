"""Rows that repeat another, as a whole or in one modality, where chance does not explain it."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np

from semae.auditing.findings import Finding
from semae.auditing.near_copies import is_detailed, with_near_copies
from semae.data.dataset import Views, count_rows
from semae.novelty.sample_groups import is_frequent_value, sketch
from semae.numerics.row_hashing import hash_rows

WIDE = 32  # columns; a narrower modality is often shared on purpose
TRIED_COLUMNS = 12
MANY, PLACEHOLDER = 5, 15  # rows that share a modality


@dataclass
class Repeats:
    modality: str | None  # None for whole rows
    groups: np.ndarray  # per row, a number from 0 that it shares with its copies
    is_unusual: np.ndarray  # per row; otherwise a copy only matters across a split
    sizes: np.ndarray  # per row, how many different rows its group has

    def shared_by(self, count: int) -> np.ndarray:
        """Rows whose modality repeats unusually, in at least so many different rows."""
        return self.is_unusual & (self.sizes >= count)

    def originals(self, precedence: np.ndarray) -> np.ndarray:
        """For each row, the first of its group among those with the lowest `precedence`."""
        order = np.argsort(precedence, kind="stable")
        return order[np.unique(self.groups[order], return_index=True)[1]][self.groups]


def find_repeats(cells: Views, features: Views, media: Collection[str]) -> Iterator[Repeats]:
    """Whole rows come first. `cells` are the values as given, and `media` names the pictures and sounds."""
    sketches = {name: sketch(view, place) for place, (name, view) in enumerate(features.items())}
    rows = np.arange(count_rows(cells))

    def copies(names: list[str], every_row: bool) -> np.ndarray:
        matrices = [cells[name] for name in names]
        groups = np.unique(hash_rows(matrices), return_inverse=True)[1]
        if collide_by_chance(matrices, groups):
            return rows
        if not is_detailed(matrices):
            return groups
        return with_near_copies(groups, np.sum([sketches[name] for name in names], axis=0), every_row)

    whole = copies(list(cells), every_row=True)
    yield Repeats(None, whole, np.ones(len(rows), dtype=bool), np.ones(len(rows)))
    for name, view in cells.items():
        if len(cells) > 1 and (view.shape[1] >= WIDE or name in media):
            absent = np.isnan(features[name][:, 0])
            groups = np.where(absent, len(rows) + rows, copies([name], every_row=name in media))
            yield unusual_repeats(name, groups, whole, absent, name in media)


def placeholders(repeats: list[Repeats]) -> np.ndarray:
    """Rows to learn nothing from, unless they are most of the pile."""
    marks = np.any([one.shared_by(MANY) for one in repeats], axis=0)
    return marks & (marks.mean() < 0.5)


def copy_findings(repeats: list[Repeats], split: np.ndarray | None) -> tuple[list[Finding], list[Finding]]:
    """Those that say more about a row than a mismatch would, and those that say less."""
    rows = np.arange(len(repeats[0].groups))
    stage = 0 * rows if split is None else 1 * (split != "train") + (split == "test")
    leaks, weighty, slight = [], [], []
    for one in repeats:
        originals, is_placeholder = one.originals(stage), one.shared_by(PLACEHOLDER)
        details = {"modality": np.full(len(rows), one.modality, dtype=object), "original": originals}
        copies = (one.is_unusual & (originals != rows)) | is_placeholder
        is_weighty = one.shared_by(MANY) | (one.modality is None)
        leaks.append(Finding("leak", (stage[originals] < stage) & ~is_placeholder, details))
        weighty.append(Finding("duplicate", copies & is_weighty, details))
        slight.append(Finding("duplicate", copies & ~is_weighty, details))
    return leaks + weighty, slight


def unusual_repeats(
    name: str, groups: np.ndarray, whole: np.ndarray, absent: np.ndarray, is_media: bool
) -> Repeats:
    """Five captions for every photo are a design, and one photo under 200 captions is a placeholder."""
    distinct = np.unique(whole, return_index=True)[1]
    counts = np.bincount(groups[distinct[~absent[distinct]]], minlength=groups.max() + 1)
    usual = np.quantile(counts[counts > 0], 0.98, method="lower") if counts.any() else 1
    is_unusual = counts[groups] > (4 * usual if usual > 1 else 1)
    # A shared title or a common state is no leak, but a photo on both sides of a split is.
    matters = is_unusual | (is_media & ~is_frequent_value(counts[groups], len(groups)))
    alone = groups.max() + 1 + np.arange(len(groups))
    return Repeats(
        name, np.unique(np.where(matters, groups, alone), return_inverse=True)[1], is_unusual, counts[groups]
    )


def collide_by_chance(matrices: list[np.ndarray], groups: np.ndarray) -> bool:
    """In a coarse table, where equal rows are bound to occur, more rows differ in just one column."""
    n_repeated = int((np.bincount(groups) > 1).sum())
    if not n_repeated:
        return False
    distinct = np.unique(groups, return_index=True)[1]
    parts = [matrix[distinct] for matrix in matrices]
    varying = [
        (part, one) for part in parts for one in np.flatnonzero(np.fmax.reduce(part) > np.fmin.reduce(part))
    ]
    siblings = []
    for part, column in varying[:: 1 + len(varying) // TRIED_COLUMNS]:
        values, part[:, column] = part[:, column].copy(), 0
        siblings.append(len(distinct) - len(np.unique(hash_rows(parts))))
        part[:, column] = values
    return not siblings or float(np.median(siblings)) >= n_repeated / 4
