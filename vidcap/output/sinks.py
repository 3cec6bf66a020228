"""Destinations that take one record at a time: a stream, a lone document, or a file for each."""

import io
import os
import sys
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import BinaryIO, NamedTuple

from vidcap.output import segments
from vidcap.output.files import back_up, is_device, require_writable
from vidcap.output.formats import as_json, as_text, caption_row, columns_of, csv_row, segment_rows
from vidcap.output.records import ResultRecord
from vidcap.results import Failure
from vidcap.runtime.storage import replacing, write_bytes, writing
from vidcap.runtime.terminal import counted, log

Render = Callable[[ResultRecord], str]


class Document(NamedTuple):
    """A format that takes a whole file for each input."""

    suffix: str
    render: Render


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


class FileEach:
    """A subtitle or text file for each result: beside its input, or by its id under `folder`."""

    def __init__(
        self,
        kind: Document,
        sources: Mapping[str, Path],
        folder: Path | None,
        force: bool,
        is_certain: bool = True,  # that files will be written, so that their folders are checked
    ) -> None:
        self._render, self._suffix, self._force = kind.render, kind.suffix, force
        stems = Counter(_without_suffix(path).absolute() for path in sources.values())
        self._stems = {}
        for clip, path in sources.items():
            bare = _without_suffix(path)
            is_shared = stems[bare.absolute()] > 1  # a.mp4 and a.avi
            self._stems[clip] = folder / clip if folder else path if is_shared else bare
        wanted = {c: self._target(c) for c, at in sources.items() if folder or os.path.lexists(at)}
        self.finished = {c for c, path in wanted.items() if not force and os.path.lexists(path)}
        for path in {wanted[c].parent: wanted[c] for c in wanted.keys() - self.finished}.values():
            if is_certain:
                require_writable(path)
        self.sync = True  # unless the files can be made again at once, with no model
        self._written: list[Path] = []
        self._kept: list[Path] = []
        self._copies: list[Path] = []

    def skip(self, clip: str) -> None:
        self._kept.append(self._target(clip))

    def write(
        self, records: Sequence[ResultRecord], superseded: Collection[ResultRecord] = ()
    ) -> None:
        """The files of one input. One that says just what a `superseded` record said is ours."""
        for record in (record for record in records if not record.is_failure):
            target = self._target(record.input_id, record.id)
            text = None if record.rejected else self._render(record)
            if os.path.lexists(target):
                earlier = [old for old in superseded if old.id == record.id]
                if (held := _text_in(target)) == text and text is not None:
                    continue
                versions = [record, record.unreviewed(), *earlier]
                if all(held != self._render(version) for version in versions):
                    if not self._force:
                        self._kept.append(target)
                        continue
                    self._back_up(target)
            if text is not None:
                with replacing(target, sync=self.sync) as temporary:
                    temporary.write_bytes(text.encode(errors="backslashreplace"))
                self._written.append(target)
            elif os.path.lexists(target):
                _remove(target, "is of a rejected clip")
        if self._force and any(record.id != record.input_id for record in records):
            self._remove_lost_takes(records)

    def close(self, has_ended_well: bool) -> None:
        if self._written:
            more = f" and {len(self._written) - 1:,} more" if self._written[1:] else ""
            log.info("Wrote %s%s", self._written[0], more)
        if self._copies:
            replaced = counted(len(self._copies), "earlier file")
            log.info("Kept a copy of %s, such as %s.", replaced, self._copies[0])
        if self._kept:
            log.warning(
                "Keeping %s already there, such as %s. Use --force to replace.",
                *(counted(len(self._kept), f"{self._suffix} file"), self._kept[0]),
            )

    def _back_up(self, path: Path) -> None:
        if copy := back_up(path, quiet=True):
            self._copies.append(copy)

    def _target(self, clip: str, result_id: str = "") -> Path:
        return Path(f"{self._stems[clip]}{result_id.removeprefix(clip)}{self._suffix}")

    def _remove_lost_takes(self, records: Sequence[ResultRecord]) -> None:
        """Takes are numbered from 0 without gaps, so the lost ones follow the last."""
        clip, number = records[0].input_id, len(records)
        if [record.id for record in records] != [f"{clip}#{n}" for n in range(number)]:
            return
        while number > 1 and (take := f"{clip}#{number}") not in self._stems:
            if not os.path.lexists(target := self._target(clip, take)):
                return
            self._back_up(target)
            _remove(target, "is of a take that its file no longer has")
            number += 1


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


def _text_in(path: Path) -> str | None:
    try:
        return path.read_text(encoding="utf-8")
    except (OSError, UnicodeError):
        return None


def _remove(path: Path, reason: str) -> None:
    with writing(path):
        path.unlink()
    log.info("Removed %s, which %s.", path, reason)


def _without_suffix(path: Path) -> Path:
    """A folder of pictures keeps its whole name, and `.` gets its real one."""
    if os.path.isdir(path):  # noqa: PTH112
        return path.resolve() if path.name in ("", "..") else path
    return path.parent / path.stem
