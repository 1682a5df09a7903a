"""The symmetric InfoNCE loss, with the rows of all processes as negatives."""

from itertools import permutations
from typing import Any

import torch
from torch import Tensor, nn

from semae.core.private_apis import find_trainer
from semae.training.batches import Features


def with_other_processes(module: Any, embeddings: Features) -> tuple[Features, int]:
    """Every process's rows, and where this one's start."""
    if find_trainer(module) is None or module.trainer.world_size == 1:
        return embeddings, 0
    own = len(next(iter(embeddings.values())))
    counts = module.all_gather(torch.tensor(own, device=module.device)).tolist()
    joined = torch.stack(list(embeddings.values()), dim=1)
    parts = module.all_gather(nn.functional.pad(joined, (0, 0, 0, 0, 0, max(counts) - own)), sync_grads=True)
    rows = torch.cat([part[:count] for part, count in zip(parts, counts, strict=True)])
    return dict(zip(embeddings, rows.unbind(1), strict=True)), sum(counts[: module.global_rank])


def contrastive_loss(module: Any, embeddings: Features, temperature: float) -> Tensor:
    """The cross-entropy of picking a row's partner, as the mean over all directions."""
    everyone, start = with_other_processes(module, embeddings)
    losses = []
    for query, item in permutations(embeddings, 2):
        logits = embeddings[query] @ everyone[item].T / temperature
        partners = torch.arange(start, start + len(logits), device=logits.device)
        losses.append(nn.functional.cross_entropy(logits.float(), partners))
    return torch.stack(losses).mean()
