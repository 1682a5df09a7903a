"""Lightning checkpoints, written like semae's other files."""

from pathlib import Path
from typing import Any

import torch
from lightning.pytorch.plugins import TorchCheckpointIO

from semae.core.atomic_files import open_atomically


class AtomicCheckpointIO(TorchCheckpointIO):
    """Lightning's default stages a checkpoint in the temporary directory, where a killed process leaves it,
    and ignores a PermissionError."""

    def save_checkpoint(
        self, checkpoint: dict[str, Any], path: str | Path, storage_options: Any = None
    ) -> None:
        if "://" in str(path) or storage_options is not None:
            super().save_checkpoint(checkpoint, path, storage_options)
        else:
            with open_atomically(Path(path)) as file:
                torch.save(checkpoint, file)
