"""A user's classes, written against the docs of 0.1.1. The models in */own/ hold them."""

from dataclasses import dataclass

import numpy as np
from torch import nn

from semae.novelty.model import Evaluation, NoveltyModel
from semae.novelty.neural import NeuralModel
from semae.retrieval.model import LinearModel


class Narrow(nn.Sequential):
    def forward(self, batch):
        return {"text": (super().forward(batch["text"]) - batch["text"]).square().mean(dim=1)}


@dataclass(kw_only=True)
class Deep(NeuralModel):
    hidden: int

    def build(self, widths):
        width = widths["text"]
        return Narrow(nn.Linear(width, self.hidden), nn.ReLU(), nn.Linear(self.hidden, width))


class Shallow(NoveltyModel):
    def fit(self, views, context):
        self.undeclared = {"median": np.median(views["text"], axis=0), "seed": context.seed}

    def evaluate(self, views):
        return Evaluation(np.abs(views["text"] - self.undeclared["median"]).sum(axis=1))


class Regression(LinearModel):
    def solve(self, features, labels, context):
        return [np.linalg.lstsq(rows, labels)[0] for rows in features]
