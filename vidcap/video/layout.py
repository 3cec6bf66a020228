"""What a reader makes of the lines in a picture: which count, their order, and the heading."""

import math
import re
import unicodedata
from collections.abc import Sequence
from itertools import pairwise
from statistics import median

import numpy as np

from vidcap.video.models.ocr import Line
from vidcap.video.read.picture import Picture
from vidcap.video.shading import SHARP

_LEAST_SCORE = 0.85
_WIDEST_LETTER = 1.3  # of the line's height; where letters seem wider, most were not read
_BULLETS = "•·●○◦▪■□☐▶►➢★*-–—>| "  # noqa: RUF001
_BAR = re.compile(r"(.)\1{3,}")  # a meter or a fence, read as one sign over and over
_SAME_SIZE = 1.15  # the ratio within which two lines are of one type size
_MOST_HEADING_WORDS = 16
_MOST_ABOVE = 6  # words over a heading, as in a logo or a running title


def legible(lines: Sequence[Line]) -> list[Line]:
    """The lines that were surely read, in reading order, without bullets and scraps."""
    sure = [line for line in lines if is_sure(line) and not _BAR.fullmatch(line.text)]
    bare = [*map(_without_bullet, _joined(sure))]
    return _in_order([line for line in bare if not _is_scrap(line.text)])


def is_sure(line: Line) -> bool:
    """A script that the model lacks comes out as a few stray letters, often with a high score."""
    room = _WIDEST_LETTER * line.box.height * _columns(line.text)
    return line.score >= _LEAST_SCORE and line.box.width <= room


def type_size(line: Line) -> float:
    """In pixels. The height alone depends on which letters reach up or down, so width counts."""
    by_width = 2.4 * line.box.width / (_columns(line.text) + 1)
    return math.sqrt(line.box.height * min(by_width, 1.3 * line.box.height))


def heading_of(lines: Sequence[Line]) -> list[Line]:
    """The lines of the heading: the largest type, if it is over the rest or all that there is."""
    worded = [line for line in lines if letters(line.text) >= 3]
    if not worded:
        return []
    upper = [
        line
        for line in worded
        if words([other for other in worded if other.box.bottom <= line.box.top]) <= _MOST_ABOVE
    ]
    largest = max(map(type_size, upper))
    first = min((n for n in upper if type_size(n) * 1.05 >= largest), key=lambda n: n.box.top)
    block = [first]
    for line in sorted(lines, key=lambda line: line.box.top):
        if _continues(block[-1], line):
            block.append(line)
    for line in sorted(lines, key=lambda line: -line.box.top):
        if _continues(line, block[0]):
            block.insert(0, line)
    rest = [type_size(line) for line in worded if line not in block]
    stands_out = not rest or type_size(first) >= _SAME_SIZE * median(rest)
    return block if stands_out and words(block) <= _MOST_HEADING_WORDS else []


def as_one_line(heading: Sequence[Line], picture: Picture) -> str:
    """A colon marks where it goes on in another style: on another ground, or out of capitals."""

    def ground(line: Line) -> np.ndarray:
        patch = picture[line.box.region]
        return np.median(np.concatenate([patch[0], patch[-1]]), axis=0)

    text = heading[0].text if heading else ""
    for above, below in pairwise(heading):
        is_restyled = np.abs(ground(above) - ground(below)).max() > 2 * SHARP or (
            text.isupper() and letters(text) > 5 and not below.text.isupper()
        )
        is_apart = is_restyled and text[-1].isalnum() and not below.text[0].islower()
        text += f": {below.text}" if is_apart else f" {below.text}"
    return text


def letters(text: str) -> int:
    """A Chinese or Japanese character counts twice."""
    return _columns("".join(filter(str.isalpha, text)))


def words(lines: Sequence[Line]) -> int:
    """Where no spaces are written, a word is taken to be about six columns wide."""
    return sum(
        max(letters(word) // 6, 1) if _columns(word) > len(word) else letters(word) > 1
        for line in lines
        for word in line.text.split()
    )


def _columns(text: str) -> int:
    return sum(1 + (unicodedata.east_asian_width(letter) in "WF") for letter in text)


def _continues(above: Line, below: Line) -> bool:
    one, other = above.box, below.box
    sizes = sorted(map(type_size, (above, below)))
    leeway = 1.2 if below.text[0].islower() else 1
    # A title in capitals is often set as a block, with each line sized to fill its width.
    narrow, wide = sorted((one.width, other.width))
    if above.text.isupper() and below.text.isupper() and narrow > 0.75 * wide:
        leeway = 1.4
    return (
        not above.text.endswith(("?", "!"))
        and -one.height / 2 < other.top - one.bottom < leeway * one.height / 2
        and one.left < other.right
        and other.left < one.right
        and sizes[1] <= leeway * _SAME_SIZE * sizes[0]
    )


def _without_bullet(line: Line) -> Line:
    """A sign that touches its word is part of it, as in `-5` and `--force`."""
    mark, space, text = line.text.partition(" ")
    if not space or mark.strip(_BULLETS):
        text = line.text.lstrip("".join(sign for sign in _BULLETS if not sign.isascii()))
    indent = min(line.box.height, line.box.width // 2) if text != line.text else 0
    return Line(text, line.score, line.box._replace(left=line.box.left + indent))


def _is_scrap(text: str) -> bool:
    """An icon or a pattern is read as a letter or two."""
    signs = [sign for sign in text.casefold() if sign.isalnum()]
    is_short = _columns("".join(signs)) < (2 if text.isascii() and text.isalpha() else 3)
    return is_short or (len(set(signs)) == 1 and not text.isdecimal())


def _joined(lines: Sequence[Line]) -> list[Line]:
    """The detector breaks a line at a wide space."""
    joined: list[Line] = []
    for line in sorted(lines, key=lambda line: line.box.left):
        for place, left in enumerate(joined):
            low, high = sorted((left.box.height, line.box.height))
            reach = left.box._replace(right=left.box.right + low // 2)
            if high < 1.5 * low and reach.overlaps(line.box) and not _is_stacked(left, line):
                text, score = f"{left.text} {line.text}", min(left.score, line.score)
                joined[place] = Line(text, score, left.box.around(line.box))
                break
        else:
            joined.append(line)
    return joined


def _is_stacked(line: Line, other: Line) -> bool:
    """The boxes of tilted lines overlap as those of one row do, but they also share their width."""
    shared = min(line.box.right, other.box.right) - max(line.box.left, other.box.left)
    return shared > min(line.box.width, other.box.width) / 2


def _in_order(lines: list[Line]) -> list[Line]:
    """The XY cut: part the lines at the widest empty band, across or down, and so on within."""
    if len(lines) < 2:
        return lines
    cuts = []
    for axis in (0, 1):  # between columns, and between rows
        ordered = sorted(lines, key=lambda line: line.box[axis])
        reach = ordered[0].box[axis + 2]
        for place, line in enumerate(ordered[1:], 1):
            gap = line.box[axis] - reach
            # One line beside others is a label, a value or a page number, and no column.
            if axis or (gap > 0 and min(place, len(lines) - place) > 1):
                cuts.append((gap, ordered, place))
            reach = max(reach, line.box[axis + 2])
    gap, ordered, place = max(cuts, key=lambda cut: cut[0])
    if gap < -min(line.box.height for line in lines) / 2:  # they share one row
        row = sorted(lines, key=lambda line: line.box.left)
        if all(_is_stacked(*pair) for pair in pairwise(row)):
            row.sort(key=lambda line: line.box.top + line.box.bottom)
        return row
    return _in_order(ordered[:place]) + _in_order(ordered[place:])
