"""Reading text files in the encodings that people's editors and spreadsheets save."""

import logging
import re
from io import BytesIO
from pathlib import Path

import chardet

from vidcap.errors import InputError

log = logging.getLogger("vidcap")

MAX_TEXT_BYTES = 1 << 30

_REMEDY = "Save it as UTF-8, or name its `encoding` in data.toml"


def read_bytes(path: Path, limit: int = MAX_TEXT_BYTES) -> bytes:
    """The file's content. A file of more than `limit` bytes is refused."""
    try:
        with path.open("rb") as file:
            size = path.stat().st_size
            # A pipe states no size, so the read is bounded too.
            data = b"" if size > limit else file.read(size or limit + 1)
    except FileNotFoundError:
        raise InputError(path, "no such file.") from None
    except OSError as error:
        raise InputError(path, f"cannot be read: {error.strerror}.") from None
    if max(size, len(data)) > limit:
        raise InputError(path, f"is over the limit of {limit >> 20} MiB for a file of its kind.")
    return data


def decode(data: bytes, path: Path, encoding: str | None = None) -> str:
    """UTF-8, UTF-16, UTF-32 or Windows-1252 as text, with "\\n" for every line ending.

    Any other `encoding` has to be named. The byte-order mark of UTF-16 or UTF-32 overrules it.
    """
    web = chardet.EncodingEra.MODERN_WEB
    # Lines of plain ASCII tell nothing of a code page, and many of them outvote the rest.
    lines = (line for line in BytesIO(data) if not line.isascii())
    telling = data if b"\0" in data else b"".join(lines)
    found = chardet.detect(
        telling, encoding_era=web, max_bytes=len(data) or 1, prefer_superset=True
    )
    guess = (found["encoding"] or "utf-8").lower()
    is_guessed = not encoding or guess in ("utf-16", "utf-32")
    try:
        text = data.decode(encoding if encoding and not is_guessed else guess)
    except UnicodeError:
        raise InputError(path, f"is not a text file in {encoding or 'UTF-8'}. {_REMEDY}.") from None
    if is_guessed and not guess.startswith("utf") and not text.isascii():
        if text != data.decode("cp1252", "replace"):  # a guess at another code page is often wrong
            raise InputError(path, f"is not a text file in UTF-8 or Windows-1252. {_REMEDY}.")
        log.warning("%s was read as Windows-1252. If that is wrong: %s.", path, _REMEDY)
    if "\0" in text:
        raise InputError(path, "is not a text file.")
    # Files that were joined keep their byte-order marks, and DOS ends a file with Ctrl-Z.
    return re.sub(r"\r+\n?", "\n", text.replace("\ufeff", "").rstrip("\x1a"))


def read_text(path: Path, encoding: str | None = None) -> str:
    return decode(read_bytes(path), path, encoding)


def read_lines(path: Path, encoding: str | None = None) -> list[str]:
    """The lines that are not blank, without the space around them."""
    return [line for line in map(str.strip, read_text(path, encoding).split("\n")) if line]
