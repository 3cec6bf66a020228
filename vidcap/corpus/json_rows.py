"""Captions in JSON and JSON Lines, in the shapes that public data sets and tools use."""

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

from vidcap.corpus.config import Columns, PredictionColumns
from vidcap.corpus.fields import caption_keys, choose_fields, describe_clip, id_key
from vidcap.corpus.json_tables import table_records
from vidcap.corpus.json_text import Repeated, parse_json
from vidcap.corpus.rows import (
    MAX_ROWS,
    Row,
    Unreadable,
    as_id,
    as_span,
    as_texts,
    limit_rows,
    within,
)
from vidcap.corpus.splits import split_named
from vidcap.output.reader import current
from vidcap.output.records import is_record
from vidcap.results import Segment
from vidcap.runtime.text import read_text

_WRAPPERS = (
    *("database", "annotations", "data", "results", "predictions", "captions", "videos"),
    *("clips", "items", "records", "sentences"),
)
_ASSISTANTS = ("gpt", "assistant", "model")
# MSR-VTT and COCO describe clips in one list and caption them in another. Each entry has the keys
# of the two lists, and then the key of a clip's id.
_TWO_LISTS = (("videos", "sentences", "video_id"), ("images", "annotations", "id"))


def json_rows(text: str, columns: Columns) -> list[Row]:
    data = parse_json(text)
    if isinstance(data, list):
        data = current(data, isinstance(columns, PredictionColumns))
    rows = list(islice(_Reader(columns).clips(data), MAX_ROWS + 1))
    limit_rows(len(rows))
    return rows


def read_timings(path: Path) -> dict[str, tuple[Segment, ...]]:
    """Each clip's timed phrases, in the order in which the file gives them."""
    timings: dict[str, list[Segment]] = defaultdict(list)
    with within(path):
        for row in json_rows(read_text(path), Columns()):
            if row.text and (row.span is None or row.span[1] < row.span[0]):
                raise Unreadable(f"'{row.id}' has a segment that does not end after it starts")
            timings[row.id] += [Segment(*row.span, row.text)] if row.span else []
        if not timings:
            raise Unreadable("holds no timings")
    return {clip: tuple(segments) for clip, segments in timings.items()}


