"""Reading the JSON and JSON Lines that `caption` and `align` wrote, in any version."""

import json
import re
from collections.abc import Container
from contextlib import suppress
from pathlib import Path
from typing import Any

from vidcap.errors import InputError, UsageError
from vidcap.output.ledger import Ledger
from vidcap.output.records import VERSION, ResultRecord, is_record
from vidcap.runtime.storage import require_version
from vidcap.runtime.terminal import counted, log

_LINE_START = b'{"id":'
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
    values = _values(path, _as_utf8(path, content))
    for number, value in enumerate(values, 1):
        if not is_record(value):
            raise InputError(path, f"its entry {number} is not one of vidcap's results. {_WANTED}")
        require_version(path, value.get("version", 1), VERSION)
    folder = path.resolve().parent
    return [ResultRecord(value, folder) for value in values]


def current(values: list[Any]) -> list[Any]:
    """Those of vidcap's records that count. A list of anything else is returned as it is."""
    is_ours = all(map(is_record, values)) and any("settings" in value for value in values)
    return [r.fields for r in Ledger(map(ResultRecord, values)).records()] if is_ours else values


def require_reviews_kept(path: Path, kept: Container[str] = ()) -> None:
    """Not even --force replaces a file with a person's work in it, unless that work is `kept`."""
    records = []
    with suppress(InputError, OSError):
        if path.is_file() and re.search(rb'"(original|rejected)"', path.read_bytes()):
            records = read_results(path)
    if lost := [record.id for record in records if record.is_reviewed and record.id not in kept]:
        raise UsageError(
            f"{path}: holds a person's review of {counted(len(lost), 'clip')}, such as {lost[0]}, "
            "which this command would lose. Name another file, or delete this one yourself."
        )


def parse_line(line: bytes) -> Any:
    """None for a line that is not JSON."""
    try:
        return json.loads(line)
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
    if not any(map(is_record, parsed)) and content.strip():
        try:
            whole = json.loads(content)
        except (ValueError, RecursionError) as error:
            raise InputError(path, f"is not valid JSON ({error}). {_WANTED}") from None
        return whole if isinstance(whole, list) else [whole]
    for number, (line, value) in enumerate(zip(lines, parsed, strict=True), 1):
        if value is None and line.strip():
            log.warning("%s: line %d is damaged, and is left out.", path, number)
    return [value for value in parsed if value is not None]
