"""k-means, the coarse quantizer of both inverted file indexes."""

import numpy as np

from semae.numerics.blocks import split_into_blocks
from semae.numerics.projection import project_rows


def fit_centroids(sample: np.ndarray, count: int) -> np.ndarray:
    import faiss

    k_means = faiss.Kmeans(sample.shape[1], count, niter=4, min_points_per_centroid=1)
    k_means.train(sample)
    return np.asarray(k_means.centroids)


def assign_to_centroids(
    rows: np.ndarray, centroids: np.ndarray, axes: np.ndarray | None = None
) -> np.ndarray:
    """The index of each row's nearest centroid, after projection onto `axes`."""
    import faiss

    blocks = (project_rows(rows[block], axes) for block in split_into_blocks(*rows.shape))
    return np.concatenate([faiss.knn(block, centroids, 1)[1][:, 0] for block in blocks])
