"""Reviews that the page has saved as a download, since a browser cannot write into the results."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from vidcap.errors import InputError
from vidcap.output.reader import read_results
from vidcap.output.records import ResultRecord, portable_settings
from vidcap.runtime.terminal import counted, log

_SAVED = re.compile(r"reviewed( ?\(\d+\)|-\d+)?\.jsonl")  # browsers number a second download


def newly_reviewed(
    records: Iterable[ResultRecord], results: Path, page: Path | None = None
) -> dict[str, ResultRecord]:
    """Those records, by id, of which a later review lies beside the results or the page, or here.

    A review must be of the very same result, since one folder may hold those of several models.
    """
    if _SAVED.fullmatch(results.name):
        return {}
    made = {record.id: record for record in records if not record.is_failure}
    taken: dict[str, ResultRecord] = {}
    for file in _saved_in([results.parent, *([page.parent] if page else []), Path()]):
        try:
            saved = _by_content(read_results(file))
        except InputError as error:
            log.warning("%s No review is taken from it.", error)
            continue
        later = {
            own.id: _merged(own, new, results)
            for own in (made | taken).values()
            for new in saved.get((own.digest, own.take), ())
            if _is_later(new, own) and _is_of(new, own, len(saved[own.digest, own.take]))
        }
        if later:
            log.info("Took %s from %s.", counted(len(later), "review"), file)
        taken |= later
    return taken


def _saved_in(folders: Iterable[Path]) -> Iterator[Path]:
    for folder in {os.path.realpath(folder): folder for folder in folders}.values():
        yield from sorted(f for f in folder.glob("reviewed*.jsonl") if _SAVED.fullmatch(f.name))


def _by_content(records: Iterable[ResultRecord]) -> dict[object, list[ResultRecord]]:
    groups: dict[object, list[ResultRecord]] = {}
    for record in records:
        if record.digest:
            groups.setdefault((record.digest, record.take), []).append(record)
    return groups


def _is_of(new: ResultRecord, own: ResultRecord, copies: int) -> bool:
    """It follows a rename, but goes to no copy: a person rejects one of two to keep the other."""
    if new.id != own.id:
        place, here = new.locate(), own.locate()
        if copies > 1 or (place and not (here and place.samefile(here))):
            return False
    return _said(new) == _said(own)


def _merged(own: ResultRecord, new: ResultRecord, results: Path) -> ResultRecord:
    """A caption that was typed into the results is as late as that file."""
    is_typed_later = own.is_typed_over and results.stat().st_mtime * 1000 > new.reviewed_at
    if is_typed_later and new.correction != own.correction:
        log.warning("%s: the caption of %s was typed after its review, and stays.", results, own.id)
        return own.with_review(own.correction, new.rejected, new.reviewed_at)
    return own.merged(new)


def _is_later(new: ResultRecord, own: ResultRecord) -> bool:
    return (new.reviewed_at, new.is_reviewed) > (own.reviewed_at, own.is_reviewed)


def _said(record: ResultRecord) -> tuple[object, ...]:
    fields = record.unreviewed().fields
    return fields["caption"], portable_settings(fields.get("settings", {}))
