"""`export`: finished results in another format. No model is loaded."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache
from os import PathLike
from pathlib import Path, PureWindowsPath

from vidcap.errors import InputError, UsageError
from vidcap.output import documents
from vidcap.output.file_each import FileEach
from vidcap.output.files import (
    back_up,
    is_device,
    is_split_folder,
    require_ours,
    rewrite,
    split_folder_of,
)
from vidcap.output.ledger import is_result_of
from vidcap.output.paths import relative
from vidcap.output.reader import require_reviews_kept
from vidcap.output.records import Result, ResultRecord
from vidcap.output.saved_reviews import newly_reviewed
from vidcap.output.sinks import Outlet
from vidcap.runtime.fingerprint import Digests
from vidcap.runtime.storage import holding, locked
from vidcap.runtime.terminal import counted, log
from vidcap.video.split.folder import SplitFolder, read_with_edits


def export(
    results: str | PathLike[str],
    *,
    format: str | None = None,
    output: str | PathLike[str] | None = None,
    sidecar: bool = False,
    min_confidence: float | None = None,
    speech_only: bool = False,
    force: bool = False,
) -> list[Result]:
    """Read the JSON or JSON Lines of `caption` or `align`, and write it in any `format`.

    Returns the results, with a person's corrections. Failed inputs, rejected clips and captions
    below `min_confidence` are left out. Without `format`, `output` or `sidecar`, it only reads.
    Writing the table or the sidecars of a `split` folder merges the review into that folder.
    With `speech_only`, subtitles and chapters come from the speech alone.
    """
    if min_confidence is not None and not 0 <= min_confidence <= 1:
        raise UsageError(f"--min-confidence must be from 0 to 1, not {min_confidence:g}.")
    path, target = Path(results), documents.as_output(output)
    form = documents.choose_format(format, target) if format or output else None
    held = read_with_edits(path)
    later = newly_reviewed(held, path, target if form == "html" else None)
    held = [later.get(record.id, record) for record in held]
    made = [record for record in held if not record.is_failure]
    parsed = {record.id: _result(path, record) for record in made}
    if min_confidence and made and all("confidence" not in r.fields for r in made):
        raise UsageError(
            f"{path}: has no confidences for --min-confidence to go by. `caption --ground` gives "
            "them."
        )

    def is_sure(record: ResultRecord) -> bool:
        return (parsed[record.id].confidence or 0) >= (min_confidence or 0)

    chosen = [record for record in made if record.rejected or is_sure(record)]
    kept = [record for record in chosen if not record.rejected]
    if target:
        if target.exists() and target.samefile(path):
            raise UsageError(f"{target}: is the file to be read. Name another --output.")
        documents.require_not_an_input(target, (record.place for record in made))
    kind, several = documents.DOCUMENTS.get(form or ""), len(held) > 1
    if speech_only:
        if not kind or sidecar:
            raise UsageError("--speech-only goes with the formats srt, vtt and chapters.")
        if not any(record.fields.get("speech") for record in made):
            raise UsageError(f"{path}: has no speech. Caption with --speech.")
        chosen = [ResultRecord(r.fields | {"segments": []}, r.folder) for r in chosen]
    needs_inputs = sidecar or form in documents.MANIFESTS or (kind and several and not target)
    if kind:
        _require_plain_ids(path, chosen)
    names_inputs = needs_inputs or kind or form in ("csv", "segments")
    found = {r: place for r in chosen if (place := r.locate())} if names_inputs else {}
    lost = _lost(path, kept, found) if needs_inputs else set()
    chosen, kept = ([r for r in records if r not in lost] for records in (chosen, kept))
    places = {r.input_id: found.get(r) or r.place for r in chosen} if needs_inputs or kind else {}
    if not force:
        _require_unchanged(path, {record: found[record] for record in kept if record in found})
        if form in documents.MANIFESTS:
            documents.require_no_login(target, (places[record.input_id] for record in kept))

    into = split_folder_of(target)
    if into and target and (min_confidence or form != documents.choose_format(None, target)):
        raise UsageError(
            f"{target}: lists every clip of its folder that is not rejected, in its own format. "
            "Name another --output."
        )
    reviews = {into.resolve(): made} if into else {}
    loose = []
    for record in chosen if sidecar else ():
        if not is_split_folder(folder := places[record.input_id].parent):
            loose.append(record)
        elif not into:
            reviews.setdefault(folder.resolve(), []).append(record)
    for folder, own in reviews.items():
        with locked(folder):
            SplitFolder(Path(relative(folder, Path())), {}).merge(own)

    if kind:
        _write_each(documents.document_sink(kind, target, places, several, force), chosen)
    elif form and not into:
        # The review page shows the rejected clips too, so that a person can take one back.
        _write_whole(form, chosen if form == "html" else kept, made, target, force)
    if loose:
        _write_each(FileEach(documents.SIDECAR, places, None, force), loose)
    left_out = {
        "failed": len(held) - len(made),
        "rejected": 0 if form == "html" else len(chosen) - len(kept),
        "below --min-confidence": len(made) - len(chosen) - len(lost),
    }
    notes = [f"{count:,} {reason}" for reason, count in left_out.items() if count]
    if notes and not into:
        log.info("Of %s, left out: %s.", counted(len(held), "result"), ", ".join(notes))
    if gaps := [record.id for record in kept if getattr(parsed[record.id], "undecoded", None)]:
        damaged = counted(len(gaps), "clip")
        log.warning("Parts of %s could not be decoded, such as of %s.", damaged, gaps[0])
    return [parsed[record.id] for record in kept]


def review_page(records: Sequence[ResultRecord], page: Path) -> str:
    from vidcap.video.review import render_page

    return render_page(records, page)


def _result(path: Path, record: ResultRecord) -> documents.Captioned:
    try:
        return documents.captioned(record)
    except InputError as error:
        raise InputError(path, str(error)) from None


def _require_plain_ids(path: Path, records: Sequence[ResultRecord]) -> None:
    for record in records:  # an id names a file under --output
        if (name := PureWindowsPath(record.id)).root or ".." in name.parts:
            raise InputError(path, f"has the id '{record.id}', which leads out of its folder.")


def _lost(
    path: Path, records: Sequence[ResultRecord], found: Mapping[ResultRecord, Path]
) -> set[ResultRecord]:
    """A sidecar or a manifest for a video that is not there would fail only in the trainer."""
    lost = [record for record in records if record not in found]
    if lost and not found:
        raise InputError(
            path,
            f"none of its clips can be found, such as {lost[0].fields['path']}. Put this file "
            "where it was written, or, if they have moved, repeat its job on their new folder.",
        )
    if lost:
        clips, first = counted(len(lost), "clip"), lost[0].fields["path"]
        log.warning("Left out %s that cannot be found, such as %s.", clips, first)
    return set(lost)


def _require_unchanged(path: Path, places: Mapping[ResultRecord, Path]) -> None:
    """The output would pair a caption with a video that it does not describe."""
    digests, is_ours = Digests(), cache(is_split_folder)  # whose clips only vidcap writes
    known = (r for r, place in places.items() if r.digest and not is_ours(place.parent))
    if changed := [r.id for r in known if not is_result_of(r, places[r], digests)]:
        raise InputError(
            path,
            f"describes an earlier version of {counted(len(changed), 'clip')}, such as "
            f"{changed[0]}. Caption again, or give --force if the pictures are still the same.",
        )


def _write_each(sink: documents.DocumentSink, records: Sequence[ResultRecord]) -> None:
    if isinstance(sink, FileEach):
        sink.sync, sink.has_reviews = False, True
    by_input = defaultdict(list)
    for record in records:
        by_input[record.input_id].append(record)
    for own in by_input.values():
        sink.write(own)
    sink.close(has_ended_well=True)


def _write_whole(
    form: str,
    records: Sequence[ResultRecord],
    every: Sequence[ResultRecord],
    target: Path | None,
    force: bool,
) -> None:
    file = target if target and not is_device(target) else None
    if form == "html" and not file:
        raise UsageError("--format html writes a file. Name it with --output.")
    folder = file.resolve().parent if file else Path()

    def render(shown: Sequence[ResultRecord]) -> bytes:
        if form in ("json", "jsonl", "segments"):  # the formats that hold the records' paths
            shown = [ResultRecord(record.to_dict(folder), folder) for record in shown]
        text = documents.render_whole(form, shown, target, True, review_page)
        return text.encode(errors="backslashreplace")

    if not file:
        with Outlet(target) as outlet:
            outlet.put(render(records).decode())
        return
    if form == "html":
        documents.prepare_file(file, force=True)
        require_ours(file, force=force)
    content, held = render(records), file.read_bytes() if file.is_file() else None
    if content == held:
        return
    # What these same records gave before their review holds nothing that they do not.
    is_ours = form == "html" or bool(held and held == render([r.unreviewed() for r in every]))
    documents.prepare_file(file, force=force or is_ours)
    with holding(file):
        require_reviews_kept(file, {record.id for record in every if record.is_reviewed})
        if not is_ours:
            back_up(file)
        rewrite(file, content)
    log.info("Wrote %s to %s.", counted(len(records), "result"), file)
