import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from omegaconf import OmegaConf
from scipy import stats

from helpers import clustered, failure, results, semae
from semae.core.checksums import sealed
from semae.core.config import option
from semae.report import figures
from semae.report.naming import names
from semae.report.page import write_report
from semae.report.papers import published
from semae.report.runs import RunRecord
from semae.report.table import Spread, Table
from semae.report.variants import Variant, flatten


@pytest.fixture
def no_figures(monkeypatch):
    monkeypatch.setattr(figures, "figures", lambda study: ())


def sweep(file, *arguments):
    semae(
        "train",
        "-m",
        "data=files",
        f"data.path={file}",
        "data.task=new_class",
        "report.enabled=false",
        *arguments,
    )


def table(name):
    return pd.read_csv(f"runs/report_files/{name}.csv")


def test_a_novelty_report_has_the_papers_tables_and_stands_alone(features_file):
    sweep(
        features_file,
        "model=msenet,dae,mean_distance",
        "model.epochs=2",
        "seed=0,1,2",
        "calibration.fraction=0",
    )
    semae("report", "runs")
    aucs = [
        [one["metrics"]["auc"] for one in results().values() if one["config"]["model"]["name"] == name]
        for name in ("mean_distance", "msenet", "dae")
    ]
    found = table("results").set_index("model")
    assert found["runs"].to_dict() == {"Mean distance": 1, "MSENet + L1*": 3, "DAE": 3}
    assert found["AUC %"].is_monotonic_decreasing
    assert found["AUC % SD"]["MSENet + L1*"] == pytest.approx(100 * np.std(aucs[1], ddof=1))
    assert table("kruskal_wallis")["H"][0] == pytest.approx(stats.kruskal(*aucs[1:]).statistic)
    control = table("control").set_index("model").loc["MSENet + L1*"]
    assert control["low"] < control["difference"] == pytest.approx(100 * (np.mean(aucs[1]) - aucs[0][0]))
    assert set(table("terms")["term"]) == {"total", "text", "audio", "video", "semantic_code"}
    files = {path.name for path in Path("runs/report_files").iterdir()}
    assert files >= {
        "sparsity.tex",
        "errors.md",
        "mean_ranks.csv",
        "pairwise.csv",
        "roc.pdf",
        "training.png",
        "sparsity_curves.png",
    }
    page = Path("runs/report.html").read_text()
    assert {link[:10] for link in re.findall(r'(?:src|href)="([^"]*)', page)} == {"data:image"}


def test_a_retrieval_report_draws_the_papers_figures():
    semae(
        "train",
        "-m",
        "sweep=wiki_code_size",
        "data=digits",
        "model=drsae_paper",
        "model.code=2,4",
        "seed=0",
        "model.label_code=none,faie",
    )
    drawn = {path.stem for path in Path("runs").rglob("*.png")}
    assert drawn >= {"code_size", "hamming", "latent", "precision_recall"}


def test_rows_are_named_by_what_varies_and_pooled_only_when_asked(features_file, no_figures, capsys):
    sweep(features_file, "model=consensus,mean_distance", "model.neighbours=3,10", "data.split_seed=0,1")
    semae("report", "runs")
    assert sorted(table("results")[["model", "runs"]].to_numpy().tolist()) == [
        ["Consensus neighbours=10", 2],
        ["Consensus neighbours=3", 2],
        ["Mean distance", 2],
    ]
    semae("report", "runs", "--average-over", "model.neighbours")
    assert sorted(table("results")["runs"]) == [2, 4]
    assert "model.nope" in failure(capsys, "report", "runs", "--average-over", "model.nope")


def test_changed_data_is_never_pooled(features_file, no_figures):
    sweep(features_file, "model=kde")
    views, labels = clustered(240, seed=1)
    np.savez(features_file, **views, label=labels)
    sweep(features_file, "model=kde")
    assert sum("content=" in section.title for section in write_report(Path("runs")).sections) == 2


