"""From named fields, in a table or in JSON, to rows of id and caption."""

import ast
import math
import re
import unicodedata
from collections.abc import Collection, Hashable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from vidcap.corpus.config import Column, Columns
from vidcap.corpus.inputs import clean_id
from vidcap.corpus.splits import SPLITS, split_named
from vidcap.results import Span

MAX_CAPTION_CHARACTERS = 10_000


# Names are compared in lower case, with letters and digits only. The first that a file has wins.
_ID_NAMES = (
    *("filename", "file", "filepath", "videofile", "videofilename", "videopath", "motionfile"),
    *("clipid", "clipname", "clip", "videoid", "videoname", "video", "motionid", "motion"),
    *("path", "imageid", "vid", "vidid", "id", "name", "key", "image"),
)
_CAPTION_NAME = re.compile(
    r"(?:video|clip)?(caption|sentence|description|desc|text|prediction|hypothesis|reference|ref"
    r"|encap|cap)s?(?:text|\d*|[a-e])"
)
_SPLIT_NAMES = ("split", "subset", "set", "partition")
_START_NAMES = ("start", "starttime", "startseconds", "startsec", "starts", "begin")
_END_NAMES = ("end", "endtime", "endseconds", "endsec", "ends", "stop", "stoptime")
_CLOCK = re.compile(r"(?:(\d+):)??(?:(\d+):)?(\d+(?:[.,]\d*)?|\.\d+|\d\.?\d*[eE][-+]?\d\d?) ?s?")
_THOUSANDS_OR_DECIMAL = re.compile(r"[1-9]\d{0,2},\d{3}")
_NO_VALUE = frozenset(("NaN", "nan", "N/A", "n/a", "NULL", "#N/A", "#NAME?", "#REF!", "#VALUE!"))
_GUARDED_FORMULA = re.compile(r"""'+(?:[=+\-@]|\[['"])""")


class Unreadable(Exception):
    """What is wrong in a caption file. The reader adds which file and where."""


class Row(NamedTuple):
    id: str
    text: str
    split: str | None = None
    span: Span | None = None
    number: int | None = None  # of the segment, where the file itself counts them
    file: str | None = None  # COCO gives a file name beside the id that predictions use


@dataclass(frozen=True)
class Fields:
    """The keys of a record that hold each part of a row."""

    id: tuple[Hashable, ...]
    captions: tuple[Hashable, ...]
    split: Hashable | None = None
    times: tuple[Hashable, ...] = ()  # start and end, or one key that holds both
    language: Hashable | None = None  # if set, only English is kept

    def rows(self, record: Mapping[Any, Any]) -> Iterator[Row]:
        """A row for each caption; one with no text for a record that has none."""
        if self.language is not None and record.get(self.language) != "English":
            return
        clip = "_".join([as_id(record.get(key)) for key in self.id])
        split = None if self.split is None else as_split(record.get(self.split))
        span = None
        if self.times:
            times = [record.get(key) for key in self.times]
            span = as_span(times[0] if len(times) == 1 else times)
        texts = [text for key in self.captions for text in as_texts(record.get(key)) if text]
        for text in texts or [""]:
            yield Row(clip, text, split, span)


def plain_name(name: Column) -> str:
    return re.sub(r"[\W_]+", "", str(name).casefold())


def id_key(names: Mapping[Any, str]) -> Hashable | None:
    return _first(names, _ID_NAMES)


def caption_keys(names: Mapping[Any, str]) -> list[Hashable]:
    return [key for key, name in names.items() if _CAPTION_NAME.fullmatch(plain_name(name))]


def choose_fields(names: Mapping[Any, str], columns: Columns) -> Fields:
    """Find each part by the name that data.toml gives, or by the usual ones. Keys map to names."""

    def key(given: Column | None, usual: Collection[str] = ()) -> Hashable | None:
        return _first(names, usual) if given is None else _given(names, given)

    plain = {plain_name(name) for name in names.values()}
    is_our_output = plain >= {"id", "path"} and plain & {"model", "error"}
    clip = key(columns.id, ["id"] if is_our_output else _ID_NAMES)
    split = key(columns.split, _SPLIT_NAMES)
    start, end = key(columns.start, _START_NAMES), key(columns.end, _END_NAMES)
    if columns.caption is None:
        captions = _one_family(names)
    else:
        given = columns.caption if isinstance(columns.caption, list) else [columns.caption]
        captions = [_given(names, column) for column in given]

    unused = [k for k in names if names[k] and k not in (clip, split, start, end, *captions)]
    if len(unused) == 1 and (clip is None) != (not captions):  # nothing else is left to be it
        clip, captions = (unused[0], captions) if clip is None else (clip, unused)
    if clip is None or not captions:
        raise Unreadable(
            f"has no {'id' if clip is None else 'caption'} among {_listed(names.values())}. Rename "
            'them id and caption, or set `columns = { id = "...", caption = "..." }` in data.toml'
        )
    if start is None or end is None:
        both = _first(names, ["segment"])
        return Fields((clip,), tuple(captions), split, () if both is None else (both,))
    if columns.id is None and "videoid" in plain and plain & {"workerid", "annotationtime"}:
        # MSVD's corpus, which has many languages and names each clip VideoID_Start_End.
        return Fields((clip, start, end), tuple(captions), split, (), _first(names, ["language"]))
    return Fields((clip,), tuple(captions), split, (start, end))


