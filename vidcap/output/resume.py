"""What a results file holds of a job's inputs already, and what a new result adds to it."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from vidcap.errors import UsageError
from vidcap.output.draft import Draft
from vidcap.output.inputs import Source
from vidcap.output.jsonl import ResultLog
from vidcap.output.ledger import is_at, is_result_of
from vidcap.output.records import Result, ResultRecord
from vidcap.output.renames import find_renames
from vidcap.output.reviews import with_review
from vidcap.output.saved_reviews import newly_reviewed
from vidcap.results import Failure
from vidcap.runtime.fingerprint import Digests, stamp
from vidcap.runtime.terminal import counted, log

Looks = Callable[[Result], str | None]  # what a video or a take shows, however it is encoded


class Origins:
    """What each input of a job is known by."""

    def __init__(self, sources: Sequence[Source]) -> None:
        self.digests = Digests()
        self.stamps = {source.id: stamp(source.path) for source in sources}

    def of(self, source: Source) -> dict[str, Any]:
        """One that changed during the job gets no digest, so that the next job does it again."""
        digest = self.digests.of(source.path)
        if not digest or stamp(source.path) != self.stamps[source.id]:
            return {"digest": None, "stamp": None}
        return {"digest": digest, "stamp": self.digests.lasting_stamp(source.path)}


class Resumable:
    """`finished` has the ids of the inputs that need no model.

    `superseded` has the records of the inputs that have changed since.
    """

    def __init__(
        self,
        store: ResultLog | Draft,
        sources: Sequence[Source],
        settings: Mapping[str, str],
        origins: Origins,
        force: bool,
        looks: Looks | None,
        holds_reviews: bool,
    ) -> None:
        self.ledger, self._looks = store.ledger, looks if holds_reviews else None
        self._store, self._settings, self._origins, self._force = store, settings, origins, force
        if holds_reviews:
            self._take_saved_reviews()
        before = {source.id: [*self.ledger.made(source.id).values()] for source in sources}
        self._follow_renames(sources)
        known = [source for source in sources if self.ledger.made(source.id)]
        # An input that is gone keeps its result.
        same = {s.id for s in known if not origins.stamps[s.id] or self._is_unchanged(s)}
        self.superseded = {
            clip: records
            for clip, records in before.items()
            if clip not in same or records != [*self.ledger.made(clip).values()]
        }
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
        if source.id in self.finished:  # it was done again only for its side effects
            return
        self._store.refresh()
        has_result = not all(isinstance(result, Failure) for result in results)
        earlier = self.ledger.made(source.id) if has_result else {}
        is_unchanged = bool(earlier) and self._is_unchanged(source)
        origin = self._origins.of(source) if has_result else {}
        if results[0].id != source.id:
            origin["takes"] = len(results)
        records = []
        for result in results:
            looks = origin.get("digest") and self._looks and self._looks(result)
            known = origin | ({"looks": looks} if looks else {})
            record = ResultRecord.of(result, self._settings, self._store.folder, **known)
            old = None if record.is_failure else earlier.get(result.id)
            records.append(
                old if old and is_unchanged else with_review(record, self._store.earlier)
            )
        self._store.append(records)

    def _take_saved_reviews(self) -> None:
        earlier = self._store.earlier  # which is another ledger where the file is being replaced
        taken = [*newly_reviewed(earlier.records(), self._store.name).values()]
        if taken and earlier is self.ledger:
            self._store.append(taken)
        else:
            for record in taken:
                earlier.add(record)

    def _follow_renames(self, sources: Sequence[Source]) -> None:
        renames = find_renames(self.ledger, dict(sources), self._origins.digests)
        heirs, records = {source.id for source in renames}, []
        for source, own in renames.items():
            origin = self._origins.of(source)
            origin = origin if origin["digest"] == own[0].digest else {}
            records += [record.renamed(source, **origin) for record in own]
            records += [record.retired(source.id) for record in own if record.input_id not in heirs]
        if records:  # all at once, so that a swap of two names cannot stop halfway
            self._store.append(records)
            name = self._store.name
            log.info(
                "%s has %s that had another name or place.", name, counted(len(renames), "clip")
            )

    def _is_unchanged(self, source: Source) -> bool:
        """Whether the id's results are of today's content. Fails if they are another video's."""
        record = next(iter(self.ledger.made(source.id).values()))
        if is_result_of(record, source.path, self._origins.digests):
            return True
        if self._force or is_at(record, source.path):
            return False
        raise UsageError(
            f"{self._store.name}: has the id '{source.id}' for {record.place.resolve()}, and it "
            f"now means another file, {source.path.absolute()}. Name another output, give the "
            "folder that holds both, or supersede that result with --force."
        )
