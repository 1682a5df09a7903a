import os
from pathlib import Path

import pytest
from hypothesis import settings

from helpers import clustered

settings.register_profile("semae", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("semae")
os.environ |= {"WANDB_MODE": "offline", "WANDB_ERROR_REPORTING": "false", "WANDB_SILENT": "true"}
# For processes that tests start: where own_parts.py is, and that DDP stays on loopback.
os.environ |= {
    "PYTHONPATH": str(Path(__file__).parent),
    "GLOO_SOCKET_IFNAME": "lo",
    "MASTER_ADDR": "127.0.0.1",
}


@pytest.fixture(scope="session")
def real_data():
    if not REAL_DATA:
        pytest.skip("SEMAE_DATA is not set")
    return Path(REAL_DATA)


REAL_DATA = os.environ.get("SEMAE_DATA") and Path(os.environ["SEMAE_DATA"]).resolve()


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """Each test has its own working folder, cache and data folder."""
    monkeypatch.chdir(tmp_path)
    for name in ("SEMAE_CACHE", "SEMAE_DATA", "WANDB_CACHE_DIR", "WANDB_CONFIG_DIR", "WANDB_DATA_DIR"):
        monkeypatch.setenv(name, str(tmp_path / name.lower()))


@pytest.fixture
def features_file(tmp_path):
    import numpy as np

    views, labels = clustered(240)
    np.savez(tmp_path / "features.npz", **views, label=labels)
    return tmp_path / "features.npz"


@pytest.fixture
def train(features_file):
    return ["train", "data=files", f"data.path={features_file}", "data.task=new_class"]
