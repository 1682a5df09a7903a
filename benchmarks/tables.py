"""Reading and encoding a mixed table, beside pandas with skrub's TableVectorizer. Each is a whole process."""

import sys

import numpy as np

from benchmarks.measure import compared, main, run
from tests.generated import orders

TIMED = """{}
import sys, time
path, start = sys.argv[1], time.perf_counter()
{}
print(time.perf_counter() - start)"""
OURS = TIMED.format(
    "import semae.data.readers.table_files, semae.data.readers.table_piece, pandas\n"
    "from semae.data.readers.reader import read_dataset\nfrom semae.data.schema import Schema",
    "rows = read_dataset(path)\nSchema.of(rows).encode(rows).dense()",
)
THEIRS = TIMED.format(
    "import pandas, skrub",
    "read = pandas.read_csv if path.endswith('csv') else pandas.read_parquet\n"
    "skrub.TableVectorizer().fit_transform(read(path))",
)


def table(n_rows, hard):
    """A hard one also has a column of 5000 names, and one cell in a hundred empty."""
    frame, rng = orders(n_rows), np.random.default_rng(1)
    if not hard:
        return frame
    frame["shop"] = np.char.add("shop-", rng.integers(5000, size=n_rows).astype(str))
    return frame.astype({"gift": "boolean"}).mask(rng.random(frame.shape) < 0.01)


def mixed(folder):
    for hard, suffix in ((False, "csv"), (True, "csv"), (True, "parquet")):
        for n_rows in (1000, 100_000, 1_000_000):
            path = folder / f"table.{suffix}"
            getattr(table(n_rows, hard), f"to_{suffix}")(path, index=False)
            runs = [[run(sys.executable, "-c", code, path) for _ in range(2)] for code in (THEIRS, OURS)]
            theirs, ours = (min(float(one.output) for one in side) for side in runs)
            peaks = " / ".join(f"{max(one.gigabytes for one in side):.2f}" for side in runs)
            work = f"{n_rows:,} rows, {suffix}" + ", with gaps and 5000 names" * hard
            yield compared(work, "pandas and skrub", theirs, ours, **{"peak GB": peaks})


if __name__ == "__main__":
    main([mixed])
