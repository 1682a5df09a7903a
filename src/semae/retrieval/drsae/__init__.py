from semae.retrieval.drsae.estimator import DRSAE

__all__ = ["DRSAE"]
