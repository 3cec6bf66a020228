"""Put video and human motion into words.

The names in `__all__` are the API, and keep working from release to release. The functions load
their dependencies on first use, so that importing this package stays quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from vidcap.errors import InputError, ModelError, StorageError, UsageError, VidcapError
from vidcap.results import (
    Alignment,
    Caption,
    Difference,
    Evaluation,
    Extraction,
    Failure,
    MotionSegment,
    Segment,
    Training,
    Word,
)

if TYPE_CHECKING:
    from vidcap.inference.align import align
    from vidcap.inference.caption import caption
    from vidcap.inference.evaluate import evaluate
    from vidcap.inference.extract import extract
    from vidcap.training.train import train

__version__ = "0.1.0"
__all__ = [
    "Alignment",
    "Caption",
    "Difference",
    "Evaluation",
    "Extraction",
    "Failure",
    "InputError",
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
    "extract",
    "train",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'vidcap' has no attribute '{name}'")
    package = "training" if name == "train" else "inference"
    return getattr(import_module(f"vidcap.{package}.{name}"), name)
