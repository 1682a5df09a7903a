"""Pictures as vectors."""

from pathlib import Path
from typing import Any

import numpy as np
import torch

from semae.data.media.networks import features_of

BATCH = {"cpu": 8, "cuda": 128}


class PictureEncoder:
    def __init__(self, network: Any, folder: Path, settings: dict[str, Any]) -> None:
        self.network = network
        self.mean, self.std = (
            255 * torch.tensor(settings[one], device=network.device) for one in ("mean", "std")
        )

    def __call__(self, pictures: list[Any]) -> np.ndarray:
        pixels = torch.from_numpy(np.stack(pictures))
        batches = pixels.split(BATCH[self.network.device.type])
        return torch.cat([self.pooled(batch).float() for batch in batches]).cpu().numpy()

    def pooled(self, pixels: torch.Tensor) -> torch.Tensor:
        network = self.network
        scaled = ((pixels.to(network.device) - self.mean) / self.std).to(network.dtype).permute(0, 3, 1, 2)
        if hasattr(network, "get_image_features"):
            return features_of(network.get_image_features(pixel_values=scaled))
        # Not the pooler, which a classifier's checkpoint leaves untrained.
        hidden = network(pixel_values=scaled).last_hidden_state
        if hidden.ndim == 4:
            return hidden.float().mean(dim=(2, 3))
        return (
            hidden[:, 0]
            if hasattr(getattr(network, "embeddings", None), "cls_token")
            else hidden.float().mean(dim=1)
        )
