"""Chapters as video sites take them: a list from 0:00, with none shorter than ten seconds.

A chapter starts with a new heading in a talk with slides, and otherwise with a sentence or, where
nobody speaks, a segment of the timeline. Among those starts, the ones are chosen that best mark a
change of subject while keeping the chapters near one length.
"""

import math
import re
import textwrap
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise

from vidcap.output.cues import abridged
from vidcap.output.cues import sentences as whole_sentences
from vidcap.output.keywords import terms, topics
from vidcap.results import Alignment, Caption, Segment
from vidcap.runtime.terminal import log, printable

SHORTEST_SECONDS = 10
FEWEST = 3  # video sites ignore a shorter list

_TITLE_WIDTH = 70
_CONTEXT_SECONDS = 20
_SNAP_SECONDS = 2  # a change of picture this near before a sentence belongs to it
_EVENNESS = 1.0
_HEADING_MERIT = 1.5  # outweighs a chapter of a third or three times the usual length
_DOUBTFUL_WEIGHT = 1 / 3  # of a scene's length, in choosing a title
_CARRIES_ON = re.compile(r"(and|or|it|that|they|these|those|he|she)\b", re.IGNORECASE)
_LEANS = re.compile(  # a clause that cannot stand without its sentence
    r"(and |but |or )?(who|whose|which|from|to|in|on|at|with|without|for|as|like|after|before"
    r"|because|while|although|since|unless|either|\w{3,}ed|\w{3,}ing)\b|.*\b(when|if|like$)",
    re.IGNORECASE,
)
_ADDS = re.compile(r"(and|or|who|whose|which)\b")  # the clause before it is unfinished
_FIRST_SENTENCE = re.compile(r'.*?\."?(?= |$)|.*', re.DOTALL)
_CLAUSE_BREAK = re.compile(r"[,;:] |[，、；]| (?=because |although |so that )")  # noqa: RUF001


def to_chapters(result: Caption | Alignment, prefix: str = "") -> str:
    """`prefix` is taken off a segment that has no `description`, as after a person's correction."""
    scenes = [
        Segment(
            part.start,
            part.end,
            getattr(part, "description", None) or part.text.removeprefix(prefix),
            doubtful=part.doubtful,
            heading=getattr(part, "heading", None),
        )
        for part in result.segments
    ]
    sentences = whole_sentences(getattr(result, "speech", None) or ())
    duration = getattr(result, "duration", None) or (scenes[-1].end if scenes else 0)
    starts = _choose(_new_headings(scenes, duration) or _candidates(scenes, sentences), duration)
    if len(starts) < FEWEST:
        log.warning(
            "%s: is too short or uniform for the %d chapters of %d s that video sites ask for.",
            *(result.path, FEWEST, SHORTEST_SECONDS),
        )
    spans = list(pairwise([*starts, math.inf]))
    said = [[s for s in sentences if start <= s.start < end] for start, end in spans]
    chapters_with = Counter(term for own in said for term in {t for s in own for t in terms(s)})
    apart = {term: math.log((len(spans) + 1) / count) for term, count in chapters_with.items()}
    titles: list[str] = []
    for (start, end), own in zip(spans, said, strict=True):
        if heading := _heading(scenes, start, min(end, duration), titles):
            title = heading
        elif own:
            title = _spoken_title(own, apart)
        else:
            title = _scene_title(scenes, start, end, titles)
        titles.append(title)
    named = _told_apart(starts, [*map(_as_title, titles)])
    return "".join(f"{_clock(start)} {title}\n" for start, title in named)


def _new_headings(scenes: Sequence[Segment], duration: float) -> dict[int, float]:
    """Where the heading changes, if headings are on screen for most of the video."""
    titled = [scene for scene in scenes if scene.heading]
    starts = [round(b.start) for a, b in pairwise(titled) if a.heading != b.heading]
    if starts and min(abs(s - SHORTEST_SECONDS) for s in starts) <= _SNAP_SECONDS:
        starts = [max(second, SHORTEST_SECONDS) for second in starts]  # a little late, and not lost
    is_talk = sum(scene.end - scene.start for scene in titled) > duration / 2
    return dict.fromkeys(starts, _HEADING_MERIT) if is_talk and len(starts) >= FEWEST - 1 else {}


