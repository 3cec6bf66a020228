"""A timeline in a few sentences, all of them taken from what was seen and said in it."""

import re
from collections import Counter
from collections.abc import Sequence

from vidcap.results import Segment
from vidcap.video.describer import Description
from vidcap.video.quoting import quoted
from vidcap.video.sentences import as_sentence, whole_sentences
from vidcap.video.timeline import Scene, content_words

_NAMED = 3  # scenes; a timeline of no more is told in full
_MOST_HEADINGS = 6
_MOST_TAGS = 12
_DOUBTFUL_WEIGHT = 1 / 4  # of a scene's length
_LONG_WORD = re.compile(r"[\u3040-\u9fff]{2}|[^\W\d]{6,}")  # shorter words are mostly grammar


def summarise(scenes: Sequence[Scene], sentences: Sequence[Segment]) -> Description:
    """It is as sure as the least sure scene that it names, and as two thirds of all the scenes."""
    text, named = _told(scenes, sentences)
    ranked = sorted(scenes, key=lambda scene: scene.said.confidence or 0)
    vouching = [scene.said for scene in (*named, ranked[(len(ranked) - 1) // 3])]
    confidences = [said.confidence for said in vouching if said.confidence is not None]
    is_judged = any(scene.said.doubtful is not None for scene in scenes)
    doubts = sum(bool(scene.said.doubtful) for scene in scenes)
    is_doubtful = 3 * doubts >= len(scenes) or any(scene.said.doubtful for scene in named)
    tags = Counter(tag for scene in scenes for tag in scene.said.tags or ())
    has_tags = any(scene.said.tags is not None for scene in scenes)
    return Description(
        text,
        tags=tuple(tag for tag, _ in tags.most_common(_MOST_TAGS)) if has_tags else None,
        confidence=min(confidences, default=None),
        doubtful=is_doubtful if is_judged else None,
    )


def _told(scenes: Sequence[Scene], sentences: Sequence[Segment]) -> tuple[str, Sequence[Scene]]:
    """The text, and the scenes that it rests on."""
    if len(scenes) <= _NAMED:
        return " ".join(dict.fromkeys(as_sentence(scene.said.text) for scene in scenes)), scenes
    seconds = scenes[-1].end
    length = f"{seconds / 60:.0f} minutes" if seconds >= 90 else f"{seconds:.0f} seconds"
    screens = [scene for scene in scenes if scene.heading]
    if sum(scene.seconds for scene in screens) > seconds / 2:
        return _by_headings(screens, length), screens
    card = scenes[0].screen
    title = f", titled {quoted([card.heading])}" if card and card.heading else ""
    named = _typical([scene for scene in scenes if not scene.screen] or scenes)
    texts = [f"A video of {length} in {len(scenes)} scenes{title}."]
    texts += [as_sentence([*whole_sentences(s.said.text), s.said.text][0]) for s in named]
    if key := _key_sentence(sentences):
        texts.append(f"Someone says {quoted([key], room=160)}.")
    return " ".join(texts), named


def _by_headings(scenes: Sequence[Scene], length: str) -> str:
    """The first heading, and those that stay longest."""
    seconds: Counter[str] = Counter()
    for scene in scenes:
        seconds[scene.heading or ""] += round(scene.seconds)
    first, longest = next(iter(seconds)), dict(seconds.most_common(_MOST_HEADINGS))
    others = [heading for heading in seconds if heading in longest and heading != first]
    programs = sum(s.seconds for s in scenes if s.screen and s.screen.kind == "screen")
    if programs > seconds.total() / 2:
        return f"A screen recording of {length} shows the text {quoted([first, *others], 200)}."
    rest = f" and covers {quoted(others, room=200)}" if others else ""
    return f"A presentation of {length} opens with {quoted([first])}{rest}."


def _typical(scenes: Sequence[Scene]) -> list[Scene]:
    """The few scenes whose words cover the most of the running time, in their own order."""
    words = [set(content_words(scene.said.text)) for scene in scenes]
    trust = [_DOUBTFUL_WEIGHT if scene.said.doubtful else 1 for scene in scenes]
    seconds: dict[str, float] = {}
    for scene, own, weight in zip(scenes, words, trust, strict=True):
        for word in own:
            seconds[word] = seconds.get(word, 0) + weight * scene.seconds / len(own)
    trust = [weight * scene.seconds**0.5 for scene, weight in zip(scenes, trust, strict=True)]
    chosen: list[int] = []
    for _ in range(_NAMED):
        gains = [
            w * sum(seconds[word] for word in own) for own, w in zip(words, trust, strict=True)
        ]
        if chosen and not max(gains):
            break
        chosen.append(gains.index(max(gains)))
        seconds |= dict.fromkeys(words[chosen[-1]], 0)
    return [scenes[place] for place in sorted(chosen)]


def _key_sentence(sentences: Sequence[Segment]) -> str | None:
    """The one whose words come back most in the others."""
    terms = [set(_LONG_WORD.findall(sentence.text.casefold())) for sentence in sentences]
    counts = Counter(term for own in terms for term in own)
    merits = [
        sum(counts[term] - 1 for term in own) / (len(sentence.text) + 80)
        for own, sentence in zip(terms, sentences, strict=True)
    ]
    return sentences[merits.index(max(merits))].text if any(merits) else None
