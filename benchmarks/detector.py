"""The default detector at several sizes, beside PyOD."""

import os
from pathlib import Path

import numpy as np
from pyod.models.auto_encoder import AutoEncoder
from pyod.models.knn import KNN
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import normalize

import semae
from benchmarks.measure import SEMAE, compared, main, run, timed
from benchmarks.scale import latent_views, row, write_folder
from semae.data.tasks import TASKS, task_split
from tests.generated import rare_kinds


def noise(n_rows, widths):
    rng = np.random.default_rng(n_rows)
    return [rng.standard_normal((n_rows, width), dtype=np.float32) for width in widths], None


def scoring(_):
    """Only PyOD's search is fitted on all rows: its own fit also scores them, for minutes."""
    shapes = [(latent_views, [128] * 3), (noise, [128] * 3), (latent_views, [64, 32]), (noise, [32])]
    for n_rows, n_new in ((3000, 10_000), (200_000, 2000)):
        for make, widths in shapes:
            train, new = (make(size, widths)[0] for size in (n_rows, n_new))
            fitting, detector = timed(lambda: semae.Detector().fit(train))
            peer = KNN().fit(np.hstack(train)[:100])
            peer.neigh_.fit(np.hstack(train))
            for count, repeats in ((n_new, 3), (1, 20)):
                rows = [view[:count] for view in new]
                theirs = timed(lambda: peer.decision_function(np.hstack(rows)), repeats)[0]
                ours = timed(lambda: detector.decision_function(rows), repeats)[0]
                work = f"score {count:,} among {n_rows:,} of {widths}, {make.__name__}"
                yield compared(work, "PyOD KNN", theirs, ours, fit=fitting)


def missing(_):
    """The first predict, which calibrates each pattern of modalities that it meets."""
    rng = np.random.default_rng(0)

    def with_gaps(views):
        return [np.where(rng.random((len(view), 1)) < 0.2, np.float32("nan"), view) for view in views]

    train, new = (latent_views(size, [32] * 12)[0] for size in (1001, 1000))
    cases = {"none": (train, new), "new rows": (train, with_gaps(new))}
    cases["all rows"] = with_gaps(train), with_gaps(new)
    for name, (fitted_on, scored) in cases.items():
        fits = [timed(lambda: semae.Detector().fit(fitted_on)) for _ in range(3)]
        predicting = min(timed(lambda: detector.predict(scored))[0] for _, detector in fits)
        yield {"12 modalities, 20% missing in": name, "fit s": min(fits)[0], "predict s": predicting}


def rare(_):
    train, known, unseen = rare_kinds(120_000, 300)
    is_novel = np.arange(len(known[0]) + len(unseen[0])) >= len(known[0])
    new = [np.vstack(pair) for pair in zip(known, unseen, strict=True)]
    index = NearestNeighbors().fit(np.hstack([normalize(view) for view in train]))
    scores = {
        "consensus": semae.Detector().fit(train).decision_function(new),
        "unit KNN": index.kneighbors(np.hstack([normalize(view) for view in new]))[0][:, -1],
    }
    for name, score in scores.items():
        yield {"rare kinds": name, "AUC": 100 * roc_auc_score(is_novel, score)}


def suite(_):
    """Fit and score on the five real sets and three tasks, at one split seed."""
    if "SEMAE_DATA" not in os.environ:
        yield {"work": "the suite is skipped: SEMAE_DATA is not set"}
        return
    times = np.zeros(2)
    AutoEncoder(verbose=0, epoch_num=1).fit(np.random.default_rng(0).random((64, 4)))
    for path in sorted(Path(os.environ["SEMAE_DATA"], "multiview").glob("*.mat")):
        for task in TASKS:
            split = task_split(semae.read(path), task, None, 0.3, 0)
            train, test = split.train.dense(), split.test.dense()
            joined = [np.hstack(list(views.values())) for views in (train, test)]
            times[0] += timed(
                lambda: AutoEncoder(batch_size=16, verbose=0).fit(joined[0]).decision_function(joined[1])
            )[0]
            times[1] += timed(lambda: semae.Detector().fit(train).decision_function(test))[0]
    yield compared("fit and score the quality suite", "PyOD AutoEncoder", *times)


def million(folder):
    train = write_folder(folder / "train", 1_000_000, [128] * 3)
    fitting = run(*SEMAE, "train", "data=files", f"data.path={train}", f"out={folder}/runs")
    yield row("semae train, 1,000,000 x 3 x 128", fitting)
    new = write_folder(folder / "new", 100_000, [128] * 3)
    yield row("semae score, 100,000 rows", run(*SEMAE, "score", folder / "runs", new, "-o", folder / "s.csv"))


if __name__ == "__main__":
    main([scoring, missing, rare, suite, million])
