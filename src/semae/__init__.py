"""Semantic autoencoders for novelty detection and cross-modal retrieval."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from semae.core.errors import SemaeError
from semae.core.version import VERSION

if TYPE_CHECKING:
    from semae.api.auditing import audit
    from semae.api.detector import Detector
    from semae.api.files import load, read
    from semae.api.retriever import Retriever
    from semae.report.results import results

__version__ = VERSION
__all__ = ["Detector", "Retriever", "SemaeError", "audit", "load", "read", "results"]
MODULES = {
    "Detector": "api.detector",
    "Retriever": "api.retriever",
    "audit": "api.auditing",
    "load": "api.files",
    "read": "api.files",
    "results": "report.results",
}


def __getattr__(name: str) -> Any:
    # The API imports scikit-learn, which the command line should not wait for.
    if name in MODULES:
        return getattr(import_module(f"semae.{MODULES[name]}"), name)
    raise AttributeError(f"module 'semae' has no attribute {name!r}")
