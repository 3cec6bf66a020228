"""The folder of clips: what is finished, what is vidcap's to replace, and what is a person's.

A video's cut is noted before its first clip is written. A clip is finished once it has a record in
captions.jsonl, which is written last. Both tables only grow, so a person's edits to them stay.
"""

import csv
import io
import json
import os
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from vidcap.errors import StorageError, UsageError
from vidcap.output.files import already_exists, rewrite
from vidcap.output.formats import as_json, caption_row, columns_of, csv_row, one_line
from vidcap.output.jsonl import ResultLog
from vidcap.output.ledger import require_settings
from vidcap.output.reader import read_records
from vidcap.output.records import ResultRecord, portable_settings
from vidcap.results import Span
from vidcap.runtime.storage import (
    TEMPORARY_SUFFIX,
    require_version,
    write_json,
    write_text,
    writing,
)
from vidcap.runtime.text import read_text

RESULTS, TABLE, NOTES = "captions.jsonl", "metadata.csv", ".vidcap-split"
VERSION = 1

_REMEDY = "Name another folder for --split, replace all of its clips with --force"


@dataclass(frozen=True)
class Cut:
    """How one video is cut."""

    stem: str  # with which its clips' names begin
    video: str  # its name below the folder that was given
    place: str  # a hash of the way to it, which notices a changed video without giving a path away
    digest: str
    stamp: str | None
    settings: dict[str, str]
    rate: str  # frames a second, as a fraction
    clips: dict[str, Span]
    left_out: dict[str, int]


