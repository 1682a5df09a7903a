from semae.novelty.deep_svdd.estimator import DeepSVDD

__all__ = ["DeepSVDD"]
