"""DRSAE with networks for its encoders and decoders."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from semae.core.errors import check_number
from semae.data.dataset import Widths
from semae.retrieval.deep.lightning_module import RetrievalModule
from semae.retrieval.deep.towers import Towers, perceptron
from semae.training.batches import Features


class DeepDRSAEModule(RetrievalModule):
    """Autoencoders that share a code, which is the mean of their encodings and of a learned label code.

    `alpha` weighs reconstruction, `beta` the label code, and `sigma` the class map, whose probabilities are
    the embeddings.
    """

    ALGORITHM_VERSION = 1

    needs_labels = True

    def __init__(
        self,
        widths: Widths,
        classes: int,
        hidden: Sequence[int] = (512,),
        code: int = 64,
        dropout: float = 0.5,
        alpha: float = 1,
        beta: float = 1,
        sigma: float = 1,
        **options: Any,
    ) -> None:
        encoders = Towers(widths, lambda width: perceptron(width, hidden, code, dropout))
        super().__init__(widths, encoders, **options)
        for name, weight in {"alpha": alpha, "beta": beta, "sigma": sigma}.items():
            check_number(name, weight, 1e-6 * (name == "sigma"))
        self.alpha, self.beta, self.sigma = alpha, beta, sigma
        self.decoders = Towers(widths, lambda width: perceptron(code, hidden[::-1], width, 0))
        self.label_code, self.class_map = nn.Linear(classes, code, bias=False), nn.Linear(code, classes)

    def embed(self, scaled: Features) -> Features:
        return {name: self.class_map(codes).softmax(dim=1) for name, codes in self.network(scaled).items()}

    def loss(self, scaled: Features, labels: Tensor | None) -> Tensor:
        assert labels is not None
        if labels.ndim == 1:
            labels = labels[:, None] == torch.arange(self.class_map.out_features, device=labels.device)
        shares = labels.to(self.class_map.weight) / labels.sum(dim=1, keepdim=True).clamp(min=1)
        encodings, target = self.network(scaled), self.label_code(shares)
        shared = (sum(encodings.values()) + self.beta * target) / (len(encodings) + self.beta)
        decoded, error = self.decoders(dict.fromkeys(scaled, shared)), nn.functional.mse_loss
        return self.beta * error(shared, target) + sum(
            error(codes, shared)
            + self.alpha * error(decoded[name], scaled[name].flatten(1))
            + self.sigma * nn.functional.cross_entropy(self.class_map(codes), shares)
            for name, codes in encodings.items()
        )
