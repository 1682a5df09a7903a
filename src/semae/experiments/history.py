"""A run's metrics.csv: one row per epoch, from the rows that Lightning's CSVLogger wrote."""

import csv
from pathlib import Path

from semae.core.output import csv_text, write_text
from semae.core.run_files import LOGS, STAGES


def epochs_of(path: Path, stage: str) -> dict[int, dict[str, float]]:
    """A metric that is logged at each step keeps the epoch's last value."""
    epochs: dict[int, dict[str, float]] = {}
    pending: dict[str, float] = {}
    with path.open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            values = {name.removeprefix(f"{stage}/"): float(text) for name, text in row.items() if text}
            pending |= {name: one for name, one in values.items() if name not in ("epoch", "step")}
            # LearningRateMonitor's rows name no epoch. They come at its start, so they join the next row.
            if "epoch" in values and not any(name.startswith("test") for name in pending):
                epochs.setdefault(int(values["epoch"]) + 1, {}).update(pending)
            pending = {} if "epoch" in values else pending
    return epochs


def write_history(folder: Path) -> None:
    rows = {
        (stage, epoch): row
        for stage in STAGES
        if (path := folder / LOGS / stage / "metrics.csv").exists()
        for epoch, row in epochs_of(path, stage).items()
    }
    names = sorted({name for row in rows.values() for name in row} - {"stage"})
    columns = {"stage": [stage for stage, _ in rows], "epoch": [epoch for _, epoch in rows]}
    values = {name: [row.get(name, float("nan")) for row in rows.values()] for name in names}
    write_text(folder / "metrics.csv", csv_text(columns | values))
