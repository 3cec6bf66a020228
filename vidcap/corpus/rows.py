"""A row of a caption file, and the ids, captions, splits and times in it."""

import ast
import math
import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Literal, NamedTuple

from vidcap.corpus.splits import SPLITS, split_named
from vidcap.errors import InputError
from vidcap.output.inputs import clean_id, without_extension
from vidcap.results import Span

MAX_CAPTION_CHARACTERS = 10_000
MAX_ROWS = 5_000_000

_CLOCK = re.compile(r"(?:(\d+):)??(?:(\d+):)?(\d+(?:[.,]\d*)?|\.\d+|\d\.?\d*[eE][-+]?\d\d?) ?s?")
_THOUSANDS_OR_DECIMAL = re.compile(r"[1-9]\d{0,2},\d{3}")
_GROUPED = re.compile(r"[1-9]\d{0,2}([,. ])\d{3}(?!\1)[.,]\d+")  # 1,200.5 and 1.200,5
_NO_VALUE = frozenset(("NaN", "nan", "N/A", "n/a", "NULL", "#N/A", "#NAME?", "#REF!", "#VALUE!"))
_CONTROL = re.compile(
    r"\x1b\[[\d;]*m|[\0\ufeff]"
)  # a terminal's colours, padding, byte-order marks
_STRING = re.compile(r"'(?:[^'\\]|\\.)*+'" r'|"(?:[^"\\]|\\.)*+"')
# Python parts a list's items with commas, and NumPy with spaces.
_LIST = re.compile(
    rf"\[(?:(?:{_STRING.pattern})[,\s]*+)++\]|\((?=.*,)(?:(?:{_STRING.pattern}),? ?)++\)"
)
_GUARDED_FORMULA = re.compile(r"""'+(?:[=+\-@]|\[['"])""")

# Why a row may be no clip's: it looks like a heading, or like a note, or has only a note's name.
Doubt = Literal["heading", "note", "name"]


class Unreadable(Exception):
    """A fault in a caption file. `within` adds the file's name and the place."""


@contextmanager
def within(place: Path | str) -> Iterator[None]:
    """Say where a fault lies: in which line or record and, outermost, in which file."""
    try:
        yield
    except Unreadable as error:
        if isinstance(place, Path):
            raise InputError(place, f"{error}.") from None
        raise Unreadable(f"{place}: {error}") from None


class Row(NamedTuple):
    id: str
    text: str = ""
    split: str | None = None
    span: Span | None = None
    number: int | None = None  # the segment's number, if the file itself counts segments
    file: str | None = None  # COCO gives a file name beside the id that predictions use
    group: str | None = None  # such as the source video, which several clips may share
    is_rejected: bool = False  # by the person who reviewed vidcap's captions
    doubt: Doubt | None = None


class Captioned(NamedTuple):
    """All the captions of a video, or of one stretch of it."""

    id: str
    video: str
    span: Span | None
    captions: list[str]
    file: str | None = None  # its name, where the id is only a number


def limit_rows(count: int) -> None:
    """A short row takes far more memory than it does in its file, so bytes are no measure."""
    if count > MAX_ROWS:
        raise Unreadable(f"has more rows than the limit of {MAX_ROWS:,}. Divide it into parts")


def as_id(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():  # pandas writes the id 7 as 7.0
        value = int(value)
    if isinstance(value, bool) or not isinstance(value, str | int) or not str(value).strip():
        raise Unreadable("has a caption without an id. Name the clip in every row")
    text = str(value).strip()
    if text.startswith(('="', "'")):  # how a spreadsheet keeps 007 and -x from being numbers
        text = re.sub(r'^="(.*)"$|^\'(?=[-+=@\d])', r"\1", text)
    return clean_id(text.replace("\\", "/").removeprefix("./"))


def as_texts(value: Any) -> list[str]:
    """The captions in a field, which holds none, one or a list."""
    return list(map(_as_text, value if isinstance(value, list) else [value]))


def cell_value(cell: str) -> str | list[Any]:
    """Undo how tables store values: N/A for a gap, a quote before a formula, a list as text."""
    if cell in _NO_VALUE:
        return ""
    if _GUARDED_FORMULA.match(cell):
        return cell[1:]
    if len(cell) < 1 << 17 and _LIST.fullmatch(cell):
        with suppress(SyntaxError, ValueError, TypeError, MemoryError, RecursionError):
            return [ast.literal_eval(item) for item in _STRING.findall(cell)]
    return cell


def is_file_name(value: Any) -> bool:
    return isinstance(value, str) and without_extension(value.strip()) != value.strip()


def as_group(value: Any) -> str | None:
    return None if _is_blank(value) else str(value)


def as_split(value: Any) -> str | None:
    if _is_blank(value):
        return None
    if split := split_named(str(value)):
        return split
    raise Unreadable(f"'{value}' is not a split. Use {', '.join(SPLITS)}, or rename that column")


def as_span(times: Any) -> Span | None:
    if not isinstance(times, list) or len(times) != 2 or all(map(_is_blank, times)):
        return None
    if any(map(_is_blank, times)):
        raise Unreadable("has a start or an end without the other. Give both times, or neither")
    return _seconds(times[0]), _seconds(times[1])


def _seconds(value: Any) -> float:
    if isinstance(value, int | float) and 0 <= value < 1e9:
        return float(value)
    text = unicodedata.normalize("NFKC", str(value).strip()[:41])
    if grouped := _GROUPED.fullmatch(text):
        text = text.replace(grouped[1], "")
    clock = _CLOCK.fullmatch(text)
    if not clock or len(clock[0]) > 40 or _THOUSANDS_OR_DECIMAL.fullmatch(clock[0]):
        raise Unreadable(
            f"{str(value)[:40]!r} cannot be read as a time. Write 75.5 or 1:15.5, or rename the "
            "start and end columns if they are not needed"
        )
    hours, minutes, seconds = (float(part.replace(",", ".")) for part in clock.groups("0"))
    return 3600 * hours + 60 * minutes + seconds


def _as_text(value: Any) -> str:
    if not isinstance(value, str):
        if _is_blank(value):
            return ""
        raise Unreadable(f"has {repr(value)[:60]} where a caption should be")
    if len(value) > MAX_CAPTION_CHARACTERS:
        raise Unreadable(
            f"has a caption of {len(value):,} characters, over the limit of "
            f"{MAX_CAPTION_CHARACTERS:,}. Shorten it, or look for a quote that is not closed"
        )
    if not (value.isascii() and value.isprintable()):
        value = unicodedata.normalize("NFC", _CONTROL.sub("", value))
    return " ".join(value.split())


def _is_blank(value: Any) -> bool:
    if isinstance(value, str):
        return not value or value in _NO_VALUE
    return value is None or (isinstance(value, float) and math.isnan(value))
