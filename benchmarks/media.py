"""Fitting and scoring generated images and texts, beside PyOD's EmbeddingOD with the same encoder."""

import os
import sys

import numpy as np
from PIL import Image

from benchmarks.measure import SEMAE, compared, main, run
from semae.data.media.choice import DEFAULT

# Both print the time after their imports and the loading of the weights, which a few spare items bring about.
OURS = """
import sys, time, semae
items, encoder = open(sys.argv[1]).read().splitlines(), {"x": sys.argv[2]}
semae.Detector().fit({"x": items[-8:]}, encoders=encoder)
cut, start = len(items) * 7 // 10, time.perf_counter()
semae.Detector().fit({"x": items[:cut]}, encoders=encoder).decision_function({"x": items[cut:-8]})
print(time.perf_counter() - start)
"""
THEIRS = """
import sys, time
from PIL import Image
from pyod.models.embedding import EmbeddingOD
from pyod.utils.encoders import resolve_encoder
items, encoder = open(sys.argv[1]).read().splitlines(), resolve_encoder(sys.argv[2].removeprefix("facebook/"))
opened = lambda some: [Image.open(one) if one.endswith(".jpg") else one for one in some]
EmbeddingOD(encoder, "KNN").fit(opened(items[-8:]))
cut, start = len(items) * 7 // 10, time.perf_counter()
EmbeddingOD(encoder, "KNN").fit(opened(items[:cut])).decision_function(opened(items[cut:-8]))
print(time.perf_counter() - start)
"""


def photos(folder, count):
    folder.mkdir()
    rng, paths = np.random.default_rng(count), [folder / f"{number}.jpg" for number in range(count)]
    for path in paths:
        Image.fromarray(rng.integers(256, size=(12, 16, 3), dtype=np.uint8)).resize((640, 480)).save(path)
    return paths


def sentences(count):
    rng = np.random.default_rng(0)
    words = [word for word in np.__doc__.split() if word.isalpha()]
    return [" ".join(rng.choice(words, rng.integers(10, 70))) for _ in range(count)]


def speed(folder):
    cases = [
        ("images", DEFAULT["image"][0], photos(folder / "photos", 400)),
        ("texts", "sentence-transformers/all-MiniLM-L6-v2", sentences(3000)),
        ("texts", DEFAULT["text"][0], sentences(3000)),
    ]
    for kind, encoder, items in cases:
        (listing := folder / "items.txt").write_text("\n".join(map(str, items)))
        os.environ["SEMAE_CACHE"] = str(folder / "cache")
        theirs, ours = (run(sys.executable, "-c", code, listing, encoder) for code in (THEIRS, OURS))
        whole = {"whole process": theirs.seconds / ours.seconds}
        yield compared(
            f"{len(items)} {kind}, {encoder}",
            "EmbeddingOD",
            float(theirs.output),
            float(ours.output),
            **whole,
        )


def caching(folder):
    os.environ["SEMAE_CACHE"] = str(folder / "cache")
    for count in (200, 2000):
        photos(path := folder / str(count), count)
        train = [*SEMAE, "train", "data=files", f"data.path={path}", f"out={folder}/runs"]
        first, second = run(*train), run(*train, "seed=1")
        yield {
            "images": count,
            "first s": first.seconds,
            "another seed s": second.seconds,
            "peak GB": first.gigabytes,
        }


if __name__ == "__main__":
    main([speed, caching])
