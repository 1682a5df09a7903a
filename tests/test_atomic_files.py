"""Writers that run at once, are killed or run out of space lose nothing and leave nothing behind."""

import errno
import io
import os
import resource
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as numpy_strategies
from safetensors.numpy import load

import semae
from helpers import clustered, failure
from helpers import semae as run_cli
from semae.core import atomic_files
from semae.core.atomic_files import open_atomically
from semae.core.safetensors_io import write_arrays
from semae.training.checkpoint_io import AtomicCheckpointIO

VIEWS = clustered(100)[0]
KILLED_WRITER = """
import os, sys
from pathlib import Path
from semae.core.atomic_files import open_atomically
if sys.argv[1] == "False":
    del os.O_TMPFILE
with open_atomically(Path("output")) as file:
    file.write(bytes(10**6))
    file.flush()
    os.kill(os.getpid(), 9)
"""


def get_file_sizes():
    return {path.name: path.stat().st_size for path in Path().iterdir()}


@pytest.mark.parametrize("has_unnamed_files", [True, False])
def test_a_killed_writer_leaves_no_data(has_unnamed_files):
    Path("output").write_text("old")
    assert subprocess.run([sys.executable, "-c", KILLED_WRITER, str(has_unnamed_files)]).returncode == -9
    assert Path("output").read_text() == "old"
    if has_unnamed_files:
        assert sum(get_file_sizes().values()) == len("old")
    with open_atomically(Path("output")) as file:
        file.write(b"newer")
    assert get_file_sizes() == {"output": len("newer")}


@pytest.mark.parametrize("has_unnamed_files", [True, False])
def test_concurrent_updates_are_all_kept(has_unnamed_files, monkeypatch):
    if not has_unnamed_files:
        monkeypatch.delattr(os, "O_TMPFILE")
    (path := Path("counter")).write_text("0")
    Path("link").symlink_to(path)

    def increment(name):
        with open_atomically(Path(name)) as file:
            file.write(b"%d" % (int(path.read_text()) + 1))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(increment, ["counter", "link"] * 20))
    assert (path.read_text(), set(get_file_sizes())) == ("40", {"counter", "link"})


def test_concurrent_reports_leave_one_whole_report(train):
    run_cli(*train, "model=mean_distance")
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda _: run_cli("report", "runs"), range(2)))
    listed_names = Path("runs/report_files/.written").read_text().splitlines()
    assert {path.name for path in Path("runs/report_files").iterdir()} == {".written", *listed_names}


@contextmanager
def limit_file_size(byte_count):
    """Writes past it fail as they do on a full disk, without a file name."""
    previous = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (byte_count, previous[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, previous)


@pytest.fixture
def commands():
    semae.Detector().fit(VIEWS).save("detector.semae")
    semae.Retriever("cca").fit(VIEWS).save("retriever.semae")
    np.savez("rows.npz", **VIEWS)
    Path("out").mkdir()
    return {
        "out/g.index": ["index", "retriever.semae", "rows.npz", "--modality", "text", "-o"],
        "out/scores.csv": ["score", "detector.semae", "rows.npz", "-o"],
        "out/findings.csv": ["audit", "rows.npz", "-o"],
    }


def test_a_failed_write_names_the_file_and_keeps_its_content(commands, capsys):
    for output, arguments in commands.items():
        Path(output).write_text("old")
        with limit_file_size(500):
            message = failure(capsys, *arguments, output)
        assert f"error: {output}: {os.strerror(errno.EFBIG)}." in message
    assert {str(path): path.read_text() for path in Path("out").iterdir()} == dict.fromkeys(commands, "old")


def test_a_failed_checkpoint_names_the_file():
    with limit_file_size(500), pytest.raises(OSError, match=r"train\.ckpt"):
        AtomicCheckpointIO().save_checkpoint({"weights": torch.zeros(10**5)}, "train.ckpt")
    assert not get_file_sizes()


def test_a_read_only_directory_is_reported_under_the_output_name(commands, capsys, monkeypatch):
    """Root may write anywhere, so the refusal is simulated."""

    def deny_creation(path, mode):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(path))

    monkeypatch.setattr(atomic_files, "create_temporary_file", deny_creation)
    for output, arguments in commands.items():
        assert f"error: {output}: Permission denied (its directory" in failure(capsys, *arguments, output)


@pytest.mark.parametrize(
    ("name", "write", "message"),
    [
        ("last.ckpt", lambda path: torch.save({"state_dict": {}}, path), "checkpoint.*load_from_checkpoint"),
        ("rows.npz", lambda path: np.savez(path, **VIEWS), "zip archive"),
        ("rows.csv", lambda path: Path(path).write_text("a,b\n1,2\n3,4\n"), "not a semae model"),
    ],
)
def test_a_valid_file_of_another_format_is_not_called_damaged(name, write, message):
    write(name)
    with pytest.raises(semae.SemaeError, match=f"{name}: .*{message}") as raised:
        semae.load(name)
    assert "damaged" not in str(raised.value)


DTYPES = st.sampled_from(["?", "u1", "i2", "i4", "u8", "f2", "f4", "f8"])
ARRAYS = numpy_strategies.arrays(DTYPES, numpy_strategies.array_shapes(min_dims=0, min_side=0))


@given(st.lists(ARRAYS, max_size=6))
def test_the_safetensors_library_reads_what_is_written(values):
    write_arrays(
        file := io.BytesIO(), arrays := {str(index): array for index, array in enumerate(values)}, {}
    )
    loaded = load(file.getvalue())
    assert loaded.keys() == arrays.keys()
    for name, array in arrays.items():
        np.testing.assert_array_equal(loaded[name], array, strict=True)


def test_a_descriptor_that_is_open_for_appending_keeps_its_content():
    with Path("log").open("ab", buffering=0) as log:
        log.write(b"header\n")
        with open_atomically(Path(f"/dev/fd/{log.fileno()}")) as file:
            file.write(b"scores\n")
    assert Path("log").read_text() == "header\nscores\n"


def test_a_path_that_cannot_be_resolved_is_reported_with_the_cause(commands, capsys):
    Path("loop").symlink_to("loop")
    for path, code in (("loop", errno.ELOOP), ("rows.npz/scores.csv", errno.ENOTDIR)):
        for arguments in (
            [path, "rows.npz"],
            ["detector.semae", path],
            ["detector.semae", "rows.npz", "-o", path],
        ):
            assert f"{path}: {os.strerror(code)}" in failure(capsys, "score", *arguments)
