"""The passes over a whole video that were asked for, which come before it is captioned."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from vidcap.errors import InputError
from vidcap.results import Span
from vidcap.runtime.terminal import log
from vidcap.video.inputs import Video
from vidcap.video.options import Options
from vidcap.video.read.frames import probe

if TYPE_CHECKING:
    from vidcap.video.scenes.camera import CameraTrack
    from vidcap.video.screens import Screen
    from vidcap.video.speech import Transcriber, Transcript

_SHORTEST_SECONDS = 0.2  # of what is left of an event beside a lost stretch
_FADE_SECONDS = 0.5  # at each end of a part, in which its neighbour may still show
_FEW_LINES = 5  # most footage has some small print that nobody misses


@dataclass
class Survey:
    video: Video
    duration: float = 0.0
    spans: Sequence[Span | None] = (None,)  # to be captioned; None is the whole video
    undecoded: Sequence[Span] = ()
    transcript: "Transcript | None" = None
    camera: "CameraTrack | None" = None
    screens: "dict[Span | None, Screen | None]" = field(default_factory=dict)
    texts: dict[Span | None, tuple[str, ...]] = field(default_factory=dict)


def survey(video: Video, path: Path, options: Options, transcriber: "Transcriber | None") -> Survey:
    """OpenCV is imported only for the options that need it."""
    found = Survey(video)
    if transcriber or options.ocr or options.timeline:
        found.duration = probe(path).duration  # a fault of the file is not blamed on its sound
    if transcriber:
        try:
            found.transcript = transcriber.transcribe(path)
        except InputError as error:
            if options.speech_only:
                raise
            log.warning("%s: %s It is captioned without speech.", video.name, error.cause)
    if options.camera and not options.speech_only:
        from vidcap.video.scenes.camera import track_camera

        found.camera = track_camera(path)
    if options.timeline and not options.speech_only:
        _find_parts(found, path)
    if options.ocr:
        _read_text(found, path)
    return found


def _find_parts(found: Survey, path: Path) -> None:
    from vidcap.video.scenes.events import events_in
    from vidcap.video.scenes.shots import scan
    from vidcap.video.screens import in_turn, screen_in

    seen = scan(path)
    spans, found.undecoded = events_in(seen), seen.undecoded
    for lost, resumed in found.undecoded:
        sides = (side for a, b in spans for side in ((a, min(b, lost)), (max(a, resumed), b)))
        spans = [(start, end) for start, end in sides if end - start >= _SHORTEST_SECONDS]
    if not spans:
        raise InputError(path, "is too damaged for a timeline. Copy it again.")
    found.spans = spans
    for span in spans:
        with suppress(InputError):  # the captioner meets the same fault, and it is reported then
            found.screens[span] = screen_in(path, span)
    found.screens = dict(zip(found.screens, in_turn(found.screens.values()), strict=True))


def _read_text(found: Survey, path: Path) -> None:
    from vidcap.video.text import read_text

    unread = 0
    for span in found.spans:
        with suppress(InputError):
            start, end = span or (0.0, found.duration)
            margin = min(_FADE_SECONDS, (end - start) / 4) if len(found.spans) > 1 else 0
            text = read_text(path, (start + margin, end - margin))
            found.texts[span], unread = text.lines, max(unread, text.unread)
    if unread > _FEW_LINES:
        log.warning(
            "%s: up to %d lines of a frame are too small or too many to read. "
            "Its larger text is read.",
            *(found.video.name, unread),
        )
