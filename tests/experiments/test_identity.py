"""What counts as the same run."""

import json
import sys
from pathlib import Path

import pytest

from helpers import failure, only_run, process, results, semae
from semae.core.checksums import sealed
from semae.core.source_hashes import parse_source

MODEL = '''"""A docstring."""
from semae.novelty.mean_distance import MeanDistance
from part import SETTING
class Mine(MeanDistance):
    scale = SETTING
'''


@pytest.fixture
def repeats(train, monkeypatch):
    """Whether a command does anything, as if in a new process."""
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.syspath_prepend(Path.cwd())

    def repeats(*arguments):
        before = results()
        for name in ("mine", "part", "moved", "moved.mine", "moved.part"):
            sys.modules.pop(name, None)
        parse_source.cache_clear(), sys.path_importer_cache.clear()
        semae(*train, *arguments)
        return results() != before

    return repeats


def test_the_folder_covers_what_changes_the_result_and_nothing_else(train, features_file):
    base = [*train, "model=dae", "model.epochs=1", "trainer.accelerator=cpu"]
    semae(*base)
    before = results()
    Path("moved.npz").write_bytes(features_file.read_bytes())
    for same in (
        "data.path=moved.npz",
        "trainer.accelerator=auto",
        "+trainer.devices=1",
        "+trainer.log_every_n_steps=1",
        "callbacks=none",
        "logger=tensorboard",
        "model.weight_decay=0.0",
        "data.modalities=[video,audio,text]",
    ):
        semae(*base, same)
    assert results() == before
    others = ["seed=1", "data.split_seed=1", "regularizer=l1", "trainer.precision=bf16", "trainer.fast=false"]
    for count, other in enumerate(others, 2):
        semae(*base, other)
        assert len(results()) == count


def test_a_run_on_the_cpu_is_not_answered_by_one_from_a_gpu(repeats):
    assert repeats("model=dae", "model.epochs=1")
    folder, result = only_run()
    (folder / "result.json").write_text(json.dumps(sealed(result | {"accelerator": "cuda"})))
    assert not repeats("model=dae", "model.epochs=1")
    assert repeats("model=dae", "model.epochs=1", "trainer.accelerator=cpu")


def test_an_edit_repeats_a_run_and_a_comment_or_a_move_does_not(repeats):
    Path("mine.py").write_text(MODEL)
    Path("part.py").write_text("SETTING = 1\n")
    arguments = ["model=mean_distance", "model._target_=mine.Mine"]
    assert repeats(*arguments)
    Path("mine.py").write_text(
        MODEL.replace("A docstring", "Another").replace("= SETTING", "= (SETTING)  # why")
    )
    assert not repeats(*arguments)
    Path("part.py").write_text("SETTING = 2\n")
    assert repeats(*arguments)

    Path("moved").mkdir()
    Path("moved/__init__.py").touch()
    Path("part.py").rename("moved/part.py")
    Path("moved/mine.py").write_text(MODEL.replace("from part", "from .part"))
    Path("mine.py").unlink()
    assert not repeats("model=mean_distance", "model._target_=moved.mine.Mine")
    assert len(process("score", "runs", "features.npz", "--import", "moved.mine").stdout.splitlines()) == 241


@pytest.mark.parametrize(
    ("code", "arguments"),
    [
        (
            "from lightning import Callback\nclass Mine(Callback): size = 1",
            ["+callbacks.own._target_=mine.Mine"],
        ),
        (
            "def Mine(strength): return lambda weights: 1 * weights[0].sum()",
            ["regularizer=l1", "regularizer._target_=mine.Mine"],
        ),
        ("from torch.optim import Adam\nclass Mine(Adam): size = 1", ["optimizer._target_=mine.Mine"]),
        (
            "from semae.data.sources.files import Files\nclass Mine(Files): size = 1",
            ["data._target_=mine.Mine"],
        ),
    ],
)
def test_the_code_of_each_kind_of_part_counts(repeats, code, arguments):
    for text, expected in ((code, True), (f"# a comment\n{code}", False), (code.replace("1", "2"), True)):
        Path("mine.py").write_text(text)
        assert repeats("model=dae", "model.epochs=1", *arguments) == expected


def test_two_classes_of_one_name_do_not_pass_for_one_run(train, capsys):
    for number in "12":
        Path(f"twin{number}.py").write_text(MODEL.replace("from part import SETTING", f"SETTING = {number}"))
    arguments = ["model=mean_distance", "model._target_=twin1.Mine,twin2.Mine", "report.enabled=false", "-m"]
    assert "different names" in failure(capsys, *train, *arguments)
