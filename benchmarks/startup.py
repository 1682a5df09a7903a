"""Whole commands on small inputs, where start-up is most of the time, and the cost of a sweep's job."""

import sys

import numpy as np

from benchmarks.measure import SEMAE, compared, main, run, timed

READ = "import joblib, numpy as np, sys; rows = np.hstack(list(np.load(sys.argv[1]).values()))\n"
PYOD_FIT = READ + "from pyod.models.knn import KNN; joblib.dump(KNN().fit(rows), sys.argv[2])"
PYOD_SCORE = READ + "print(joblib.load(sys.argv[2]).decision_function(rows))"
EMPTY_HYDRA_APP = """
import argparse, hydra
argparse.ArgumentParser._check_help = lambda *_: None  # it fails on Hydra's lazy help text
hydra.main(version_base="1.3")(lambda config: None)()
"""
N_JOBS = 60


def seconds(*command):
    return timed(lambda: run(*command), 3)[0]


def commands(folder):
    rng, train, new = np.random.default_rng(0), folder / "train.npz", folder / "new.npz"
    for path, n_rows in ((train, 1000), (new, 100)):
        np.savez(path, **{name: rng.standard_normal((n_rows, 128), dtype=np.float32) for name in "abc"})
    yield compared(
        "semae train, 1000 rows of 3 x 128",
        "a PyOD KNN script",
        seconds(sys.executable, "-c", PYOD_FIT, train, folder / "knn"),
        seconds(*SEMAE, "train", "data=files", f"data.path={train}", "force=true", f"out={folder}/runs"),
    )
    yield compared(
        "semae score, 100 rows",
        "a PyOD KNN script",
        seconds(sys.executable, "-c", PYOD_SCORE, new, folder / "knn"),
        seconds(*SEMAE, "score", folder / "runs", new),
    )


def jobs(folder):
    """The runs are finished after the first launch, so the least of three times is all overhead."""

    def per_job(command, key):
        one, more = (seconds(*command, f"{key}=range({count})") for count in (1, 1 + N_JOBS))
        return (more - one) / N_JOBS

    (app := folder / "app.py").write_text(EMPTY_HYDRA_APP)
    theirs = per_job([sys.executable, app, "-m", f"hydra.sweep.dir={folder}/empty"], "+seed")
    sweep = [*SEMAE, "train", "-m", "model=mean_distance", "report.enabled=false", f"out={folder}/runs"]
    yield compared("each job of a sweep", "an empty Hydra app", theirs, per_job(sweep, "seed"))


if __name__ == "__main__":
    main([commands, jobs])
