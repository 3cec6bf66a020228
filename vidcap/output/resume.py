"""What a results file holds of a job's inputs already, and what a new result adds to it."""

from collections.abc import Mapping, Sequence
from typing import Any

from vidcap.errors import UsageError
from vidcap.output.draft import Draft
from vidcap.output.inputs import Source
from vidcap.output.jsonl import ResultLog
from vidcap.output.ledger import is_at, is_result_of
from vidcap.output.records import Result, ResultRecord
from vidcap.results import Failure
from vidcap.runtime.fingerprint import Digests, stamp
from vidcap.runtime.terminal import counted, log


class Resumable:
    """`finished` has the ids of the inputs that need no model."""

    def __init__(
        self,
        store: ResultLog | Draft,
        sources: Sequence[Source],
        settings: Mapping[str, str],
        digests: Digests,
        force: bool,
    ) -> None:
        self.ledger = store.ledger
        self._store, self._settings, self._digests, self._force = store, settings, digests, force
        self._stamps = {source.id: stamp(source.path) for source in sources}
        known = [source for source in sources if self.ledger.made(source.id)]
        # An input that is gone keeps its result.
        same = [s.id for s in known if not self._stamps[s.id] or self._is_unchanged(s)]
        self.finished = {clip for clip in same if self.ledger.is_whole(clip)}
        if self.finished:
            done = counted(len(self.finished), "clip")
            log.info("%s has %s of these already; they are skipped.", store.name, done)
        if unchecked := [clip for clip in self.finished if not self.ledger.of(clip)[0].source]:
            log.warning(
                "%s: %s can be matched by name only, because vidcap 0.1.0 kept no hash. If those "
                "videos may have changed, name another output.",
                *(store.name, counted(len(unchecked), "clip")),
            )
        if changed := len(known) - len(same):
            log.info("%s changed since, and will be done again.", counted(changed, "clip"))

    def add(self, source: Source, results: Sequence[Result]) -> None:
        """A result that is stored already stands, since a person may have edited it."""
        self._store.refresh()
        has_result = not all(isinstance(result, Failure) for result in results)
        earlier = self.ledger.made(source.id) if has_result else {}
        is_unchanged = bool(earlier) and self._is_unchanged(source)
        origin = self._origin(source) if has_result else {}
        if results[0].id != source.id:
            origin["takes"] = len(results)
        records = []
        for result in results:
            record = ResultRecord.of(result, self._settings, self._store.folder, **origin)
            old = None if record.is_failure else earlier.get(result.id)
            if old and is_unchanged:
                record = old
            elif old and old.is_reviewed and is_at(old, source.path):
                log.warning("%s has changed since it was reviewed. The review is kept.", result.id)
                record = record.reviewed_as(old)
            records.append(record)
        self._store.append(records)

    def _origin(self, source: Source) -> dict[str, Any]:
        """What an input is known by. One that changed during the job is redone by the next."""
        digest = self._digests.of(source.path)
        if not digest or stamp(source.path) != self._stamps[source.id]:
            return {"digest": None, "stamp": None}
        return {"digest": digest, "stamp": self._digests.lasting_stamp(source.path)}

    def _is_unchanged(self, source: Source) -> bool:
        """Whether the id's results are of today's content. Fails if they are another video's."""
        record = next(iter(self.ledger.made(source.id).values()))
        if is_result_of(record, source.path, self._digests):
            return True
        if self._force or is_at(record, source.path):
            return False
        raise UsageError(
            f"{self._store.name}: has the id '{source.id}' for {record.place.resolve()}, and it "
            f"now means another file, {source.path.absolute()}. Name another output, give the "
            "folder that holds both, or supersede that result with --force."
        )
