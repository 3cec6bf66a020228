"""From videos to results: survey each, have its stretches described, and put them together."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING

from vidcap.errors import InputError
from vidcap.results import Caption, Span
from vidcap.runtime.model_names import WHISPER
from vidcap.runtime.terminal import log, progress
from vidcap.video.assemble import assemble
from vidcap.video.batching import Stretch, described
from vidcap.video.describer import Describer
from vidcap.video.inputs import Video
from vidcap.video.options import Options
from vidcap.video.read.file import blaming, require_unchanged
from vidcap.video.read.frames import probe
from vidcap.video.timeline import Paraphrases

if TYPE_CHECKING:
    import torch

    from vidcap.video.speech import Transcriber

_LONG_SECONDS = 120

Loader = Callable[[Options, "torch.device | None"], Describer]


class Pipeline:
    def __init__(self, options: Options, load_describer: Loader) -> None:
        self.options, self._load_describer = options, load_describer
        self._device: torch.device | None = None
        if options.ground or options.transcribes or not options.server:  # a server needs no torch
            from vidcap.runtime.devices import resolve_device

            self._device = resolve_device(options.device)
        self._transcriber: Transcriber | None = None
        if options.transcribes and self._device:
            from vidcap.video import speech

            self._transcriber = speech.Transcriber(options, self._device)
        self._paraphrases = Paraphrases()
        self._model: Describer | None = None
        self._has_hinted = False

    def load(self) -> Describer:
        if self._model is None:
            self._model = self._load_describer(self.options, self._device)
        return self._model

    def results(
        self, videos: Iterable[Video], fps: float
    ) -> Iterator[tuple[Video, Caption | InputError]]:
        if self.options.speech_only:
            yield from ((video, self._speech_alone(video, fps)) for video in videos)
            return
        parts = chain.from_iterable(self._plan(video, fps) for video in videos)
        for first in parts:
            if first.error:  # no model is fetched for files that are all bad
                yield first.video, self._result([first])
                continue
            where = None if self.options.server or not self._device else self._device.type
            done = described(self.load(), chain([first], parts), where)
            for part in done:
                total = part.video.parts
                own = chain([part], islice(done, total - 1))
                yield (
                    part.video,
                    self._result(list(_with_progress(own, total) if total > 1 else own)),
                )

    def _speech_alone(self, video: Video, fps: float) -> Caption | InputError:
        """Here the speech is all that was asked for, so a fault of the sound fails the video."""
        assert self._transcriber
        try:
            path = video.open(fps)
            with blaming(path):
                duration = round(probe(path).duration, 3)
                heard = self._transcriber.transcribe(path)
            require_unchanged(path, video.stamp)
        except InputError as error:
            return InputError(video.name, error.cause)
        finally:
            video.close()
        return Caption(
            id=video.id,
            path=video.name,
            caption="",
            duration=duration,
            model=str(self.options.speech_model or WHISPER),
            segments=(),
            language=heard.language,
            speech=heard.cues,
            untranscribed=heard.untranscribed or None,
        )

    def _plan(self, video: Video, fps: float) -> list[Stretch]:
        try:
            path = video.open(fps)
            with blaming(path):
                if self._model is None:
                    probe(path)
                spans = self._survey(video, path)
        except InputError as error:
            return [Stretch(video, Path(video.name), error=error)]
        video.parts = len(spans)
        heard = video.transcript if self.options.form != "sentence" else None
        return [Stretch(video, path, span, heard.excerpt(span) if heard else "") for span in spans]

    def _survey(self, video: Video, path: Path) -> Sequence[Span | None]:
        """Make the passes over the whole video that were asked for. Gives the spans to caption."""
        if self._transcriber:
            probe(path)  # a fault of the whole file is not to be blamed on its sound
            try:
                video.transcript = self._transcriber.transcribe(path)
            except InputError as error:
                log.warning("%s: %s It is captioned without speech.", video.name, error.cause)
        # OpenCV is imported only for the options that need it.
        if self.options.camera:
            from vidcap.video.scenes.camera import track_camera

            video.camera = track_camera(path)
        if self.options.timeline:
            from vidcap.video.scenes.events import find_events

            return find_events(path)
        return [None]

    def _result(self, parts: Sequence[Stretch]) -> Caption | InputError:
        video = parts[0].video
        try:
            if video.stamp:
                require_unchanged(parts[0].path, video.stamp)
            said = [part.said for part in parts if part.said]
            for part in parts:
                if part.error and not (said and part.is_unreadable):
                    raise part.error
            result = assemble(video, parts, self.options, self._paraphrases.say_the_same)
            self._remark(result, parts)
            return result
        except InputError as error:
            return InputError(video.name, error.cause)
        finally:
            video.close()

    def _remark(self, result: Caption, parts: Sequence[Stretch]) -> None:
        for part in parts:
            if part.error and part.span:
                cause = part.error.cause
                log.warning("%s: %.1f-%.1f s is left out: %s", result.path, *part.span, cause)
        for warning in dict.fromkeys(p.said.warning for p in parts if p.said and p.said.warning):
            log.warning("%s: %s", result.path, warning)
        doubts = [segment for segment in result.segments if segment.doubtful]
        if doubts and len(result.segments) > 1:
            counts = len(doubts), len(result.segments)
            log.warning("%s: %d of its %d captions are doubtful.", result.path, *counts)
        elif doubts:
            confidence = doubts[0].confidence
            log.warning("%s: the caption is doubtful (confidence %.2f).", result.path, confidence)
        if result.duration >= _LONG_SECONDS and not (self.options.timeline or self._has_hinted):
            self._has_hinted = True
            minutes = result.duration / 60
            log.info(
                "%s is %.0f minutes long. --timeline captions each scene.", result.path, minutes
            )


def _with_progress(parts: Iterable[Stretch], total: int) -> Iterator[Stretch]:
    with progress("Captioning the timeline", total, "parts") as advance:
        for part in parts:
            yield part
            advance(1)
