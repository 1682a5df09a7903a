"""DRSAE transcribed from its equations, with the paper's weights: dense n x n matrices, and scipy's
Sylvester solver in every round. It is the speed baseline, and the reference that tests compare with."""

import numpy as np
from scipy.linalg import solve_sylvester
from scipy.optimize import nnls
from sklearn.metrics.pairwise import euclidean_distances


def laplacian(X, k):
    distances = euclidean_distances(X.T, squared=True)
    np.fill_diagonal(distances, np.inf)
    near = np.zeros(distances.shape, dtype=bool)
    np.put_along_axis(near, np.argsort(distances, axis=1)[:, :k], True, axis=1)
    W = np.where(near | near.T, np.exp(-distances / distances[near].mean()), 0)
    return np.diag(W.sum(axis=1)) - W


def direct_drsae(views, labels, code, alpha=1.0, beta=0.1, sigma=0.1, mu=1.0, rounds=5, k=5):
    Xs = [(view.astype(float) - view.mean(axis=0, dtype=float)).T for view in views]
    S = (np.unique(labels)[:, None] == labels).astype(float)
    Y = S.T - S.T.mean(axis=0)
    hats = [X.T @ np.linalg.solve(X @ X.T + 1e-3 * np.eye(len(X)), X) for X in Xs]
    V = np.linalg.eigh(sum(Y.T @ H @ Y for H in hats))[1][:, ::-1][:, :code]
    V = V * np.sign(V[np.abs(V).argmax(axis=0), range(code)])
    U = C = (Y @ V).T
    Ls = [laplacian(X, k) for X in Xs]
    for _ in range(rounds):
        A = np.array([nnls(U.T, row)[0] for row in S])
        Ps = [
            solve_sylvester(alpha * U @ U.T, X @ X.T + mu * X @ L @ X.T, (1 + alpha) * U @ X.T)
            for X, L in zip(Xs, Ls, strict=True)
        ]
        left = alpha * sum(P @ P.T for P in Ps) + (len(Xs) + beta) * np.eye(code) + sigma * A.T @ A
        right = (1 + alpha) * sum(P @ X for P, X in zip(Ps, Xs, strict=True)) + beta * C + sigma * A.T @ S
        U = np.linalg.solve(left, right)
    return Ps
