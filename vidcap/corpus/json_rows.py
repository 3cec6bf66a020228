"""Captions in JSON and JSON Lines, in the shapes that public data sets and tools use."""

import json
from collections.abc import Iterator
from typing import Any

from vidcap.corpus.config import Columns
from vidcap.corpus.rows import (
    Fields,
    Row,
    Unreadable,
    as_id,
    as_span,
    as_split,
    as_texts,
    caption_keys,
    choose_fields,
    describe_clip,
    id_key,
)
from vidcap.corpus.splits import split_named

MAX_NESTING = 32

_WRAPPERS = (
    *("database", "annotations", "data", "results", "predictions", "captions", "videos"),
    *("clips", "items", "records", "sentences"),
)


class _Object(dict[str, Any]):
    """A JSON object that remembers a key given twice, where `dict` keeps only the last."""

    pairs: list[tuple[str, Any]]


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(plain := dict(pairs)) == len(pairs):
        return plain
    doubled = _Object(plain)
    doubled.pairs = pairs
    return doubled


def _pairs(mapping: dict[str, Any]) -> Any:
    return mapping.pairs if isinstance(mapping, _Object) else mapping.items()


def parse_json(text: str) -> Any:
    """One JSON value, or a list of them if there are several, as in JSON Lines."""
    decoder = json.JSONDecoder(object_pairs_hook=_object, strict=False)
    values, position = [], 0
    try:
        while position < len(text):
            if text[position].isspace():
                position += 1
            else:
                value, position = decoder.raw_decode(text, position)
                values.append(value)
    except json.JSONDecodeError as error:
        raise Unreadable(
            f"line {error.lineno}, column {error.colno}: is not valid JSON "
            f"({error.msg.removesuffix(' at')}). Mend it there; the file may be cut short"
        ) from None
    except RecursionError:
        raise _too_deep() from None
    except ValueError:
        raise Unreadable("holds a number with thousands of digits") from None
    return values[0] if len(values) == 1 else values


def json_rows(text: str, columns: Columns) -> list[Row]:
    return list(_Reader(columns).rows(parse_json(text), 0))


def _too_deep() -> Unreadable:
    return Unreadable(f"is nested beyond the limit of {MAX_NESTING} levels")