def describe_clip(record: Mapping[str, Any]) -> tuple[str | None, Span | None]:
    """The split and times of a record that stands for a clip, and not for one caption."""
    names = {key: key for key in record}
    start, end, split = (
        record.get(str(_first(names, usual))) for usual in (_START_NAMES, _END_NAMES, _SPLIT_NAMES)
    )
    return as_split(split), as_span([start, end])


def as_id(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():  # a spreadsheet's or pandas' doing
        value = int(value)
    if isinstance(value, bool) or not isinstance(value, str | int) or not str(value).strip():
        raise Unreadable("has a caption without an id. Name the clip in every row")
    text = str(value).strip()
    if text.startswith(('="', "'")):  # how a spreadsheet keeps 007 and -x from being numbers
        text = re.sub(r'^="(.*)"$|^\'(?=[-+=@\d])', r"\1", text)
    return clean_id(text.replace("\\", "/").removeprefix("./"))


def as_texts(value: Any) -> list[str]:
    """The captions in a field, which holds none, one or a list."""
    items = value if isinstance(value, list) else [value]
    return [_as_text(item) for item in items]


def cell_value(cell: str) -> str | list[Any]:
    """Undo what writing to a table does: a guard before a formula, a list or a gap made text."""
    if cell in _NO_VALUE:
        return ""
    if _GUARDED_FORMULA.match(cell):
        return cell[1:]
    if len(cell) < 1 << 17 and cell.startswith(("['", '["')) and cell.endswith(("']", '"]')):
        try:
            return ast.literal_eval(cell)
        except (SyntaxError, ValueError, TypeError, MemoryError, RecursionError):
            pass
    return cell


def as_split(value: Any) -> str | None:
    if _is_blank(value):
        return None
    if split := split_named(str(value)):
        return split
    raise Unreadable(f"'{value}' is not a split. Use {', '.join(SPLITS)}, or rename that column")


def as_span(times: Any) -> Span | None:
    if not isinstance(times, list) or len(times) != 2 or all(map(_is_blank, times)):
        return None
    return _seconds(times[0]), _seconds(times[1])


def _seconds(value: Any) -> float:
    if isinstance(value, int | float) and 0 <= value < 1e9:
        return float(value)
    clock = _CLOCK.fullmatch(str(value).strip()[:41])
    if not clock or len(clock[0]) > 40 or _THOUSANDS_OR_DECIMAL.fullmatch(clock[0]):
        raise Unreadable(
            f"{str(value)[:40]!r} is not a time beyond doubt. Write 75.5 or 1:15.5, or rename the "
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
    if not value.isascii():
        value = unicodedata.normalize("NFC", value.replace("\ufeff", ""))
    return " ".join(value.split())


def _is_blank(value: Any) -> bool:
    return value is None or value == "" or (isinstance(value, float) and math.isnan(value))


def _one_family(names: Mapping[Any, str]) -> list[Hashable]:
    """caption_1 and caption_2 go together. Of caption and description, either could be meant."""
    keys = caption_keys(names)
    matches = filter(None, (_CAPTION_NAME.fullmatch(plain_name(names[key])) for key in keys))
    others = [key for key in names if key not in keys and _is_another_caption(names[key])]
    if keys and (others or len({match[1] for match in matches}) > 1):
        raise Unreadable(
            f"could have its captions in {_listed(names[key] for key in keys + others)}. Remove "
            'the wrong ones, or choose with `columns = { caption = ["..."] }` in data.toml'
        )
    return keys


def _is_another_caption(name: str) -> bool:
    return (
        re.fullmatch(r"(?!n|num|has)[a-z]+caption|caption(?!id)[a-z]{2,3}", plain_name(name))
        is not None
    )


def _first(names: Mapping[Any, str], usual: Collection[str]) -> Hashable | None:
    keys = {plain_name(name): key for key, name in reversed(list(names.items()))}
    return next((keys[name] for name in usual if name in keys), None)


def _given(names: Mapping[Any, str], column: Column) -> Hashable:
    if isinstance(column, int) and 1 <= column <= len(names):
        return list(names)[column - 1]
    if isinstance(column, str) and (key := _first(names, [plain_name(column)])) is not None:
        return key
    raise Unreadable(
        f"has no column {column!r}, which `columns` names. It has {_listed(names.values())}"
    )


def _listed(names: Any) -> str:
    return ", ".join(f"'{name[:30]}'" for name in list(names)[:12])
