"""Reading the JSON and JSON Lines that `caption` and `align` wrote, in any version."""

import json
import re
from collections.abc import Container
from pathlib import Path
from typing import Any

from vidcap.errors import InputError, UsageError
from vidcap.output.ledger import Ledger
from vidcap.output.records import VERSION, ResultRecord, is_record
from vidcap.runtime.storage import require_version
from vidcap.runtime.terminal import counted, log

_LINE_START = b'{"id":'
_ID = re.compile(rb'\{"id": ?("(?:[^"\\]|\\.)*")')
_WANTED = "Give the JSON or JSON Lines that `vidcap caption` or `vidcap align` wrote."


def read_results(path: Path) -> list[ResultRecord]:
    """The records that count, with failures and rejected clips among them."""
    return list(Ledger(read_records(path)).records())


def read_records(path: Path) -> list[ResultRecord]:
    """Every record of the file, in its order."""
    try:
        content = path.read_bytes()
    except OSError as error:
        raise InputError(path, f"cannot be read: {error.strerror}.") from None
    if not content.strip():
        raise InputError(path, f"is empty. {_WANTED}")
    values = _values(path, _as_utf8(path, content))
    for number, value in enumerate(values, 1):
        if not is_record(value):
            raise InputError(path, f"its entry {number} is not one of vidcap's results. {_WANTED}")
        require_version(path, value.get("version", 1), VERSION)
    folder = path.resolve().parent
    records = [ResultRecord(value, folder) for value in values]
    if edited := sum(record.is_typed_over for record in records):
        log.info("%s: counting %s as corrected.", path, counted(edited, "edited caption"))
    return records


def current(values: list[Any], are_predictions: bool) -> list[Any]:
    """Those of vidcap's records that count. A list of anything else is returned as it is."""
    is_ours = all(map(is_record, values)) and any("settings" in value for value in values)
    if not is_ours:
        return values
    # A script may have rewritten the captions in order to score them, so those stand.
    records = [*Ledger(map(ResultRecord, values)).records()]
    if are_predictions and (edited := [record.id for record in records if record.is_typed_over]):
        log.warning(
            "Scoring %s as edited, and not as the model wrote, such as that of %s.",
            *(counted(len(edited), "caption"), edited[0]),
        )
    return [r.fields | ({"original": None} if r.is_typed_over else {}) for r in records]


def require_reviews_kept(path: Path, kept: Container[str] = ()) -> None:
    """Not even --force replaces a file with a person's work in it, unless that work is `kept`."""
    content = path.read_bytes() if path.is_file() else b""
    if not re.search(rb'"(original|rejected)":', content):
        return
    try:
        records = read_results(path)
    except InputError as error:
        if not re.match(rb'\W*"id"', content):  # a page, or another program's file
            return
        raise UsageError(f"{error} It may hold a person's review, so it is kept.") from None
    if lost := [record.id for record in records if record.is_reviewed and record.id not in kept]:
        raise UsageError(
            f"{path}: holds a person's review of {counted(len(lost), 'clip')}, such as {lost[0]}, "
            "which this command would lose. Name another file, or delete this one yourself."
        )


def parse_line(line: bytes) -> Any:
    """None for a line that is not JSON."""
    try:
        return _tidied(json.loads(line))
    except (ValueError, RecursionError):
        return None


def is_torn(line: bytes) -> bool:
    """Whether this is only the start of a record, or the zeros that a power cut leaves."""
    start = line.partition(b"\0")[0]
    if line.rstrip().endswith(b"}") and line.endswith(b"\n"):  # a slip in editing, or a later line
        return False
    try:
        json.JSONDecoder().raw_decode(start.decode(errors="replace"))
    except (ValueError, RecursionError):
        return bool(line.strip()) and start.startswith(_LINE_START[: len(start.rstrip(b"\r\n"))])
    return False


def _tidied(value: Any) -> Any:
    """pandas gives each record the keys of all, as null, and then writes 3 as 3.0."""
    if not isinstance(value, dict):
        return value
    keeps_camera = value.get("error") is None
    fields = {k: v for k, v in value.items() if v is not None or (k == "camera" and keeps_camera)}
    if str(fields.get("version")).removesuffix(".0").isdecimal():
        fields["version"] = int(float(fields["version"]))
    return fields


def _as_utf8(path: Path, content: bytes) -> bytes:
    """PowerShell redirects into UTF-16, and editors add a byte-order mark."""
    encoding = json.detect_encoding(content)
    try:
        if encoding != "utf-8":
            return content.decode(encoding).encode()
        content[: content.rfind(b"}") + 1].rpartition(b"\n")[0].decode()  # but a torn last line
    except UnicodeError:
        raise InputError(path, "is not text in UTF-8. Save it as that.") from None
    return content


def _values(path: Path, content: bytes) -> list[Any]:
    lines = content.splitlines(keepends=True)
    parsed = [] if content.lstrip().startswith(b"[") else [*map(parse_line, lines)]
    if not any(map(is_record, parsed)):
        try:
            whole = json.loads(content)
        except (ValueError, RecursionError) as error:
            raise InputError(path, f"is not valid JSON ({error}). {_WANTED}") from None
        return [*map(_tidied, whole if isinstance(whole, list) else [whole])]
    for number, (line, value) in enumerate(zip(lines, parsed, strict=True), 1):
        if value is not None or not line.strip():
            continue
        named = None if is_torn(line) else _ID.match(line)
        later = (other.get("id") for other in parsed[number:] if isinstance(other, dict))
        if not named:
            log.warning("%s: line %d is damaged, and is left out.", path, number)
        elif parse_line(named[1]) not in later:  # a job has made that clip again otherwise
            raise InputError(path, f"line {number} is not valid JSON. Mend it, or delete it.")
    return [value for value in parsed if value is not None]
