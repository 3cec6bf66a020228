"""An output that is written whole, such as a CSV, and the journal that lets its job resume."""

import hashlib
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from vidcap.errors import InputError, StorageError, UsageError
from vidcap.output.files import already_exists, back_up, copies_of, require_none_dropped, rewrite
from vidcap.output.jsonl import ResultLog
from vidcap.output.ledger import Ledger, is_at, is_result_of, require_settings
from vidcap.output.reader import read_records, require_reviews_kept
from vidcap.output.records import ResultRecord
from vidcap.output.renames import find_renames
from vidcap.output.reviews import with_review
from vidcap.runtime.fingerprint import Digests, stamp
from vidcap.runtime.storage import writing
from vidcap.runtime.terminal import log

_REMEDY = "Name another --output, replace it with --force"
_IN_PLACE = "in-place"  # follows a hash once the output has that content
_WORK_PER_WRITE = 20  # a long table is rewritten so seldom that this takes a twentieth of the time


class Draft:
    """Results go to a hidden JSON Lines file beside the output, which is made from it.

    A second hidden file lists the hashes of what the job has written, so that it knows its own
    unfinished output from one that a person has edited. Both go when nothing is left to do.
    """

    def __init__(
        self,
        path: Path,
        form: str,
        render: Callable[[Sequence[ResultRecord]], str],
        sources: Mapping[str, Path],
        settings: Mapping[str, str],
        digests: Digests,
        force: bool,
    ) -> None:
        self.name, self.folder = path, path.resolve().parent
        self._is_json, self._render, self._sources = form == "json", render, sources
        hidden = f".{path.resolve().name[:60]}-{_hash(path.name.encode(errors='replace'))[:6]}"
        self._files = self.folder / f"{hidden}.journal", self.folder / f"{hidden}.written"
        self._stamp = stamp(path)
        content = path.read_bytes() if path.exists() else b""
        written = self._files[1].read_text().split() if self._files[1].exists() else []
        if _IN_PLACE in written and not path.exists():  # deleting the output asks for a fresh start
            self._discard()
        self._is_replacing = force and bool(content)
        self._is_live = form != "html" and not self._is_replacing
        self._next_write, self._is_behind = 0.0, False

        held = self._held(force) if self._is_json and content else []
        if content and not (force or self._is_json or _hash(content) in written):
            raise already_exists(path)
        # --force leaves the review of a video that is gone as it was, with its earlier flags.
        for record in () if force else [r for r in held if not _is_bygone(r, sources)] or held:
            require_settings(path, record.fields, settings, _REMEDY)
        self._journal = self._open_journal(settings, force)
        self._replaced = Ledger(held if force else ())
        begun = [*self._journal.ledger.records()]
        self.ledger = Ledger(() if force else [*begun, *held])
        self.earlier = self._replaced if force and held else self.ledger
        if held:
            self._recall_reviews()
        for record in begun if force else ():  # a person may have reviewed since the job stopped
            self.ledger.add(with_review(record.unreviewed(), self._replaced))
        self._is_behind, self._worth = bool(begun), _worth_keeping(held)

        def is_input(record: ResultRecord) -> bool:
            given = sources.get(record.input_id)
            return bool(given and (is_at(record, given) or is_result_of(record, given, digests)))

        made = [record for record in self.earlier.records() if not record.is_failure]
        others = [record for record in made if not is_input(record)]
        if others:
            renamed = {
                r for own in find_renames(self.earlier, sources, digests).values() for r in own
            }
            others = [record for record in others if record not in renamed]
        # The same job again keeps the result of a video that was deleted.
        is_repeat = not force and len(others) < len(made)
        self._kept = [
            record
            for record in others
            if record.input_id not in sources
            and (record.is_reviewed or (is_repeat and not record.locate()))
        ]
        if not force:
            dropped = [
                str(r.place.resolve()) for r in {*others} - {*(self._kept if is_repeat else ())}
            ]
            require_none_dropped(path, dropped, "Name another file (a .jsonl file is added to)")
        lost = {record.id for record in others if record.input_id in sources}
        require_reviews_kept(path, {record.id for record in held} - lost)

    def refresh(self) -> None:
        """No other process writes here."""

    def append(self, records: Sequence[ResultRecord]) -> None:
        self._journal.append(records)
        for record in sorted(records, key=lambda record: record.is_failure):
            self.ledger.add(record)
        self._is_behind = True
        if self._is_live and time.monotonic() >= self._next_write:
            started = time.monotonic()
            self._write()
            self._next_write = started + (time.monotonic() - started) * _WORK_PER_WRITE

    def close(self, has_ended_well: bool) -> None:
        if not has_ended_well:
            if self._is_live and self._is_behind:
                self._write()
            return
        outcomes = [record.is_failure for c in self._sources for record in self.ledger.of(c)]
        if self._is_replacing and all(outcomes):
            log.warning("%s is unchanged, because nothing was made.", self.name)
            self._discard()
            return
        if self._is_behind or not self.name.exists():
            self._write()
        if self._is_json or not any(outcomes):  # else a repeat tries only the failed inputs
            self._discard()

    def _held(self, force: bool) -> list[ResultRecord]:
        """The records in the JSON file, which says by itself what made them."""
        try:
            return read_records(self.name)
        except InputError:
            if force:
                return []
            raise already_exists(self.name) from None

    def _recall_reviews(self) -> None:
        """Those of videos that were replaced are in the file's copies, in case they come back."""
        for copy in copies_of(self.name):
            with suppress(InputError, StorageError):
                for record in read_records(copy):
                    if record.is_reviewed:
                        self.earlier.recall(record)

    def _open_journal(self, settings: Mapping[str, str], force: bool) -> ResultLog:
        try:
            return ResultLog(self._files[0], settings, self.name, _REMEDY)
        except UsageError:
            if not force:
                raise
        self._discard()
        return ResultLog(self._files[0], settings, self.name, _REMEDY)

    def _records(self) -> Iterator[ResultRecord]:
        """In JSON, an input that has failed this time keeps its earlier results."""
        for clip in self._sources:
            earlier = (self.ledger.made(clip) or self._replaced.made(clip)) if self._is_json else {}
            for record in self.ledger.of(clip):
                if not record.is_failure:
                    yield record
                elif record.id == clip and earlier:
                    yield from earlier.values()
                else:
                    old = self._replaced.made(clip).get(record.id)
                    yield earlier.get(record.id) or old or record
        yield from self._kept

    def _write(self) -> None:
        if stamp(self.name) != self._stamp:
            self._is_live = False
            raise StorageError(
                f"{self.name}: was changed while this job ran, so it is left as it is. The new "
                "results are kept: repeat the command."
            )
        records = [*self._records()]
        content = self._render(records).encode(errors="backslashreplace")
        if self._is_replacing or self._worth - _worth_keeping(records):
            back_up(self.name, unless=content)
            self._worth.clear()
        self._note(_hash(content))
        rewrite(self.name, content)
        self._stamp, self._is_behind = stamp(self.name), False
        self._note(_IN_PLACE)

    def _note(self, word: str) -> None:
        with writing(self.name), self._files[1].open("a") as written:
            written.write(f"\n{word}")

    def _discard(self) -> None:
        with writing(self.name):
            for file in self._files:
                file.unlink(missing_ok=True)


def _is_bygone(record: ResultRecord, sources: Mapping[str, Path]) -> bool:
    return record.is_reviewed and record.input_id not in sources and not record.locate()


def _worth_keeping(records: Sequence[ResultRecord]) -> Counter[object]:
    """Reviews, and transcripts and timelines, in which a person's edits leave no mark."""
    reviews = [(r.correction, r.rejected) for r in records if r.is_reviewed]
    each = ((record.digest, record.fields) for record in records if record.digest)
    timed = {digest for digest, f in each if f.get("speech") or f.get("segments", [])[1:]}
    return Counter([*reviews, *timed])


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
