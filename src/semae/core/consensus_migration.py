"""Format 2's default detector as a special case of format 3's.

It had one distance, no guards and no vouching, and every row that it kept was a landmark. The numbers here
are the constants of that release, which its files did not hold.
"""

from typing import Any

import numpy as np


def tagged(tag: str, **state: Any) -> dict[str, Any]:
    return {"tag": tag, "state": state}


def consensus_from_2(node: dict[str, Any], arrays: dict[str, np.ndarray]) -> dict[str, Any]:
    """Known by its attributes, since a user's subclass has its own tag."""
    if not {"neighbours_", "pairs_", "pair_correlation_"} <= node["state"].keys():
        return node

    def added(values: Any) -> dict[str, str]:
        arrays[name := str(len(arrays))] = np.asarray(values)
        return {"array": name}

    old = dict(node["state"])
    modalities = {name: one["state"] for name, one in old.pop("neighbours_")["items"]}
    pairs = [one["state"] for one in old.pop("pairs_")]
    neighbours, landmarks, unusual = [], [], []
    for place, one in enumerate(modalities.values()):
        rows, embedding = arrays[one["rows"]["array"]], one["embedding"]
        width = len(arrays[embedding["state"]["units"]["array"]])
        is_position = embedding["state"]["least_length"] is None
        limits = np.full(width, 1e30 if is_position else 1e12)
        embedding["state"] |= {"origin": added(np.zeros(width)), "limits": added(limits), "knee": None}
        embedding["state"]["kind"] = "table" if is_position else "vector"
        index = tagged(
            "index",
            rows=one["rows"],
            searched=added(np.arange(len(rows))),
            axes=None,
            centroids=None,
            lists=None,
        )
        neighbours.append(
            [
                place,
                tagged("consensus.neighbours", columns=None, embedding=embedding, index=index, k=one["k"]),
            ]
        )
        if any(place in pair["modalities"] for pair in pairs):
            landmarks.append([place, tagged("consensus.landmarks", rows=one["rows"], rate=0.5)])
        unusual.append(
            tagged(
                "consensus.unusual",
                least_size=1.0,
                weights=added([1 / one["spread"], 0, 0, 0]),
                offset=one["mean"] / one["spread"],
                guard_levels=added(np.zeros(2)),
                contrast=float(np.clip(np.log(2**0.5 / one["mean"]), 0.02, 2)) if rows.any() else 0.02,
            )
        )

    codes = [
        tagged(
            "consensus.agreement", **{name: pair[name] for name in ("modalities", "coefficients", "offsets")}
        )
        for pair in pairs
    ]
    disagrees = [
        tagged(
            "consensus.disagrees",
            **{name: pair[name] for name in ("modalities", "mean", "spread")},
            separation=pair["separation"] if old["weighted"] else 2.0,
            typical=0.0,
            apart_mean=0.0,
            apart_spread=1.0,
        )
        for pair in pairs
    ]
    reference = tagged(
        "consensus.reference",
        neighbours={"items": neighbours},
        has=None,
        landmarks={"items": landmarks},
        pairs=codes,
    )
    evidence = tagged(
        "consensus.evidence",
        names=list(modalities),
        unusual=unusual,
        importance=added([one["state"]["contrast"] ** 0.7 if old["weighted"] else 1.0 for one in unusual]),
        unusual_correlation=old.pop("unusual_correlation_"),
        pairs=disagrees,
        pair_correlation=old.pop("pair_correlation_"),
        priors=tagged(
            "consensus.priors", all_unusual=-2.5, one_unusual=-5.0, swapped=0.0, ceiling=1e30, tempering=0.75
        ),
    )
    return node | {"state": old | {"reference_": reference, "evidence_": evidence, "held_out_": None}}
