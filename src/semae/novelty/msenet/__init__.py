from semae.novelty.msenet.estimator import MSENet

__all__ = ["MSENet"]
