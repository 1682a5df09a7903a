from semae.retrieval.kernel_cca.estimator import KernelCCA

__all__ = ["KernelCCA"]
