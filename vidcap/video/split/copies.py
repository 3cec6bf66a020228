"""The table and the text files. They follow the folder's records, and a person may edit them."""

import csv
import io
import os
import time
from collections.abc import Collection, Mapping
from pathlib import Path

from vidcap.errors import UsageError
from vidcap.output.files import rewrite
from vidcap.output.formats import caption_row, columns_of, csv_line, csv_row, one_line
from vidcap.output.inputs import stable_hash
from vidcap.output.records import ResultRecord
from vidcap.runtime.storage import write_text, writing
from vidcap.runtime.terminal import counted, log
from vidcap.runtime.text import read_text

TABLE = "metadata.csv"

_REVIEWED_COLUMNS = ("text", "confidence", "doubtful")  # all others stay as a person left them


class CaptionCopies:
    def __init__(self, folder: Path) -> None:
        self._folder, self._table = folder, folder / TABLE
        self._header: list[str] = []

    def text(self, name: str) -> Path:
        return self._folder / f"{name}.txt"

    def text_of(self, name: str) -> str | None:
        return one_line(read_text(self.text(name))) if self.text(name).is_file() else None

    def with_edits(self, records: Mapping[str, ResultRecord]) -> dict[str, ResultRecord]:
        """The records with what was edited by hand. A deleted row is a rejection."""
        header, *rows = self._read_table()
        cells = {Path(row[0]).stem: row[1] for row in rows}
        edited = {}
        for name, record in records.items():
            copies = {self._table: cells.get(name), self.text(name): self._edited_text(record)}
            edits = [
                (_changed_at(file), one_line(text))
                for file, text in copies.items()
                if text and text.strip() and not _is_copy(record, text)
            ]
            if edits and (caption := max(edits)[1]) != _caption(record):
                at = max(max(edits)[0], record.reviewed_at + 1)
                record = record.with_review(caption, record.rejected, at)
            if header and name not in cells and not record.rejected:
                at = max(_changed_at(self._table), record.reviewed_at + 1)
                record = record.with_review(record.correction, True, at)
            edited[name] = record
        return edited

    def with_deletions(self, records: Mapping[str, ResultRecord]) -> dict[str, ResultRecord]:
        """A deleted clip is a rejection. If all are gone, it is a copy of the captions alone."""
        held = {file.stem for file in self._folder.rglob("*.mp4")}  # also if sorted into folders
        kept = [name for name, record in records.items() if not record.rejected]
        gone = [name for name in kept if name not in held]
        if not gone or gone == kept:
            return dict(records)
        log.info(
            "Counting %s as rejected, such as %s.", counted(len(gone), "deleted clip"), gone[0]
        )
        now = time.time_ns() // 1_000_000
        return {**records} | {
            name: records[name].with_review(records[name].correction, True, now) for name in gone
        }

    def follow(self, records: Mapping[str, ResultRecord], unfinished: Collection[str]) -> None:
        """Bring them up to date. The records must have been through `with_edits`."""
        header, *rows = self._read_table()
        kept = {name: record for name, record in records.items() if not record.rejected}
        gone = {*unfinished, *(records.keys() - kept.keys())}
        if kept and not header:
            header = ["file_name", "text", *columns_of(kept.values())]
        table, missing = [], dict(kept)
        for row in (row for row in rows if Path(row[0]).stem not in gone):
            record = missing.pop(Path(row[0]).stem, None)
            if record and (record.is_reviewed or record.reviewed_at):
                cells = zip(header, _cells(record, header), row, strict=False)
                row = [
                    *(new if key in _REVIEWED_COLUMNS else old for key, new, old in cells),
                    *row[len(header) :],
                ]
            table.append(row)
        table += [_cells(record, header) for record in missing.values()]
        if header and (table != rows or not _is_whole_utf8(self._table)):
            text = "".join(map(csv_line, [header, *table]))
            rewrite(self._table, text.encode(errors="backslashreplace"))
        self._header = header
        for name, record in records.items():
            if record.rejected:
                with writing(self.text(name)):
                    self.text(name).unlink(missing_ok=True)
            elif not self.text(name).is_file() or self._edited_text(record) is not None:
                write_text(self.text(name), f"{_caption(record)}\n")

    def add(self, record: ResultRecord) -> None:
        if not self._header:
            self._header = ["file_name", "text", *columns_of([record])]
            write_text(self._table, csv_row(self._header))
        with writing(self._table), self._table.open("ab") as file:
            file.write(caption_row(record, self._header[2:]).encode(errors="backslashreplace"))
            file.flush()
            os.fsync(file.fileno())  # or a power cut could leave the record without its row
        write_text(self.text(record.id), f"{_caption(record)}\n")

    def _edited_text(self, record: ResultRecord) -> str | None:
        """What the text file says, if that is not the record's caption."""
        file, caption = self.text(record.id), _caption(record)
        if file.is_file() and file.read_bytes() == f"{caption}\n".encode(errors="replace"):
            return None  # without the cost of finding its encoding
        return None if (text := self.text_of(record.id)) == caption else text

    def _read_table(self) -> list[list[str]]:
        """The header and the rows. A last row that was cut short is left out."""
        text = read_text(self._table) if self._table.exists() else ""
        header, *rows = [row for row in csv.reader(io.StringIO(text)) if any(row)] or [[]]
        if text and header[:2] != ["file_name", "text"]:
            raise UsageError(
                f"{self._table}: no longer begins with `file_name,text`, so vidcap cannot use it. "
                "Save it with those columns first and with commas, or rename it."
            )
        if rows and not text.endswith("\n") and len(rows[-1]) < len(header):
            rows.pop()
        return [header, *([*row, ""][: max(len(row), 2)] for row in rows)]


def as_copied(record: ResultRecord) -> ResultRecord:
    """Note which caption the copies got. That tells an edited copy from one that is out of date."""
    return record.changed(source=record.source | {"copied": _mark(_caption(record))})


def _is_copy(record: ResultRecord, text: str) -> bool:
    copied = record.source.get("copied") or _mark(_caption(record))
    return copied in (_mark(text), _mark(text.removeprefix("'")))  # which guards a formula


def _mark(text: str) -> str:
    return f"{stable_hash(one_line(text), 'copied'):x}"


def _caption(record: ResultRecord) -> str:
    return one_line(record.fields["caption"])


def _cells(record: ResultRecord, header: list[str]) -> list[str]:
    return next(csv.reader([caption_row(record, header[2:])]))


def _changed_at(file: Path) -> int:
    return file.stat().st_mtime_ns // 1_000_000


def _is_whole_utf8(file: Path) -> bool:
    content = file.read_bytes() if file.exists() else b""
    return content.endswith(b"\n") and content.decode(errors="ignore").encode() == content
