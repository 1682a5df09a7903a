"""The min-max scaler as a layer, so that a module and its checkpoints take unscaled features."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from semae.core.errors import SemaeError, listed
from semae.data.dataset import Widths
from semae.data.scaling import MinMaxScaler


class Scaler(nn.Module):
    """It also flattens a sequence, or restores its steps, as `widths` asks."""

    fast_path = True
    like: Tensor

    def __init__(self, widths: Widths) -> None:
        super().__init__()
        self.shapes = {name: tuple(np.atleast_1d(width).tolist()) for name, width in widths.items()}
        self.fitted: MinMaxScaler | None = None
        # The ranges are not buffers: Lightning would cast those to half precision.
        self.placed: dict[Any, tuple[Tensor, Tensor]] = {}
        self.register_buffer("like", torch.zeros(()), persistent=False)

    def expected(self, features: Mapping[str, Any]) -> list[str]:
        return list(self.shapes)

    def shaped(self, features: Mapping[str, Any]) -> dict[str, Tensor]:
        if features.keys() != set(names := self.expected(features)):
            raise SemaeError(f"The module has {listed(self.shapes)}, and was given {listed(features)}.")
        shaped = {}
        for name in names:
            shape = self.shapes[name]
            values = (
                features[name]
                if isinstance(features[name], Tensor)
                else torch.tensor(np.asarray(features[name]))
            )
            given = tuple(values.shape[1:])
            if math.prod(given) != math.prod(shape) or (len(given) == len(shape) and given != shape):
                raise SemaeError(f"Modality {name!r} has rows of shape {given}; the module expects {shape}.")
            values = values if given == shape else values.reshape(-1, *shape)
            shaped[name] = values if values.dtype is torch.float64 else values.float()
        return shaped

    def fit(self, batches: Iterable[Mapping[str, Tensor]]) -> MinMaxScaler:
        extremes: dict[str, Tensor] = {}
        for features in batches:
            for name, values in self.shaped(features).items():
                rows = torch.stack(values.reshape(-1, values.shape[-1]).aminmax(dim=0))
                extremes[name] = torch.stack(torch.cat([rows, extremes.get(name, rows)]).aminmax(dim=0))
        if broken := [name for name, values in extremes.items() if not values.isfinite().all()]:
            raise SemaeError(f"The training rows of {listed(broken)} hold NaN or infinite values.")
        return MinMaxScaler.fit({name: values.cpu().numpy() for name, values in extremes.items()})

    def use(self, fitted: MinMaxScaler | None) -> None:
        self.fitted, host = fitted, torch.device("cpu")
        self.placed = {(name, host): self.place(name, host) for name in self.shapes} if fitted else {}

    def range_of(self, name: str, values: Tensor) -> tuple[Tensor, Tensor]:
        if self.fitted is None:
            raise SemaeError("The module has no scaler yet: fit it, or load it from a checkpoint.")
        if (key := (name, values.device)) not in self.placed:
            self.placed[key] = self.place(name, values.device)
        return self.placed[key]

    def place(self, name: str, device: torch.device) -> tuple[Tensor, Tensor]:
        assert self.fitted is not None
        dtype = torch.float32 if device.type == "mps" else None
        with torch.inference_mode(False):
            low, span = (
                torch.tensor(one[name], dtype=dtype, device=device)
                for one in (self.fitted.low, self.fitted.span)
            )
        return low, span

    def forward(self, features: Mapping[str, Any]) -> dict[str, Tensor]:
        scaled = {}
        for name, values in self.shaped(features).items():
            values = values if values.device == self.like.device else values.to(self.like.device)
            low, span = self.range_of(name, values)
            scaled[name] = ((values - low) / span).to(self.like)
        return scaled

    def get_extra_state(self) -> dict[str, dict[str, Tensor]]:
        parts = vars(self.fitted) if self.fitted else {}
        return {
            part: {name: torch.tensor(one) for name, one in views.items()} for part, views in parts.items()
        }

    def set_extra_state(self, state: dict[str, dict[str, Tensor]]) -> None:
        parts = {
            part: {name: one.cpu().numpy() for name, one in views.items()} for part, views in state.items()
        }
        self.use(MinMaxScaler(**parts) if parts else None)
