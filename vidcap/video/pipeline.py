"""From videos to results: survey each, have its stretches described, and put them together."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING

from vidcap.errors import InputError
from vidcap.results import Caption
from vidcap.runtime.terminal import log, progress
from vidcap.video.assemble import assemble, uncaptioned
from vidcap.video.batching import Stretch, described
from vidcap.video.describer import Describer
from vidcap.video.inputs import Video
from vidcap.video.options import Options
from vidcap.video.read.file import blaming, require_unchanged
from vidcap.video.read.frames import probe
from vidcap.video.survey import Survey, survey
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
            yield from ((video, self._result(self._plan(video, fps))) for video in videos)
            return
        parts = chain.from_iterable(self._plan(video, fps) for video in videos)
        for first in parts:
            if first.error:  # no model is fetched for files that are all bad
                yield first.video.video, self._result([first])
                continue
            where = None if self.options.server or not self._device else self._device.type
            done = described(self.load(), chain([first], parts), where)
            for part in done:
                total = len(part.video.spans)
                own = chain([part], islice(done, total - 1))
                result = self._result(list(_with_progress(own, total) if total > 1 else own))
                yield part.video.video, result

    def _plan(self, video: Video, fps: float) -> list[Stretch]:
        """The stretches to caption. Each has the video's `Survey` as its `video`."""
        try:
            path = video.open(fps)
            with blaming(path):
                if self._model is None:
                    probe(path)
                found = survey(video, path, self.options, self._transcriber)
        except InputError as error:
            return [Stretch(Survey(video), Path(video.name), error=error)]
        heard = found.transcript if self.options.form != "sentence" else None
        quotes = {span: screen.description for span, screen in found.screens.items() if screen}
        return [
            Stretch(found, path, span, heard.excerpt(span) if heard else "", quotes.get(span))
            for span in found.spans
        ]

    def _result(self, parts: Sequence[Stretch]) -> Caption | InputError:
        found: Survey = parts[0].video
        try:
            if found.video.stamp:
                require_unchanged(parts[0].path, found.video.stamp)
            said = [part.said for part in parts if part.said]
            for part in parts:
                if part.error and not (said and part.is_unreadable):
                    raise part.error
            if self.options.speech_only:
                return uncaptioned(found, self.options)
            result = assemble(found, parts, self.options, self._paraphrases.say_the_same)
            self._remark(result, parts)
            return result
        except InputError as error:
            return InputError(found.video.name, error.cause)
        finally:
            found.video.close()

    def _remark(self, result: Caption, parts: Sequence[Stretch]) -> None:
        for cause in dict.fromkeys(part.error.cause for part in parts if part.error):
            log.warning("%s: a part of it %s", result.path, cause)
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
