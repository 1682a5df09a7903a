import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from helpers import SEMAE, results

pytestmark = pytest.mark.slow


def offline_runs(folder):
    """Each offline run's description, summary and exit code, from W&B's own log files."""
    from wandb.proto.wandb_internal_pb2 import Record

    runs = []
    for path in Path(folder).glob("wandb/offline-run-*/*.wandb"):
        run = {"keys": set()}
        for data in records(path.read_bytes()):
            record = Record.FromString(data)
            if record.HasField("run"):
                config = {item.key: json.loads(item.value_json) for item in record.run.config.update}
                run |= {"group": record.run.run_group, "type": record.run.job_type, "config": config}
            if record.HasField("exit"):
                run["exit"] = record.exit.exit_code
            run["keys"] |= {item.key or item.nested_key[0] for item in record.history.item}
        runs.append(run)
    return runs


def records(log):
    """A LevelDB log: 32 KB blocks of fragments, each with a 7-byte header."""
    position, pending = 7, b""
    while position + 7 <= len(log):
        if (left := -position % 32768) and left < 7:
            position += left
            continue
        size, kind = int.from_bytes(log[position + 4 : position + 6], "little"), log[position + 6]
        pending += log[position + 7 : position + 7 + size]
        position += 7 + size
        if kind in (1, 4):
            yield pending
            pending = b""


@pytest.mark.parametrize("launcher", ["basic", "joblib", "submitit_local"])
def test_each_launcher_gives_a_run_per_seed_with_its_true_state_and_a_summary(launcher):
    arguments = [
        "model=msenet,kde",
        "model.epochs=2",
        "model.lr=1e-3,1e20",
        "seed=[0,1]",
        "data.task=one_class",
    ]
    done = subprocess.run(
        [*SEMAE, "train", "-m", *arguments, "logger=wandb", f"hydra/launcher={launcher}"],
        capture_output=True,
        text=True,
        timeout=280,
    )
    assert (done.returncode, "1 of 4 jobs failed" in done.stderr, "Report:" in done.stdout) == (
        1,
        True,
        True,
    ), done.stderr
    runs = offline_runs("runs")
    (summary,) = [run for run in runs if run["type"] == "summary"]
    assert sorted(run["exit"] for run in runs) == [0] * 5 + [1] * 2
    assert (len({run["group"] for run in runs}), len({run["type"] for run in runs}), len(results())) == (
        1,
        4,
        4,
    )
    assert summary["keys"] >= {"kruskal_wallis_H", "tables_results", "figures_roc"}
    names = set.union(*(run["keys"] for run in runs)) - {"trainer/global_step"}  # Lightning's own x axis
    assert [name for name in names if not re.fullmatch("[_a-zA-Z][_a-zA-Z0-9]*", name)] == []
    assert all(
        {"auc", "scores"} <= run["keys"] and "seed" in run["config"]
        for run in runs
        if not run["exit"] and run is not summary
    )


def test_every_panel_of_the_dashboard_shows_a_metric_that_is_logged():
    pytest.importorskip("wandb_workspaces")
    from semae.experiments.dashboard import workspace

    arguments = [
        "train",
        "-m",
        "model=msenet,drsae",
        "model.epochs=2",
        "logger=wandb",
        "report.enabled=false",
    ]
    subprocess.run([sys.executable, "-m", "semae", *arguments], check=True)
    logged = set.union(*(run["keys"] for run in offline_runs("runs")))
    panels = [panel for section in workspace("team", "semae").sections for panel in section.panels]
    shown = {metric for panel in panels for metric in getattr(panel, "metrics", None) or [panel.x, *panel.y]}
    assert len(shown) > 10
    assert shown <= logged


def test_names_in_any_alphabet_become_sortable_and_stay_apart():
    from semae.experiments.wandb_logger import sortable

    names = list(map(sortable, ["auc/文本", "auc/图像", "5 fold", "sparsity/below_1e-4"]))
    assert names == ["auc_u6587u672c", "auc_u56feu50cf", "_5_fold", "sparsity_below_1e_4"]
