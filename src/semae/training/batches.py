"""Batches of rows in memory: no workers, every row in every epoch, and a share for each process."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import torch
from lightning.pytorch import Callback, Trainer
from torch import Tensor

from semae.core.errors import SemaeError
from semae.core.private_apis import get_unsharded_train_dataloader
from semae.data.dataset import Views, count_rows, flat_width
from semae.numerics.blocks import split_into_blocks

Features = dict[str, Tensor]
# The data may take this share of a GPU's free memory. Past it, batches are copied as they are needed.
DEVICE_SHARE = 0.25
MOST_ENDLESS_BATCHES = 1000


class Batch(NamedTuple):
    """Unscaled features by modality. Labels are True for novel rows, or for retrieval the classes."""

    features: Features
    labels: Tensor | None

    def to(self, device: torch.device, **options: Any) -> Batch:
        """Lightning calls this. Labels stay on the host, where picking rows by them makes nothing wait."""
        return Batch({name: one.to(device, **options) for name, one in self.features.items()}, self.labels)


def features_of(batch: Any) -> Features:
    """Of a Batch, or of a loader's own dict or (dict, labels)."""
    features = batch if isinstance(batch, Mapping) else batch[0]
    if not isinstance(features, Mapping):
        raise SemaeError("A batch must be {modality: tensor}, or a pair of that and the labels.")
    return dict(features)


def labels_of(batch: Any) -> Tensor | None:
    return None if isinstance(batch, Mapping) or len(batch) < 2 else batch[1]


def as_tensor(array: np.ndarray) -> Tensor:
    return torch.from_numpy(np.require(array, requirements="W"))  # torch warns of read-only memory


@dataclass
class Rows:
    features: Views
    labels: np.ndarray | None = None

    def __len__(self) -> int:
        return count_rows(self.features)


class Batches:
    """`batch_size` counts the rows of all processes together, so their number does not change the result.

    With a `seed`, an epoch's order depends on the seed and the epoch alone, so a resumed run sees the same
    batches.
    """

    def __init__(self, rows: Rows, batch_size: int | None, trainer: Any, seed: int | None = None) -> None:
        self.rows, self.trainer, self.seed, self.epoch = rows, trainer, seed, 0
        self.rank: int = trainer.global_rank if trainer else 0
        self.n_ranks: int = trainer.world_size if trainer else 1
        self.size = batch_size or len(rows)
        if min(self.size, len(rows)) < self.n_ranks:
            raise SemaeError(
                f"Batches of {min(self.size, len(rows))} rows are too small for {self.n_ranks} processes."
            )
        self.starts = [*range(0, len(rows), self.size), len(rows)]
        if seed is None and 0 < len(rows) % self.size < self.n_ranks:
            del self.starts[-2]  # so that no process goes empty, and no row is measured twice

    def __len__(self) -> int:
        return len(self.starts) - 1

    @cached_property
    def tensors(self) -> Features:
        tensors = {name: as_tensor(view) for name, view in self.rows.features.items()}
        if self.trainer is None:
            return tensors
        device = self.trainer.strategy.root_device
        # A large offset would swallow float32's digits, so doubles are kept for a module that scales them.
        if device.type == "mps" or not getattr(self.trainer.lightning_module, "takes_doubles", False):
            tensors = {name: tensor.float() for name, tensor in tensors.items()}
        size = sum(tensor.nbytes for tensor in tensors.values())
        if device.type == "cuda" and size > DEVICE_SHARE * torch.cuda.mem_get_info(device)[0]:
            return tensors
        return {name: tensor.to(device) for name, tensor in tensors.items()}

    def __iter__(self) -> Iterator[Batch]:
        # A generator, so that the epoch is read at the first batch, after a checkpoint has been restored.
        order, trainer = np.arange(len(self.rows)), self.trainer
        if self.seed is not None and not (trainer and trainer.overfit_batches):
            epoch, self.epoch = trainer.current_epoch if trainer else self.epoch, self.epoch + 1
            order = np.random.default_rng([self.seed, epoch]).permutation(len(order))
        labels = None if self.rows.labels is None else torch.from_numpy(self.rows.labels[order])
        placed = torch.from_numpy(order).to(next(iter(self.tensors.values())).device)
        for index in range(len(self)):
            own = self.share(index)
            features = {name: tensor.index_select(0, placed[own]) for name, tensor in self.tensors.items()}
            yield Batch(features, None if labels is None else labels[own])

    def share(self, index: int) -> slice:
        """A process for which a last batch has no row repeats another's, at a weight of 0."""
        start, end = self.starts[index : index + 2]
        return slice(min(start + self.rank, end - 1), end, self.n_ranks)

    def weight(self, index: int) -> float:
        """What makes the mean over processes of their mean losses the mean over rows."""
        start, end = self.starts[index : index + 2]
        return len(range(start + self.rank, end, self.n_ranks)) * self.n_ranks / (end - start)

    def whole(self) -> Iterator[Batch]:
        """All rows in order, on every process, in large blocks."""
        labels = self.rows.labels
        for rows in split_into_blocks(len(self.rows), sum(map(flat_width, self.tensors.values()))):
            features = {name: tensor[rows] for name, tensor in self.tensors.items()}
            yield Batch(features, None if labels is None else torch.from_numpy(labels[rows]))


def every_batch(loader: Any) -> Iterator[Any]:
    if isinstance(loader, Batches):
        return loader.whole()
    try:
        return islice(loader, len(loader))
    except TypeError:
        return islice(loader, MOST_ENDLESS_BATCHES)


def training_batches(trainer: Trainer) -> Iterator[Any]:
    """One pass over the training rows, before the loop has its own loader and before DDP has sharded it."""
    return every_batch(get_unsharded_train_dataloader(trainer))


class UnevenBatchWeighting(Callback):
    """Weights each process's gradient by its rows, where a batch does not divide evenly."""

    fast_path = True
    weight = 1.0

    def on_train_batch_start(self, trainer: Trainer, module: Any, batch: Any, index: int) -> None:
        if trainer.world_size > 1 and isinstance(trainer.train_dataloader, Batches):
            self.weight = trainer.train_dataloader.weight(index % len(trainer.train_dataloader))

    def on_before_backward(self, trainer: Trainer, module: Any, loss: Tensor) -> None:
        if self.weight != 1:
            loss.register_hook(lambda gradient: gradient * self.weight)
