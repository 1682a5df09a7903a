"""Every change to a stored format, as one step from each version to the next."""

from collections.abc import Callable
from typing import Any

import numpy as np

from semae.core.config import targets
from semae.core.consensus_migration import consensus_from_2
from semae.core.errors import SemaeError

MODEL_FORMAT = 4
RESULT_FORMAT = 3

FORMAT_1_TAGS = {
    "semae.data.schema:Schema": "schema",
    "semae.data.scaling:MinMaxScaler": "min_max_scaler",
    "semae.novelty.pipeline:FittedDetector": "detector",
    "semae.novelty.consensus.detector:Consensus": "consensus",
    "semae.novelty.consensus.agreement:Agreement": "consensus.agreement",
    "semae.novelty.consensus.embedding:Embedding": "consensus.embedding",
    "semae.novelty.consensus.neighbours:Neighbours": "consensus.neighbours",
    "semae.novelty.mean_distance:MeanDistance": "mean_distance",
    "semae.novelty.kernel_models:OCSVM": "ocsvm",
    "semae.novelty.kernel_models:KDE": "kde",
    "semae.novelty.neural:MSENet": "msenet",
    "semae.novelty.neural:DAE": "dae",
    "semae.novelty.neural:DeepSVDD": "deep_svdd",
    "semae.novelty.regularizers:Regularizer": "l1",
    "semae.novelty.regularizers:L1": "l1",
    "semae.novelty.regularizers:L2": "l2",
    "semae.novelty.regularizers:L1Star": "l1_star",
    "semae.retrieval.pipeline:FittedRetriever": "retriever",
    "semae.retrieval.preprocessing:Preprocessor": "preprocessor",
    "semae.retrieval.drsae:DRSAE": "drsae",
    "semae.retrieval.eigen_baselines:CCA": "cca",
    "semae.retrieval.eigen_baselines:PLS": "pls",
    "semae.retrieval.eigen_baselines:ThreeViewCCA": "cca3",
    "semae.retrieval.eigen_baselines:MultiLabelCCA": "ml_cca",
    "semae.retrieval.eigen_baselines:GMLDA": "gmlda",
    "semae.retrieval.ridge_baselines:LGCFL": "lgcfl",
    "semae.retrieval.ridge_baselines:JFSSL": "jfssl",
    "semae.retrieval.kernel_drsae:KernelDRSAE": "kernel_drsae",
    "semae.retrieval.kernel_drsae:KernelEncoder": "kernel_drsae.encoder",
    "semae.retrieval.readout:Readout": "kernel_drsae.readout",
}

# By tag: each attribute's name in format 3, and its name now.
FORMAT_4_RENAMED_ATTRIBUTES = {
    "index": {"searched": "searchable_indexes", "lists": "list_ids"},
    "inner_product_index": {"places": "input_positions", "starts": "list_starts", "probes": "probe_counts"},
}
# By tag: the values that give the behavior of format 3.
FORMAT_4_ADDED_ATTRIBUTES: dict[str, dict[str, Any]] = {
    "detector": {"code_check": None},
    "retriever": {"code_check": None},
    "inner_product_index": {"batch_starts": [0], "clustered_row_count": 0},
    "pyod": {"scores_rows_separately_": False},
}


def model_from_1(node: Any) -> Any:
    """Format 1 named classes by their place in the source, and had no sequences."""
    if isinstance(node, list):
        return [model_from_1(item) for item in node]
    if not isinstance(node, dict) or "items" not in node:
        return node
    items = model_from_1(node["items"])
    if "class" not in node:
        return {"items": items}
    tag, state = FORMAT_1_TAGS.get(node["class"], node["class"]), dict(items)
    return {"tag": tag, "state": state | ({"steps": {"items": []}} if tag == "schema" else {})}


