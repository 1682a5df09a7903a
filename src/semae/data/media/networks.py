"""Pretrained networks, loaded without running any code of theirs, on the best device there is."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch

from semae.core.errors import SemaeError, check_choice, listed
from semae.core.gpus import probe_gpu
from semae.core.output import read_json
from semae.core.private_apis import has_cpu_bf16

PRECISIONS = {"32": torch.float32, "bf16": torch.bfloat16}


def placement(turn: int) -> tuple[torch.device, torch.dtype]:
    """Shards take the GPUs in turn. bf16 is used only where the hardware has it."""
    check_choice(
        "SEMAE_PRECISION", wanted := os.environ.get("SEMAE_PRECISION", "auto"), ["auto", *PRECISIONS]
    )
    if (count := torch.cuda.device_count()) and not probe_gpu(turn % count):
        device, has_bf16 = f"cuda:{turn % count}", torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        device, has_bf16 = "cpu", has_cpu_bf16()
    return torch.device(device), PRECISIONS.get(wanted, torch.bfloat16 if has_bf16 else torch.float32)


@contextmanager
def loading(name: str) -> Iterator[None]:
    """Quietly, and without touching the caller's random state."""
    from transformers.utils import logging

    level, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        with torch.random.fork_rng(devices=[]):
            yield
    except SemaeError:
        raise
    except Exception as error:
        reason = " ".join(str(error).split())[:200]
        raise SemaeError(f"The encoder {name} cannot be loaded: {reason}") from error
    finally:
        logging.set_verbosity(level)
        if had_bars:
            logging.enable_progress_bar()


def network_in(folder: Path, name: str, device: torch.device, dtype: torch.dtype) -> Any:
    from transformers import AutoModel

    check_inert(read_json(folder / "config.json"), name)
    network, report = AutoModel.from_pretrained(
        folder, dtype=dtype, use_safetensors=True, trust_remote_code=False, output_loading_info=True
    )
    if missing := [one for one in report["missing_keys"] if "pooler" not in one and "masked_spec" not in one]:
        raise SemaeError(f"The encoder {name} lacks the weights {listed(sorted(missing), 3)}.")
    return network.eval().requires_grad_(False).to(device)


def check_inert(config: dict[str, Any], name: str) -> None:
    """Besides `auto_map`, a config can name kernels for transformers to fetch and run."""
    for setting, value in config.items():
        names_code = "implementation" in setting and "/" in str(value)
        if names_code or (value and setting in ("auto_map", "quantization_config", "transformers_weights")):
            raise SemaeError(
                f"The encoder {name} asks for code of its own ({setting}), which semae never runs."
            )
        if isinstance(value, dict):
            check_inert(value, name)


def features_of(output: Any) -> torch.Tensor:
    """Of a model with two towers. Its output's form depends on the version of transformers."""
    return output if isinstance(output, torch.Tensor) else output.pooler_output
