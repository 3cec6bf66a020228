"""Which frames of a video become clips, and what those are called."""

import math
import re
from collections import Counter
from collections.abc import Container
from fractions import Fraction
from itertools import pairwise
from pathlib import Path

from vidcap.results import Span
from vidcap.video.scenes.events import find_pieces

MIN_SECONDS, MAX_SECONDS = 2.0, 10.0

_LONGEST_STEM_BYTES = 150
# Hugging Face takes a file with such a word for one split of a data set, and drops all the others.
_SPLIT_WORDS = re.compile(
    r"(?<![^-._\d])(train(ing)?|test(ing)?|val(id(ation)?)?|dev|eval(uation)?)(?![^-._\d])"
)


def plan_clips(
    path: Path, rate: Fraction, min_seconds: float, max_seconds: float
) -> tuple[list[Span], Counter[str]]:
    """The clips' spans, and how many stretches of each kind are left out."""
    spans: list[Span] = []
    left_out: Counter[str] = Counter()
    for piece in find_pieces(path):
        if piece.kind != "shot":
            left_out["damaged" if piece.kind == "undecoded" else piece.kind] += 1
        elif parts := divide((piece.start, piece.end), rate, min_seconds, max_seconds):
            spans += parts
        else:
            left_out["short"] += 1
    return spans, left_out


def divide(shot: Span, rate: Fraction, min_seconds: float, max_seconds: float) -> list[Span]:
    """As few equal parts as fit. Where those would be too short, full ones, without the rest."""
    start, end = shot
    frames = round((end - start) * rate)
    # NTSC's 60 frames last 2.002 s, and are meant by 2 s as a limit.
    fewest, most = math.ceil(min_seconds * rate - 1e-6), max(int(max_seconds * rate * 1.0011), 1)
    if frames < max(fewest, 1):
        return []
    count = math.ceil(frames / most)
    edges = [frames * part // count for part in range(count + 1)]
    if frames // count < fewest:
        edges = list(range(0, frames + 1, most))
    return list(pairwise(min(start + float(edge / rate), end) for edge in edges))


def free_stem(video_id: str, taken: Container[str]) -> str:
    """The id as a name that every system accepts. `taken` holds others' stems, case-folded."""
    stem = re.sub(r"[^\w.-]+", "_", video_id).lstrip(".-") or "_"
    stem = stem.encode()[-_LONGEST_STEM_BYTES:].decode(errors="ignore").lstrip(".-")
    stem = _SPLIT_WORDS.sub(lambda word: word[0].capitalize(), stem)
    names = (f"{stem}-{number}" if number > 1 else stem for number in range(1, 10**9))
    return next(name for name in names if name.casefold() not in taken)


def clip_name(stem: str, span: Span, rate: Fraction) -> str:
    """It holds the first and the last frame's numbers, so another cut never reuses a name."""
    first, count = round(span[0] * rate), round((span[1] - span[0]) * rate)
    return f"{stem}_{first:06}-{first + count - 1:06}"
