"""Captioning with MAMS over a pretrained model: the costly tower sees only the chosen frames."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch

from vidcap.api.run_describer import TrainedCaptioner
from vidcap.features.extract import Prepared, encode, prepare
from vidcap.features.settings import FeatureSettings
from vidcap.methods.common.explanations import Selection
from vidcap.methods.mams.finetune import MamsFinetune
from vidcap.results import Span
from vidcap.runs.record import Record
from vidcap.video.describer import Description
from vidcap.video.models.encoders import load_encoder
from vidcap.video.read.frames import Frames, sample_frames


@dataclass(frozen=True)
class Chosen(Prepared):
    plan: Selection


class SelectingCaptioner(TrainedCaptioner):
    """For a run of `mams-finetune` with a `scorer_encoder`."""

    _method: MamsFinetune

    def __init__(
        self, folder: Path, *, device: torch.device, beam: int | None, encoder: str | None
    ) -> None:
        super().__init__(folder, device=device, beam=beam, encoder=encoder)
        self._cheap = cheap = FeatureSettings(**Record.read(folder).inputs["scorer"])
        self._cheap_encoder = load_encoder(
            cheap.encoder, device, cheap.revision, cheap.precision, cheap.preprocessing
        )

    @torch.no_grad()
    def read(self, path: Path, span: Span | None = None) -> Chosen:
        glance = prepare(path, span, self._cheap_encoder, self._cheap)
        plan = self._method.select(encode([glance], self._cheap_encoder, self._cheap.grid)[0])
        chosen = prepare(path, span, self._encoder, self._settings, plan.chosen)
        return Chosen(chosen.pixels, chosen.times, chosen.duration, plan)

    @torch.no_grad()
    def describe(self, clips: Sequence[Prepared]) -> list[Description]:
        plans = [clip.plan for clip in clips if isinstance(clip, Chosen)]
        features = [encode([clip], self._encoder, self._settings.grid)[0] for clip in clips]
        decoded = self._method.decode_chosen(features, plans)
        return [
            Description(own.text, route=plan.route, frames=tuple(round(t, 3) for t in clip.times))
            for clip, plan, own in zip(clips, plans, decoded, strict=True)
        ]

    def explain(self, path: Path) -> tuple[Frames, Sequence[object]]:
        return sample_frames(path, self._settings.frames), [self.read(path).plan]
