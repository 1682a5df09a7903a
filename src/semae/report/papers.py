"""The figures that the two papers print, for runs at the papers' settings."""

from functools import cache
from pathlib import Path
from typing import Any

from semae.core.config import option, options
from semae.core.output import read_json
from semae.report.runs import RunRecord
from semae.report.variants import Study, Variant, flatten

MODALITIES = {"mustard": 3, "urfunny": 3, "wiki": 2}
# They say where the data is, or which of the unpublished splits or features stands in for the paper's.
FREE = ("path", "download", "mirror", "split_seed", "modalities", "features", "_target_", "regularizer")
HARDWARE = {"precision", "accelerator", "devices", "num_nodes", "strategy", "fast"}


@cache
def entries() -> list[dict[str, Any]]:
    return read_json(Path(__file__).with_name("papers.json"))


def is_at_papers_settings(run: RunRecord, varied: dict[str, str]) -> bool:
    """`varied` are the settings that the paper's own table varies."""
    settings = run.result["settings"]
    expected = {
        group: option(group, settings[group]["name"])
        for group in ("data", "model", "regularizer")
        if group in settings
    }
    preset = f"{settings['data']['name']}_{settings['model']['name']}"
    wanted = flatten(expected) | (flatten(option("paper", preset)) if preset in options("paper") else {})
    return (
        all(
            value == wanted[key]
            for key, value in flatten(settings).items()
            if key in wanted and key not in varied and key.rpartition(".")[2] not in FREE
        )
        and len(settings["data"]["modalities"]) == MODALITIES[settings["data"]["name"]]
        and not settings.keys() & {"optimizer", "scheduler", "callbacks"}
        and settings.get("trainer", {}).keys() <= HARDWARE
        and not settings.get("calibration", {}).get("contamination")
    )


def published(variant: Variant, figure: str) -> list[float]:
    """Empty unless the paper has that figure for these very settings."""
    for entry in entries():
        if figure in entry["figures"] and entry["when"].items() <= variant.settings.items():
            is_same = all(is_at_papers_settings(run, entry["when"]) for run in variant.runs)
            return entry["figures"][figure] if is_same else []
    return []


def paper_note(study: Study) -> str:
    result = study.variants[0].runs[0].result
    when = {"data.name": result["settings"]["data"]["name"]}
    note = next((entry["figures"]["note"] for entry in entries() if entry["when"] == when), "")
    widths = result["data"]["widths"]
    return note.format(modalities=", ".join(f"{name} ({width} wide)" for name, width in widths.items()))