class SplitFolder:
    """The caller holds the folder's lock, and calls `open` after any `remove`."""

    def __init__(self, path: Path, settings: Mapping[str, str]) -> None:
        self.path, self.settings = path, portable_settings(settings)
        self.cuts = {cut.stem: cut for cut in map(_read_cut, sorted(path.glob(f"{NOTES}/*.cut")))}
        self._reviews_file = path / NOTES / "reviews.json"
        # What people made of clips that were removed since, by the video's digest and the frames.
        self.reviews: dict[str, dict[str, Any]] = {}
        if self._reviews_file.exists():
            self.reviews = _read_note(self._reviews_file)["reviews"]
        self.records: dict[str, ResultRecord] = {}
        self._rows: set[str] = set()
        self._header: list[str] = []

    def video(self, name: str) -> Path:
        return self.path / f"{name}.mp4"

    def text(self, name: str) -> Path:
        return self.path / f"{name}.txt"

    def require_ours(self) -> None:
        """Fail on another program's tables, or on clips that were made with other flags."""
        for table in (self.path / RESULTS, self.path / TABLE):
            if not self.cuts and os.path.lexists(table):
                raise already_exists(table)
        for cut in self.cuts.values():
            fields = {"settings": cut.settings, "model": cut.settings.get("model")}
            require_settings(self.path, fields, self.settings, _REMEDY)

    def open(self) -> None:
        """Take stock, and clear up after a job that was killed."""
        with writing(self.path):
            for draft in self.path.glob(f".*{TEMPORARY_SUFFIX}"):
                draft.unlink()
        self._log = ResultLog(self.path / RESULTS, self.settings, remedy=_REMEDY)
        self.records = {r.id: r for r in self._log.ledger.records() if not r.is_failure}
        self._drop_rows({n for cut in self.cuts.values() for n in cut.clips} - self.records.keys())
        has_table = bool(self._header)
        for name, record in self.records.items():
            if not has_table and not record.rejected:
                self._add_row(self._as_reviewed(record, {}))
            if name in self._rows and not os.path.lexists(self.text(name)):
                write_text(self.text(name), _line(record))

    def is_wanted(self, name: str) -> bool:
        """False for a finished clip that was rejected, or that a person took out of the table."""
        return name in self._rows or name not in self.records

    def note(self, cut: Cut) -> None:
        write_json(self.path / NOTES / f"{cut.stem}.cut", {"version": VERSION, **asdict(cut)})
        self.cuts[cut.stem] = cut

    def add(self, cut: Cut, record: ResultRecord) -> ResultRecord:
        """Finish a clip. A person's caption of the same frames takes the place of the model's."""
        record = self._as_reviewed(record, self.reviews.get(_review_key(cut, record.id), {}))
        if not record.rejected:
            self._add_row(record)
            write_text(self.text(record.id), _line(record))
        self._log.append([record])
        self.records[record.id] = record
        return record

    def unused_reviews(self) -> int:
        keys = {_review_key(cut, name) for cut in self.cuts.values() for name in cut.clips}
        return sum("caption" in self.reviews[key] for key in self.reviews.keys() - keys)

    def remove(self, cuts: Collection[Cut]) -> None:
        """Delete their clips, but keep what people made of those."""
        results = self.path / RESULTS
        records = read_records(results) if self.cuts and results.exists() else []
        self._keep_reviews(cuts, {r.id: r for r in records if not r.is_failure})
        names = {name for cut in cuts for name in cut.clips}
        is_all = len(cuts) == len(self.cuts)
        with writing(self.path):
            for name in names:
                self.text(name).unlink(missing_ok=True)
                self.video(name).unlink(missing_ok=True)
            if is_all:
                results.unlink(missing_ok=True)
                (self.path / TABLE).unlink(missing_ok=True)
            elif cuts:
                kept = (f"{as_json(r.fields)}\n" for r in records if r.id not in names)
                rewrite(results, "".join(kept).encode())
                self._drop_rows(names)
            for cut in cuts:
                (self.path / NOTES / f"{self.cuts.pop(cut.stem).stem}.cut").unlink()

    def _keep_reviews(self, cuts: Collection[Cut], records: Mapping[str, ResultRecord]) -> None:
        """A correction may be in the record, in the table or in the clip's text file."""
        header, *rows = self._read_table() if cuts else [[]]
        texts = {Path(row[0]).stem: row[1] for row in rows}
        for name, cut in {name: own for own in cuts for name in own.clips}.items():
            review: dict[str, Any] = {}
            own = one_line(records[name].fields["caption"]) if name in records else None
            if name in records and records[name].original is not None:
                review["caption"] = own
            for text in (texts.get(name) if own else None, self._text_of(name)):
                if text and own not in (one_line(text), text.removeprefix("'")):
                    review["caption"] = one_line(text)
            if name in records and (records[name].rejected or (header and name not in texts)):
                review["rejected"] = True
            if review:
                self.reviews[_review_key(cut, name)] = {"clip": name, **review}
            elif name in records and self.video(name).exists():
                self.reviews.pop(_review_key(cut, name), None)
        if self.reviews or self._reviews_file.exists():
            write_json(self._reviews_file, {"version": VERSION, "reviews": self.reviews})

    def _as_reviewed(self, record: ResultRecord, review: Mapping[str, Any]) -> ResultRecord:
        own, text = record.fields["caption"], self._text_of(record.id)
        if caption := text if text and text != one_line(own) else review.get("caption"):
            record = record.changed(caption=caption, original=record.original or own)
        return record.changed(rejected=True) if review.get("rejected") else record

    def _text_of(self, name: str) -> str | None:
        return one_line(read_text(self.text(name))) if self.text(name).is_file() else None

    def _read_table(self) -> list[list[str]]:
        """The header and the rows. A last row that was cut short is left out."""
        table = self.path / TABLE
        text = read_text(table) if table.exists() else ""
        header, *rows = [row for row in csv.reader(io.StringIO(text)) if any(row)] or [[]]
        if text and header[:2] != ["file_name", "text"]:
            raise UsageError(
                f"{table}: no longer begins with `file_name,text`, so vidcap cannot add to it. "
                "Save it with those columns first and with commas, or rename it."
            )
        if rows and not text.endswith("\n") and len(rows[-1]) < len(header):
            rows.pop()
        return [header, *([*row, ""][: max(len(row), 2)] for row in rows)]

    def _drop_rows(self, names: Collection[str]) -> None:
        self._header, *rows = self._read_table()
        kept = [row for row in rows if Path(row[0]).stem not in names]
        self._rows = {Path(row[0]).stem for row in kept}
        if self._header:
            text = io.StringIO()
            csv.writer(text, lineterminator="\n").writerows([self._header, *kept])
            table = self.path / TABLE
            if len(kept) < len(rows) or not _is_whole_utf8(table.read_bytes()):
                rewrite(table, text.getvalue().encode())

    def _add_row(self, record: ResultRecord) -> None:
        table = self.path / TABLE
        if not self._header:
            self._header = ["file_name", "text", *columns_of([record])]
            write_text(table, csv_row(self._header))
        with writing(table), table.open("ab") as file:
            file.write(caption_row(record, self._header[2:]).encode(errors="backslashreplace"))
            file.flush()
            os.fsync(file.fileno())  # or a power cut could leave the record without its row
        self._rows.add(record.id)


def _is_whole_utf8(content: bytes) -> bool:
    return content.endswith(b"\n") and content.decode(errors="ignore").encode() == content


def _line(record: ResultRecord) -> str:
    return f"{one_line(record.fields['caption'])}\n"


def _review_key(cut: Cut, name: str) -> str:
    return f"{cut.digest} {name.rpartition('_')[2]}"


def _read_note(path: Path) -> dict[str, Any]:
    try:
        note = dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError) as error:
        raise StorageError(f"{path}: is damaged. Name another folder for --split.") from error
    require_version(path, note.pop("version", None), VERSION)
    return note


def _read_cut(path: Path) -> Cut:
    note = _read_note(path)
    try:
        note["clips"] = {name: (start, end) for name, (start, end) in note["clips"].items()}
        cut = Cut(**note)
        if cut.stem != path.stem or any(Path(name).name != name for name in cut.clips):
            raise ValueError("a name leads out of the folder")  # and --force would delete there
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise StorageError(f"{path}: is damaged. Name another folder for --split.") from error
    return cut