def model_from_2(node: Any, arrays: dict[str, np.ndarray]) -> Any:
    """Format 2 had no encoders and took calibration rows to be independent. Its consensus measured less."""
    if not isinstance(node, dict) or node.get("tag") not in ("detector", "retriever"):
        return node
    state, schema = dict(node["state"]), node["state"]["schema"]
    state["schema"] = schema | {
        "state": schema["state"] | {"encoders": {"items": []}, "recipes": {"items": []}, "id_column": None}
    }
    if node["tag"] == "detector":
        state |= {"fold_patterns": None, "worth": 1.0, "dependence": "", "scored_every_row": False}
        state["model"] = consensus_from_2(state["model"], arrays)
    return node | {"state": state}


def model_from_3(node: Any) -> Any:
    if isinstance(node, list):
        return [model_from_3(item) for item in node]
    if not isinstance(node, dict) or not node.keys() & {"items", "state"}:
        return node
    if "items" in node:
        return {"items": model_from_3(node["items"])}
    new_names = FORMAT_4_RENAMED_ATTRIBUTES.get(node["tag"], {})
    state = {new_names.get(name, name): model_from_3(value) for name, value in node["state"].items()}
    return node | {"state": state | FORMAT_4_ADDED_ATTRIBUTES.get(node["tag"], {})}


def result_from_1(result: dict[str, Any]) -> dict[str, Any]:
    """Format 1 hashed all source. Its results stand where semae's own classes alone made them, by default."""
    config = result["config"]
    parts = [
        config["data"],
        config["model"],
        config["regularizer"],
        *(config.get("callbacks") or {}).values(),
    ]
    own = {path.replace(":", ".") for path in FORMAT_1_TAGS} | {"semae.novelty.regularizers.none"}
    is_standard = config["trainer"]["fast"] and all(
        part["_target_"] in own or part["_target_"].startswith(("semae.data.", "semae.training."))
        for part in filter(None, parts)
    )
    # It had no checksums. These are the files that such a run must have.
    names = {
        "metrics.csv": True,
        "model.semae": config["save_model"] and not config["validate"],
        "scores.csv": "auc" in result["metrics"],
        "curves.json": "map_mean" in result["metrics"],
    }
    files = {name: None for name, is_there in names.items() if is_there}
    return result | {"files": files} | ({"source_fingerprint": ""} if is_standard else {})


def result_from_2(result: dict[str, Any]) -> dict[str, Any]:
    """Format 2 had one fingerprint for all of a run's code, comparable between runs of equal classes."""
    name, release = result["config"]["model"]["name"], result["versions"]["semae"]
    class_names = sorted({target.rpartition(".")[2] for target in targets(result["settings"])})
    code_versions = {
        f"source/{'+'.join(class_names)}/{name}": result.get("source_fingerprint"),
        f"algorithm/{result['settings']['model']['job']}": 1 if release == "0.4.1" else release,
    }
    return result | {"code_versions": code_versions}


def check_readable(version: int, newest: int) -> None:
    if version > newest:
        raise SemaeError(
            f"written by a newer semae (format {version}; this one reads {newest}). Upgrade semae."
        )


def migrated(value: Any, version: int, steps: list[Callable[[Any], Any]]) -> Any:
    check_readable(version, len(steps) + 1)
    for step in steps[version - 1 :]:
        value = step(value)
    return value


def current_model(tree: Any, version: int, arrays: dict[str, np.ndarray]) -> Any:
    """A step may add to `arrays`."""
    return migrated(tree, version, [model_from_1, lambda node: model_from_2(node, arrays), model_from_3])


def current_job_record(record: dict[str, Any]) -> dict[str, Any]:
    """Before result format 3, a job's record had its runs' source fingerprint as `source`, if at all."""
    return record if "code_versions" in record else record | {"source_fingerprint": record.get("source", "")}


def current_result(result: dict[str, Any]) -> dict[str, Any]:
    return migrated(result, result["format"], [result_from_1, result_from_2])
