"""Sounds of any length as vectors."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.nn.functional import gelu

SHORTEST = 0.05  # seconds; a network's first layers need a few frames


class SoundEncoder:
    """One layer, averaged over time. Each sound runs alone, so nothing is padded."""

    def __init__(self, network: Any, folder: Path, settings: dict[str, Any]) -> None:
        from transformers import AutoFeatureExtractor

        self.extractor = AutoFeatureExtractor.from_pretrained(folder, trust_remote_code=False)
        self.is_whisper = network.config.model_type == "whisper"
        self.network = network.encoder if self.is_whisper else network
        self.rate, self.layer, self.seconds = settings["rate"], settings["layer"], settings["seconds"]

    def __call__(self, sounds: list[np.ndarray]) -> np.ndarray:
        return np.stack([self.vector(sound) for sound in sounds])

    def vector(self, sound: np.ndarray) -> np.ndarray:
        sound = np.pad(sound, (0, max(0, round(SHORTEST * self.rate) - len(sound))))
        windows = np.array_split(sound, -(-len(sound) // (self.seconds * self.rate)))
        return (
            torch.stack([self.hidden(one)[0].float().mean(dim=0) for one in windows])
            .mean(dim=0)
            .cpu()
            .numpy()
        )

    def hidden(self, sound: np.ndarray) -> torch.Tensor:
        network = self.network
        prepared = self.extractor(sound, sampling_rate=self.rate, padding=False, return_tensors="pt")
        values = prepared[self.extractor.model_input_names[0]].to(network.device, network.dtype)
        if not self.is_whisper:
            return network(values, output_hidden_states=True).hidden_states[self.layer]
        # Whisper's own forward pass insists on 30 seconds, most of which would be padding.
        hidden = gelu(network.conv2(gelu(network.conv1(values)))).transpose(1, 2)
        hidden = hidden + network.embed_positions.weight[: hidden.shape[1]]
        for layer in network.layers[: self.layer]:
            hidden = layer(hidden, None)
        return hidden
