"""Solving (B + s I) x = y for one symmetric B and many shifts s."""

import numpy as np
from scipy.linalg import lapack, solve_banded

DIAGONAL = np.array([[0], [1], [0]])


class ShiftedSystem:
    """B is reduced once to Q T Q' with T tridiagonal, which is a third of an eigendecomposition's work."""

    def __init__(self, matrix: np.ndarray) -> None:
        workspace = int(lapack.dsytrd_lwork(len(matrix), lower=1)[0])
        packed, diagonal, beside, self.scales, _ = lapack.dsytrd(matrix.T, lower=1, lwork=workspace)
        self.reflectors = np.asfortranarray(packed[1:, :-1])
        self.bands = np.array([np.r_[0, beside], diagonal, np.r_[beside, 0]])

    def rotated(self, columns: np.ndarray, transpose: str) -> np.ndarray:
        if len(columns) == 1:
            return columns
        workspace = 64 * (columns.shape[1] + 65)
        rest, _, _ = lapack.dormqr("L", transpose, self.reflectors, self.scales, columns[1:], workspace)
        return np.vstack([columns[:1], rest])

    def solve(self, shifts: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Row i of the result solves the system for shifts[i] and row i of `targets`."""
        rows = self.rotated(targets.T, "T").T
        solved = [
            solve_banded((1, 1), self.bands + shift * DIAGONAL, row, check_finite=False)
            for shift, row in zip(shifts, rows, strict=True)
        ]
        return self.rotated(np.transpose(solved), "N").T