def _candidates(scenes: Sequence[Segment], sentences: Sequence[Segment]) -> dict[int, float]:
    """The whole seconds at which a chapter may start, and how well each marks a change."""
    merits: dict[int, float] = {}
    for before, scene in pairwise(scenes):
        if not any(s.start - _SNAP_SECONDS < scene.start < s.end for s in sentences):
            is_last_word = bool(sentences) and 0 <= scene.start - sentences[-1].end < 5
            merits[round(scene.start)] = (
                _novelty([{*terms(before)}], [{*terms(scene)}]) + is_last_word
            )
    cuts = [scene.start for scene in scenes]
    starts, words = [s.start for s in sentences], [{*terms(s)} for s in sentences]
    for place, sentence in enumerate(sentences):
        second = sentence.start
        first = max(bisect_left(starts, second - _CONTEXT_SECONDS) - 1, 0)
        earlier = words[first:place]
        later = words[place : bisect_left(starts, second + _CONTEXT_SECONDS)]
        pause = second - sentences[place - 1].end if place else second
        has_cut = bisect_left(cuts, second - _SNAP_SECONDS) < bisect_left(cuts, second + 1)
        merits[int(second)] = (
            _novelty(earlier, later)
            + min(pause, 2) / 2
            + has_cut / 4
            + bool(_standing(sentence.text)) / 4  # it can name what a viewer has jumped to
            - bool(_CARRIES_ON.match(sentence.text))
        )
    for before, scene in pairwise(scenes):
        if scene.heading and scene.heading != before.heading:
            merit = _HEADING_MERIT + (not before.heading)  # a card after footage opens a part
            begun = (int(s.start) for s in sentences if s.start < scene.start < s.end - 1)
            second = next(begun, round(scene.start))  # never in the middle of a sentence
            merits[second] = max(merits.get(second, 0), merit)
    average = sum(merits.values()) / max(len(merits), 1)
    return {second: merit - average for second, merit in merits.items()}


def _choose(merits: dict[int, float], duration: float) -> list[int]:
    """The best starts by dynamic programming, and at least `FEWEST` of them if there can be."""
    usual = max(min(math.sqrt(5 * duration), duration / FEWEST), 1)  # 30 s in 3 minutes, 134 in 60
    # For each second at which a chapter can end, and each count so far: the score and the starts.
    best: dict[float, dict[int, tuple[float, list[int]]]] = {0: {0: (0.0, [])}}
    for end in [*sorted(s for s in merits if 0 < s < duration), duration]:
        ways: dict[int, tuple[float, list[int]]] = {}
        merit = merits[int(end)] if end < duration else 0
        for start, earlier in best.items():
            if end - start < SHORTEST_SECONDS:
                break
            gain = merit - _EVENNESS * math.log((end - start) / usual) ** 2
            for count, (score, starts) in earlier.items():
                count = min(count + 1, FEWEST)
                if count not in ways or score + gain > ways[count][0]:
                    ways[count] = score + gain, [*starts, int(start)]
        best[end] = ways
    ways = best[duration]
    return ways[max(ways)][1] if ways else [0]


def _novelty(earlier: Iterable[set[str]], later: Iterable[set[str]]) -> float:
    before, after = set[str]().union(*earlier), set[str]().union(*later)
    return 1 - len(before & after) / math.sqrt(len(before) * len(after) or 1)


def _heading(scenes: Iterable[Segment], start: float, end: float, taken: Sequence[str]) -> str:
    """The heading that stays longest, where headings fill half the chapter or one opens it."""
    seconds: dict[str, float] = {}
    opens = False
    for scene in scenes:
        if scene.heading and (overlap := min(scene.end, end) - max(scene.start, start)) > 1:
            opens |= abs(scene.start - start) <= _SNAP_SECONDS
            seconds[scene.heading] = seconds.get(scene.heading, 0) + overlap
    if not (opens or sum(seconds.values()) > (end - start) / 2):
        return ""
    # A section's own slide is brief, and names the slides that follow it.
    first = next(iter(seconds))
    return max(seconds, key=lambda h: (h not in taken, seconds[h] * (3 if h == first else 1)))


