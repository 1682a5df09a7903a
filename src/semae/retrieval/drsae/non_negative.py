"""Non-negative least squares for many targets that share their design."""

import numpy as np
from scipy.optimize import nnls

EXACT_WORK = 100**4  # targets times unknowns cubed
MOST_STEPS = 300


def non_negative_solutions(gram: np.ndarray, products: np.ndarray, start: np.ndarray) -> np.ndarray:
    """Row i minimises |Ua - s_i| over a >= 0, given U'U and the products s_i'U."""
    if len(products) * len(gram) ** 3 > EXACT_WORK:
        return solve_nnls_fista(gram, products, start)
    root = np.linalg.cholesky(gram + (1e-13 * np.trace(gram) + 1e-300) * np.eye(len(gram)))
    targets = np.linalg.solve(root, products.T)
    return np.array([nnls(root.T, target, maxiter=50 * len(gram))[0] for target in targets.T])


def solve_nnls_fista(gram: np.ndarray, products: np.ndarray, start: np.ndarray) -> np.ndarray:
    """Accelerated projected gradients on all targets at once, with columns scaled to one length."""
    lengths = np.sqrt(gram.diagonal())
    scales = np.divide(1, lengths, out=np.zeros(len(gram)), where=lengths > 1e-6 * lengths.max())
    scaled = scales[:, None] * gram * scales
    rate = 1 / np.linalg.eigvalsh(scaled.astype(np.float32))[-1]
    decay = (np.eye(len(gram)) - rate * scaled).astype(np.float32)
    pull, streak = (rate * products * scales).astype(np.float32), 0
    tolerance = 1e-6 * min(len(products), 1000)  # looser where a step costs more
    solution = ahead = (start * lengths).astype(np.float32)
    for _ in range(MOST_STEPS):
        moved = (ahead @ decay + pull).clip(0, np.inf)
        step, change = moved - ahead, moved - solution
        streak = streak + 1 if np.vdot(step, change) > 0 else 0
        solution, ahead = moved, moved + streak / (streak + 3) * change
        if np.vdot(step, step) <= tolerance**2 * np.vdot(solution, solution):
            break
    return solution * scales
