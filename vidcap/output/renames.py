"""Results follow their content when files are renamed or moved."""

import os
from collections import defaultdict
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from vidcap.output.inputs import Source
from vidcap.output.ledger import Ledger, is_at, is_result_of
from vidcap.output.records import ResultRecord
from vidcap.runtime.fingerprint import Digests


def find_renames(
    ledger: Ledger, paths: Mapping[str, Path], digests: Digests
) -> dict[Source, list[ResultRecord]]:
    """The inputs whose results stand under an id or a place that no longer means their file."""
    real = cache(os.path.realpath)

    def entry(path: Path) -> tuple[str, str]:  # two links to one file are two inputs
        return real(path.parent), path.name

    done, waiting, renames = set(), {}, {}
    for clip, path in paths.items():
        record = next(iter(ledger.made(clip).values()), None)
        if record and is_result_of(record, path, digests):
            done.add(clip)
            if record.digest and ledger.is_whole(clip) and _has_left(record, path, digests):
                renames[Source(clip, path)] = ledger.of(clip)
        elif not record or is_at(record, path):  # else the id means two files, and is refused
            waiting[entry(path)] = Source(clip, path)
    by_digest, by_entry = defaultdict(list), {}
    for own in ledger.wholes() if waiting else ():
        first = own[0]
        is_free = first.digest and first.input_id not in done
        if is_free and (entry(first.place) in waiting or not os.path.lexists(first.place)):
            by_digest[first.digest].append(own)
            by_entry[entry(first.place)] = own

    taken = set()
    for place, source in waiting.items() if by_digest else ():
        if copies := by_digest.get(digests.of(source.path)):  # of which a person may reject one
            ranks = [
                (own is by_entry.get(place), own[0].place.name == place[1], own[0] not in taken)
                for own in copies
            ]
            renames[source] = copies[ranks.index(max(ranks))]
            taken.add(renames[source][0])
    for place, own in by_entry.items():  # changed as well, and now `a.mp4` beside a new `a.mkv`
        new = waiting.get(place)
        if new and new not in renames and own[0] not in taken and not ledger.made(new.id):
            renames[new] = own
    return renames


def _has_left(record: ResultRecord, path: Path, digests: Digests) -> bool:
    """Whether the content that is at `path` can no longer be found by its record."""
    found = record.locate()
    return not (found and (found.samefile(path) or is_result_of(record, found, digests)))
