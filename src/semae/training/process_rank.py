"""Lightning's global rank, which decides whether a process logs and writes checkpoints."""

from collections.abc import Iterator
from contextlib import contextmanager

from lightning.pytorch.utilities import rank_zero_only


@contextmanager
def use_rank_zero() -> Iterator[None]:
    """Lightning reads its rank from SLURM_PROCID or RANK at import, also in an independent srun task."""
    state = vars(rank_zero_only)
    previous_rank, state["rank"] = state["rank"], 0
    try:
        yield
    finally:
        state["rank"] = previous_rank
