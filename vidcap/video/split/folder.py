"""The folder of clips: what is finished, what is vidcap's to replace, and what is a person's.

A video's cut is noted before its first clip is written. A clip is finished once it has a record in
captions.jsonl, which is written last. That file is the one record of captions and reviews.
"""

import json
import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from vidcap.errors import StorageError, UsageError
from vidcap.output.files import SPLIT_NOTES, already_exists, back_up, is_split_folder, rewrite
from vidcap.output.formats import as_json, one_line
from vidcap.output.jsonl import ResultLog
from vidcap.output.ledger import require_settings
from vidcap.output.reader import read_results
from vidcap.output.records import ResultRecord, portable_settings
from vidcap.results import Span
from vidcap.runtime.storage import TEMPORARY_SUFFIX, require_version, write_json, writing
from vidcap.runtime.terminal import counted, log
from vidcap.video.split.copies import TABLE, CaptionCopies, as_copied

RESULTS, NOTES = "captions.jsonl", SPLIT_NOTES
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
        self._copies = CaptionCopies(path)

    def video(self, name: str) -> Path:
        return self.path / f"{name}.mp4"

    def text(self, name: str) -> Path:
        return self._copies.text(name)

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
        stored = _by_name(self._log.ledger.records())
        if self._store(self._copies.with_deletions(self._copies.with_edits(stored)), stored):
            self._log = ResultLog(self.path / RESULTS, self.settings, remedy=_REMEDY)

    def merge(self, reviewed: Sequence[ResultRecord]) -> None:
        """Take in reviews. A clip's latest counts, and a clip that has none here keeps its own."""
        stored = self._read()
        records = self._copies.with_edits(stored)
        if not any(_is_same_clip(records.get(new.id), new) for new in reviewed):
            raise UsageError(f"{self.path}: has none of the clips of these results.")
        taken, older, foreign = [], [], []
        for new in (new for new in reviewed if new.is_reviewed or new.reviewed_at):
            if not _is_same_clip(records.get(new.id), new):
                foreign.append(new.id)
                continue
            old = records[new.id]
            merged = old.merged(new)
            differs = (merged.correction, merged.rejected) != (old.correction, old.rejected)
            # The page may be older than an edit by hand, which the reviewer then never saw.
            undoes_edit = old.correction not in (stored[new.id].correction, merged.correction)
            if undoes_edit and _only_accepts(new):
                old = old.changed(reviewed_at=max(old.reviewed_at, new.reviewed_at + 1))
                records[new.id] = old
            if new.reviewed_at >= old.reviewed_at:
                for file in (self.text(new.id), self.path / TABLE) if undoes_edit else ():
                    back_up(file)
                records[new.id] = merged
                taken += [new.id] * differs
            else:
                older += [new.id] * differs
        self._store(records := self._copies.with_deletions(records), stored)
        rejected = sum(record.rejected for record in records.values())
        log.info(
            "Put %s into %s. It has %s, and %d rejected.",
            *(counted(len(taken), "new review"), self.path),
            *(counted(len(records) - rejected, "clip"), rejected),
        )
        for names, cause in ((older, "has a later review or edit"), (foreign, "has no such clip")):
            if names:
                log.warning(
                    "Passed over the review of %s, such as %s: the folder %s.",
                    *(counted(len(names), "clip"), names[0], cause),
                )

    def is_wanted(self, name: str) -> bool:
        return not (name in self.records and self.records[name].rejected)

    def note(self, cut: Cut) -> None:
        write_json(self.path / NOTES / f"{cut.stem}.cut", {"version": VERSION, **asdict(cut)})
        self.cuts[cut.stem] = cut

    def add(self, cut: Cut, record: ResultRecord) -> ResultRecord:
        """Finish a clip. A person's caption of the same frames takes the place of the model's."""
        review = self.reviews.get(_review_key(cut, record.id), {})
        text, caption = self._copies.text_of(record.id), review.get("caption")
        if text and text != one_line(record.fields["caption"]):
            caption = text
        rejected, at = review.get("rejected", False), review.get("reviewed_at", 0)
        record = as_copied(record.with_review(caption, rejected, at))
        if not record.rejected:
            self._copies.add(record)
        self._log.append([record])
        self.records[record.id] = record
        return record

    def unused_reviews(self) -> int:
        keys = {_review_key(cut, name) for cut in self.cuts.values() for name in cut.clips}
        return sum("caption" in self.reviews[key] for key in self.reviews.keys() - keys)

    def remove(self, cuts: Collection[Cut]) -> None:
        """Delete their clips, but keep what people made of those."""
        results = self.path / RESULTS
        records = self._copies.with_edits(self._read()) if self.cuts else {}
        self._keep_reviews(cuts, records)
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
                kept = {name: record for name, record in records.items() if name not in names}
                self._write(kept.values())  # first, or a kill would leave those clips rejected
                self._store(kept, kept)
            for cut in cuts:
                (self.path / NOTES / f"{self.cuts.pop(cut.stem).stem}.cut").unlink()

    def _keep_reviews(self, cuts: Collection[Cut], records: Mapping[str, ResultRecord]) -> None:
        for name, cut in {name: own for own in cuts for name in own.clips}.items():
            if record := records.get(name):
                review = {
                    "caption": record.correction,
                    "rejected": record.rejected,
                    "reviewed_at": record.reviewed_at,
                }
            else:
                review = {"caption": self._copies.text_of(name)}
            if review := {key: value for key, value in review.items() if value}:
                self.reviews[_review_key(cut, name)] = {"clip": name, **review}
            elif record and self.video(name).exists():
                self.reviews.pop(_review_key(cut, name), None)
        if self.reviews or self._reviews_file.exists():
            write_json(self._reviews_file, {"version": VERSION, "reviews": self.reviews})

    def _store(
        self, records: Mapping[str, ResultRecord], stored: Mapping[str, ResultRecord]
    ) -> bool:
        """Whether the results changed. They go last: what a kill leaves is then read as edits."""
        self.records = {name: as_copied(record) for name, record in records.items()}
        names = {name for cut in self.cuts.values() for name in cut.clips}
        self._copies.follow(self.records, unfinished=names - records.keys())
        if has_changed := any(r.text != stored[name].text for name, r in self.records.items()):
            self._write(self.records.values())
        return has_changed

    def _read(self) -> dict[str, ResultRecord]:
        results = self.path / RESULTS
        return _by_name(
            read_results(results) if results.exists() and results.stat().st_size else ()
        )

    def _write(self, records: Iterable[ResultRecord]) -> None:
        rewrite(self.path / RESULTS, "".join(f"{as_json(r.fields)}\n" for r in records).encode())


def read_with_edits(results: Path) -> list[ResultRecord]:
    """The records of any results file. A folder's own get the edits that it has yet to take in."""
    records, path = read_results(results), results.resolve()
    if path.name != RESULTS or not is_split_folder(path.parent):
        return records
    edited = CaptionCopies(path.parent).with_edits(_by_name(records))
    return [edited.get(record.id, record) for record in records]


def _by_name(records: Iterable[ResultRecord]) -> dict[str, ResultRecord]:
    return {record.id: record for record in records if not record.is_failure}


def _is_same_clip(own: ResultRecord | None, other: ResultRecord) -> bool:
    """The same frames look alike, even where a new cut has given them other bytes."""
    return bool(own and any(own.source.get(k) == other.source.get(k) for k in ("digest", "look")))


def _only_accepts(record: ResultRecord) -> bool:
    return record.correction == record.original and not record.rejected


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
