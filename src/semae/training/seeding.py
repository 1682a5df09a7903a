"""Random numbers that depend on the seed and the epoch alone."""

from typing import Any

import torch
from lightning.pytorch import Callback, Trainer

from semae.core.randomness import seed_host


class SeedEachEpoch(Callback):
    """Dropout and noise then draw the same numbers after a resume, and other ones in each process."""

    fast_path = True

    def __init__(self, seed: int) -> None:
        self.seed = seed
        self.before: Any = None

    def on_train_epoch_start(self, trainer: Trainer, module: Any) -> None:
        seed = self.seed * 1_000_003 + trainer.current_epoch + 100_003 * trainer.global_rank
        seed_host(seed)
        if module.device.type in ("cuda", "mps"):
            backend = torch.get_device_module(module.device)
            self.before = self.before or (backend, backend.get_rng_state(module.device), module.device)
            backend.manual_seed(seed)

    def on_train_end(self, trainer: Trainer, module: Any) -> None:
        if self.before:
            backend, state, device = self.before
            backend.set_rng_state(state, device)