def test_mixed_versions_precisions_and_damaged_runs_are_flagged(features_file, no_figures):
    sweep(features_file, "model=dae", "model.epochs=1", "seed=0,1,2")
    (first, result), (second, _), _ = results().items()
    (first / "result.json").write_text(
        json.dumps(sealed(result | {"code_versions": {"source/semae": "other"}, "precision": "bf16-mixed"}))
    )
    (second / "result.json").write_text("{")
    text = write_report(Path("runs")).text
    assert all(part in text for part in ("Mixed code versions", "Mixed precisions", "unreadable"))


def test_the_papers_figures_stand_only_beside_its_settings(real_data, no_figures):
    wiki = ["train", "data=wiki", f"data.path={real_data}/wiki/cnn128.mat", "model=drsae_paper"]
    semae(*wiki)
    semae(*wiki, "model.alpha=2")
    (papers,) = (one for one in write_report(Path("runs")).tables if one.name == "papers_directions")
    assert [list(row.values()) for row in papers.rows] == [
        ["DRSAE (paper's weights) alpha=1", 0.492, 0.58, 0.47, 0.442]
    ]
    assert "its own" in papers.note


def test_the_papers_auc_needs_its_modalities_and_its_epochs():
    def figure(**changes):
        preset = OmegaConf.merge(
            {"data": option("data", "mustard"), "model": option("model", "msenet")},
            {"regularizer": option("regularizer", "l1_star"), "data": {"modalities": list("abc")}},
            option("paper", "mustard_msenet"),
            changes,
        )
        run = RunRecord(Path(), {"settings": (settings := OmegaConf.to_container(preset))})
        return published(Variant(flatten(settings), [run]), "auc")

    assert figure() == [69.956, 1.521]
    assert not figure(model={"epochs": 2}) + figure(data={"modalities": ["a"]}) + figure(regularizer={"k": 3})


def test_a_search_shows_every_setting_that_varied(features_file, no_figures):
    for alpha, beta in ((0.1, 1), (0.2, 3)):
        sweep(features_file, "model=drsae", "validate=true", f"model.alpha={alpha}", f"model.beta={beta}")
    semae("report", "runs")
    assert sorted(table("results")[["alpha", "beta"]].to_numpy().tolist()) == [[0.1, 1], [0.2, 3]]


def test_an_option_is_named_only_where_it_is_given():
    knn = {"model.name": "pyod", "model.detector": "KNN"}
    flats = [knn | {"model.options": "None"}, knn | {"model.options.method": "mean"}]
    assert names(flats, list(knn)) == ["PyOD KNN", "PyOD KNN method=mean"]


def test_a_table_is_ready_to_paste():
    rows = [
        {"model": "A", "x": Spread(-1.0, 0.5), "p": 1.2e-5},
        {"model": "B", "x": Spread(2.001, None)},
        {"x": 2.0},
    ]
    shown = Table("t", "T", rows, best={"x": max})
    assert r"A & $-$1.00 $\pm$ 0.50 & 1.2$\times 10^{-5}$ \\" in shown.latex()
    assert (shown.latex().count(r"\textbf{2.00}"), shown.markdown().count("**2.00**")) == (2, 2)
    assert shown.csv().splitlines()[:2] == ["model,x,x SD,p", "A,-1.0,0.5,1.2e-05"]


def test_users_text_stays_text():
    views, labels = clustered(200, (5, 5))
    np.savez(
        "x.npz",
        **{"<b>$\\x$": views["text"], "b": views["audio"]},
        label=labels,
        id=[f"=<script>{n}" for n in range(200)],
    )
    sweep("x.npz", "model=mean_distance")
    semae("report", "runs")
    assert not re.search("<script>|<b>", Path("runs/report.html").read_text())
    assert table("errors")["id"][0].startswith("'=")
    hostile = Table("t", "T", [{"a|b": r"[x] \input{y} 5% <i>"}])
    assert r"{[}x{]} \textbackslash{}input\{y\} 5\% \textless{}i" in hostile.latex()
    assert all(part in hostile.markdown() for part in (r"a\|b", r"\<i\>"))
