"""Text from a video, quoted in a caption."""

import textwrap
from collections.abc import Iterable


def quoted(texts: Iterable[str], room: int = 110) -> str:
    """As many of the texts as there is room for, as in: "Sales", "Support" and "Accounts"."""
    quotes: list[str] = []
    for text in texts:
        if len(text) > room and quotes:
            break
        if len(text) > room:
            text = textwrap.wrap(text, room)[0] + "…"
        quotes.append('"{}"'.format(text.replace('"', "'").rstrip(".,;: ")))
        room -= len(text)
    return " and ".join(filter(None, [", ".join(quotes[:-1]), quotes[-1]]))
