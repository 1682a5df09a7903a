"""MSENet with L1* through `semae train`, beside the plain implementation, on generated data."""

import json
import sys
import time

import numpy as np
import torch

from benchmarks.measure import SEMAE, compared, main, run, timed
from semae.training.cpu.kernels.tiles import MULTIPLIES_PAIRS
from semae.training.scoring import ONEDNN

MUSTARD = {"widths": (768, 2048, 283), "rows": (250, 100), "weights": 6_972_051}
MUSTARD["settings"] = {"epochs": 230, "lr": 1e-5, "batch_size": 50, "strength": 1e-6}
URFUNNY = {"widths": (6000, 7420, 1620), "rows": (3500, 900), "weights": 159_444_792}
URFUNNY["settings"] = {"epochs": 40, "lr": 5e-7, "batch_size": 100, "strength": 1e-3}
CPU_PRECISIONS = ["32", "bf16"] if MULTIPLIES_PAIRS else ["32"]


def generate(folder, paper):
    (n_train, n_test), rng = paper["rows"], np.random.default_rng(0)
    views = {
        name: rng.random((n_train + n_test, width), dtype=np.float32)
        for name, width in zip(("text", "video", "audio"), paper["widths"], strict=True)
    }
    label = np.r_[np.ones(n_train, int), np.arange(n_test) % 2]
    np.savez(folder / "data.npz", **views, label=label, split=np.repeat(["train", "test"], paper["rows"]))


def plain(folder, paper, device="cpu", seeds=1, **changes):
    settings = json.dumps(paper["settings"] | {"kind": "l1_star", "device": device} | changes)
    started = time.time()
    done = run(
        sys.executable, "-m", "benchmarks.plain_msenet", folder / "data.npz", settings, "--seeds", seeds
    )
    first = json.loads(done.output.splitlines()[0])
    return done, first["finished_at"] - started, first["epoch_seconds"]


def ours(folder, paper, precision, *overrides, device="cpu"):
    settings = [
        f"{'regularizer' if key == 'strength' else 'model'}.{key}={value}"
        for key, value in paper["settings"].items()
    ]
    data = ["data=files", f"data.path={folder}/data.npz", "data.normal=[1]", "calibration.fraction=0"]
    trainer = [f"trainer.precision={precision}", f"trainer.accelerator={device}"]
    return run(
        *SEMAE,
        "train",
        *data,
        "model=msenet",
        *settings,
        *trainer,
        *overrides,
        f"out={folder}/{time.time_ns()}",
    )


def least_step(paper, precision):
    """Seconds that a step's products need at this machine's best rate, and its memory traffic likewise."""
    square = torch.rand(2048, 2048).to(torch.float32 if precision == "32" else torch.bfloat16)
    products = [lambda: square @ square]
    if ONEDNN:
        products.append(lambda: torch.ops.mkldnn._linear_pointwise(square, square, None, "none", [], ""))
    flops = 2 * 2048**3 / min(timed(product, 8)[0] for product in products)
    large = torch.from_numpy(np.ones(2**27, dtype=np.float32))
    bandwidth = 2 * large.nbytes / timed(lambda: large.mul_(1.0001), 5)[0]
    # Forward, backward and gradient products; the input layers need no backward one.
    inputs = sum(width * min(4096, 2 ** ((width - 1).bit_length() - 1)) for width in paper["widths"])
    arithmetic = 2 * paper["settings"]["batch_size"] * (3 * paper["weights"] - inputs) / flops
    # Adam reads and writes three fp32 arrays; forward and backward each read the weights.
    traffic = (32 * paper["weights"] - 4 * inputs) / bandwidth
    return {"arithmetic limit s": arithmetic, "memory limit s": traffic}


def row(work, theirs, seconds, baseline, done, limits):
    memory = {"baseline GB": baseline.gigabytes, "semae GB": done.gigabytes}
    distance = {"x the limit": seconds / max(limits.values())} if limits else {}
    return compared(work, "plain", theirs, seconds, **memory, **limits, **distance)


def mustard(folder):
    generate(folder, MUSTARD)
    ours(folder, MUSTARD, "bf16", "model.epochs=1")  # numba compiles once per installation
    ours(folder, MUSTARD, "32", "model.epochs=1")
    baseline, first_seed, _ = plain(folder, MUSTARD, seeds=10)
    for seeds, theirs in ((10, baseline.seconds), (1, first_seed)):
        for precision in CPU_PRECISIONS:
            done = ours(folder, MUSTARD, precision, f"seed={list(range(seeds))}")
            limits = {name: seeds * 1150 * step for name, step in least_step(MUSTARD, precision).items()}
            yield row(f"MUStARD, {seeds} seeds, {precision}", theirs, done.seconds, baseline, done, limits)


def urfunny(folder):
    """A step's time is the difference between a longer and a shorter run, callbacks included."""
    generate(folder, URFUNNY)
    baseline, _, (epoch,) = plain(folder, URFUNNY, epochs=1)
    for precision in CPU_PRECISIONS:
        short, long = (
            ours(
                folder,
                URFUNNY,
                precision,
                f"model.epochs={epochs}",
                f"callbacks.sparsity.times_per_run={times}",
            )
            for epochs, times in ((1, 1), (4, 2))
        )
        step = (long.seconds - short.seconds) / (3 * 35)
        yield row(
            f"UR-FUNNY, a step, {precision}", epoch / 35, step, baseline, long, least_step(URFUNNY, precision)
        )


def stock(folder):
    """Steps beside the best of stock PyTorch, without its compile time; and semae without its fast path."""
    for name, paper, epochs in (("MUStARD", MUSTARD, 100), ("UR-FUNNY", URFUNNY, 1)):
        generate(folder, paper)
        n_steps = paper["rows"][0] // paper["settings"]["batch_size"]
        for precision in CPU_PRECISIONS:
            _, _, (first, *later) = plain(
                folder, paper, epochs=1 + epochs, tuned=True, bf16=precision == "bf16"
            )
            theirs = sum(later) / (epochs * n_steps)
            for fast in (True, False):
                short, long = (
                    ours(
                        folder,
                        paper,
                        precision,
                        f"model.epochs={count}",
                        f"trainer.fast={fast}",
                        "callbacks=none",
                    )
                    for count in (1, 1 + epochs * (1 + fast))
                )
                step = (long.seconds - short.seconds) / (epochs * (1 + fast) * n_steps)
                work = f"{name}, a step, {precision}, {'fast path' if fast else 'autograd'}"
                yield compared(
                    work, "fused Adam, compiled", theirs, step, **{"compiling s": first - later[-1]}
                )


def gpu(folder):
    if not torch.cuda.is_available():
        yield {"work": "GPU rows skipped: no CUDA device"}
        return
    for name, paper, seeds in (("MUStARD", MUSTARD, 10), ("UR-FUNNY", URFUNNY, 1)):
        generate(folder, paper)
        baseline, _, _ = plain(folder, paper, "cuda", seeds)
        done = ours(folder, paper, "auto", f"seed={list(range(seeds))}", device="cuda")
        yield row(f"{name}, {seeds} seeds, GPU", baseline.seconds, done.seconds, baseline, done, {})


if __name__ == "__main__":
    main([mustard, urfunny, stock, gpu])
