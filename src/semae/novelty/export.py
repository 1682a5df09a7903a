"""A deep detector as one ONNX file that takes raw features."""

import contextlib
import io
import json
import logging
import warnings
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from semae.core import storage
from semae.core.atomic_files import open_atomically
from semae.core.errors import SemaeError, listed
from semae.novelty.pipeline import FittedDetector
from semae.novelty.torch_model import TorchDetector
from semae.training.hardware import without_cuda
from semae.training.quiet import silenced
from semae.training.scoring import named, total


class Summed(nn.Module):
    def __init__(self, scorer: nn.Module, names: list[str]) -> None:
        super().__init__()
        self.scorer, self.names = scorer, names

    def forward(self, *inputs: Tensor) -> Tensor:
        return total(named(self.scorer(dict(zip(self.names, inputs, strict=True)))))


def export_onnx(fitted: FittedDetector, path: str | Path, false_alarm_rate: float) -> None:
    """Inputs are float32 and named after the modalities. docs/your-data.md lists the metadata."""
    model = fitted.model
    if not isinstance(model, TorchDetector):
        raise SemaeError(f"Only deep detectors export to ONNX, and this one is {type(model).__name__}.")
    if mixed := fitted.schema.mixed:
        raise SemaeError(f"An ONNX graph takes numbers alone, and {listed(mixed)} has columns that are not.")
    if not find_spec("onnxscript"):
        raise SemaeError("ONNX export needs semae's onnx extra: pip install '.[onnx]'.")
    storage.check_spares_models(Path(path))
    names, program = list(model.widths_), traced(model)
    output = rename(program.model.graph, names)
    metadata: dict[str, Any] = {"modalities": names, "columns": fitted.schema.columns, "output": output}
    with contextlib.suppress(SemaeError):  # too few calibration rows for decisions
        metadata |= {"threshold": fitted.threshold(false_alarm_rate), "false_alarm_rate": false_alarm_rate}
    program.model.metadata_props.update(
        {key: value if key == "output" else json.dumps(value) for key, value in metadata.items()}
    )
    with open_atomically(Path(path)) as file:
        file.write(program.model_proto.SerializeToString())


def traced(model: TorchDetector) -> Any:
    example = tuple(torch.zeros(2, *np.atleast_1d(width)) for width in model.widths_.values())
    rows = torch.export.Dim("rows")
    with (
        without_cuda(),
        silenced("torch.onnx", logging.ERROR),
        warnings.catch_warnings(action="ignore"),
        contextlib.redirect_stdout(io.StringIO()),
    ):
        return torch.onnx.export(
            Summed(model.raw_scorer(), list(model.widths_)).eval(),
            example,
            dynamic_shapes=(tuple({0: rows} for _ in example),),
            verbose=False,
        )


def rename(graph: Any, modalities: list[str]) -> str:
    """All values of a graph share one set of names, so the inner ones give way. Returns the output's."""
    values = [*graph.initializers.values(), *(value for node in graph.all_nodes() for value in node.outputs)]
    taken = {*modalities, *(value.name for value in [*graph.inputs, *values])}

    def free(name: str) -> str:
        while name in taken:
            name += "_"
        taken.add(name)
        return name

    output = "score"
    while output in modalities:
        output += "_"
    taken.add(output)
    for value in values:
        if value.name in (*modalities, output):
            value.name = free(value.name)
    for value, name in zip([*graph.inputs, *graph.outputs], [*modalities, output], strict=True):
        value.name = name
    return output
