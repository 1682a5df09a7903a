"""Texts of any length as vectors."""

from pathlib import Path
from typing import Any

import numpy as np
import torch

from semae.data.media.networks import features_of

BATCH_TOKENS = {"cpu": 1024, "cuda": 32_768}


class TextEncoder:
    """A long text is cut into equal windows, whose vectors are averaged."""

    def __init__(self, network: Any, folder: Path, settings: dict[str, Any]) -> None:
        from transformers import AutoTokenizer

        self.tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        self.network = network.get_encoder() if network.config.is_encoder_decoder else network
        self.window, self.pooling = settings["window"], settings["pooling"]
        (bare,), marked = self.tokens(["a"]), self.tokenizer("a")["input_ids"]
        start = marked.index(bare[0])
        self.opening, self.closing = marked[:start], marked[start + len(bare) :]

    def tokens(self, texts: list[str]) -> list[list[int]]:
        return self.tokenizer(texts, add_special_tokens=False, verbose=False)["input_ids"]

    def __call__(self, texts: list[str]) -> np.ndarray:
        room, windows, owners = self.window - len(self.opening) - len(self.closing), [], []
        for number, tokens in enumerate(self.tokens(texts)):
            for part in np.array_split(tokens, max(1, -(-len(tokens) // room))):
                windows.append([*self.opening, *part.tolist(), *self.closing] or [0])
                owners.append(number)
        # Windows of like length share a batch, so that little of it is padding.
        order, vectors = sorted(range(len(windows)), key=lambda one: -len(windows[one])), []
        pending = [windows[one] for one in order]
        while pending:
            count = max(1, BATCH_TOKENS[self.network.device.type] // len(pending[0]))
            vectors.append(self.pooled(pending[:count]).float().cpu().numpy())
            pending = pending[count:]
        sums = np.zeros((len(texts), vectors[0].shape[1]), dtype=np.float32)
        np.add.at(sums, np.array(owners)[order], np.concatenate(vectors))
        return sums / np.bincount(owners)[:, None]

    def pooled(self, windows: list[list[int]]) -> torch.Tensor:
        # SigLIP reads its last position, and was trained with padding up to it.
        length = self.window if self.pooling == "own" else len(windows[0])
        padding, device = self.tokenizer.pad_token_id or 0, self.network.device
        tokens = torch.tensor([one + [padding] * (length - len(one)) for one in windows], device=device)
        if self.pooling == "own":
            return features_of(self.network.get_text_features(input_ids=tokens))
        mask = (
            torch.arange(length, device=device)
            < torch.tensor(list(map(len, windows)), device=device)[:, None]
        )
        is_deep = self.pooling == "first of four layers"
        output = self.network(input_ids=tokens, attention_mask=mask, output_hidden_states=is_deep)
        if is_deep:
            return torch.stack([layer[:, 0] for layer in output.hidden_states[-4:]]).float().mean(dim=0)
        if self.pooling == "first":
            return output.last_hidden_state[:, 0]
        return (output.last_hidden_state.float() * mask[..., None]).sum(dim=1) / mask.sum(dim=1, keepdim=True)
