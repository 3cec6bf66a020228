"""A model's answer as plain text, and where it may end."""

import re

from markdown_it import MarkdownIt
from markdown_it.token import Token

FULL_STOPS = (".", "!", "?", '."', '!"', '?"')
DANGLING = frozenset("a an the and or of in on at to with for from by is are while as".split())  # noqa: SIM905


def without_reasoning(text: str) -> str:
    """What follows a thinking model's `</think>`. An answer that is still thinking is empty."""
    return text.rpartition("</think>")[2].partition("<think>")[0].strip()


def without_markdown(text: str) -> str:
    """The words of a Markdown answer, on one line. Headings are labels, and are left out."""
    tokens = MarkdownIt("commonmark", {"html": False}).parse(text)
    parts = [
        (before.type == "heading_open", " ".join(_plain(token).split()))
        for before, token in zip([*tokens[-1:], *tokens], tokens, strict=False)
        if token.content
    ]
    blocks = [words for is_heading, words in parts if not is_heading] or [w for _, w in parts]
    return " ".join(blocks if len(blocks) == 1 else map(_ended, filter(None, blocks)))


def _plain(token: Token) -> str:
    if token.children is None:
        return " " if token.type.endswith("break") else token.content
    return "".join(map(_plain, token.children))


def _ended(block: str) -> str:
    return block if block.endswith(":") else as_sentence(block)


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
