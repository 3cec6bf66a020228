"""Which of a file's records count, and whether they are those of today's inputs and flags."""

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from vidcap.errors import UsageError
from vidcap.output.records import VERSION, ResultRecord, portable_settings
from vidcap.runtime.fingerprint import Digests


class Ledger:
    """An id's last record counts. A record of new content ends all takes of the old content."""

    def __init__(self, records: Iterable[ResultRecord] = ()) -> None:
        # By an input's id and a result's: what counts, and what would if nothing had failed since.
        self._now: dict[str, dict[str, ResultRecord]] = {}
        self._made: dict[str, dict[str, ResultRecord]] = {}
        # By a digest: the results that it has had under any id, the latest last.
        self._contents: dict[str | None, list[dict[str, ResultRecord]]] = {}
        self._reviewed: dict[str, list[ResultRecord]] = {}  # by the stem of the file's name
        for record in records:
            self.add(record)

    def add(self, record: ResultRecord) -> None:
        if record.is_retired:
            self._now.pop(record.input_id, None)
            self._made.pop(record.input_id, None)
            return
        now = self._now.setdefault(record.input_id, {})
        if record.is_failure:
            if record.id == record.input_id:
                now.clear()
        else:
            made = self._made.get(record.input_id)
            if not made or next(iter(made.values())).digest != record.digest:
                if made:
                    now.clear()
                made = self._made[record.input_id] = {}
                self._contents.setdefault(record.digest, []).append(made)
            now.pop(record.input_id, None)
            made[record.id] = record
            if record.is_reviewed:
                self._reviewed.setdefault(record.place.stem, []).append(record)
        now[record.id] = record

    def of(self, input_id: str) -> list[ResultRecord]:
        """The records that count for one input, in the order of its takes."""
        return sorted(self._now.get(input_id, {}).values(), key=lambda r: (len(r.id), r.id))

    def made(self, input_id: str) -> Mapping[str, ResultRecord]:
        """The input's last results by id, even those that a failure has superseded."""
        return self._made.get(input_id, {})

    def of_content(self, new: ResultRecord) -> ResultRecord | None:
        """The result of the same content: its own id's, else a copy's, else a superseded one."""

        def rank(old: ResultRecord) -> tuple[bool, ...]:
            counts = self._counts(old)
            return counts and old.id == new.id, counts, old.place.name == new.place.name

        had = reversed(self._contents.get(new.digest, []) if new.digest else [])
        same = (old for made in had for old in made.values() if old.take == new.take)
        return max(same, key=rank, default=None)

    def reviewed_namesakes(self, new: ResultRecord) -> Iterator[ResultRecord]:
        """Such as those of a.mp4 and old/a.mkv, for a.mkv."""
        return filter(self._counts, self._reviewed.get(new.place.stem, ()))

    def recall(self, record: ResultRecord) -> None:
        """Know this result as one that all others of its content have superseded."""
        self._contents.setdefault(record.digest, []).insert(0, {record.id: record})

    def _counts(self, record: ResultRecord) -> bool:
        return self.made(record.input_id).get(record.id) is record

    def records(self) -> Iterator[ResultRecord]:
        return (record for input_id in self._now for record in self.of(input_id))

    def wholes(self) -> Iterator[list[ResultRecord]]:
        return (self.of(input_id) for input_id in self._now if self.is_whole(input_id))

    def is_whole(self, input_id: str) -> bool:
        """Whether the input has a result for each of its takes, and no failure."""
        records = self.of(input_id)
        if not records or any(record.is_failure for record in records):
            return False
        return records[0].id == input_id or records[0].source.get("takes") == len(records)


def is_result_of(record: ResultRecord, given: Path, digests: Digests) -> bool:
    """Whether the file has the content that the record was made from, wherever it is now."""
    if "digest" not in record.source:  # release 0.1.0 kept only the path
        return is_at(record, given)
    return digests.of(given, (record.source.get("stamp"), record.digest)) == record.digest


def is_at(record: ResultRecord, given: Path) -> bool:
    """Whether the record is of this place, or of a file that is gone and that this one replaces."""
    place, here = (Path(os.path.realpath(path)) for path in (record.place, given))
    if os.path.exists(place):  # noqa: PTH110
        return place == here
    if "digest" in record.source:  # it may have been converted, as from a.mp4 to a.mkv
        return (place.parent, place.stem) == (here.parent, here.stem)
    return record.place.suffix.lower() == given.suffix.lower()  # it may have moved


def require_settings(
    path: Path, fields: Mapping[str, Any], settings: Mapping[str, str], remedy: str
) -> None:
    """Refuse to mix a record with those of other flags, another model or another captioner."""
    if "error" in fields or fields.get("settings") == settings:
        return
    if "settings" not in fields:
        raise UsageError(f"{path}: does not say which flags made its results. {remedy}.")
    old, new = portable_settings(fields["settings"]), portable_settings(settings)
    keys = [key for key in old | new if old.get(key) != new.get(key)]
    if "captioner" in keys and ("model" not in keys or fields.get("version") != VERSION):
        raise UsageError(
            f"{path}: holds captions that another release of vidcap made with {fields['model']}. "
            f"This release captions differently, and one file never mixes the two. {remedy}. "
            "`vidcap export` still reads this one."
        )
    if keys == ["model"] and all(own.get("model", "").startswith("weights ") for own in (old, new)):
        raise UsageError(
            f"{path}: holds results made with --model {fields['model']}, and this command's model "
            f"has other weights: it is another one, or has been trained since. {remedy}."
        )
    if keys := [key for key in keys if key != "captioner"]:
        had = " and ".join(_as_flag(key, old.get(key), fields["model"]) for key in keys)
        has = " and ".join(_as_flag(key, new.get(key), None) for key in keys)
        raise UsageError(
            f"{path}: holds results made with {had}, and this command has {has}. {remedy}, or "
            "repeat the earlier flags."
        )


def _as_flag(key: str, value: str | None, model: str | None) -> str:
    flag = key.replace("_", "-")
    if value is None:
        return f"no --{flag}"
    if key == "model" and value.startswith("weights "):
        return f"--model {model}" if model else "a model with other weights"
    if key == "joint_map":  # its value is a hash
        return "a --joint-map" if model else "another --joint-map"
    shown = f'"{value}"' if " " in value else value
    return {"True": f"--{flag}", "False": f"--no-{flag}"}.get(value, f"--{flag} {shown}")
