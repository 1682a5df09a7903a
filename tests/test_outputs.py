"""No command writes over what it should not."""

import os
import stat
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import semae
from helpers import clustered, failure, only_run
from helpers import semae as command

VIEWS, LABELS = clustered(100)


@pytest.fixture
def run(train):
    command(*train, "model=dae", "model.epochs=1")
    semae.Retriever().fit(VIEWS, LABELS).save("retriever.bin")
    Path("new").mkdir()
    for name, view in VIEWS.items():
        np.save(f"new/{name}.npy", view)
    return only_run()[0]


def everything():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_no_command_writes_over_an_input_a_model_or_a_runs_file(run, capsys):
    Path("link.csv").symlink_to(run / "model.semae")
    Path("hard.csv").hardlink_to("new/text.npy")
    Path("alias").symlink_to("new")
    kept = [
        *(path for path in run.rglob("*") if path.is_file()),
        run / "curves.json",
        "retriever.bin",
        "link.csv",
        "x.semae",
    ]
    inputs = ["new/text.npy", "hard.csv", "new/scores.csv", "new/../new/S.CSV", "alias/scores.parquet"]
    sides = [
        "--queries",
        "new",
        "--query-modality",
        "text",
        "--gallery",
        "new",
        "--gallery-modality",
        "audio",
    ]
    before = everything()
    for output in [*kept, *inputs]:
        assert str(output) in failure(capsys, "score", "runs", "new", "-o", output)
        assert str(output) in failure(capsys, "search", "retriever.bin", *sides, "-o", output)
    for output in kept:
        assert str(output) in failure(capsys, "export", "runs", output)
    assert "among the inputs" in failure(capsys, "score", "runs", "features.npz", "-o", "features.npz")
    with pytest.raises(semae.SemaeError, match="finished run"):
        semae.Detector().fit(VIEWS).save(run / "model.semae")
    assert everything() == before


def test_files_that_nothing_reads_may_go_beside_the_inputs_and_into_a_run(run):
    for output in ["new/scores.txt", "new/out/scores.csv", run / "mine.csv"] * 2:
        command("score", "runs", "new", "-o", output)
        assert Path(output).read_text().count("\n") == 101


@pytest.mark.parametrize("arguments", [["score", "runs", "new", "-o"], ["export", "runs"]])
def test_an_output_stays_a_link_a_pipe_or_a_private_file(run, arguments):
    command(*arguments, "plain")
    Path("private").touch()
    Path("private").chmod(0o640)
    Path("link").symlink_to("private")
    command(*arguments, "link")
    assert (Path("link").is_symlink(), stat.S_IMODE(Path("private").stat().st_mode)) == (True, 0o640)
    os.mkfifo("pipe")
    with ThreadPoolExecutor() as pool:
        received = pool.submit(Path("pipe").read_bytes)
        command(*arguments, "pipe")
    assert Path("pipe").is_fifo()
    assert len(received.result()) == Path("private").stat().st_size == Path("plain").stat().st_size


def test_a_saved_model_follows_the_umask_and_then_keeps_its_mode():
    Path("reference").touch()
    (detector := semae.Detector().fit(VIEWS)).save(path := Path("m.semae"))
    assert path.stat().st_mode == Path("reference").stat().st_mode
    path.chmod(0o640)
    detector.save(path)
    assert stat.S_IMODE(path.stat().st_mode) == 0o640


def test_a_report_removes_its_own_outdated_files_and_no_others(run, train):
    Path("runs/failed").mkdir()
    Path("runs/failed/unfinished.json").write_text("{}")
    command("report", "runs")
    Path("runs/report_files/my_figure.png").touch()
    assert Path("runs/report_files/unfinished.csv").exists()
    Path("runs/failed/unfinished.json").unlink()
    command("report", "runs")
    assert [Path("runs/report_files", name).exists() for name in ("unfinished.csv", "my_figure.png")] == [
        False,
        True,
    ]
