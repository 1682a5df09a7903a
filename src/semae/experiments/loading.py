"""A job's dataset. The next job of a sweep usually wants the same one, so the last is kept."""

import logging
import multiprocessing

from semae.core.config import Config, build, target_of
from semae.data.dataset import Dataset
from semae.data.sources.source import Source
from semae.experiments.identity import digest

log = logging.getLogger(__name__)
SPLIT_KEYS = ("split_seed", "task", "normal", "test_fraction", "n_train", "n_test")
loaded: dict[str, tuple[str, Dataset]] = {}  # with the preset of encoders that it was read with


def load_data(config: Config, announce: bool = False) -> tuple[Source, Dataset]:
    source = build(config["data"])
    own = config["data"]["_target_"].startswith("semae.")
    key = digest({name: value for name, value in config["data"].items() if not (own and name in SPLIT_KEYS)})
    source.preset = getattr(target_of(config["model"]), "preset", source.preset)
    preset, dataset = loaded.get(key, ("", None))
    if is_new := dataset is None or (bool(dataset.embedded) and preset != source.preset):
        loaded.clear()
        loaded[key] = source.preset, source.load().select(source.modalities)
    dataset = loaded[key][1].for_job(source.needs_label(config["model"]["job"]))
    if is_new and announce and not multiprocessing.parent_process():
        log.info("%r", dataset)
    return source, dataset
