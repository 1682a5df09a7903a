"""Text and media encoded into the cache by several jobs, through Hydra's launchers."""

from contextlib import suppress
from pathlib import Path

import hydra
from hydra.errors import HydraException
from omegaconf import DictConfig

from semae.core.errors import SemaeError, check_number
from semae.core.private_apis import skip_help_validation
from semae.data.media.embedding import MediaDecodeError
from semae.data.readers.hints import Hints
from semae.data.readers.reader import encode_shard
from semae.data.sources.source import cache_folder
from semae.experiments import gpus
from semae.experiments.quoting import quoted
from semae.experiments.train import command_line, short_message


def run_shards(path: Path, hints: Hints, count: str, *overrides: str) -> None:
    check_number("The number of shards", int(count) if count.isdecimal() else count, 1, whole=True)

    def job(config: DictConfig) -> None:
        gpus.restore_visible_devices()
        with suppress(MediaDecodeError):  # the pass after the shards lists them all
            encode_shard(path, hints, (config.shard, int(count)))

    gpus.export_visible_devices()
    logs = f"logs={quoted(str(cache_folder() / 'shards'))}"
    with command_line(["-m", f"shard=range({count})", logs, *overrides]), skip_help_validation():
        try:
            hydra.main("pkg://semae.conf", "embed", version_base="1.3")(job)()
        except HydraException as error:
            raise SemaeError(short_message(error)) from error
