"""What a researcher might write, for the tests to plug in."""

import os
from dataclasses import dataclass
from pathlib import Path

import lightning as L
import torch
from lightning.pytorch.loggers import CSVLogger
from torch import nn

from semae.lightning import NoveltyModule, Regularizer
from semae.novelty.neural import NeuralModel


class Clamped(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.stack = nn.Sequential(nn.Linear(width, 200), nn.ReLU(), nn.Linear(200, width))

    def forward(self, batch):
        for layer in self.stack[::2]:
            layer.weight.data = layer.weight.data.clamp(-0.05, 0.05)
        return {"text": (self.stack(batch["text"]) - batch["text"]).square().mean(dim=1)}


class WithTarget(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.student, self.target = nn.Linear(width, 200), nn.Linear(width, 200)

    def forward(self, batch):
        with torch.no_grad():
            target = self.target(batch["text"])
        return {"text": (self.student(batch["text"]) - target).square().mean(dim=1)}


@dataclass
class GroupLasso(Regularizer):
    def __call__(self, weights):
        return self.strength * sum(weight.norm(dim=1).sum() for weight in weights)


class Ridge:
    """A regularizer that owes semae nothing."""

    def __init__(self, strength):
        self.strength = strength

    def __call__(self, weights):
        return self.strength * sum(weight.square().sum() for weight in weights)


class Clip(L.Callback):
    def __init__(self, norm):
        self.norm = norm

    def on_before_optimizer_step(self, trainer, module, optimizer):
        module.log(
            "gradient_norm",
            nn.utils.clip_grad_norm_(module.parameters(), self.norm),
            on_epoch=True,
            on_step=False,
            batch_size=1,
        )


class SetRate(L.Callback):
    def __init__(self, lr):
        self.lr = lr

    def on_train_start(self, trainer, module):
        trainer.optimizers[0].param_groups[0]["lr"] = self.lr


class Stop(L.Callback):
    """Ends the process once, as a kill would, on one rank."""

    fast_path = True

    def __init__(self, epoch, rank=0):
        self.epoch, self.rank = epoch, rank

    def on_train_batch_end(self, trainer, *_):
        if (trainer.current_epoch, trainer.global_rank) == (self.epoch, self.rank) and Path("stop").exists():
            Path("stop").unlink()
            raise SystemExit(9) if trainer.world_size == 1 else os.kill(os.getpid(), 9)


class Notebook(CSVLogger):
    def __init__(self, save_dir, page):
        super().__init__(save_dir, "notebook", page)


def joined(features):
    return torch.cat(list(features.values()), dim=1)


class Denoiser(NoveltyModule):
    """Its loss differs from its score, and it has its own optimizer."""

    def __init__(self, widths, hidden=8, noise=0.1):
        super().__init__(widths)
        self.noise, width = noise, sum(widths.values())
        self.stack = nn.Sequential(nn.Linear(width, hidden), nn.Tanh(), nn.Linear(hidden, width))

    def terms(self, scaled):
        return (self.stack(joined(scaled)) - joined(scaled)).abs().mean(dim=1)

    def loss(self, scaled):
        rows = joined(scaled)
        return (self.stack(rows + self.noise * torch.randn_like(rows)) - rows).square().mean()

    def configure_optimizers(self):
        return torch.optim.RMSprop(self.parameters(), 0.01)


class Plain(L.LightningModule):
    """It knows nothing of semae."""

    def __init__(self, widths, optimizer, hidden=3, forgetful=False):
        super().__init__()
        self.save_hyperparameters()
        self.stack = nn.Sequential(
            nn.Linear(sum(widths.values()), hidden), nn.Linear(hidden, sum(widths.values()))
        )
        self.offset = 0

    def forward(self, features):
        return (self.stack(joined(features)) - joined(features)).square().mean(dim=1) + self.offset

    def training_step(self, batch, _):
        features, _ = batch
        self.log(
            "own_loss", loss := self(features).log1p().mean(), on_epoch=True, on_step=False, batch_size=1
        )
        return loss

    def on_train_end(self):
        self.offset = 5 * self.hparams.forgetful

    def configure_optimizers(self):
        return self.hparams.optimizer(self.parameters(), lr=0.01)


class Recurrent(nn.Module):
    def __init__(self, n_features):
        super().__init__()
        self.memory, self.guess = nn.GRU(n_features, 8, batch_first=True), nn.Linear(8, n_features)

    def forward(self, batch):
        words = batch["text"]
        return {
            "next_word": (self.guess(self.memory(words[:, :-1])[0]) - words[:, 1:]).square().mean(dim=(1, 2))
        }


@dataclass(kw_only=True)
class NextWord(NeuralModel):
    sequences = True

    def build(self, widths):
        _, n_features = widths["text"]
        return Recurrent(n_features)
