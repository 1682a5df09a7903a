"""Label-space transforms: short codes for a matrix of -1/+1 labels, each with its decoder."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from semae.core.errors import SemaeError, check_choice, check_number
from semae.retrieval.row_span import Regression, RowSpan

HAMMING_RIDGE = 0.1
FAIE_ALPHA = 0.1


@dataclass(frozen=True)
class Problem:
    features: list[np.ndarray]
    labels: np.ndarray
    size: int
    ridge: float
    rng: np.random.Generator
    grams: list[np.ndarray] | None = None  # X'X per modality, if the caller has them already


@dataclass(frozen=True)
class LabelCode:
    codes: np.ndarray
    decoder: np.ndarray
    offset: np.ndarray | float = 0.0

    def decode(self, codes: np.ndarray) -> np.ndarray:
        return np.where(codes @ self.decoder + self.offset > 0, 1.0, -1.0)


def leading_eigenvectors(matrix: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Each vector's largest entry is positive. Signs matter, because DRSAE's class map is non-negative."""
    values, vectors = np.linalg.eigh(matrix)
    values, vectors = values[::-1][:count], vectors[:, ::-1][:, :count]
    signs = np.sign(vectors[np.abs(vectors).round(9).argmax(axis=0), np.arange(count)])
    return values, vectors * signs


def regularised(gram: np.ndarray, ridge: float) -> np.ndarray:
    # The relative part keeps very large, rank-deficient features solvable.
    return gram + max(ridge, 1e-13 * np.trace(gram)) * np.eye(len(gram))


def binary_relevance(problem: Problem) -> LabelCode:
    n_classes = problem.labels.shape[1]
    kept = np.sort(problem.rng.permutation(n_classes)[: problem.size])
    return LabelCode(problem.labels[:, kept], np.eye(n_classes)[kept])


def mcplst(problem: Problem, n_modalities: int | None = None) -> LabelCode:
    """The directions in label space that the features predict best, summed over modalities."""
    offset = problem.labels.mean(axis=0)
    centred, explained = problem.labels - offset, np.zeros((len(offset), len(offset)))
    for index, features in enumerate(problem.features[:n_modalities]):
        gram = problem.grams[index] if problem.grams else features.T @ features
        cross = features.T @ centred
        explained += cross.T @ np.linalg.solve(regularised(gram, problem.ridge), cross)
    _, vectors = leading_eigenvectors(explained, problem.size)
    codes = centred @ vectors
    codes[:, np.abs(codes).max(axis=0) < 1e-6] = 0  # centred one-hot labels have one dimension too few
    return LabelCode(codes, vectors.T, offset)


def cplst(problem: Problem) -> LabelCode:
    return mcplst(problem, n_modalities=1)


def faie(problem: Problem) -> LabelCode:
    """The top eigenvectors of YY' + alpha H, from the much smaller Gram matrix of its factor."""
    features = RowSpan(np.hstack(problem.features)).rows
    root = np.linalg.cholesky(regularised(features.T @ features, problem.ridge))
    factor = np.hstack([problem.labels, FAIE_ALPHA**0.5 * np.linalg.solve(root, features.T).T])
    values, vectors = leading_eigenvectors(factor.T @ factor, problem.size)
    codes = factor @ vectors / np.sqrt(np.maximum(values, 1e-12 * values[0]))
    # Unit columns are rescaled to the size of a centred label column, so that they can serve as a target.
    scale = 2 * (len(codes) / problem.labels.shape[1]) ** 0.5
    return LabelCode(codes * scale, codes.T @ problem.labels / scale)


def cssp(problem: Problem) -> LabelCode:
    """Label columns drawn in proportion to their leverage."""
    _, vectors = leading_eigenvectors(problem.labels.T @ problem.labels, problem.size)
    leverage = np.square(vectors).sum(axis=1) + 1e-12
    kept = np.sort(
        problem.rng.choice(len(leverage), problem.size, replace=False, p=leverage / leverage.sum())
    )
    return LabelCode(problem.labels[:, kept], np.linalg.lstsq(problem.labels[:, kept], problem.labels)[0])


METHODS: dict[str, Callable[[Problem], LabelCode]] = {
    "none": binary_relevance,
    "cplst": cplst,
    "mcplst": mcplst,
    "faie": faie,
    "cssp": cssp,
}


def label_code(
    method: str,
    features: list[np.ndarray],
    indicator: np.ndarray,
    size: int | None,
    ridge: float,
    seed: int,
    grams: list[np.ndarray] | None = None,
) -> LabelCode:
    check_choice("label_code", method, METHODS)
    size = indicator.shape[1] if size is None else size
    check_number("code", size, 1, whole=True)
    if size > indicator.shape[1]:
        raise SemaeError(
            f"code is {size}, but a label code cannot be wider than the {indicator.shape[1]} classes."
        )
    return METHODS[method](
        Problem(features, 2 * indicator - 1, size, ridge, np.random.default_rng(seed), grams)
    )


def hamming_loss(code: LabelCode, train: np.ndarray, test: np.ndarray, test_indicator: np.ndarray) -> float:
    """The share of wrong labels when a ridge regression predicts the codes and the decoder restores them."""
    train, test = (np.column_stack([np.ones(len(rows)), rows]) for rows in (train, test))
    ridge = max(HAMMING_RIDGE, 1e-13 * float(np.vdot(train, train)))
    weights = Regression(train).solve(ridge, code.codes)
    return float((code.decode(test @ weights) != 2 * test_indicator - 1).mean())
