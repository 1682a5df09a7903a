"""Recognizes runs whose result format 1 or 2 has one `source_fingerprint` in place of `code_versions`."""

from itertools import combinations
from pathlib import Path

from semae.core.config import Config, target_of, targets
from semae.core.source_hashes import LIBRARIES, combine_hashes, hash_module_sources
from semae.experiments.code_versions import (
    FIRST_ALGORITHM_VERSION,
    CodeVersions,
    find_import_paths,
    get_components,
    get_module_name,
)
from semae.experiments.package_source import RELEASED

# The fingerprint held a label for each revised semae module that the run's code imported. A model of the
# class on the right has the results of the first algorithm version only with that label.
REVISION_LABELS = {
    "semae.novelty.pipeline:2": "NoveltyModel",
    "semae.retrieval.deep.scaler:2": "RetrievalModule",
    "semae.retrieval.readout:2": "KernelDRSAE",
}


def matches_format_2_record(
    record: Config, config: Config, settings: Config, code_versions: CodeVersions
) -> bool:
    """Whether `record["source_fingerprint"]` stands for the same results as `code_versions`."""
    algorithm_versions = {version for key, version in code_versions.items() if key.startswith("algorithm/")}
    if code_versions["source/semae"] != RELEASED or algorithm_versions != {FIRST_ALGORITHM_VERSION}:
        return False
    components = get_components(config, settings)
    library_targets: set[str] = set()
    covered_files: dict[Path, str] = {}
    for target in targets([node for name, node in components.items() if not name.startswith("metrics/")]):
        if target.partition(".")[0] in LIBRARIES:
            library_targets.add(target)
        elif not target.startswith("semae."):
            covered_files |= hash_module_sources(get_module_name(target), local_only=True)
    # The fingerprint omitted metrics and imports from other directories, so their age has to decide.
    for import_path in find_import_paths(list(components.values())):
        if import_path.partition(".")[0] not in {"semae", *LIBRARIES}:
            other_files = hash_module_sources(get_module_name(import_path)).keys() - covered_files.keys()
            if any(path.stat().st_mtime > record.get("finished_at", 0) for path in other_files):
                return False
    return record["source_fingerprint"] in compute_fingerprints(
        config, {*library_targets, *covered_files.values()}
    )


def compute_fingerprints(config: Config, labels: set[str]) -> set[str]:
    """`labels` with those that the model requires, and with any of the others."""
    class_names = {base.__name__ for base in getattr(target_of(config["model"]), "__mro__", ())}
    if config["model"]["job"] == "novelty":
        class_names.add("NoveltyModel")
    labels |= {label for label, class_name in REVISION_LABELS.items() if class_name in class_names}
    return {
        combine_hashes([*labels, *other_labels])
        for count in range(len(REVISION_LABELS) + 1)
        for other_labels in combinations(REVISION_LABELS, count)
    }
