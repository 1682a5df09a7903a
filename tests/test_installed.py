"""The wheel, installed apart from the checkout, and the examples in the docs."""

import io
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from examples import PAGES, runnable
from helpers import ROOT
from media_files import pictures

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """A function that runs a command with the wheel's environment first on the path."""
    folder = tmp_path_factory.mktemp("wheel")
    shutil.copytree(
        ROOT, folder / "source", ignore=shutil.ignore_patterns(".*", "runs", "build", "*.egg-info")
    )
    subprocess.run(
        [sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, folder / "source"],
        check=True,
        capture_output=True,
    )
    shutil.rmtree(folder / "source")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder / "venv"], check=True)
    pip = [sys.executable, "-m", "pip", "--python", folder / "venv/bin/python"]
    subprocess.run([*pip, "install", "--quiet", "--no-deps", "--no-index", *folder.glob("*.whl")], check=True)
    # The dependencies are borrowed. Their folder's own .pth files, which point at the checkout, are not read.
    (next(folder.glob("venv/lib/*/site-packages")) / "borrowed.pth").write_text(sysconfig.get_path("purelib"))

    def run(*command):
        path = {"PATH": f"{folder}/venv/bin{os.pathsep}{os.environ['PATH']}", "PYTHONPATH": ""}
        done = subprocess.run(command, env=os.environ | path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    assert run("python", "-I", "-c", "import semae; print(semae.__file__)").startswith(str(folder))
    return run


def test_a_named_sweep_runs_from_any_folder(installed):
    assert "Report:" in installed("semae", "train", "-m", "sweep=demo", "model=kde,drsae", "seed=0")


@pytest.mark.parametrize("page", [page for page in PAGES if runnable(page)], ids=lambda page: page.name)
def test_the_examples_in_the_docs_run(installed, page):
    pictures(24, "catalogue/photos")
    titles = [f"a {kind} shoe in size {size}" for kind in ("red", "blue", "worn") for size in range(36, 44)]
    photos = [f"photos/{number}.png" for number in range(24)]
    pd.DataFrame({"photo": photos, "title": titles}).to_csv("catalogue/index.csv", index=False)
    script = ["import subprocess"]
    for language, code in runnable(page):
        if named := re.match(r"# file: (.*)", code):
            Path(named[1]).parent.mkdir(parents=True, exist_ok=True)
            Path(named[1]).write_text(code)
        else:
            script.append(
                code if language == "python" else f"subprocess.run(['bash', '-ec', {code!r}], check=True)"
            )
    assert installed("python", "-c", "\n".join([*script, "print('the end')"])).endswith("the end\n")


def test_command_line_and_python_agree_on_real_data(installed, real_data):
    cub = f"{real_data}/multiview/cub.mat"
    train = ["semae", "train", "data=files", f"data.path={cub}"]
    installed(*train, "data.normal=all", "out=detector")
    installed(*train, "model=drsae", "data.test_fraction=0", "out=retriever")
    sides = ["--queries", cub, "--query-modality", "view0", "--gallery", cub, "--gallery-modality", "view1"]
    scores, matches = (
        pd.read_csv(io.StringIO(installed("semae", *command)), dtype={"score": "f4"})
        for command in (["score", "detector", cub], ["search", "retriever", *sides])
    )
    code = f"""
import numpy, semae
cub = semae.read({cub!r})
semae.Detector().fit(cub).save("d.semae")
semae.Retriever().fit(cub).save("r.semae")
_, found = semae.load("r.semae").search(cub.select(["view0"]), cub.select(["view1"]))
numpy.savez("api.npz", scores=semae.load("d.semae").decision_function(cub), found=found)
"""
    installed("python", "-c", code)
    np.testing.assert_array_equal(np.load("api.npz")["scores"], scores["score"])
    np.testing.assert_array_equal(np.load("api.npz")["found"].ravel(), matches["item"])
