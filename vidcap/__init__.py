"""Put video and human motion into words.

The names in `__all__` are the API, and keep working from release to release. The functions load
their dependencies on first use, so that importing this package stays quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from vidcap._version import __version__ as __version__
from vidcap.errors import InputError, ModelError, StorageError, UsageError, VidcapError
from vidcap.results import (
    Alignment,
    Caption,
    Difference,
    Evaluation,
    Extraction,
    Failure,
    Match,
    MotionSegment,
    Segment,
    Training,
    Word,
)

if TYPE_CHECKING:
    from vidcap.api.align import align
    from vidcap.api.caption import Captioner, caption
    from vidcap.api.evaluate import evaluate
    from vidcap.api.export import export
    from vidcap.api.extract import extract
    from vidcap.api.search import search
    from vidcap.api.train import train

__all__ = [
    "Alignment",
    "Caption",
    "Captioner",
    "Difference",
    "Evaluation",
    "Extraction",
    "Failure",
    "InputError",
    "Match",
    "ModelError",
    "MotionSegment",
    "Segment",
    "StorageError",
    "Training",
    "UsageError",
    "VidcapError",
    "Word",
    "align",
    "caption",
    "evaluate",
    "export",
    "extract",
    "search",
    "train",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'vidcap' has no attribute '{name}'")
    module = "caption" if name == "Captioner" else name
    return getattr(import_module(f"vidcap.api.{module}"), name)