class _Reader:
    def __init__(self, columns: Columns) -> None:
        self._columns = columns
        # Most records of a file have the same keys, so what the keys mean is worked out once.
        self._fields = lru_cache(lambda keys, has_id: choose_fields(_names(keys), columns, has_id))
        self._has_id = lru_cache(lambda keys: columns.id in keys or id_key(_names(keys)))
        self._has_captions = lru_cache(lambda keys: columns.caption or caption_keys(_names(keys)))

    def clips(self, data: Any) -> Iterator[Row]:
        """The rows of a value that names its clips itself."""
        if isinstance(data, list):
            for number, item in enumerate(data, 1):
                with within(f"record {number}"):
                    yield from self._item(item)
        elif not isinstance(data, dict):
            raise Unreadable(f"has {repr(data)[:60]} where a record with an id should be")
        elif lists := [keys for keys in _TWO_LISTS if _are_records(*map(data.get, keys[:2]))]:
            yield from self._joined(data, *lists[0])
        elif records := table_records(data, self._columns, _WRAPPERS):
            yield from self.clips(records)
        elif self._is_record(tuple(data)) or _turns(data):
            yield from self._record(data)
        elif data and all(split_named(key) and _is_collection(data[key]) for key in data):
            for key, part in data.items():
                yield from (row._replace(split=split_named(key)) for row in self.clips(part))
        elif wrapper := next((key for key in _WRAPPERS if _is_collection(data.get(key))), None):
            yield from self.clips(data[wrapper])
        else:
            for key, value in data.items():
                with within(f"'{key[:60]}'"):
                    yield from self._captions(value, Row(as_id(key)))

    def _item(self, item: Any) -> Iterator[Row]:
        if isinstance(item, list) and len(item) == 2 and not _is_collection(item):
            return self._captions(item[1], Row(as_id(item[0])))
        if isinstance(item, dict) and (len(item) > 1 or self._has_id(tuple(item))):
            return self._record(item)
        return self.clips(item)

    def _captions(self, value: Any, clip: Row) -> Iterator[Row]:
        """The rows of a clip that is known already, from a caption, a record or a list of them."""
        if isinstance(value, list) and value:
            for item in value:
                yield from self._captions(item, clip)
        elif not isinstance(value, dict):
            yield from (clip._replace(text=text) for text in as_texts(value) or [""])
        elif isinstance(value.get("annotations"), list):  # YouCook2
            split = clip.split or describe_clip(clip.id, value, self._columns).split
            for number, annotation in enumerate(value["annotations"]):
                yield from self._captions(annotation, clip._replace(split=split, number=number))
        elif isinstance(value.get("timestamps"), list):  # ActivityNet Captions
            texts = as_texts(value.get("sentences"))
            if len(texts) != len(value["timestamps"]):
                raise Unreadable("has not as many sentences as timestamps")
            for number, times in enumerate(value["timestamps"]):
                yield clip._replace(text=texts[number], span=as_span(times), number=number)
        else:
            yield from self._record(value, clip)

    def _record(self, record: dict[str, Any], clip: Row | None = None) -> Iterator[Row]:
        if (turns := _turns(record)) and not self._has_captions(tuple(record)):
            record = _as_captioned(record, turns)
        if record.get("error") and not self._has_captions(tuple(record)):
            return  # the record of an input that could not be captioned
        if isinstance(details := record.get("details"), dict) and "source_video" in details:
            record = {"source_video": details["source_video"]} | record  # of `caption --split`
        is_prediction = isinstance(self._columns, PredictionColumns)
        if is_prediction and record.get("original") is not None and is_record(record):
            record = record | {"caption": record["original"]}  # a correction is not the model's
        fields = self._fields(tuple(record), clip is None)
        if Repeated in map(type, record.values()):
            raise Unreadable("has one key twice. Put several captions in a list")
        if record.get("rejected") is True:
            rows = fields.rows(record, clip) if is_prediction else [fields.clip(record, clip)]
            yield from (row._replace(is_rejected=True) for row in rows)
            return
        nested = [record[str(key)] for key in fields.captions if _are_records(record[str(key)])]
        if nested:
            yield from self._captions(nested, fields.clip(record, clip))
        else:
            yield from fields.rows(record, clip)

    def _joined(self, data: dict[str, Any], clips: str, captions: str, key: str) -> Iterator[Row]:
        listed = [describe_clip(as_id(r.get(key)), r, self._columns) for r in data[clips]]
        known = {clip.id: clip for clip in listed}
        for row in self.clips(data[captions]):
            clip = known.get(row.id, row)
            split, span = row.split or clip.split, row.span or clip.span
            yield Row(row.id, row.text, split, span, file=clip.file, group=clip.group or row.group)
        # A clip that is listed in two splits gets a row for each, so that the fault is reported.
        yield from (clip for clip in listed if clip.split != known[clip.id].split)

    def _is_record(self, keys: tuple[str, ...]) -> bool:
        """Whether these are the keys of one clip's record, as in a JSON Lines file of one line."""
        has_id = len(keys) <= 100 and self._has_id(keys)
        return bool(has_id and ("error" in keys or self._has_captions(keys)))


def _turns(record: dict[str, Any]) -> list[dict[str, Any]]:
    """The turns of a chat, as LLaVA's and OpenAI's training files keep them."""
    turns = record.get("conversations") or record.get("messages")
    is_chat = turns and _are_records(turns) and not {"from", "role"}.isdisjoint(turns[0])
    return list(turns or ()) if is_chat else []


def _as_captioned(record: dict[str, Any], turns: list[dict[str, Any]]) -> dict[str, Any]:
    """A chat's caption is its first answer. Later answers are to other questions."""
    answers = (turn for turn in turns if turn.get("from", turn.get("role")) in _ASSISTANTS)
    answer = next(answers, {})
    caption: Any = answer.get("value", answer.get("content"))
    if _are_records(caption):
        caption = " ".join(str(part.get("text", "")) for part in caption)
    listed = record.get("videos", record.get("video"))
    video = {"video": listed[0]} if isinstance(listed, list) and len(listed) == 1 else {}
    rest = {key: value for key, value in record.items() if key not in ("conversations", "messages")}
    return rest | video | {"caption": caption}


def _names(keys: tuple[str, ...]) -> dict[str, str]:
    return {key: key for key in keys}


def _are_records(*lists: Any) -> bool:
    return all(isinstance(items, list) and set(map(type, items)) == {dict} for items in lists)


def _is_collection(value: Any) -> bool:
    """Whether this holds many clips, as opposed to one clip's captions."""
    is_list = isinstance(value, list) and bool(value)
    return isinstance(value[0], dict | list) if is_list else isinstance(value, dict)
