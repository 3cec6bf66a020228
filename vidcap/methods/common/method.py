"""What the training loop, the run folder and `evaluate` ask of a method."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any, ClassVar, Generic, Self, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from vidcap.corpus.dataset import Clip, Dataset
from vidcap.methods.common.settings import Settings
from vidcap.results import Evaluation, Failure

S = TypeVar("S", bound=Settings)

# Attribute names are weight keys. These are the ones that have changed since release 0.1.0.
_RENAMED = {
    "among_frames": "encoder_attention",
    "among_words": "decoder_attention",
    "across": "cross_attention",
    "narrow": "down_projection",
    "widen": "up_projection",
    "finish": "norm",
}


@dataclass(frozen=True)
class Request:
    """The clips of a data set whose inputs are wanted."""

    dataset: Dataset
    clips: Sequence[Clip]
    device: torch.device
    cache: Path | None = None  # --cache
    input_spec: dict[str, Any] | None = None  # a run's, to be repeated; None when training starts
    is_training: bool = False


@dataclass(frozen=True)
class Inputs:
    """Clips as a method reads them."""

    clips: list[Clip]  # those that could be read
    read: Callable[[Clip], Any]  # called from several threads
    input_spec: dict[str, Any]  # JSON, kept in the run: how a file becomes an input
    failures: tuple[Failure, ...] = ()
    folder: Path | None = None  # where things derived from these inputs are cached
    digest: Callable[[Clip], str] | None = None  # of a clip's content, if it is known already

    def split(self, name: str) -> list[Clip]:
        return [clip for clip in self.clips if clip.split == name]


@dataclass(frozen=True)
class Decoded:
    text: str
    details: dict[str, Any] = field(default_factory=dict)  # such as the route, or words' times


class Method(ABC, Generic[S]):
    """A model and all that it needs around it.

    `model(**batch)` returns a `Loss`. Whatever is random in `create` or in the model
    comes from torch's generator, which the loop seeds; that is what makes `--resume` exact.
    """

    settings_type: ClassVar[type[Settings]]
    monitor: ClassVar[str] = "CIDEr"  # the validation score that picks the best epoch
    decode_batch_size: ClassVar[int] = 32

    settings: S
    model: nn.Module

    @classmethod
    @abstractmethod
    def open_inputs(cls, settings: S, request: Request) -> Inputs:
        """Make the clips readable, filling a cache if need be."""

    @classmethod
    @abstractmethod
    def create(cls, settings: S, inputs: Inputs) -> Self:
        """An untrained method, with its vocabulary and statistics from the training split."""

    @abstractmethod
    def save(self, folder: Path) -> None:
        """Write what `restore` needs. The weights are not among it."""

    @classmethod
    @abstractmethod
    def restore(cls, settings: S, input_spec: dict[str, Any], folder: Path) -> Self:
        """The method as `save` left it, ready for `load_weights`. It has no training data."""

    @abstractmethod
    def batch(
        self, clips: Sequence[Clip], inputs: Inputs, random: Sequence[np.random.Generator]
    ) -> dict[str, Tensor]:
        """A training batch on the CPU, made in a reader thread. Each clip has its own generator."""

    @abstractmethod
    def decode(self, inputs: Sequence[Any]) -> list[Decoded]:
        """Caption what `Inputs.read` gives. The model is in evaluation mode, without gradients."""

    @abstractmethod
    def decoding(self) -> str:
        """How `decode` searches, in words, for the protocol."""

    def begin_step(self, progress: float) -> None:
        """Called with the share of the planned steps that are done."""

    def end_epoch(self, inputs: Inputs) -> None:
        """Called before validation, in evaluation mode."""

    def validating(self) -> Self:
        """The method as it decodes to choose the best epoch. It shares this one's model."""
        return self

    def measure(self, clips: Sequence[Clip], decoded: Sequence[Decoded]) -> Evaluation | None:
        """Scores, intervals and protocol of the method's own, to go beside the caption scores."""
        return None

    @classmethod
    def check(cls, settings: S) -> None:
        """Refuse settings that cannot work, before any slow work is done."""

    @classmethod
    def check_resumable(cls, folder: Path) -> None:
        """Refuse an unfinished run that this release cannot train further."""

    @classmethod
    def download(cls, settings: S, dataset: Dataset) -> list[str]:
        """Fetch or check every model that training needs, and return their names."""
        return []

    @property
    def device(self) -> torch.device:
        return next(chain(self.model.parameters(), self.model.buffers())).device

    def weights(self) -> dict[str, Tensor]:
        """What training changes, each shared tensor once: frozen parameters are left out."""
        stored = self.model.state_dict().keys()
        trained = {name: p for name, p in self.model.named_parameters() if p.requires_grad}
        return trained | {name: b for name, b in self.model.named_buffers() if name in stored}

    def load_weights(self, weights: Mapping[str, Tensor]) -> None:
        expected = self.weights().keys()
        weights = {key if key in expected else _renamed(key): w for key, w in weights.items()}
        if differing := expected ^ weights.keys():
            raise ValueError(f"the weights do not fit the settings, as at {min(differing)}")
        self.model.load_state_dict(weights, strict=False)


def _renamed(key: str) -> str:
    return ".".join(_RENAMED.get(part, part) for part in key.split("."))
