import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import solve_sylvester
from scipy.optimize import nnls

import semae
from benchmarks.direct_drsae import direct_drsae
from helpers import clustered
from semae.retrieval.drsae.non_negative import solve_nnls_fista
from semae.retrieval.drsae.solver import Modality, Solver, Weights
from semae.retrieval.graphs import LAPLACIANS

OPTIONAL = st.just(0.0) | st.floats(0.01, 3)
WEIGHTS = st.builds(Weights, st.floats(0.01, 3), st.floats(0.01, 3), OPTIONAL, OPTIONAL, OPTIONAL, OPTIONAL)
GRAPHS = st.sampled_from(list(LAPLACIANS))


def problem(weights, graph="heat", width=7):
    views, labels = clustered(40, (width, 5, 3))
    features = [(view - view.mean(axis=0, dtype=float)) / 5 for view in views.values()]
    laplacians = [LAPLACIANS[graph](rows, 3) for rows in features]
    modalities = [Modality(x, laplacian, weights) for x, laplacian in zip(features, laplacians, strict=True)]
    target = np.random.default_rng(0).normal(size=(40, 3))
    return Solver(modalities, target, np.eye(4)[labels], weights), [one.toarray() for one in laplacians]


def objective(solver, laplacians, previous=None):
    """J with samples as columns, and its gradients. With `previous`, norms become quadratic bounds."""
    w = solver.weights
    U, A = (torch.tensor(one, requires_grad=True) for one in (solver.codes.T, solver.class_map))
    Ps = [torch.tensor(one.projection, requires_grad=True) for one in solver.modalities]
    J = w.beta * (U - torch.tensor(solver.target.T)).square().sum()
    J += w.sigma * (torch.tensor(solver.labels.T) - A @ U).square().sum()
    for index, P in enumerate(Ps):
        X, L = torch.tensor(solver.modalities[index].features.T), torch.tensor(laplacians[index])
        J += (
            (P @ X - U).square().sum()
            + w.alpha * (X - P.T @ U).square().sum()
            + w.mu * (P @ X @ L @ X.T @ P.T).trace()
        )
        if previous is None:
            J += w.gamma * (P @ X).norm() + w.delta * P.norm(dim=0).sum()
        else:
            old = torch.tensor(previous[index])
            J += w.gamma * (P @ X).square().sum() / (2 * (old @ X).norm())
            J += w.delta * (P.square().sum(dim=0) / (2 * old.norm(dim=0))).sum()
    J.backward()
    return J.item(), [P.grad.numpy() for P in Ps], U.grad.numpy(), A.grad.numpy()


@given(WEIGHTS, GRAPHS, st.sampled_from([7, 50, 90]))
def test_each_update_is_optimal_for_its_block(weights, graph, width):
    solver, laplacians = problem(weights, graph, width)
    solver.round()
    previous = [one.projection for one in solver.modalities]
    solver.update_projections()
    assert max(np.abs(one).max() for one in objective(solver, laplacians, previous)[1]) < 1e-7
    solver.update_codes()
    assert np.abs(objective(solver, laplacians)[2]).max() < 1e-7
    solver.update_class_map()
    value, _, _, slope = objective(solver, laplacians)
    assert solver.class_map.min() >= 0
    assert slope.min() > -1e-7
    assert np.abs(slope * solver.class_map).max() < 1e-7
    assert sum(solver.terms().values()) == pytest.approx(value)


@given(WEIGHTS, GRAPHS)
def test_the_objective_never_rises(weights, graph):
    solver, values = problem(weights, graph)[0], []
    for _ in range(12):
        solver.round()
        values.append(sum(solver.terms().values()))
    assert np.diff(values).max() < 1e-8 * values[0]


def test_the_projection_solves_scipys_sylvester_equation():
    solver, laplacians = problem(Weights(0.7, 0.1, 0.1, 0.5, 0, 0))
    modality, U = solver.modalities[0], solver.codes.T
    solver.update_projections()
    X = modality.features.T
    expected = solve_sylvester(0.7 * U @ U.T, X @ X.T + 0.5 * X @ laplacians[0] @ X.T, 1.7 * U @ X.T)
    np.testing.assert_allclose(modality.projection, expected, atol=1e-9)


@pytest.mark.parametrize("width", [10, 150])
def test_the_whole_fit_equals_a_direct_transcription(width):
    views, labels = clustered(90, (width, 6), noise=2)
    ours = semae.Retriever("drsae_paper", code=3).fit(views, labels).fitted_.model.projections_
    for found, expected in zip(
        ours.values(), direct_drsae(list(views.values()), labels, code=3), strict=True
    ):
        np.testing.assert_allclose(found.T, expected, atol=1e-7)


@pytest.mark.parametrize("widths", [(1, 2), (150, 3)])
@pytest.mark.parametrize("alpha", [0, 1])
def test_singular_and_tiny_problems_stay_finite_and_fit_the_labels(widths, alpha):
    views, labels = clustered(40, widths, n_classes=2)
    codes = semae.Retriever(alpha=alpha).fit(views, labels).transform(views)
    assert 0.01 < np.abs(codes["text"]).max() < 10


@given(st.integers(0, 100))
def test_the_class_map_of_many_classes_is_scipys(seed):
    rng = np.random.default_rng(seed)
    codes, labels = (
        rng.normal(size=(200, 30)) * np.r_[0, rng.uniform(0.1, 9, 29)],
        rng.random((200, 20)) < 0.1,
    )
    found = solve_nnls_fista(codes.T @ codes, labels.T @ codes, np.zeros((20, 30)))
    expected = np.array([nnls(codes, column.astype(float))[0] for column in labels.T])
    np.testing.assert_allclose(codes @ found.T, codes @ expected.T, atol=1e-3)
