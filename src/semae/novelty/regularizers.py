"""Penalties on a network's weight matrices. A regularizer is any callable from a list of them to a scalar."""

from dataclasses import dataclass
from typing import Any, ClassVar

from semae.core.errors import check_number
from semae.core.state import Storable


@dataclass
class Regularizer(Storable):
    """A function of one global sum of |w|^power. A subclass overrides `of_sum`, or `__call__` altogether."""

    power: ClassVar[int] = 1
    strength: float = 1e-6

    def __post_init__(self) -> None:
        check_number("regularizer.strength", self.strength)

    def of_sum(self, total: Any) -> Any:
        """The penalty, given sum |w|^power as a tensor."""
        return self.strength * total

    def __call__(self, weights: list[Any]) -> Any:
        return self.of_sum(
            sum((weight.abs() if self.power == 1 else weight.square()).sum() for weight in weights)
        )


@dataclass
class L1(Regularizer):
    """The sum of |w|."""

    fast_path = True


@dataclass
class L2(Regularizer):
    """The squared norm: the unsquared one would not give the paper's Table 7."""

    fast_path = True
    power: ClassVar[int] = 2


@dataclass
class L1Star(Regularizer):
    """|W|_1^k up to a norm of 1, and |W|_1^(1/k) beyond."""

    fast_path = True
    k: float = 2

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("regularizer.k", self.k, 1)

    def of_sum(self, total: Any) -> Any:
        return self.strength * total ** (self.k + (total > 1).to(total.dtype) * (1 / self.k - self.k))


def none(strength: float = 0) -> None:
    """What `regularizer=none` builds."""
