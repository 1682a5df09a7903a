"""Retrievers on wide, many-classed and large generated data, and an index of a million items."""

import numpy as np

import semae
from benchmarks.measure import SEMAE, compared, main, run, timed
from semae.numerics.top_k import find_top_k


def generated(n_rows, widths, n_classes=1000, seed=0):
    """Clusters in 32 dimensions, seen through a bent map and noise in each modality."""
    world, rng = np.random.default_rng(99), np.random.default_rng(seed)
    labels = rng.integers(n_classes, size=n_rows)
    latent = world.standard_normal((n_classes, 32), dtype="f4")[labels]
    latent += 0.7 * rng.standard_normal((n_rows, 32), dtype="f4")
    views = {}
    for name, width in zip(("image", "text"), widths, strict=True):
        views[name] = np.tanh(latent @ world.standard_normal((32, width), dtype="f4") / 6)
        views[name] += 0.3 * rng.standard_normal((n_rows, width), dtype="f4")
    return views, labels


def smaller_side(_):
    wide, many = generated(380, (3200, 3200), 5), generated(5000, (512, 128))
    for model in ("cca", "drsae", "drsae_paper", "kernel_cca", "kernel_drsae", "jfssl"):
        settings = {"code": 4} if model == "drsae_paper" else {}
        times = [
            timed(lambda rows=rows: semae.Retriever(model, **settings).fit(*rows))[0] for rows in (wide, many)
        ]
        yield {"model": model, "380 x 6400, s": times[0], "5000 rows of 1000 classes, s": times[1]}


def many_pairs(folder):
    np.savez(folder / "pairs.npz", **generated(100_000, (512, 128))[0])
    data = ["data=files", f"data.path={folder}/pairs.npz", "data.test_fraction=0"]
    done = run(*SEMAE, "train", *data, "model=kernel_cca", f"out={folder}/runs")
    recall = semae.load(folder / "runs").score(generated(5000, (512, 128), seed=1)[0])["recall1_mean"]
    yield {"work": "100,000 pairs", "s": done.seconds, "GB": done.gigabytes, "Recall@1 among 5000": recall}


def million_items(folder):
    retriever = semae.Retriever().fit(generated(3000, (64, 64))[0])
    gallery, queries = generated(10**6, (64, 64), seed=1)[0], generated(2000, (64, 64), seed=2)[0]
    building, index = timed(lambda: retriever.index({"image": gallery["image"]}))
    index.save(folder / "gallery.index")
    reopening, index = timed(lambda: semae.load(folder / "gallery.index"))
    codes = retriever.transform({"text": queries["text"]})["text"]
    yield {"work": f"{codes.shape[1]} columns", "building s": building, "reopening s": reopening}
    for count, repeats in ((2000, 1), (100, 3), (1, 20)):
        theirs, (best, _) = timed(lambda: find_top_k(codes[:count], index.items.rows, 10), repeats)
        ours, (scores, _) = timed(lambda: retriever.search({"text": queries["text"][:count]}, index), repeats)
        recall = (scores >= best[:, -1:] - 1e-4).mean()
        yield compared(f"{count} queries", "exact", theirs, ours, recall=recall)


def growing_index(_):
    """The added items are of classes that neither the training rows nor the first items have."""
    views, labels = generated(200_000, (64, 64))
    is_new = labels >= 900
    first, added = ({name: view[mask] for name, view in views.items()} for mask in (~is_new, is_new))
    retriever = semae.Retriever().fit({name: view[:3000] for name, view in first.items()})
    index = retriever.index({"image": first["image"][3000:]})
    seconds, _ = timed(lambda: index.add({"image": added["image"]}))
    for name, rows in (("first", first), ("added", added)):
        queries = {"text": rows["text"][-1000:]}
        best, _ = find_top_k(retriever.transform(queries)["text"], index.items.rows, 10)
        recall = (retriever.search(queries, index)[0] >= best[:, -1:] - 1e-4).mean()
        yield {"work": f"queries about the {name} items", "recall": recall, "adding s": seconds}


if __name__ == "__main__":
    main([smaller_side, many_pairs, million_items, growing_index])
