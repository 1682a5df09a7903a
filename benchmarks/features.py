"""Each remaining feature through the Python API, beside what a user would otherwise run."""

import json

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.model_selection import GridSearchCV, ShuffleSplit
from sklearn.neighbors import KernelDensity, NearestNeighbors
from sklearn.svm import OneClassSVM

import semae
from benchmarks.direct_drsae import direct_drsae
from benchmarks.measure import compared, main, timed
from semae.data.sources.mustard import read_text
from semae.metrics import resampling
from semae.metrics.ranking import evaluate_ranking
from semae.numerics.top_k import find_top_k

RNG = np.random.default_rng(0)


def drsae(_):
    for n_rows, width in ((2173, 128), (2173, 2048)):
        labels = RNG.integers(10, size=n_rows)
        views = [
            RNG.normal(size=(10, size))[labels] + 3 * RNG.normal(size=(n_rows, size)) for size in (width, 10)
        ]
        theirs, expected = timed(lambda: direct_drsae(views, labels, code=9))
        ours, fitted = timed(lambda: semae.Retriever("drsae_paper", code=9).fit(views, labels), 3)
        found = fitted.fitted_.model.projections_.values()
        gap = max(np.abs(a.T - b).max() / np.abs(b).max() for a, b in zip(found, expected, strict=True))
        yield compared(f"DRSAE, {n_rows} x {width}", "direct", theirs, ours, difference=gap)


def kernel_searches(_):
    """At UR-FUNNY's size scikit-learn needs hours, so there it times a part of its grid: a lower bound."""

    def rejection(model, rows):
        return -abs((model.predict(rows) < 0).mean() - 0.1)

    for shape, part in (((250, 3099), None), ((3500, 15040), 1)):
        rows, note = RNG.random(shape, dtype=np.float32), " (one fit of its grid)" if part else ""
        one_fold = [(np.arange(shape[0] // 5, shape[0]), np.arange(shape[0] // 5))]
        searches = {
            "ocsvm": GridSearchCV(
                OneClassSVM(nu=0.1),
                {"gamma": 2.0 ** np.arange(-10, 0)[:part]},
                scoring=rejection,
                cv=ShuffleSplit(1, test_size=0.1),
                refit=not part,
            ),
            "kde": GridSearchCV(
                KernelDensity(),
                {"bandwidth": 2 ** np.arange(-4.5, 5.1, 0.5)[:part]},
                cv=one_fold if part else 5,
                refit=not part,
            ),
        }
        for model, search in searches.items():
            theirs = timed(lambda: search.fit(rows))[0]
            ours = timed(lambda: semae.Detector(model, calibration_fraction=0).fit(rows))[0]
            yield compared(f"{model} search, {shape[0]} x {shape[1]}", f"GridSearchCV{note}", theirs, ours)


def ranking(_):
    for n_rows in (693, 5000):
        queries, gallery = RNG.standard_normal((2, n_rows, 10), dtype=np.float32)
        labels = RNG.integers(10, size=n_rows)
        pairs = list(zip(labels, queries, strict=True))
        theirs = timed(
            lambda: [average_precision_score(labels == label, gallery @ one) for label, one in pairs]
        )[0]
        yield compared(
            f"mAP, {n_rows} queries",
            "scikit-learn",
            theirs,
            timed(lambda: evaluate_ranking(queries, gallery, labels), 3)[0],
        )
    for n_queries, n_items in ((100, 5000), (2000, 500_000)):
        queries, gallery = (
            RNG.standard_normal((size, 10), dtype=np.float32) for size in (n_queries, n_items)
        )
        index = NearestNeighbors(n_neighbors=50, metric="cosine").fit(gallery)
        theirs, ours = (
            timed(lambda: index.kneighbors(queries))[0],
            timed(lambda: find_top_k(queries, gallery, 50), 3)[0],
        )
        yield compared(f"top 50, {n_queries} queries in {n_items:,}", "NearestNeighbors", theirs, ours)


def resample(_):
    for n_rows in (100, 10_000):
        novel, scores = np.arange(n_rows) % 2 == 0, RNG.random(n_rows)
        draws = RNG.integers(n_rows, size=(resampling.RESAMPLES, n_rows))
        theirs = timed(lambda: [roc_auc_score(novel[rows], scores[rows]) for rows in draws])[0]
        yield compared(
            f"bootstrap AUC, {n_rows} rows",
            "scikit-learn loop",
            theirs,
            timed(lambda: resampling.bootstrap_aucs(novel, [scores]))[0],
        )
        method = stats.PermutationMethod(resampling.PERMUTATIONS, batch=200)
        theirs = timed(lambda: stats.mannwhitneyu(scores[novel], scores[~novel], method=method))[0]
        yield compared(
            f"permutation test, {n_rows} rows",
            "scipy",
            theirs,
            timed(lambda: resampling.permutation_p(novel, [scores]))[0],
        )


def parsing(folder):
    token = {"token": "a", "layers": [{"values": RNG.random(768).round(6).tolist()}] * 4}
    (bert := folder / "bert.jsonl").write_text((json.dumps({"features": [token] * 18}) + "\n") * 690)
    theirs = timed(lambda: [json.loads(line)["features"][0] for line in bert.read_text().splitlines()])[0]
    yield compared("MUStARD's BERT file", "json.loads per line", theirs, timed(lambda: read_text(bert))[0])
    for n_rows, width in ((500, 128), (350, 3099), (50_000, 128)):
        pd.DataFrame(RNG.random((n_rows, width))).add_prefix("text_").to_csv(
            path := folder / "x.csv", index=False
        )
        theirs = timed(lambda: pd.read_csv(path).to_numpy(), 3)[0]
        yield compared(f"CSV, {n_rows:,} x {width}", "pandas", theirs, timed(lambda: semae.read(path), 3)[0])


def scoring(_):
    from pyod.models.auto_encoder import AutoEncoder

    train = RNG.standard_normal((3, 1500, 128), dtype=np.float32)
    detector = semae.Detector("dae", epochs=1).fit(list(train))
    peer = AutoEncoder(verbose=0, epoch_num=1).fit(np.hstack(train))
    for n_rows, repeats in ((1, 50), (20_000, 2)):
        new = list(RNG.standard_normal((3, n_rows, 128), dtype=np.float32))
        theirs = timed(lambda: peer.decision_function(np.hstack(new)), repeats)[0]
        ours = timed(lambda: detector.decision_function(new), repeats)[0]
        yield compared(f"dae: score {n_rows:,} rows", "PyOD AutoEncoder", theirs, ours)


if __name__ == "__main__":
    main([drsae, kernel_searches, ranking, resample, parsing, scoring])