def _spoken_title(sentences: Sequence[Segment], apart: dict[str, float]) -> str:
    """The sentence or clause that is richest in the words that set this chapter apart.

    Where none is short enough to be given whole, the title lists those words.
    """
    counts = Counter(term for sentence in sentences for term in terms(sentence))

    def merit(place: int, phrase: str) -> float:
        own = terms(replace(sentences[place], text=phrase))
        richness = sum(rarity * counts[t] * apart.get(t, 0) for t, rarity in own.items())
        earliness = 1 + 1 / (place + 1)  # a speaker names a subject first
        is_clear = not _CARRIES_ON.match(phrase)
        return richness * earliness * (1 if is_clear else 0.5) / (len(phrase) + 40)

    phrases = [(n, phrase) for n, own in enumerate(sentences) for phrase in _standing(own.text)]
    best = max(phrases, key=lambda phrase: merit(*phrase), default=None)
    if best and merit(*best):
        return best[1]
    return ", ".join(topics(sentences, recurs=1)) or (best[1] if best else sentences[0].text)


def _standing(sentence: str) -> list[str]:
    """Whichever of the sentence and its clauses can stand alone as a title."""
    clauses = _CLAUSE_BREAK.split(sentence)
    # A scrap between two commas is an item of a list, and so are its neighbours.
    is_item = [place > 0 and len(clause.split()) <= 3 for place, clause in enumerate(clauses)]
    whole = [
        clause
        for place, (clause, following) in enumerate(pairwise([*clauses, ""]))
        if len(clause.split()) > 3
        and not any(is_item[max(place - 1, 0) : place + 2])
        and not (_LEANS.match(clause) or _ADDS.match(following))
    ]
    return [phrase for phrase in (sentence, *whole) if len(phrase) <= _TITLE_WIDTH]


def _scene_title(scenes: Iterable[Segment], start: float, end: float, taken: Sequence[str]) -> str:
    """The first sentence of the chapter's longest scene, or of another if that one is taken."""
    seconds: dict[str, float] = {}
    for scene in scenes:
        if (overlap := min(scene.end, end) - max(scene.start, start)) > 0:
            first = _FIRST_SENTENCE.findall(scene.text.strip())[0]
            title = abridged(first, lambda text: len(text) <= _TITLE_WIDTH)
            weight = _DOUBTFUL_WEIGHT if scene.doubtful else 1
            seconds[title] = seconds.get(title, 0) + overlap * weight
    # Chapters start on whole seconds, and so hold a sliver of a neighbour's scene.
    return max(seconds, key=lambda t: (seconds[t] > 1, t not in taken, seconds[t]), default="")


def _told_apart(starts: Sequence[int], titles: Sequence[str]) -> list[tuple[int, str]]:
    """Neighbours of one title are joined while enough are left. Other repeats are numbered."""
    spare = len(titles) - FEWEST
    seen: Counter[str] = Counter()
    named = []
    for start, before, title in zip(starts, ["", *titles], titles, strict=False):
        if title == before and spare > 0:
            spare -= 1
            continue
        seen[title] += 1
        named.append((start, f"{title} ({seen[title]})" if seen[title] > 1 else title))
    return named


def _as_title(text: str) -> str:
    """Sites refuse angle brackets, and would take a time within a title for another chapter."""
    text = re.sub(r"(?<=\d):(?=\d)", ".", re.sub("[<>]", "", printable(" ".join(text.split()))))
    text = re.sub(r"^(and|but|or|so|then) ", "", text, flags=re.IGNORECASE).rstrip(".,;:。")
    text = re.sub(r"^\(([^()]*)\)$", r"\1", text)
    if len(text) > _TITLE_WIDTH:
        text = textwrap.wrap(text, _TITLE_WIDTH - 1)[0].rstrip(",;:") + "…"
    return text[:1].upper() + text[1:] or "Untitled"


def _clock(seconds: int) -> str:
    hours, minutes = divmod(seconds // 60, 60)
    return f"{hours}:{minutes:02d}:{seconds % 60:02d}" if hours else f"{minutes}:{seconds % 60:02d}"
