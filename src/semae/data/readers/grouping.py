"""Which modality each of a table's feature columns belongs to."""

import re
from collections.abc import Collection
from typing import Any

from semae.core.errors import SemaeError, listed
from semae.data.column_type import key
from semae.data.readers.hints import Hints, as_list, fits

NUMBERED = re.compile(r"(.*?[^\W\d_].*?)[\W_]*?(\d+)[\W_]*", re.DOTALL)
FIRST_WORD = re.compile(r"([^\W\d_][^\W_]*?)(?:[\W_].*|\d+)", re.DOTALL)
Groups = dict[str, list[str]]


def first_word(name: str) -> str:
    found = FIRST_WORD.fullmatch(key(name))
    return found[1] if found else key(name)


def families(features: list[str]) -> Groups:
    """Such as text_0, text_1. A few numbers that do not count up, as in pm10 and pm25, are chance."""
    numbers: dict[str, dict[str, int]] = {}
    for column in features:
        if found := NUMBERED.fullmatch(key(column)):
            numbers.setdefault(found[1], {})[column] = int(found[2])
    kept = {
        stem: list(members)
        for stem, members in numbers.items()
        if len(members) >= 4 or sorted(members.values()) in ([0, 1], [1, 2], [0, 1, 2], [1, 2, 3])
    }
    short = {stem: first_word(members[0]) for stem, members in kept.items()}
    counts = list(short.values())
    return {
        short[stem] if counts.count(short[stem]) == 1 else stem: members for stem, members in kept.items()
    }


def by_names(features: list[str], vectors: set[str], hints: Hints, has_others: bool = False) -> Groups:
    """A column of vectors and a family are each a modality, and so is a prefix that was asked for."""
    owner = {column: name for name, members in families(features).items() for column in members}
    asked = set(map(key, [*(hints.modalities or []), *(hints.widths or [])])) - {*owner.values(), "other"}
    if asked := asked - set(map(key, vectors)):
        owner |= {column: word for column in features if (word := first_word(column)) in asked}
    owner |= {column: column for column in vectors}
    rest = "other" if owner or has_others or "other" in (hints.widths or ()) else "features"
    groups: Groups = {}
    for column in sorted(features, key=lambda column: column not in owner):
        groups.setdefault(owner.get(column, rest), []).append(column)
    return groups


def by_option(features: list[str], patterns: Any, modality: str) -> list[str]:
    exact = {key(column): column for column in features}
    found: list[str] = []
    for pattern in map(key, as_list(patterns)):
        hits = [exact[pattern]] if pattern in exact else [one for one in features if fits(one, pattern)]
        if not hits:
            raise SemaeError(
                f"no column {pattern!r} for modality {modality!r}; there are {listed(features)}."
            )
        found += hits
    return list(dict.fromkeys(found))


def by_model(
    features: list[str], vectors: set[str], hints: Hints, modality: str | None, taken: Collection[str]
) -> Groups:
    """The model's columns by name, and by position where it knows none."""
    assert hints.widths is not None
    expected = [name for name in hints.widths if key(name) == key(modality or name) and name not in taken]
    there = {key(column): column for column in features}
    groups = {
        name: found
        for name in expected
        if (found := [there[key(one)] for one in hints.known_columns.get(name, ()) if key(one) in there])
    }
    grouped = {column for group in groups.values() for column in group}
    rest = [column for column in features if column not in grouped]
    if modality:
        return groups or ({} if modality in taken else {modality: rest})
    others = {
        name: group
        for name, group in by_names(rest, vectors & set(rest), hints).items()
        if name not in groups
    }
    known = {name: others[one] for name in expected for one in others if key(one) == key(name)}
    if len(expected) == 1 and not groups and not known and expected[0] not in hints.known_recipes:
        return {expected[0]: rest}
    # A modality may be left out, but a misspelt one must not pass for that.
    return groups | (known if len(groups | known) == len(expected) else others)
