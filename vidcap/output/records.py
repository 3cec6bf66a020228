"""A result as a file keeps it: with the settings and the input that made it, and its review."""

import json
import math
import os
import re
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path, PureWindowsPath
from typing import Any

from vidcap.errors import InputError
from vidcap.output.inputs import Source, clean_id, stable_hash
from vidcap.output.paths import followed, published, without_root
from vidcap.results import Alignment, Caption, Failure
from vidcap.runtime.fingerprint import stamp

Result = Caption | Alignment | Failure

VERSION = 3  # version 2 had absolute paths and no reviews, and version 1 had no `source`

_TAKE = re.compile(r"(.*?([^/]*))#\d{1,9}", re.DOTALL)


def is_record(value: object) -> bool:
    """Whether this JSON value is a result that vidcap wrote."""
    if not isinstance(value, dict):
        return False
    if not all(isinstance(value.get(key, {}), dict) for key in ("settings", "source", "details")):
        return False
    keys = value.keys()
    is_failure = keys - {"renamed"} == {"id", "path", "error"}
    return is_failure or keys >= {"id", "path", "caption", "model"}


class ResultRecord:
    """`original` is the model's caption where a person has corrected or confirmed it.

    Its paths start from `folder`, where its file lies. The fields are kept as one string, which
    takes a third of the memory of a dict: a library's records are all held at once.
    """

    __slots__ = (
        *("_result", "folder", "id", "input_id", "is_failure", "is_retired"),
        *("is_typed_over", "original", "rejected", "source", "text"),
    )

    def __init__(self, fields: dict[str, Any], folder: Path = Path()) -> None:
        if "file" in fields:  # JSON of release 0.2.0
            fields = dict(fields)
            fields["source"] = {key: fields.pop(key, None) for key in ("file", "digest")}
        self.is_typed_over = _is_typed_over(fields)
        if self.is_typed_over:
            fields = fields | {"original": _original(fields)}
        self.text, self.folder = json.dumps(fields), folder
        self.id = str(fields["id"])
        self.input_id = _input_id(self.id, str(fields["path"]))
        self.is_failure = "caption" not in fields
        self.is_retired = self.is_failure and "renamed" in fields
        self.source: dict[str, Any] = fields.get("source", {})
        self.original: str | None = fields.get("original")
        self.rejected = fields.get("rejected") not in (None, False)
        self._result: Result | None = None

    @classmethod
    def bare(cls, result: Result) -> "ResultRecord":
        """A result for a pipe or a terminal, with its paths as they were given."""
        record = cls(result.to_dict())
        record._result = result
        return record

    @classmethod
    def of(
        cls, result: Result, settings: Mapping[str, str], folder: Path, **source: Any
    ) -> "ResultRecord":
        """`source` is the input's `digest`, `stamp` and `looks`, and the number of its `takes`."""
        fields = result.to_dict()
        if not isinstance(result, Failure):
            file = published(Path(result.path), folder)
            source = {"file": file, **source, "said": _hash(result.caption)}
            fields |= {"settings": dict(settings), "source": source, "version": VERSION}
        return cls(_without_roots(fields, folder), folder)

    @property
    def fields(self) -> dict[str, Any]:
        return dict(json.loads(self.text))

    @property
    def digest(self) -> str | None:
        return self.source.get("digest")

    @property
    def take(self) -> str:
        """Such as `#1`. It is empty where the input has one result."""
        return self.id.removeprefix(self.input_id)

    @property
    def is_reviewed(self) -> bool:
        return self.rejected or self.original is not None

    @property
    def correction(self) -> str | None:
        """The caption, if a person wrote or accepted it."""
        return None if self.original is None else str(self.fields["caption"])

    @property
    def reviewed_at(self) -> int:
        """When a review was last made or taken back, in milliseconds since 1970, or else 0."""
        at = self.fields.get("reviewed_at")
        return int(at) if isinstance(at, int | float) and math.isfinite(at) else 0

    @property
    def result(self) -> Result:
        """A person's caption has the confidence 1, and is also the text of a lone segment."""
        if self._result:
            return self._result
        fields = self.fields
        if self.is_failure:
            return Failure(self.id, str(fields["path"]), str(fields["error"]))
        if "words" in fields:
            result = _validated(Alignment, fields)
        else:
            result = _validated(Caption, fields | {"watched_camera": "camera" in fields})
        return result if self.original is None else _corrected(result, self.original)

    @property
    def place(self) -> Path:
        """Where the input was."""
        if file := self.source.get("file"):
            return followed(str(file), self.folder)
        return followed(str(self.fields["path"]))

    def locate(self) -> Path | None:
        """Where the input is, even if the results have been moved, as a browser's download is."""
        place = self.place
        if (now := stamp(place)) and self.source.get("stamp") in (now, None):
            return place
        ways = [str(way) for way in (self.source.get("file"), self.fields["path"]) if way]
        places = [place, *(followed(w, at) for w in ways for at in (Path(), self.folder))]
        found = [place for place in dict.fromkeys(places) if os.path.exists(place)]  # noqa: PTH110
        untouched = (place for place in found if stamp(place) == self.source.get("stamp"))
        return next(untouched, found[0]) if found else None

    def to_dict(self, folder: Path) -> dict[str, Any]:
        """The fields for a file that lies in `folder`."""
        fields = self.fields
        is_in_place = folder == self.folder and fields.get("version") == VERSION
        if self.source and not (is_in_place and os.path.lexists(self.place)):
            fields["source"] = self.source | {
                "file": published(self.locate() or self.place, folder)
            }
            if fields.get("version") == 2:
                fields["version"] = VERSION
        return _without_roots(fields, folder)

    def changed(self, **fields: Any) -> "ResultRecord":
        return ResultRecord(self.fields | fields, self.folder)

    def renamed(self, source: Source, **origin: Any) -> "ResultRecord":
        """The same result, for the same content under another name."""
        return self.changed(
            id=source.id + self.take,
            path=without_root(str(source.path), self.folder),
            source=self.source | {"file": published(source.path, self.folder), **origin},
        )

    def retired(self, new_id: str) -> "ResultRecord":
        """The last line of an id whose result goes on under another."""
        path, name = self.fields["path"], new_id + self.take
        error = f"{path}: now has the id '{name}'."
        return ResultRecord({"id": self.id, "path": path, "error": error, "renamed": name})

    def unreviewed(self) -> "ResultRecord":
        """The record as the model made it."""
        return self.with_review(None, False, 0) if self.is_reviewed else self

    def with_review(self, caption: str | None, rejected: bool, at: int) -> "ResultRecord":
        """This review in the place of any other. Without a `caption`, the model's stands."""
        fields = self.fields
        model = fields["caption"] if self.original is None else self.original
        for key in ("original", "rejected", "reviewed_at"):
            fields.pop(key, None)
        fields["caption"] = model if caption is None else caption
        fields |= {} if caption is None else {"original": model}
        fields |= {"rejected": True} if rejected else {}
        fields |= {"reviewed_at": at} if at else {}
        return ResultRecord(fields, self.folder)

    def merged(self, new: "ResultRecord") -> "ResultRecord":
        """With the review of `new`. A rejection says nothing of the caption, so that stays."""
        caption = new.correction or (self.correction if new.rejected else None)
        return self.with_review(caption, new.rejected, new.reviewed_at)

    def reviewed_as(self, earlier: "ResultRecord | None") -> "ResultRecord":
        """This result with what a person made of the earlier one."""
        if self.is_failure or self.is_reviewed or not (earlier and earlier.is_reviewed):
            return self
        return self.with_review(earlier.correction, earlier.rejected, earlier.reviewed_at)


