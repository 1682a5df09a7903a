"""What a model of either job declares about itself."""

from abc import ABC
from typing import Any, ClassVar

from semae.core.state import Storable

# The parts of a config that only some models use. "gradients" is devices, precision and clipping.
LOOP = frozenset({"trainer", "callbacks"})
GRADIENTS = LOOP | {"gradients"}
EVERYTHING = GRADIENTS | {"optimizer", "scheduler", "regularizer"}


class Model(Storable, ABC):
    # Raise it in a subclass when a change alters that model's results, so that finished runs are repeated.
    ALGORITHM_VERSION: ClassVar[int] = 1
    job: ClassVar[str]
    preset: ClassVar[str] = "default"  # the encoders that raw text and media get, unless others are named
    # Whether a sequence arrives as rows x steps x features. If not, it is flattened.
    sequences: bool = False

    @property
    def uses(self) -> frozenset[str]:
        """A run refuses settings in any other part, and leaves that part out of its identity."""
        return frozenset()

    def get_implementation_class(self) -> type:
        """The class whose code computes the model's outputs."""
        return type(self)

    def needs_validation(self) -> bool:
        return False

    def facts(self) -> dict[str, Any]:
        """What `fit` chose or really used, for `facts_` and result.json."""
        return {}

    def measurements(self) -> dict[str, float]:
        """Metrics that `fit` took, for result.json."""
        return {}
