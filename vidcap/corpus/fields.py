"""Which columns of a table, or keys of a JSON record, hold the id, the captions and the rest."""

import re
from collections.abc import Collection, Hashable, Iterable, Mapping
from typing import Any, NamedTuple

from vidcap.corpus.config import Column, Columns, PredictionColumns
from vidcap.corpus.rows import (
    Row,
    Unreadable,
    as_group,
    as_id,
    as_span,
    as_split,
    as_texts,
    is_file_name,
)
from vidcap.output.inputs import without_extension

# Names are compared in lower case, with letters and digits only. The first that a file has wins.
_ID_NAMES = (
    *("filename", "file", "filepath", "videofile", "videofilename", "videopath", "motionfile"),
    "mediapath",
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
_GROUP_NAMES = ("group", "groupid", "sourcevideo", "youtubeid", "url", "sourcefile", "source")
_OTHER_CAPTION_NAME = re.compile(r"(?!n|num|has)[a-z]+caption|caption(?!id)[a-z]{2,3}")
_PREDICTION_NAME = re.compile(
    r"(?:model)?(?:pred|predicted|hyp|gen|generated|generation|cand|candidate|output|response"
    r"|answer|result)s?(?:text|sentence|cap)?\d*"
)


class Fields(NamedTuple):
    """The keys of a record that hold each part of a row."""

    id: tuple[Hashable, ...]
    captions: tuple[Hashable, ...]
    split: Hashable | None = None
    times: tuple[Hashable, ...] = ()  # start and end, or one key that holds both
    language: Hashable | None = None  # if set, only English is kept
    group: Hashable | None = None
    is_group_a_file: bool = False  # a `source` is as often a licence or a method
    files: tuple[Hashable, ...] = ()  # that may hold the file's name, should the id be a number

    def clip(self, record: Mapping[Any, Any], outer: Row | None = None) -> Row:
        """What the record says of its clip, added to what an enclosing record has said."""
        known = outer or Row("_".join([as_id(record.get(key)) for key in self.id]))
        if self.files and (number := known.id.removesuffix(".0")).isdecimal():
            known = known._replace(file=_file_beside(number, map(record.get, self.files)))
        if self.split is None and self.group is None and not self.times:
            return known
        times = [record.get(key) for key in self.times]
        span = as_span(times[0] if len(times) == 1 else times) or known.span
        split = known.split or as_split(record.get(self.split))
        source = record.get(self.group)
        is_group = is_file_name(source) or not self.is_group_a_file
        group = known.group or (as_group(source) if is_group else None)
        return known._replace(split=split, span=span, group=group)

    def rows(self, record: Mapping[Any, Any], outer: Row | None = None) -> list[Row]:
        """A row for each caption, or one row without text if the record has no caption."""
        if self.language is not None and record.get(self.language) != "English":
            return []
        clip = self.clip(record, outer)
        texts = [text for key in self.captions for text in as_texts(record.get(key)) if text]
        return [Row(clip.id, text, *clip[2:]) for text in texts] or [clip]


def _file_beside(number: str, values: Iterable[Any]) -> str | None:
    file = next((as_id(value) for value in values if is_file_name(value)), None)
    stem = without_extension(file or "").rpartition("/")[2]
    if stem.isdecimal() and stem.lstrip("0") != number.lstrip("0"):
        raise Unreadable(
            f"has the id {number} and the file name '{file}', and either could mean a clip. Call "
            "the column of file names file_name, or choose with `columns.id` in data.toml"
        )
    return file


def plain_name(name: Column) -> str:
    return re.sub(r"[\W_]+", "", str(name).casefold())


def id_key(names: Mapping[Any, str]) -> Hashable | None:
    return _first(names, _ID_NAMES)


def caption_keys(names: Mapping[Any, str]) -> list[Hashable]:
    return [key for key, name in names.items() if _CAPTION_NAME.fullmatch(plain_name(name))]


def choose_fields(names: Mapping[Any, str], columns: Columns, needs_id: bool = True) -> Fields:
    """Find each part by the name that data.toml gives, or by the usual ones. Keys map to names."""

    def key(given: Column | None, usual: Collection[str] = ()) -> Hashable | None:
        return _first(names, usual) if given is None else _given(names, given)

    plain = {plain_name(name) for name in names.values()}
    is_our_output = plain >= {"id", "path"} and plain & {"model", "error"}
    clip = key(columns.id, ["id"] if is_our_output else _ID_NAMES) if needs_id else None
    split = key(columns.split, _SPLIT_NAMES)
    start, end = key(columns.start, _START_NAMES), key(columns.end, _END_NAMES)
    captions = [_given(names, column) for column in columns.captions] or _one_family(names)
    rivals = [k for k in names if _PREDICTION_NAME.fullmatch(plain_name(names[k]))]
    if isinstance(columns, PredictionColumns) and captions and rivals:
        raise Unreadable(
            f"could have its predictions in {_listed(names[k] for k in captions + rivals)}. Keep "
            "only the one to be scored, and give the true captions with --references"
        )

    unused = [k for k in names if names[k] and k not in (clip, split, start, end, *captions)]
    lacks_id = needs_id and clip is None
    if len(unused) == 1 and lacks_id != (not captions):  # nothing else is left to be it
        clip, captions = (unused[0], captions) if lacks_id else (clip, unused)
    elif lacks_id or not captions:
        raise Unreadable(
            f"has no {'id' if lacks_id else 'caption'} among {_listed(names.values())}. Rename "
            'them id and caption, or set `columns = { id = "...", caption = "..." }` in data.toml'
        )
    group = _group_key(names, columns)
    is_vague = group is not None and not columns.group and plain_name(names[group]) == "source"
    spare = [k for k in unused if k not in (clip, group, *captions)]
    files = tuple(spare) if needs_id and columns.id is None and not is_our_output else ()
    fields = Fields((clip,), tuple(captions), split, (), None, group, is_vague, files)
    if start is None or end is None:
        both = _first(names, ["segment"])
        return fields if both is None else fields._replace(times=(both,))
    if columns.id is None and "videoid" in plain and plain & {"workerid", "annotationtime"}:
        # MSVD's corpus, which has many languages and names each clip VideoID_Start_End.
        return fields._replace(id=(clip, start, end), language=_first(names, ["language"]))
    return fields._replace(times=(start, end))


def describe_clip(clip: str, record: Mapping[str, Any], columns: Columns) -> Row:
    """What is known from a record that stands for a clip, and not for one of its captions."""
    names = {key: key for key in record}
    start, end, split = (_first(names, usual) for usual in (_START_NAMES, _END_NAMES, _SPLIT_NAMES))
    file = record.get("file_name")
    group = _group_key(names, columns)
    is_vague = not columns.group and plain_name(str(group)) == "source"
    fields = Fields((), (), split, (start, end), None, group, is_vague)
    return fields.clip(record, Row(clip, file=as_id(file) if file else None))


def _group_key(names: Mapping[Any, str], columns: Columns) -> Hashable | None:
    return _first(names, [plain_name(columns.group)] if columns.group else _GROUP_NAMES)


def _one_family(names: Mapping[Any, str]) -> list[Hashable]:
    """caption_1 and caption_2 go together. Of caption and description, either could be meant."""
    keys = caption_keys(names)
    plain = {key: plain_name(name) for key, name in names.items()}
    others = [key for key in names if key not in keys and _OTHER_CAPTION_NAME.fullmatch(plain[key])]
    families = {match[1] for match in map(_CAPTION_NAME.fullmatch, plain.values()) if match}
    if keys and (others or len(families) > 1):
        raise Unreadable(
            f"could have its captions in {_listed(names[key] for key in keys + others)}. Remove "
            'the wrong ones, or choose with `columns = { caption = ["..."] }` in data.toml'
        )
    return keys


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


def _listed(names: Iterable[str]) -> str:
    return ", ".join(f"'{name[:30]}'" for name in list(names)[:12])
