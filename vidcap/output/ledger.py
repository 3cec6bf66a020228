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
        for record in records:
            self.add(record)

    def add(self, record: ResultRecord) -> None:
        now = self._now.setdefault(record.input_id, {})
        if record.is_failure:
            if record.id == record.input_id:
                now.clear()
        else:
            made = self._made.setdefault(record.input_id, {})
            if made and next(iter(made.values())).digest != record.digest:
                now.clear()
                made.clear()
            now.pop(record.input_id, None)
            made[record.id] = record
        now[record.id] = record

    def of(self, input_id: str) -> list[ResultRecord]:
        """The records that count for one input, in the order of its takes."""
        return sorted(self._now.get(input_id, {}).values(), key=lambda r: (len(r.id), r.id))

    def made(self, input_id: str) -> Mapping[str, ResultRecord]:
        """The input's last results by id, even those that a failure has superseded."""
        return self._made.get(input_id, {})

    def records(self) -> Iterator[ResultRecord]:
        return (record for input_id in self._now for record in self.of(input_id))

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
    """Whether the record is of this place. Without a digest, a file that is gone may have moved."""
    place = record.place
    if "digest" in record.source or os.path.isfile(place):  # noqa: PTH113
        return os.path.realpath(place) == os.path.realpath(given)
    return place.suffix.lower() == given.suffix.lower()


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
