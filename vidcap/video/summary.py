"""What a long video is about, in a few sentences that are taken from what it shows and says."""

from collections import Counter
from collections.abc import Sequence

from vidcap.output.keywords import terms, topics
from vidcap.results import Segment
from vidcap.video.claims import subject_of
from vidcap.video.describer import Description
from vidcap.video.quoting import quoted
from vidcap.video.sentences import as_sentence, whole_sentences
from vidcap.video.timeline import Scene, content_words

_NAMED = 3  # scenes; a timeline of no more is told in full
_MOST_HEADINGS = 6
_MOST_TAGS = 12
_DOUBTFUL_WEIGHT = 1 / 4  # of a scene's length
_OPENING_SECONDS = 15  # within which a title card begins
_QUOTE_WIDTH = 160


def summarise(scenes: Sequence[Scene], sentences: Sequence[Segment]) -> Description:
    """It is as sure as the least sure scene that it names, and as two thirds of all the scenes."""
    subjects = topics(sentences)
    if len(scenes) == 1 and not subjects:
        return scenes[0].said
    text, named = _told(scenes, sentences, subjects)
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


def _told(
    scenes: Sequence[Scene], sentences: Sequence[Segment], subjects: Sequence[str]
) -> tuple[str, Sequence[Scene]]:
    """The text, and the scenes that it rests on."""
    if len(scenes) <= _NAMED and not subjects:
        return " ".join(dict.fromkeys(as_sentence(scene.said.text) for scene in scenes)), scenes
    seconds = scenes[-1].end
    length = f"{seconds / 60:.0f} minutes" if seconds >= 90 else f"{seconds:.0f} seconds"
    about = f"is about {quoted(subjects)}" if subjects else ""
    screens = [scene for scene in scenes if scene.heading]
    if sum(scene.seconds for scene in screens) > seconds / 2:
        return _by_headings(screens, length, about), screens

    footage = [scene for scene in scenes if not scene.screen] or scenes
    title = _title(scenes)
    facts = " and ".join(filter(None, [about, _mostly(footage, seconds)]))
    if facts:
        titled = f", titled {quoted([title])}," if title else ""
        texts = [f"A video of {length}{titled} {facts}."]
    else:
        texts = [f"A video of {length} is titled {quoted([title])}."] if title else []
    if key := _key_sentence(sentences, title):
        texts.append(f"Someone says {quoted([key], _QUOTE_WIDTH)}.")
    named = _typical(footage, _NAMED - bool(key))
    texts += [as_sentence([*whole_sentences(s.said.text), s.said.text][0]) for s in named]
    return " ".join(texts), named


def _title(scenes: Sequence[Scene]) -> str:
    """Of the opening cards, the one that stays longest. A maker's logo is briefer."""
    last = min(_OPENING_SECONDS, scenes[-1].end / 4)
    cards = [s for s in scenes if s.start <= last and s.screen and s.screen.heading]
    return max(cards, key=lambda scene: scene.seconds).heading or "" if cards else ""


def _mostly(scenes: Sequence[Scene], seconds: float) -> str:
    """The subject of the captions that fill over half of the video, if they are several."""
    shown: dict[str, list[Scene]] = {}
    for scene in scenes:
        if subject := subject_of(scene.said.text):
            shown.setdefault(f"{scene.said.text.split()[0].lower()} {subject}", []).append(scene)
    for subject, own in shown.items():
        if len(own) > 1 and sum(scene.seconds for scene in own) > seconds / 2:
            return f"mostly shows {subject}"
    return ""


def _by_headings(scenes: Sequence[Scene], length: str, about: str) -> str:
    """The first heading, and those that stay longest. Where they say little, the speech helps."""
    seconds: Counter[str] = Counter()
    for scene in scenes:
        seconds[scene.heading or ""] += round(scene.seconds)
    first, longest = next(iter(seconds)), dict(seconds.most_common(_MOST_HEADINGS))
    others = [heading for heading in seconds if heading in longest and heading != first]
    programs = sum(s.seconds for s in scenes if s.screen and s.screen.kind == "screen")
    if programs > seconds.total() / 2:
        shows = f"shows the text {quoted([first, *others], 200)}"
        return f"A screen recording of {length} {about or shows}."
    rest = f"covers {quoted(others, room=200)}" if others else about
    return f"A presentation of {length} opens with {quoted([first])}{rest and ' and '}{rest}."


def _typical(scenes: Sequence[Scene], most: int) -> list[Scene]:
    """The few scenes whose words cover the most of the running time, in their own order."""
    words = [set(content_words(scene.said.text)) for scene in scenes]
    trust = [_DOUBTFUL_WEIGHT if scene.said.doubtful else 1 for scene in scenes]
    seconds: dict[str, float] = {}
    for scene, own, weight in zip(scenes, words, trust, strict=True):
        for word in own:
            seconds[word] = seconds.get(word, 0) + weight * scene.seconds / len(own)
    trust = [weight * scene.seconds**0.5 for scene, weight in zip(scenes, trust, strict=True)]
    chosen: list[int] = []
    for _ in range(most):
        news = [[seconds[word] for word in own if seconds[word]] for own in words]
        gains = [  # a scene that repeats another's words counts for little
            weight * sum(new) * (len(new) / max(len(own), 1)) ** 2
            for new, own, weight in zip(news, words, trust, strict=True)
        ]
        if chosen and not max(gains):
            break
        chosen.append(gains.index(max(gains)))
        seconds |= dict.fromkeys(words[chosen[-1]], 0)
    return [scenes[place] for place in sorted(chosen)]


def _key_sentence(sentences: Sequence[Segment], title: str) -> str | None:
    """The one that is richest in rare words that come back, unless it only reads out the title."""
    words = [terms(sentence) for sentence in sentences]
    counts = Counter(term for own in words for term in own)
    merits = {
        sentence.text: sum(rarity * (counts[term] - 1) for term, rarity in own.items())
        / (len(sentence.text) + 80)
        for own, sentence in zip(words, sentences, strict=True)
        if len(sentence.text) <= _QUOTE_WIDTH
        and not {*content_words(sentence.text)} <= {*content_words(title)}
    }
    return max(merits, key=merits.__getitem__) if any(merits.values()) else None
