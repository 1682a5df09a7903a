"""semae's parts for a Trainer of your own. docs/lightning.md shows how to use and extend them."""

from semae.novelty.dae.lightning_module import DAEModule
from semae.novelty.deep_svdd.lightning_module import DeepSVDDModule
from semae.novelty.lightning_module import NoveltyModule
from semae.novelty.msenet.lightning_module import MSENetModule
from semae.novelty.regularizers import L1, L2, L1Star, Regularizer
from semae.retrieval.deep.contrastive import ContrastiveModule
from semae.retrieval.deep.drsae import DeepDRSAEModule
from semae.retrieval.deep.lightning_module import RetrievalModule
from semae.retrieval.deep.towers import Towers
from semae.retrieval.drsae.lightning_module import DRSAEModule
from semae.training.batches import Batch
from semae.training.callbacks import AUC, KruskalWallis, Sparsity
from semae.training.cpu.plugin import CPUFastPath
from semae.training.datamodule import FeatureDataModule
from semae.training.published import MUStARDDataModule, URFunnyDataModule, WikiDataModule

__all__ = [
    "AUC",
    "L1",
    "L2",
    "Batch",
    "CPUFastPath",
    "ContrastiveModule",
    "DAEModule",
    "DRSAEModule",
    "DeepDRSAEModule",
    "DeepSVDDModule",
    "FeatureDataModule",
    "KruskalWallis",
    "L1Star",
    "MSENetModule",
    "MUStARDDataModule",
    "NoveltyModule",
    "Regularizer",
    "RetrievalModule",
    "Sparsity",
    "Towers",
    "URFunnyDataModule",
    "WikiDataModule",
]
