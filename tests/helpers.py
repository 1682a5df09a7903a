import json
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from semae.cli.main import main
from semae.core.config import option, options
from semae.metrics.novelty import auc

ROOT = Path(__file__).parents[1]
SEMAE = [sys.executable, "-m", "semae"]
DETECTORS = [name for name in options("model") if option("model", name)["job"] == "novelty"]
RETRIEVERS = [name for name in options("model") if option("model", name)["job"] == "retrieval"]
DEEP = [name for name in DETECTORS if "epochs" in option("model", name)]


def clustered(n_rows, widths=(12, 9, 20), n_classes=4, seed=0, noise=0.3):
    """Generated modalities that share a class and a latent position. `seed` draws rows of the same world."""
    world, rng = np.random.default_rng(99), np.random.default_rng(seed)
    labels = rng.integers(n_classes, size=n_rows)
    latent = 2 * world.normal(size=(n_classes, 5))[labels] + 0.5 * rng.normal(size=(n_rows, 5))
    views = {
        name: (latent @ world.normal(size=(5, width)) + noise * rng.normal(size=(n_rows, width))).astype("f4")
        for name, width in zip(("text", "audio", "video"), widths, strict=False)
    }
    return views, labels


def rows(views, index):
    return {name: view[index] for name, view in views.items()}


def separation(detector, normal, novel):
    scores = [detector.decision_function(views) for views in (normal, novel)]
    return auc(np.arange(len(scores[0]) + len(scores[1])) >= len(scores[0]), np.concatenate(scores))


def quick(model):
    return {"epochs": 3} | ({"pretrain_epochs": 3} if model == "deep_svdd" else {}) if model in DEEP else {}


def assert_close(weights, expected, step):
    """Adam turns rounding in a near-zero gradient into whole steps, so some weights are further off."""
    errors = np.concatenate([np.abs(a - b).ravel() for a, b in zip(weights, expected, strict=True)])
    assert np.quantile(errors, 0.7) < 0.02 * step
    assert errors.max() < 10 * step


def semae(*arguments):
    main([str(argument) for argument in arguments])


def failure(capsys, *arguments):
    """The message of a command that has to fail."""
    with pytest.raises(SystemExit) as stop:
        semae(*arguments)
    message = capsys.readouterr().err
    assert stop.value.code == 1
    assert "Traceback" not in message
    return message


def process(*arguments, **options):
    done = subprocess.run(
        [*SEMAE, *map(str, arguments)], capture_output=True, text=True, timeout=280, **options
    )
    assert done.returncode == 0, done.stderr
    return done


def results(out="runs"):
    return {path.parent: json.loads(path.read_text()) for path in sorted(Path(out).glob("*/result.json"))}


def only_run(out="runs"):
    ((folder, result),) = results(out).items()
    return folder, result


def scores_in(folder):
    return pd.read_csv(folder / "scores.csv")["score"].to_numpy()


def history_in(folder):
    return pd.read_csv(folder / "metrics.csv")


def trainer(epochs=2, *callbacks, **arguments):
    """A user's own Trainer, which only keeps quiet."""
    from lightning.pytorch import Trainer

    quiet = {
        "logger": False,
        "enable_progress_bar": False,
        "enable_model_summary": False,
        "enable_checkpointing": False,
    }
    return Trainer(max_epochs=epochs, callbacks=list(callbacks), **{"accelerator": "cpu"} | quiet | arguments)


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
