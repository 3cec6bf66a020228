"""Where a caption may end."""

import re

FULL_STOPS = (".", "!", "?", '."', '!"', '?"')
DANGLING = frozenset("a an the and or of in on at to with for from by is are while as".split())  # noqa: SIM905


def shortened(text: str, most_words: int) -> str:
    words = text.split()
    if len(words) <= most_words:
        return text
    words = words[:most_words]
    while len(words) > 1 and words[-1].lower() in DANGLING:
        words.pop()
    return " ".join(words).rstrip(",;:.") + ("." if text.endswith(".") else "")


def whole_sentences(text: str) -> list[str]:
    """The sentences of a text, without a last one that is unfinished."""
    sentences = re.split(r'(?:(?<=[.!?])|(?<=[.!?]"))\s+(?![a-z])', text.strip())
    return sentences if sentences[-1].endswith(FULL_STOPS) else sentences[:-1]


def as_sentence(text: str) -> str:
    return text if text.endswith((*FULL_STOPS, "。")) else f"{text}."