class _Reader:
    def __init__(self, columns: Columns) -> None:
        self._columns = columns
        self._fields: dict[tuple[str, ...], Fields] = {}

    def rows(self, data: Any, depth: int) -> Iterator[Row]:
        if depth > MAX_NESTING:
            raise _too_deep()
        if isinstance(data, list):
            yield from self._list(data, depth)
        elif not isinstance(data, dict):
            raise Unreadable(f"has {repr(data)[:60]} where a record with an id should be")
        elif _holds_records(data, "videos") and _holds_records(data, "sentences"):
            yield from self._msrvtt(data, depth)
        elif _holds_records(data, "images") and _holds_records(data, "annotations"):
            yield from self._coco(data, depth)
        elif self._is_record(data):
            yield from self._record(data)
        elif data and all(split_named(key) and _is_collection(data[key]) for key in data):
            for key, part in data.items():
                yield from (r._replace(split=split_named(key)) for r in self.rows(part, depth + 1))
        elif wrapper := next((key for key in _WRAPPERS if _is_collection(data.get(key))), None):
            yield from self.rows(data[wrapper], depth + 1)
        else:
            yield from self._by_id(data, depth)

    def _list(self, items: list[Any], depth: int) -> Iterator[Row]:
        for number, item in enumerate(items, 1):
            try:
                if isinstance(item, list) and len(item) == 2 and not _is_collection(item):
                    yield from self._clip(as_id(item[0]), item[1], depth)
                elif isinstance(item, dict) and (tuple(item) in self._fields or self._has_id(item)):
                    yield from self._record(item)
                elif isinstance(item, dict) and len(item) > 1:
                    choose_fields({key: key for key in item}, self._columns)  # to say what it lacks
                    yield from self._record(item)
                else:
                    yield from self.rows(item, depth + 1)
            except Unreadable as error:
                if str(error).startswith("record "):
                    raise
                raise Unreadable(f"record {number}: {error}") from None

    def _has_id(self, item: dict[str, Any]) -> bool:
        return self._columns.id in item or id_key({key: key for key in item}) is not None

    def _is_record(self, data: dict[str, Any]) -> bool:
        """Whether this is one clip's record: a JSON Lines file of one line."""
        if len(data) > 100 or not self._has_id(data):
            return False
        return "error" in data or self._has_captions(data)

    def _has_captions(self, record: dict[str, Any]) -> bool:
        return bool(self._columns.caption or caption_keys({key: key for key in record}))

    def _record(self, record: dict[str, Any]) -> Iterator[Row]:
        if record.get("error") and not self._has_captions(record):  # an input that a tool failed on
            return
        keys = tuple(record)
        if keys not in self._fields:
            self._fields[keys] = choose_fields({key: key for key in keys}, self._columns)
        fields = self._fields[keys]
        if isinstance(record, _Object):
            raise Unreadable("has one key twice. Put several captions in a list")
        nested = [key for key in fields.captions if _holds_records(record, key)]
        if not nested:
            yield from fields.rows(record)
            return
        (clip,) = {row._replace(text="") for row in fields.rows(record | dict.fromkeys(nested))}
        for key in nested:
            for row in self._clip(clip.id, record[str(key)], 0):
                yield row._replace(split=clip.split, span=row.span or clip.span)

    def _by_id(self, data: dict[str, Any], depth: int) -> Iterator[Row]:
        for key, value in _pairs(data):
            try:
                yield from self._clip(as_id(key), value, depth)
            except Unreadable as error:
                raise Unreadable(f"'{key[:60]}': {error}") from None

    def _clip(self, clip: str, value: Any, depth: int) -> Iterator[Row]:
        """The rows of a clip whose id is known, from a caption, a record or a list of either."""
        if depth > MAX_NESTING:
            raise _too_deep()
        if isinstance(value, list) and value:
            for item in value:
                yield from self._clip(clip, item, depth + 1)
        elif not isinstance(value, dict):
            yield from (Row(clip, text) for text in as_texts(value) or [""])
        elif isinstance(value.get("annotations"), list):  # YouCook2
            split, _ = describe_clip(value)
            for number, annotation in enumerate(value["annotations"]):
                rows = self._clip(clip, annotation, depth + 1)
                yield from (row._replace(split=split, number=number) for row in rows)
        elif isinstance(value.get("timestamps"), list):  # ActivityNet Captions
            texts = as_texts(value.get("sentences"))
            if len(texts) != len(value["timestamps"]):
                raise Unreadable("has not as many sentences as timestamps")
            for number, times in enumerate(value["timestamps"]):
                yield Row(clip, texts[number], None, as_span(times), number)
        else:
            others = {key: item for key, item in value.items() if key != "file_name"}
            yield from self._record({str(self._columns.id or "file_name"): clip} | others)

    def _msrvtt(self, data: dict[str, Any], depth: int) -> Iterator[Row]:
        clips = {as_id(video.get("video_id")): describe_clip(video) for video in data["videos"]}
        rows = [
            Row(row.id, row.text, *clips.get(row.id, ()))
            for row in self.rows(data["sentences"], depth + 1)
        ]
        # A video that is listed twice, with two splits, has to show as such.
        listed = {
            (as_id(video.get("video_id")), describe_clip(video)[0]) for video in data["videos"]
        }
        yield from rows
        yield from (Row(clip, "", split) for clip, split in listed if split != clips[clip][0])

    def _coco(self, data: dict[str, Any], depth: int) -> Iterator[Row]:
        images = {as_id(image.get("id")): image for image in data["images"]}
        for row in self.rows(data["annotations"], depth + 1):
            image = images.get(row.id, {})
            name = image.get("file_name")
            yield row._replace(
                split=row.split or as_split(image.get("split")), file=name and as_id(name)
            )


def _holds_records(data: dict[str, Any], key: Any) -> bool:
    items = data.get(key)
    return isinstance(items, list) and bool(items) and all(isinstance(i, dict) for i in items)


def _is_collection(value: Any) -> bool:
    """Whether this holds many clips, as opposed to one clip's captions."""
    return isinstance(value, dict) or (
        isinstance(value, list) and bool(value) and isinstance(value[0], dict | list)
    )
