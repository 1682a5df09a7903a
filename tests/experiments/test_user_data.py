"""Ids, labels and cells reach only the files that docs/user-data.md lists, and W&B only on request."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from helpers import ROOT, process
from helpers import semae as run_cli

MARKERS = {"id": b"SECRETID", "cell": b"SECRETCELL", "label": b"SECRETCLASS"}
DATA = ["data=files", "data.path=table.csv", "data.task=new_class", "data.columns={a:[x,y,color],b:[u,v]}"]


@pytest.fixture(autouse=True)
def write_table():
    rng = np.random.default_rng(0)
    classes = rng.integers(4, size=200)
    table = pd.DataFrame(rng.normal(size=(200, 4)) + classes[:, None], columns=list("xyuv")).assign(
        id=[f"SECRETID{index}" for index in range(200)],
        color=[f"SECRETCELL{index}" for index in (classes + rng.integers(2, size=200))],
        label=[f"SECRETCLASS{index}" for index in classes],
    )
    table.to_csv("table.csv", index=False)


def find_marked_files(paths):
    return {
        path
        for path in paths
        if path.is_file() and any(map(path.read_bytes().__contains__, MARKERS.values()))
    }


def test_only_the_listed_files_hold_user_data():
    run_cli("train", "-m", *DATA, "model=consensus,dae,cca", "model.epochs=1", "logger=tensorboard")
    names = {
        re.sub(r".*errors\..*", "errors.*", path.name) for path in find_marked_files(Path("runs").rglob("*"))
    }
    assert names == {"scores.csv", "model.semae", "curves.json", "report.html", "errors.*"}
    manual = (ROOT / "docs/user-data.md").read_text()
    assert all(f"{name}`" in manual for name in names)


@pytest.mark.slow
@pytest.mark.parametrize("include_row_data", [False, True])
def test_wandb_gets_row_data_only_on_request(include_row_data):
    options = ["logger=wandb", f"logger.include_row_data={include_row_data}"]
    process("train", "-m", *DATA, "model=consensus,cca", *options)
    uploads = [path for path in Path().rglob("*") if "wandb" in str(path)]
    assert bool(find_marked_files(uploads)) == include_row_data
    assert any("latent" in path.name for path in uploads) == include_row_data
    (score_table,) = (
        json.loads(path.read_text()) for path in Path("runs/wandb").rglob("scores_*.table.json")
    )
    columns = {name.partition("/")[0] for name in score_table["columns"]} - {"term", "share"}
    assert (
        columns > {"row", "id", "value"}
        if include_row_data
        else columns == {"row", "score", "p_value", "flagged"}
    )


@pytest.mark.slow
def test_wandb_gets_no_error_message(capsys):
    Path("failing.py").write_text(
        "import sys\nfrom semae.novelty.mean_distance import MeanDistance\nclass Failing(MeanDistance):\n"
        "    def fit(self, *_): print('SECRETCELL', file=sys.stderr); raise ValueError('SECRETCELL')"
    )
    with pytest.raises(AssertionError, match="1 of 2 jobs failed"):
        targets = "model._target_=failing.Failing,semae.novelty.mean_distance.MeanDistance"
        process("train", "-m", *DATA, "model=mean_distance", targets, "logger=wandb")
    assert not find_marked_files(path for path in Path().rglob("*") if "wandb" in str(path))
