"""Scoring from several threads at once."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from threadpoolctl import threadpool_info, threadpool_limits

import semae
from helpers import clustered, quick
from semae.numerics import threads

(TRAIN, LABELS), (NEW, _) = clustered(600, (300, 40)), clustered(5000, (300, 40), seed=1)


def blas_threads():
    return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}


@pytest.mark.parametrize("model", ["consensus", "msenet", "drsae"])
def test_threads_get_the_same_scores_and_change_nothing(model, monkeypatch):
    def score(_):
        if model == "drsae":
            return fitted.search({"text": NEW["text"][:500]}, {"audio": NEW["audio"]})[0]
        return fitted.decision_function(NEW)

    def state():
        layers = getattr(fitted.fitted_.model, "network", torch.nn.Identity()).modules()
        return (
            blas_threads(),
            torch.get_num_threads(),
            torch.get_rng_state().tolist(),
            [set(vars(one)) for one in layers],
        )

    estimator = (
        semae.Retriever().fit(TRAIN, LABELS)
        if model == "drsae"
        else semae.Detector(model, **quick(model)).fit(TRAIN)
    )
    estimator.save("m.semae")
    fitted = semae.load("m.semae")
    with threadpool_limits(2, "blas"), ThreadPoolExecutor(3) as pool:
        before, expected = state(), score(0)
        monkeypatch.setattr(threads, "threadpool_limits", lambda *_: pytest.fail("BLAS was limited"))
        for scores in pool.map(score, range(9)):
            assert state() == before
            np.testing.assert_allclose(scores, expected, rtol=1e-4, atol=1e-4)


def test_fits_that_overlap_give_blas_its_threads_back():
    with threadpool_limits(2, "blas"):
        first, second = threads.use_single_blas_thread(), threads.use_single_blas_thread()
        first.__enter__(), second.__enter__(), first.__exit__(None, None, None)
        assert blas_threads() == {1}
        second.__exit__(None, None, None)
        assert blas_threads() == {2}
