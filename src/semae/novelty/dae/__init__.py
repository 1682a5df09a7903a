from semae.novelty.dae.estimator import DAE

__all__ = ["DAE"]
