"""A motion in, a caption with timed words out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from vidcap.motion.body import FPS, placed
from vidcap.motion.files import Motion
from vidcap.motion.phrases import lead_length, phrases_of
from vidcap.motion.story import DOUBTFUL_BELOW, Phrase, Story, Teller
from vidcap.output.inputs import Source
from vidcap.results import Alignment, MotionSegment, Word
from vidcap.runtime.terminal import log


@dataclass(frozen=True)
class Aligned:
    """A result, and what a picture of it needs."""

    result: Alignment
    joints: np.ndarray  # on the canonical skeleton
    attention: list[tuple[int, np.ndarray]]  # of each word: a frame, and the weights from there on


@dataclass(frozen=True)
class MotionCaptioner:
    teller: Teller
    name: str
    identity: dict[str, str]  # what decides the results, so that one file never mixes two kinds

    def align(self, source: Source, motion: Motion, text: str | None = None) -> Aligned:
        """Caption a motion, or with `text`, time those words and say which the motion shows."""
        if text is None:
            (story,) = self.teller.tell([motion.joints])
        else:
            timed = self.teller.time_phrases(motion.joints, phrases_of(text))
            story = Story(timed, timed)
            _warn_of_unshown(source, timed)
        is_familiar = self.teller.is_familiar(motion.joints)
        if not is_familiar:
            log.warning(
                "%s: has poses unlike all that the model knows, so its result is only a guess.",
                source.id,
            )
        confidence = None if story.confidence is None else round(story.confidence, 3)
        result = Alignment(
            id=source.id,
            path=str(source.path),
            caption=story.text if text is None else " ".join(text.split()),
            fps=motion.fps,
            model=self.name,
            familiar=is_familiar,
            words=tuple(_words(story.caption, motion)),
            segments=tuple(_segment(phrase, motion) for phrase in story.segments),
            confidence=confidence,
            doubtful=_is_doubtful(confidence),
        )
        attention = [(t.first_frame, t.attention) for p in story.caption for t in p.tokens]
        return Aligned(result, motion.joints, attention)


def in_view(motion: Motion) -> tuple[Motion, int]:
    """The motion from the person's entry to their exit, and the file's frame at which it begins."""
    if not (view := motion.recording and motion.recording.in_view):
        return motion, 0
    first = min(round(view.start * FPS / motion.fps), len(motion.joints) - 1)
    joints = motion.joints[first : first + max(1, round(len(view) * FPS / motion.fps))]
    return replace(motion, joints=placed(joints), frame_count=len(view)), view.start


def _warn_of_unshown(source: Source, phrases: Sequence[Phrase]) -> None:
    for phrase in phrases:
        said = " ".join(phrase.words[lead_length(phrase.words) :])
        if any(token.shown is False for token in phrase.tokens):
            log.warning("%s: does not show '%s'.", source.id, said)
        elif not any(token.shown for token in phrase.tokens):
            log.warning("%s: the model cannot tell whether it shows '%s'.", source.id, said)


def _is_doubtful(confidence: float | None) -> bool | None:
    return None if confidence is None else confidence < DOUBTFUL_BELOW


def _file_frame(frame: float, motion: Motion) -> int:
    if frame >= len(motion.joints):
        return motion.frame_count
    return min(round(frame * motion.fps / FPS), motion.frame_count)


def _segment(phrase: Phrase, motion: Motion) -> MotionSegment:
    """A phrase in the file's own frames. It ends on the frame where the next may begin."""
    start, end = _file_frame(phrase.start, motion), _file_frame(phrase.end, motion)
    confidence = None if phrase.confidence is None else round(phrase.confidence, 3)
    return MotionSegment(
        start=round(start / motion.fps, 3),
        end=round(end / motion.fps, 3),
        start_frame=start,
        end_frame=end,
        text=phrase.text,
        label=phrase.label,
        confidence=confidence,
        doubtful=_is_doubtful(confidence),
        repetitions=phrase.repetitions,
    )


def _words(phrases: Sequence[Phrase], motion: Motion) -> Iterator[Word]:
    """Each word in seconds, within its own phrase and with the peaks in order."""
    peak = 0.0
    for phrase in phrases:
        limits = _segment(phrase, motion)
        for token in phrase.tokens:
            times = np.array([*token.span, max(token.centre, peak * FPS)]) / FPS
            start, end, peak = times.clip(limits.start, limits.end).round(3).tolist()
            yield Word(token.text, min(start, peak), max(end, peak), peak, token.shown)
