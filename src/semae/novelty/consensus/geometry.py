"""What kind of space a modality's rows live in, judged from normal rows alone."""

from dataclasses import dataclass

import numpy as np

from semae.novelty.columns import ColumnScales, sample_of

MIN_DESCRIPTOR_WIDTH, MIN_VECTOR_WIDTH = 8, 65


@dataclass(frozen=True)
class Geometry:
    """A "table" has columns of unlike kinds, and a "descriptor" has columns that are distributed alike. In
    both, each column may have its own unit and origin. A "vector" has many columns that share the two."""

    kind: str
    power: float = 1.0  # evens out the skew of a vector's coordinates

    @classmethod
    def of(cls, rows: np.ndarray, directional: bool) -> Geometry:
        sample = sample_of(rows)
        columns = ColumnScales.fit(sample)
        varies = columns.varies
        extent, spread = (columns.high - columns.low)[varies], columns.spread[varies]
        if (
            directional
            and len(extent) >= MIN_VECTOR_WIDTH
            and np.ptp(np.log10(np.quantile(extent, [0.25, 0.9]))) < 1
        ):
            scaled = sample[:, varies] / extent
            mean, deviation = scaled.mean(axis=0), scaled.std(axis=0)
            # An origin at the rows' centre, or far from all of them, is one that somebody moved.
            if 0.03 < np.median(np.abs(mean) / deviation) < 10:
                standard = (scaled - mean) / deviation
                skew = np.median(np.einsum("ij,ij,ij->j", standard, standard, standard)) / len(standard)
                return cls("vector", float(np.clip(1 - skew / 2, 0.5, 1)))
        is_flag = (columns.centre == columns.low) | (columns.centre == columns.high)
        is_alike = len(extent) >= MIN_DESCRIPTOR_WIDTH and np.log(spread / extent).std() < 0.55
        return cls("descriptor" if is_alike and is_flag[varies].mean() < 0.5 else "table")
