"""Words into subtitle cues that can be read: two lines of 42 characters, for up to 7 seconds."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate

from rich.cells import cell_len  # a Chinese character is as wide as two letters

from vidcap.results import Segment

LINE_WIDTH = 42
LONGEST_SECONDS = 7.0

SENTENCE_END = re.compile(r"(?<!\b[A-Z])(?<!\b[DM]r)(?<!\bMrs)[.!?…。！？؟।]['\"”»)]*$")  # noqa: RUF001
CLAUSE_END = re.compile(r"[,;:—，、；،]$")  # noqa: RUF001

# At a space, or before a Chinese or Japanese character, but never before a mark that closes.
_LINE_BREAK = re.compile(r" (?![?!:;»])|(?<=[^\x00-\x7f])(?=[\u3041-\u30fa\u4e00-\u9fff])")
_LEANING = re.compile(r" [a-zà]{1,3}$")  # mostly an article or a preposition, in any language
_PHRASE = re.compile(  # where a caption can end, outside its quotations
    r'(?:, | (?:and|while|as|reads|with|in|on|at|near) )(?=(?:[^"]*"[^"]*")*[^"]*$)'
)
_SHORTEST_CAPTION = 20
_PAUSE_SECONDS = 1.0
_OPENERS = frozenset(
    "and or but because so that which who when while if to with for in on".split()  # noqa: SIM905
)


def as_cues(
    words: Sequence[Segment], longest_seconds: float = LONGEST_SECONDS, margin: int = 0
) -> list[Segment]:
    """A cue for each sentence, or several for a long one. A word's text starts with its space."""
    cues: list[Segment] = []
    first = 0
    for last, word in enumerate(words, 1):
        if last == len(words) or _ends_sentence(word, words[last]):
            cues += _fitted(words[first:last], longest_seconds, margin)
            first = last
    return cues


def sentences(cues: Iterable[Segment], longest_seconds: float = 20) -> list[Segment]:
    """Whole sentences, for readers. Whisper may leave out all punctuation, so they have a limit."""
    groups: list[list[Segment]] = []
    for cue in cues:
        is_full = not groups or cue.end - groups[-1][0].start > longest_seconds
        if is_full or _ends_sentence(groups[-1][-1], cue):
            groups.append([])
        groups[-1].append(cue)
    return [replace(group[0], end=group[-1].end, text=joined(group)) for group in groups]


def joined(cues: Iterable[Segment]) -> str:
    """Their texts in a row, with no space between two Chinese or Japanese characters."""
    text = ""
    for cue in cues:
        text += cue.text if not text or cell_len(text[-1] + cue.text[:1]) == 4 else f" {cue.text}"
    return text


def spread(segment: Segment) -> list[Segment]:
    """A text's words, timed evenly over its span."""
    words = [f" {word}" for word in segment.text.split()]
    pace = (segment.end - segment.start) / max(sum(map(len, words)), 1)
    edges = [segment.start + pace * done for done in accumulate(map(len, words), initial=0)]
    return [Segment(*timed) for timed in zip(edges, edges[1:], words, strict=False)]


def in_lines(text: str) -> str:
    """Two lines where one would be too wide: about equal, and by preference parted at a comma."""
    if cell_len(text) <= LINE_WIDTH:
        return text
    ways = [(text[: gap.start()], text[gap.end() :]) for gap in _LINE_BREAK.finditer(text)]

    def fault(lines: Sequence[str]) -> tuple[int, int]:
        width = max(map(cell_len, lines))
        is_clause = CLAUSE_END.search(lines[0])
        return max(width, LINE_WIDTH - 1), width - 8 * bool(is_clause) + 4 * bool(
            _LEANING.search(lines[0])
        )

    return "\n".join(min(ways, key=fault, default=(text,)))


def fits(text: str, margin: int = 0) -> bool:
    """Whether two lines hold it, with `margin` characters to spare on each."""
    if cell_len(text) <= LINE_WIDTH and " " in text:  # what the margin adds goes on a second line
        return True
    return all(cell_len(line) <= LINE_WIDTH - margin for line in in_lines(text).split("\n"))


def abridged(caption: str, is_short: Callable[[str], bool]) -> str:
    """A sentence without as many of its last phrases as it takes. Failing that, it stays whole."""
    if is_short(caption) or ". " in caption:
        return caption
    stop = "." if caption.endswith(".") else ""
    heads = [caption[: cut.start()].rstrip(",") + stop for cut in _PHRASE.finditer(caption)]
    short = [head for head in heads if len(head) >= _SHORTEST_CAPTION and is_short(head)]
    return short[-1] if short else caption


def _ends_sentence(part: Segment, following: Segment) -> bool:
    return (
        following.start - part.end > _PAUSE_SECONDS
        or following.language != part.language
        or bool(SENTENCE_END.search(part.text))
    )


def _fitted(words: Sequence[Segment], longest_seconds: float, margin: int) -> Iterator[Segment]:
    """Split near the middle, and by preference at a comma, a pause or a joining word."""
    start, end = words[0].start, words[-1].end
    text = "".join(word.text for word in words).strip()
    if len(words) == 1 or (fits(text, margin) and end - start <= longest_seconds):
        yield Segment(start, end, text, language=words[0].language)
        return
    widths = list(accumulate(cell_len(word.text) for word in words))

    def merit(place: int) -> float:
        before, after = words[place - 1 : place + 1]
        return (
            0.3 * bool(CLAUSE_END.search(before.text))
            + 0.12 * (after.text.strip() in _OPENERS)
            - 0.1 * bool(_LEANING.search(before.text))
            + 0.3 * min(after.start - before.end, 1)
            - abs(widths[place - 1] / widths[-1] - 0.5)
        )

    place = max(range(1, len(words)), key=merit)
    yield from _fitted(words[:place], longest_seconds, margin)
    yield from _fitted(words[place:], longest_seconds, margin)
