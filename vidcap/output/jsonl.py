"""A JSON Lines file that grows by a line a clip, over many runs and from several processes."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from io import BufferedReader, FileIO
from pathlib import Path

from vidcap.errors import UsageError
from vidcap.output.formats import as_json
from vidcap.output.ledger import Ledger, require_settings
from vidcap.output.reader import is_torn, parse_line
from vidcap.output.records import VERSION, ResultRecord, is_record
from vidcap.runtime.storage import holding, require_version, writing
from vidcap.runtime.terminal import log

_LOCK_SECONDS = 120
_GONE = "no longer has this take."


class ResultLog:
    """Each line records the settings and the content that made it, and is never removed.

    Errors call the file `name`, and end with the `remedy` for other settings.
    """

    def __init__(
        self,
        path: Path,
        settings: Mapping[str, str],
        name: Path | None = None,
        remedy: str = "Name another --output",
    ) -> None:
        self.name, self.folder, self.ledger = name or path, path.resolve().parent, Ledger()
        self.earlier = self.ledger
        self._path, self._settings, self._remedy = path, dict(settings), remedy
        self._bytes_read = self._lines_read = 0
        self.refresh()

    def refresh(self) -> None:
        """Take in what other processes have added."""
        if self._path.exists() and self._path.stat().st_size != self._bytes_read:
            with self._caught_up():
                pass

    def append(self, records: Sequence[ResultRecord]) -> None:
        """Add these records, or none of them. What the file says already is not said again."""
        with self._caught_up() as file:
            news = [record for record in records if not self._has(record)]
            news = [*self._lost_takes(records), *sorted(news, key=lambda r: r.is_failure)]
            content = "".join(f"{as_json(record.fields)}\n" for record in news).encode()
            try:
                while content:  # a write may stop short on a full disk, and only the next fails
                    content = content[file.write(content) :]
                os.fsync(file.fileno())
            except BaseException:
                file.truncate(self._bytes_read)  # other programs cannot read half a line
                raise
            self._catch_up(file)

    def _has(self, record: ResultRecord) -> bool:
        return any(
            old.id == record.id
            and (old.text == record.text or bool(old.digest and old.digest == record.digest))
            and old.source.get("file") == record.source.get("file")
            and (old.reviewed_at, old.is_reviewed) >= (record.reviewed_at, record.is_reviewed)
            for old in self.ledger.of(record.input_id)
        )

    def _lost_takes(self, records: Sequence[ResultRecord]) -> Iterator[ResultRecord]:
        """A last line for each take that is gone, for programs that go by an id's last line."""
        ids = {record.id for record in records}
        for new in {r.input_id: r for r in records if not r.is_failure}.values():
            for old in self.ledger.of(new.input_id):
                if old.id not in ids and not old.is_failure and old.digest != new.digest:
                    path = new.fields["path"]
                    yield ResultRecord({"id": old.id, "path": path, "error": f"{path}: {_GONE}"})

    @contextmanager
    def _caught_up(self) -> Iterator[FileIO]:
        with (
            holding(self._path, _LOCK_SECONDS),
            writing(self.name),
            self._path.open("ab+", buffering=0) as file,
        ):
            self._catch_up(file)
            yield file

    def _catch_up(self, file: FileIO) -> None:
        """Read what any process has added since the last call, and mend a torn last line."""
        size = file.seek(0, os.SEEK_END)
        file.seek(self._bytes_read)
        line = b"\n"
        lines = BufferedReader(file)
        try:
            for line in lines:
                if self._bytes_read + len(line) == size and is_torn(line):
                    log.warning("%s: its last line was cut short, and is made again.", self.name)
                    file.truncate(self._bytes_read)
                    return
                self._take(line)
        finally:
            lines.detach()
        if not line.endswith(b"\n"):
            self._bytes_read += file.write(b"\n")

    def _take(self, line: bytes) -> None:
        self._lines_read += 1
        fields = parse_line(line)
        if is_record(fields):
            require_version(self.name, fields.get("version", 1), VERSION)
            require_settings(self.name, fields, self._settings, self._remedy)
            self.ledger.add(ResultRecord(fields, self.folder))
        elif line.strip():
            is_ours = any(self.ledger.records()) or line.count(b'"settings":') == 1
            if fields is not None or not is_ours:
                raise UsageError(
                    f"{self.name}: line {self._lines_read} is not one of vidcap's results, so "
                    "nothing is added to this file. Name another one."
                )
            log.warning("%s: line %d is damaged, and is passed over.", self.name, self._lines_read)
        self._bytes_read += len(line)
