"""Destinations that take one record at a time: a stream, or a lone document."""

import io
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import BinaryIO

from vidcap.output import segments
from vidcap.output.file_each import FileEach, Render
from vidcap.output.files import back_up, is_device
from vidcap.output.formats import as_json, as_text, caption_row, columns_of, csv_row, segment_rows
from vidcap.output.records import ResultRecord
from vidcap.results import Failure
from vidcap.runtime.storage import write_bytes, writing
from vidcap.runtime.terminal import log


def to_stdout(text: str) -> None:
    with writing(Path("standard output")):
        sys.stdout.write(text)
        sys.stdout.flush()


def prepare_stdout() -> None:
    """A pipe or a file gets UTF-8 whatever the locale, and no character is an error."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        encoding = sys.stdout.encoding if sys.stdout.isatty() else "utf-8"
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")


class Outlet:
    """Standard output, a pipe or a device."""

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._file: BinaryIO | None = None
        if path is None:
            prepare_stdout()

    def put(self, text: str) -> None:
        if self._path is None:
            to_stdout(text)
            return
        content = text.encode(errors="backslashreplace")
        with writing(self._path):
            self._file = self._file or self._path.open("wb", buffering=0)
            while content:
                content = content[self._file.write(content) :]

    def __enter__(self) -> "Outlet":
        return self

    def __exit__(self, *_: object) -> None:
        if self._file:
            self._file.close()


class Stream:
    """Text, JSON, JSON Lines or CSV, a record at a time. Only JSON tells of failures.

    Without `columns`, the first record decides those of a CSV.
    """

    def __init__(
        self,
        form: str,
        put: Callable[[str], object],
        several: bool,
        columns: Sequence[str] | None = None,
    ) -> None:
        self._form, self._put, self._several, self._columns = form, put, several, columns
        self._has_begun = False

    def write(self, record: ResultRecord) -> None:
        if self._form == "jsonl":
            text = f"{as_json(record.fields)}\n"
        elif self._form == "json":
            text = (",\n" if self._has_begun else "") + as_json(record.fields)
        elif isinstance(result := record.result, Failure):
            return
        elif self._form == "csv":
            if self._columns is None:
                self._columns = columns_of([record])
            text = caption_row(record, self._columns)
        elif self._form == "segments":
            text = segment_rows(result)
        else:
            text = as_text(result, self._several or record.id != record.input_id)
        self._put(text if self._has_begun else self._opening() + text)
        self._has_begun = True

    def close(self, has_ended_well: bool) -> None:
        if self._form == "json" and (self._has_begun or has_ended_well):
            self._put("\n]\n" if self._has_begun else "[]\n")
        elif has_ended_well and not self._has_begun:
            self._put(self._opening())

    def _opening(self) -> str:
        if self._form == "csv":
            return csv_row(["file_name", "text", *(self._columns or ())])
        return {"json": "[\n", "segments": csv_row(segments.COLUMNS)}.get(self._form, "")


class OneDocument:
    """The subtitles or chapters of a lone input. If it holds several motions, each gets a file."""

    def __init__(self, render: Render, output: Path | None, each: FileEach) -> None:
        self._render, self._output, self._each = render, output, each
        self.close = each.close

    def write(self, records: Sequence[ResultRecord]) -> None:
        (record, *_), output = records, self._output
        if record.id != record.input_id:
            self._each.write(records)
        elif record.is_failure or record.rejected:
            return
        elif output is None or is_device(output):
            with Outlet(output) as outlet:
                outlet.put(self._render(record))
        else:
            content = self._render(record).encode(errors="backslashreplace")
            back_up(output, unless=content)
            write_bytes(output, content)
            log.info("Wrote %s", output)
