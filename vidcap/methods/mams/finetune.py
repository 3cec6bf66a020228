"""MAMS over a fine-tuned SmolVLM, whose language model pays for 64 tokens with every frame.

The modules are one model with prompts of different lengths. Its attention is causal and
pretrained, so there is no mask. The scorer reads the vision tower's features of every frame, or
those of a cheaper encoder, so that the tower need only run on the frames that are chosen.
"""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import Field, field_validator

from vidcap.corpus.dataset import Clip, Dataset
from vidcap.features.settings import FeatureSettings
from vidcap.features.store import open_cached
from vidcap.methods.common.explanations import Selection
from vidcap.methods.common.features import at_most, own_generator
from vidcap.methods.common.method import Decoded, Inputs, Request
from vidcap.methods.finetune.method import Finetune
from vidcap.methods.finetune.settings import FinetuneSettings
from vidcap.methods.mams import routes, selection
from vidcap.methods.mams.settings import SmallFrames
from vidcap.methods.mams.teacher import TaughtScorer
from vidcap.results import Evaluation
from vidcap.runtime.model_names import full_name
from vidcap.video.models.encoders import load_encoder

Features = NDArray[np.float16]


class Views(NamedTuple):
    """A clip's frames by the vision tower, and by the scorer's own encoder."""

    costly: Features
    cheap: Features


class MamsFinetuneSettings(FinetuneSettings):
    paper: ClassVar[dict[str, Any]] = FinetuneSettings.paper | {"frames": 8}

    frames: int = Field(4, ge=2, le=64)
    small_frames: SmallFrames = None
    route: Literal["count", "random", "even"] = Field(
        "count", description="Or one of the controls, `random` and `even`."
    )
    scorer_encoder: str | None = Field(
        None,
        description="An encoder for the scorer, such as `clip-vit-b32`. `caption` then runs the "
        "vision tower only on the frames that are chosen.",
    )

    @field_validator("small_frames")
    @classmethod
    def _ascending(cls, counts: tuple[int, ...] | None) -> tuple[int, ...] | None:
        return counts and tuple(sorted(set(counts)))


class MamsFinetune(Finetune):
    settings_type = MamsFinetuneSettings
    settings: MamsFinetuneSettings
    scorer: TaughtScorer

    def __init__(self, settings: MamsFinetuneSettings, input_spec: dict[str, Any]) -> None:
        super().__init__(settings, input_spec)
        self._small = routes.small_modules(settings.small_frames, settings.frames)
        self._names = selection.route_names(self._small)
        self.model.register_buffer("thresholds", torch.zeros(len(self._small)))

    @classmethod
    def check(cls, settings: Any) -> None:
        routes.small_modules(settings.small_frames, settings.frames)

    @classmethod
    def download(cls, settings: Any, dataset: Dataset) -> list[str]:
        names = [full_name(settings.scorer_encoder)] if settings.scorer_encoder else []
        cheap = [load_encoder(name, torch.device("cpu")).name for name in names]
        return super().download(settings, dataset) + cheap

    @classmethod
    def open_inputs(cls, settings: Any, request: Request) -> Inputs:
        """The cache has the tower's features of all frames, so that runs and controls share it."""
        if request.input_spec and "scorer" in request.input_spec:
            wanted = FeatureSettings(**request.input_spec["scorer"])
        elif settings.scorer_encoder:
            wanted = FeatureSettings(full_name(settings.scorer_encoder), settings.frames, 0)
        else:
            return super().open_inputs(settings, request)
        inputs = super().open_inputs(settings, request)
        cheap = open_cached(request.dataset, inputs.clips, wanted, request.device, request.cache)
        assert cheap.settings is not None
        return replace(
            inputs,
            clips=cheap.clips,
            read=lambda clip: Views(inputs.read(clip), cheap.read(clip)),
            input_spec=inputs.input_spec | {"scorer": asdict(cheap.settings)},
            failures=inputs.failures + cheap.failures,
        )

    @classmethod
    def create(cls, settings: Any, inputs: Inputs) -> Self:
        method = super().create(settings, inputs)
        scored = replace(inputs, read=lambda clip: _views(inputs.read(clip)).cheap)
        method.scorer = TaughtScorer.fit(scored)
        clips = at_most(routes.CLIPS_FOR_THRESHOLDS, inputs.split("train"))
        log_f = torch.from_numpy(np.stack([method.scorer(scored.read(clip)) for clip in clips]))
        thresholds = selection.equal_thresholds(selection.expected_count(log_f), len(method._names))
        method.model.get_buffer("thresholds").copy_(thresholds)
        return method

    def save(self, folder: Path) -> None:
        self.scorer.save(folder)

    @classmethod
    def restore(cls, settings: Any, input_spec: dict[str, Any], folder: Path) -> Self:
        method = super().restore(settings, input_spec, folder)
        method.scorer = TaughtScorer.load(folder)
        return method

    def decode(self, inputs: Sequence[Features | Views]) -> list[Decoded]:
        views = [*map(_views, inputs)]
        plans = [self.select(own.cheap) for own in views]
        read = [own.costly[plan.chosen] for own, plan in zip(views, plans, strict=True)]
        return self.decode_chosen(read, plans)

    def decode_chosen(self, read: Sequence[Features], plans: Sequence[Selection]) -> list[Decoded]:
        """`read` has the tower's features of each clip's chosen frames."""
        return [
            Decoded(result.text, {"route": plan.route, "frames": plan.chosen})
            for result, plan in zip(super().decode(read), plans, strict=True)
        ]

    def measure(self, clips: Sequence[Clip], decoded: Sequence[Decoded]) -> Evaluation:
        return routes.route_shares(self._names, decoded)

    def explain(self, features: Features) -> Sequence[object]:
        return [self.select(features)]

    def _frames(self, clip: Clip, inputs: Inputs, random: np.random.Generator) -> Features:
        views = _views(inputs.read(clip))
        return views.costly[self.select(views.cheap, random).chosen]

    def select(self, features: Features, random: np.random.Generator | None = None) -> Selection:
        """From the features that the scorer reads."""
        random = random or own_generator(features)
        priority = log_f = self.scorer(features)
        if self.settings.route == "count":
            count = float(selection.expected_count(torch.from_numpy(log_f)[None]))
            module = sum(count > limit for limit in self.model.get_buffer("thresholds").tolist())
        else:
            lottery = routes.lottery(self.settings.route, len(features), self._small, random)
            module, priority = int(lottery[0] * len(self._names)), lottery[1:]
        chosen = np.argsort(-priority, kind="stable")[: (*self._small, len(features))[module]]
        return Selection(np.exp(log_f), sorted(chosen.tolist()), None, self._names[module])


def _views(clip: Features | Views) -> Views:
    return clip if isinstance(clip, Views) else Views(clip, clip)
