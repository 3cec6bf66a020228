"""Finding words in what was said and shown, with SQLite's full-text search."""

import re
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import NamedTuple

from vidcap.results import Match, Segment

_TOKENIZER = "porter unicode61 remove_diacritics 2"
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"  # Thai, Japanese and Chinese
_QUOTED = re.compile(r'\s*["“„«「](.+)["”“»」]\s*', re.DOTALL)
_GRAMMAR = frozenset(
    "a an the and or of in on at to with for from by is are was were be it its this that "  # noqa: SIM905
    "i you he she we they do does how what when where about some someone s t".split()
)
_REACH_SECONDS, _REACH_CUES = 3, 3  # a phrase may run on over such a pause, into so many cues
_NEAR_WORDS = 12
_OPEN, _CLOSE, _JOINT = "\x02", "\x03", "\x1f"  # control characters, which part words
# On the scale of pictures, where 0.15 is a close fit: a word is a fair match, a phrase a good one.
_LEAST_SCORE, _WORD_SCORE = 0.05, 0.03


class Track(NamedTuple):
    """The cues of a video's speech, or the lines on its screen with the times of their segments."""

    id: str
    path: str
    kind: str  # "speech", "text", or "picture" for descriptions of it
    cues: Sequence[Segment]


def is_quoted(query: str) -> bool:
    return bool(_QUOTED.fullmatch(query))


def find_words(query: str, tracks: Sequence[Track]) -> list[Match]:
    """Every place that has the query as a phrase or, unless it is quoted, its words close by."""
    words = re.findall(r"[^\W_]+", _spaced(query))
    if not (words and tracks):
        return []
    # Each run of unspaced letters stays a phrase of its own.
    terms = [t for t in re.findall(r"[^\W_]+", query.casefold()) if t not in _GRAMMAR]
    weight = sum(max(len(re.findall(f"[{_UNSPACED}]", term)) // 2, 1) for term in terms)
    searches = [(_phrase(query), weight * (2 if weight > 1 else 1))]
    if terms and not is_quoted(query):
        searches.append((f"NEAR({' '.join(map(_phrase, terms))}, {_NEAR_WORDS})", weight))

    places = [(track, first) for track in tracks for first in range(len(track.cues))]
    found: dict[int, Match] = {}
    with closing(sqlite3.connect(":memory:")) as index:
        index.execute(f"CREATE VIRTUAL TABLE said USING fts5(text, tokenize='{_TOKENIZER}')")
        rows = ((row, _passage(*place)) for row, place in enumerate(places))
        index.executemany("INSERT INTO said(rowid, text) VALUES (?, ?)", rows)
        select = "SELECT rowid, highlight(said, 0, ?, ?) FROM said(?)"
        for expression, merit in searches:
            score = round(min(_LEAST_SCORE + _WORD_SCORE * merit, 1), 4)
            for row, marked in index.execute(select, (_OPEN, _CLOSE, expression)):
                if _OPEN in marked.partition(_JOINT)[0]:  # otherwise a later row starts with it
                    is_phrase = expression == searches[0][0]
                    track, first = places[row]
                    found.setdefault(row, _located(track, first, marked, score, is_phrase))
    return [*found.values()]


def _phrase(text: str) -> str:
    """In quotes, nothing is an operator to FTS5."""
    return '"{}"'.format(_spaced(text).replace('"', " "))


def _spaced(text: str) -> str:
    """Each letter of a script without spaces becomes a word, so that a run of them is a phrase."""
    return re.sub(f"([{_UNSPACED}])", r" \1 ", re.sub("[\x00-\x1f\ud800-\udfff]", " ", text))


def _run(track: Track, first: int) -> Iterator[Segment]:
    """A cue, and those that follow closely."""
    yield (last := track.cues[first])
    for cue in track.cues[first + 1 : first + _REACH_CUES]:
        is_apart = track.kind == "text" and cue.start != last.start
        if is_apart or cue.start - last.end > _REACH_SECONDS:
            return
        yield (last := cue)


def _passage(track: Track, first: int) -> str:
    return _JOINT.join(_spaced(cue.text) for cue in _run(track, first))


def _located(track: Track, first: int, marked: str, score: float, is_phrase: bool) -> Match:
    """Words are taken to be spoken at an even pace within their cue. Text lasts for its segment."""
    cues = [*_run(track, first)]
    opened, closed = marked.index(_OPEN), marked.index(_CLOSE)
    closed = closed if is_phrase else marked.rindex(_CLOSE)
    last = marked.count(_JOINT, 0, closed)
    text = " ".join(cue.text for cue in cues[: last + 1])
    if track.kind != "speech":
        return Match(track.id, track.path, score, cues[0].start, cues[last].end, track.kind, text)

    def second(place: int) -> float:
        rank = marked.count(_JOINT, 0, place)
        done = place - marked.rfind(_JOINT, 0, place) - 1
        cue = cues[rank]
        return round(cue.start + (cue.end - cue.start) * done / len(marked.split(_JOINT)[rank]), 3)

    return Match(track.id, track.path, score, second(opened), second(closed + 1), "speech", text)
