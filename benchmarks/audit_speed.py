"""An audit's time and memory on generated rows, beside cleanlab's Datalab."""

import sys

import numpy as np
import pandas as pd

from benchmarks.measure import SEMAE, compared, main, run

# Both print the time after their imports and the reading of the file.
OURS = """
import sys, time, numpy as np
from semae import audit
views, start = dict(np.load(sys.argv[1])), time.perf_counter()
audit(views)
print(time.perf_counter() - start)
"""
THEIRS = """
import sys, time, numpy as np
from cleanlab import Datalab
features, start = np.hstack(list(np.load(sys.argv[1]).values())), time.perf_counter()
lab = Datalab({"row": np.arange(len(features))}, verbosity=0)
lab.find_issues(features=features, issue_types={"outlier": {}, "near_duplicate": {}})
print(time.perf_counter() - start)
"""


def generate(path, n_rows):
    """Three modalities of 128 columns, from 50 clusters. The first 1% of the rows exchange one."""
    rng = np.random.default_rng(0)
    codes = (2 * rng.standard_normal((50, 16)))[rng.integers(50, size=n_rows)] + rng.standard_normal(
        (n_rows, 16)
    )
    views = {
        name: np.tanh(codes @ rng.standard_normal((16, 128)) / 8 + rng.standard_normal(128)).astype(
            np.float32
        )
        + 0.1 * rng.standard_normal((n_rows, 128), dtype=np.float32)
        for name in ("image", "text", "audio")
    }
    views["text"][: n_rows // 100] = views["text"][: n_rows // 100][::-1]
    np.savez(path, **views)


def beside_datalab(folder):
    for n_rows in (2000, 20_000):
        generate(path := folder / "rows.npz", n_rows)
        theirs, ours = (run(sys.executable, "-c", code, path) for code in (THEIRS, OURS))
        command = run(*SEMAE, "audit", path, "-o", folder / "findings.csv")
        memory = {"baseline GB": theirs.gigabytes, "semae GB": ours.gigabytes}
        seconds = [float(one.output.split()[-1]) for one in (theirs, ours)]
        yield compared(f"{n_rows:,} rows, Python", "Datalab", *seconds, **memory)
        yield compared(f"{n_rows:,} rows, whole command", "Datalab", theirs.seconds, command.seconds)


def large(folder, n_rows=200_000):
    generate(path := folder / "rows.npz", n_rows)
    done = run(*SEMAE, "audit", path, "-o", folder / "findings.csv")
    flagged = pd.read_csv(folder / "findings.csv").flagged
    shares = {"swaps flagged": flagged[: n_rows // 100].mean(), "others": flagged[n_rows // 100 :].mean()}
    yield {"rows": n_rows, "s": done.seconds, "GB": done.gigabytes} | shares


if __name__ == "__main__":
    main([beside_datalab, large])
