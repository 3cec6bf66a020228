"""What the methods that read frame features have in common."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from vidcap.corpus.dataset import Clip, Dataset
from vidcap.errors import InputError, UsageError
from vidcap.features.settings import FeatureSettings
from vidcap.features.store import Store, dataset_settings, open_cached, open_external
from vidcap.methods.common.method import Inputs, Method, Request, S
from vidcap.runtime.checksum import checksum
from vidcap.runtime.terminal import log

T = TypeVar("T")


@dataclass(frozen=True)
class InputSpec:
    """How a clip became the features that a run was trained on."""

    settings: FeatureSettings | None  # None for another tool's features
    used_frames: tuple[int, ...]  # indices into the cached frames
    slots: int  # P
    width: int  # D

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> Self:
        settings = values["settings"] and FeatureSettings(**values["settings"])
        return cls(settings, tuple(values["used_frames"]), values["slots"], values["width"])


def spread(count: int, available: int) -> list[int]:
    """The indices at the midpoints of `count` equal parts of `available` frames."""
    return [(2 * part + 1) * available // (2 * count) for part in range(count)]


def at_most(count: int, items: Sequence[T]) -> list[T]:
    """All the items, or `count` of them, evenly spread."""
    return [items[index] for index in spread(min(count, len(items)), len(items))]


def own_generator(features: NDArray[np.float16]) -> np.random.Generator:
    """Seeded by the clip, so that a random control gives it the same caption each time."""
    return np.random.default_rng(int(checksum(features.tobytes()), 16))


class FeatureMethod(Method[S]):
    """Its inputs are float16 arrays (T, P, D)."""

    @classmethod
    def feature_settings(cls, settings: S, dataset: Dataset) -> FeatureSettings:
        """Which cache to train on."""
        return dataset_settings(dataset)

    @classmethod
    def frames_wanted(cls, settings: S) -> int | None:
        """How many of the cached frames to use. None for all."""
        return None

    @classmethod
    def open_inputs(cls, settings: S, request: Request) -> Inputs:
        input_spec = InputSpec.from_json(request.input_spec) if request.input_spec else None
        store = cls._open_store(settings, request, input_spec)
        input_spec = input_spec or cls._new_input_spec(settings, store)

        def read(clip: Clip) -> NDArray[np.float16]:
            features = store.read(clip)
            if features.shape[1:] != (input_spec.slots, input_spec.width):
                raise InputError(
                    clip.path or clip.id,
                    f"the features of '{clip.id}' are {features.shape}, but the model reads "
                    f"(frames, {input_spec.slots}, {input_spec.width}). "
                    "Use one encoder throughout.",
                )
            return features[spread(len(input_spec.used_frames), len(features))]

        return Inputs(
            store.clips, read, asdict(input_spec), store.failures, store.folder, store.digest
        )

    @classmethod
    def download(cls, settings: S, dataset: Dataset) -> list[str]:
        if dataset.kind != "videos":
            return []
        import torch

        from vidcap.video.models.encoders import load_encoder

        name = cls.feature_settings(settings, dataset).encoder
        return [load_encoder(name, torch.device("cpu")).name]

    def explain(self, features: NDArray[np.float16]) -> Sequence[object]:
        """What `caption --explain` draws: any of the classes in `methods.explanations`."""
        return ()

    @classmethod
    def _open_store(cls, settings: S, request: Request, input_spec: InputSpec | None) -> Store:
        dataset = request.dataset
        external = dataset.kind == "features"
        if input_spec and external != (input_spec.settings is None):
            trained_on = input_spec.settings or "another tool"
            raise UsageError(
                f"The run was trained on features of {trained_on}, which the data set "
                f"'{dataset.name}' cannot give. Choose a data set of the run's kind."
            )
        if external:
            return open_external(dataset, request.clips, request.cache)
        wanted = (input_spec and input_spec.settings) or cls.feature_settings(settings, dataset)
        return open_cached(dataset, request.clips, wanted, request.device, request.cache)

    @classmethod
    def _new_input_spec(cls, settings: S, store: Store) -> InputSpec:
        # Another tool may give each clip its own number of frames.
        shapes = [store.read(clip).shape for clip in store.clips[: 1 if store.settings else 200]]
        available, slots, width = max(shapes)
        wanted = cls.frames_wanted(settings) or available
        if wanted > available:
            log.info("Using the %d frames that the data set gives, not %d.", available, wanted)
        return InputSpec(
            store.settings, tuple(spread(min(wanted, available), available)), slots, width
        )
