"""What the report calls models, settings and metrics."""

from collections import defaultdict
from collections.abc import Sequence

Flat = dict[str, str]
MODELS = {
    "baseline": "Baseline",
    "cca": "CCA",
    "cca3": "3-view CCA",
    "consensus": "Consensus",
    "contrastive": "Contrastive",
    "dae": "DAE",
    "deep_drsae": "Deep DRSAE",
    "deep_svdd": "Deep SVDD",
    "drsae": "DRSAE",
    "drsae_paper": "DRSAE (paper's weights)",
    "gmlda": "GMLDA",
    "hmmsae": "HMMSAE",
    "jfssl": "JFSSL",
    "kde": "KDE",
    "kernel_cca": "Kernel CCA",
    "kernel_drsae": "Kernel DRSAE",
    "lgcfl": "LGCFL",
    "mean_distance": "Mean distance",
    "ml_cca": "ml-CCA",
    "mmsae": "MMSAE",
    "msenet": "MSENet",
    "ocsvm": "OC-SVM",
    "pls": "PLS",
    "pyod": "PyOD",
}
# Settings whose value speaks for itself, each with the values that are written otherwise.
VALUES: dict[str, dict[str, str]] = {
    "job": {},
    "data.name": {"mustard": "MUStARD", "urfunny": "UR-FUNNY", "wiki": "Wiki", "files": ""},
    "data.path": {},
    "data.task": {},
    "data.modalities": {},
    "model.name": MODELS,
    "model.detector": {},
    "model.label_code": {"none": "BR", "cplst": "CPLST", "mcplst": "MCPLST", "faie": "FaIE", "cssp": "CSSP"},
    "regularizer.name": {"none": "", "l1": "+ L1", "l2": "+ L2", "l1_star": "+ L1*"},
}
# Settings that tend to decide others come first, so that those others stay out of the names.
LEADING = (*VALUES, "optimizer.name", "scheduler.name")
OPTIONS = "model.options"  # PyOD's, which are named only where they are given
TITLES = {"auc": "AUC %", "map_mean": "mean mAP", "recall10_mean": "Recall@10", "validation": "validation"}


def scale(metric: str) -> int:
    return 100 if metric == "auc" else 1


def style(metric: str) -> str:
    return ".2f" if metric == "auc" else ".3f"


def label(key: str) -> str:
    return key.removeprefix(f"{OPTIONS}.").removeprefix("model.").removeprefix("data.").removesuffix(".name")


def direction(metric: str) -> str:
    return metric.partition("/")[2].replace("_to_", " to ")


def names(flats: Sequence[Flat], always: Sequence[str]) -> list[str]:
    """Name each by `always`, then split those that share a name by one more setting at a time."""
    parts: list[list[tuple[str, str]]] = [
        [(key, flat[key]) for key in always if key in flat] for flat in flats
    ]
    for key in dict.fromkeys([*LEADING, *(key for flat in flats for key in flat if key != OPTIONS)]):
        sharing = defaultdict(list)
        for flat, part in zip(flats, parts, strict=True):
            sharing[tuple(part)].append((flat, part))
        for same in sharing.values():
            if len({flat.get(key) for flat, _ in same}) > 1:
                for flat, part in same:
                    part.append((key, flat.get(key, "default")))
    return [" ".join(filter(None, (word(*one) for one in part))) or "all" for part in parts]


def word(key: str, value: str) -> str:
    if key.startswith(OPTIONS) and value == "default":
        return ""
    is_own_regularizer = key == "regularizer.name" and value not in VALUES[key]
    if key in VALUES and value != "default" and not is_own_regularizer:
        return VALUES[key].get(value, value)
    return f"{label(key)}={value}"
