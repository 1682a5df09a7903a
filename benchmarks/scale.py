"""Time and memory of whole commands on large generated inputs."""

import json
import os
import shutil
import sys

import numpy as np

from benchmarks.measure import SEMAE, main, run
from semae.core.checksums import sealed
from tests.generated import write_urfunny


def row(work, done):
    return {"work": work, "seconds": done.seconds, "peak GB": done.gigabytes}


def latent_views(n_rows, widths):
    """Ten classes in 16 dimensions, which each modality sees through noise. Also returns the classes."""
    world, rng = np.random.default_rng(0), np.random.default_rng(n_rows)
    labels = rng.integers(10, size=n_rows)
    latent = (world.normal(size=(10, 16))[labels] + rng.normal(size=(n_rows, 16))).astype(np.float32)
    views = [latent @ world.normal(size=(16, width)).astype(np.float32) for width in widths]
    return [view + rng.standard_normal(view.shape, dtype=np.float32) for view in views], labels


def write_folder(folder, n_rows, widths, labelled=False):
    views, labels = latent_views(n_rows, widths)
    folder.mkdir()
    for index, view in enumerate(views):
        np.save(folder / f"m{index}.npy", view)
    if labelled:
        np.save(folder / "label.npy", labels)
    return folder


def retriever(folder):
    pairs = write_folder(folder / "pairs", 100_000, [512, 128], labelled=True)
    for model in ("drsae", "kernel_drsae"):
        done = run(
            *SEMAE,
            "train",
            "data=files",
            f"data.path={pairs}",
            "data.test_fraction=0",
            f"model={model}",
            f"out={folder}/runs",
        )
        yield row(f"fit {model}, 100,000 pairs of 512 and 128", done)


def urfunny(folder):
    os.environ["SEMAE_CACHE"] = str(folder / "cache")
    write_urfunny(folder / "v2", sizes=(7614, 980, 994), widths=(300, 371, 81))
    data = ["data=urfunny", f"data.path={folder}/v2", "data.download=false", f"out={folder}/runs"]
    yield row("UR-FUNNY files: parse, then mean_distance", run(*SEMAE, "train", *data, "model=mean_distance"))
    yield row("the same from the cache", run(*SEMAE, "train", *data, "model=mean_distance", "seed=1"))
    yield row(
        "MSENet at full width, 2 epochs with a checkpoint",
        run(*SEMAE, "train", *data, "model.epochs=2", "trainer.checkpoint_seconds=0"),
    )


def sweeps(folder):
    yield row("semae --help", run(*SEMAE, "--help"))
    sweep = [
        *SEMAE,
        "train",
        "-m",
        "model=msenet,baseline,dae,deep_svdd,kde,mean_distance",
        "model.epochs=10",
        "seed=range(10)",
        f"out={folder}/runs",
    ]
    yield row("a sweep of 60 one-seed jobs on the digits", run(*sweep))
    yield row("the same sweep again, with its report", run(*sweep))
    yield row("the same sweep again, without", run(*sweep, "report.enabled=false"))
    originals = sorted((folder / "runs").glob("*seed*"))
    for number in range(1000):
        copy = shutil.copytree(
            originals[number % 60], folder / "many" / str(number), ignore=shutil.ignore_patterns("*.semae")
        )
        result = json.loads((copy / "result.json").read_text())
        if result["config"]["model"]["name"] != "mean_distance":
            result["settings"]["model"]["copy"] = number // 60
        (copy / "result.json").write_text(json.dumps(sealed(result)))
    yield row(
        "a report over 1,000 copies of those runs, as 85 variants", run(*SEMAE, "report", folder / "many")
    )
    yield row("import semae.Detector", run(sys.executable, "-c", "from semae import Detector"))


if __name__ == "__main__":
    main([retriever, urfunny, sweeps])
