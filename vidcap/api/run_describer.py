"""Captioning video with a trained run, through the same code that filled its feature cache."""

from collections.abc import Sequence
from pathlib import Path

import torch

from vidcap.errors import UsageError
from vidcap.features.extract import Prepared, encode, prepare
from vidcap.methods.common.features import FeatureMethod, InputSpec
from vidcap.results import Span
from vidcap.runs.run import load_run
from vidcap.video.describer import Description
from vidcap.video.models.encoders import load_encoder
from vidcap.video.read.frames import Frames, sample_frames


class TrainedCaptioner:
    workers = 1

    def __init__(
        self, folder: Path, *, device: torch.device, beam: int | None, encoder: str | None
    ) -> None:
        method = (run := load_run(folder, device, beam, encoder)).method
        if not isinstance(method, FeatureMethod):
            raise UsageError(f"{folder}: is a model of motion. Use it with `vidcap align`.")
        self._method = method
        self._input_spec = InputSpec.from_json(run.record.inputs)
        settings = self._input_spec.settings
        if settings is None:
            raise UsageError(
                f"{folder}: was trained on another tool's features, which vidcap cannot make from "
                "a video. Use `vidcap evaluate --save-predictions` on such features."
            )
        self._settings = settings
        self._encoder = load_encoder(
            self._settings.encoder,
            device,
            settings.revision,
            settings.precision,
            settings.preprocessing,
        )
        self.batch_size = max(1, self._encoder.batch_size // len(self._input_spec.used_frames))

    def read(self, path: Path, span: Span | None = None) -> Prepared:
        return prepare(path, span, self._encoder, self._settings, self._input_spec.used_frames)

    @torch.no_grad()
    def describe(self, clips: Sequence[Prepared]) -> list[Description]:
        decoded = self._method.decode(encode(clips, self._encoder, self._settings.grid))
        return [
            Description(
                own.text,
                route=own.details.get("route"),
                frames=tuple(round(clip.times[i], 3) for i in own.details.get("frames", ()))
                or None,
            )
            for clip, own in zip(clips, decoded, strict=True)
        ]

    @torch.no_grad()
    def explain(self, path: Path) -> tuple[Frames, Sequence[object]]:
        """The frames that the model saw, and the method's account of its caption."""
        features = encode([self.read(path)], self._encoder, self._settings.grid)[0]
        frames, used = sample_frames(path, self._settings.frames), self._input_spec.used_frames
        seen = Frames(
            [frames.images[i] for i in used], [frames.times[i] for i in used], frames.duration
        )
        return seen, self._method.explain(features)
