"""Datamodules for the papers' datasets. Options are FeatureDataModule's, or keys of the `data` group."""

from typing import Any

from semae.data.sources.mustard import Mustard
from semae.data.sources.urfunny import UrFunny
from semae.data.sources.wiki import Wiki
from semae.training.datamodule import FeatureDataModule


class MUStARDDataModule(FeatureDataModule):
    """MUStARD's text, video and audio; sarcastic clips are normal. It validates on the clips that the paper's
    protocol leaves over. Options include `modalities`, `protocol`, `fold`, `split_seed` and `path`."""

    def __init__(self, *, batch_size: int | None = 50, **options: Any) -> None:
        super().__init__(Mustard, batch_size=batch_size, **options)


class URFunnyDataModule(FeatureDataModule):
    """UR-FUNNY's text, video and audio; humorous punchlines are normal. It validates on the dev fold, and
    with `sequences=True` keeps the 20 words apart. Options include `modalities`, `version`, `split_seed` and
    `path`."""

    def __init__(self, *, batch_size: int | None = 100, **options: Any) -> None:
        super().__init__(UrFunny, batch_size=batch_size, **options)


class WikiDataModule(FeatureDataModule):
    """Wiki's image-text pairs for retrieval, as one batch. It validates on some of the official training
    pairs; `val_fraction=0` trains on them all. Options include `features` and `path`."""

    def __init__(self, *, job: str = "retrieval", batch_size: int | None = None, **options: Any) -> None:
        super().__init__(Wiki, job=job, batch_size=batch_size, **options)
