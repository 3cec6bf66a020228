"""One video's result, from the descriptions of its parts, its speech and its camera track."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import groupby
from statistics import fmean

from vidcap.results import Caption, Segment
from vidcap.video.batching import Stretch
from vidcap.video.describer import Description
from vidcap.video.inputs import Video
from vidcap.video.options import Options
from vidcap.video.sentences import as_sentence
from vidcap.video.timeline import merge_alike

_MOST_TAGS = 12


def assemble(
    video: Video,
    parts: Sequence[Stretch],
    options: Options,
    say_the_same: Callable[[str, str], bool],
) -> Caption:
    """Parts that have no description leave a gap in the timeline."""
    track, transcript = video.camera, video.transcript
    said, segments = [], []
    for part in parts:
        start, end = (round(second, 3) for second in part.span or (0.0, part.duration))
        if own := part.said:
            camera = track.move(part.span) if track else None
            segments.append(Segment(start, end, own.text, own.confidence, own.doubtful, camera))
            said.append(own)
    merged = merge_alike(segments, say_the_same)
    shaped = tuple(replace(s, text=options.shape(s.text, _in_words(s.camera))) for s in merged)
    whole = said[0] if len(said) == 1 else _summary(said, merged)
    return Caption(
        id=video.id,
        path=video.name,
        caption=shaped[0].text if len(merged) == 1 else options.shape(whole.text),
        duration=end,
        model=options.model,
        segments=shaped,
        route=whole.route,
        frames=whole.frames,
        tags=whole.tags,
        confidence=whole.confidence,
        doubtful=whole.doubtful,
        language=transcript.language if transcript else None,
        speech=transcript.cues if transcript else None,
        untranscribed=transcript.untranscribed or None if transcript else None,
        watched_camera=options.camera,
        camera=track.move() if track and len(merged) > 1 else merged[0].camera,
    )


def _in_words(move: str | None) -> str:
    """The camera's move as a sentence, such as "The camera pans left." for `pan left`."""
    if move is None:
        return ""
    verb, _, direction = move.partition(" ")
    return f"The camera {verb}s {direction}." if direction else f"The camera is {move}."


def _summary(said: Sequence[Description], segments: Sequence[Segment]) -> Description:
    """A timeline as a whole: its captions in a row, its commonest tags and its mean confidence."""
    moves = [_in_words(s.camera) for s in segments]
    if len(set(moves)) == 1:  # a camera that never changes is named once, at the end
        texts = [*(as_sentence(s.text) for s in segments), moves[0]]
    else:
        texts = [f"{as_sentence(s.text)} {move}" for s, move in zip(segments, moves, strict=True)]
    text = " ".join(text for text, _ in groupby(texts)).rstrip()
    if said[0].tags is None:
        return Description(text)
    counts = Counter(tag for own in said for tag in own.tags or ())
    return Description(
        text,
        tags=tuple(tag for tag, _ in counts.most_common(_MOST_TAGS)),
        confidence=round(fmean(own.confidence or 0 for own in said), 2),
        doubtful=fmean(bool(own.doubtful) for own in said) >= 0.5,
    )