def _hash(caption: object) -> str:
    return f"{stable_hash(str(caption), 'said') >> 32:x}"


def _is_typed_over(fields: Mapping[str, Any]) -> bool:
    """Whether a person has typed over the caption, which counts as a correction."""
    said = fields.get("source", {}).get("said")
    is_plain = "original" not in fields and isinstance(fields.get("caption"), str)
    return bool(said) and is_plain and said != _hash(fields["caption"])


def _original(fields: Mapping[str, Any]) -> str:
    """A lone segment still has the model's words. Otherwise they are gone."""
    match fields.get("segments"):
        case [{"text": str(text)}] if _hash(text) == fields["source"]["said"]:
            return text
    return str(fields["caption"])


def _input_id(result_id: str, path: str) -> str:
    """`takes.npy` gives the results `takes#0` and `takes#1`. `take#1.npy` is no take of `take`."""
    if "#" in result_id and (take := _TAKE.fullmatch(result_id)):
        file = PureWindowsPath(clean_id(path))  # which splits at either kind of slash
        if take[2] in (file.stem, file.name):
            return take[1]
    return result_id


def _without_roots(fields: dict[str, Any], folder: Path) -> dict[str, Any]:
    given = str(fields["path"])
    fields["path"] = without_root(given, folder)
    if "error" in fields:
        fields["error"] = str(fields["error"]).replace(given, fields["path"])
    elif (model := Path(str(fields["model"]))).is_absolute():
        way = published(model)
        fields["model"] = model.name if way.startswith("../") else way
    else:
        fields["model"] = without_root(str(fields["model"]), folder)
    if "settings" in fields:
        fields["settings"] = portable_settings(fields["settings"])
    return fields


def portable_settings(settings: Mapping[str, Any]) -> dict[str, str]:
    """A model that was given by an absolute path, or one with the login name, goes by its name."""

    def is_private(text: str) -> bool:
        return Path(text).is_absolute() or without_root(text, Path()) != text

    return {
        key: Path(text).name if key.endswith("model") and is_private(text) else text
        for key, text in ((key, str(value)) for key, value in settings.items())
    }


def _corrected(result: Any, original: str) -> Any:
    sure = {"confidence": 1.0, "doubtful": False}
    parts = result.segments
    if len(parts) == 1 and isinstance(result, Caption):
        plain = {} if result.caption == original else {"description": None, "heading": None}
        parts = (replace(parts[0], text=result.caption, **sure, **plain),)
    return replace(result, segments=parts, **sure)


def _validated(kind: type, fields: dict[str, Any]) -> Any:
    from pydantic import ValidationError

    try:
        return _adapter(kind).validate_python(fields)
    except ValidationError as error:
        problem = error.errors()[0]
        key = ".".join(map(str, problem["loc"]))
        raise InputError(
            fields["id"], f"its record has a wrong `{key}`. {problem['msg']}."
        ) from None


@cache
def _adapter(kind: type) -> Any:
    from pydantic import TypeAdapter

    return TypeAdapter(kind)
