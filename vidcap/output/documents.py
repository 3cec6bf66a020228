"""The formats that `--format` names, and where each may be written."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path, PurePosixPath

from vidcap.errors import UsageError, suggest
from vidcap.output.file_each import Document, FileEach
from vidcap.output.files import is_device, require_ours, require_writable
from vidcap.output.formats import (
    Captioned,
    as_array,
    as_json,
    as_sidecar,
    columns_of,
    csv_row,
    one_line,
)
from vidcap.output.paths import published, relative
from vidcap.output.reader import require_reviews_kept
from vidcap.output.records import ResultRecord
from vidcap.output.sinks import OneDocument, Stream
from vidcap.results import Failure
from vidcap.runtime.storage import writing

DocumentSink = FileEach | OneDocument
Page = Callable[[Sequence[ResultRecord], Path], str]  # the review page, which `video` makes


def captioned(record: ResultRecord) -> Captioned:
    result = record.result
    assert not isinstance(result, Failure)
    return result


def _srt(record: ResultRecord) -> str:
    from vidcap.output.subtitles import subtitles_of, to_srt

    return to_srt(subtitles_of(captioned(record)))


def _vtt(record: ResultRecord) -> str:
    from vidcap.output.subtitles import subtitles_of, to_vtt

    return to_vtt(subtitles_of(captioned(record)))


def _chapters(record: ResultRecord) -> str:
    from vidcap.output.chapters import to_chapters

    prefix = record.fields.get("settings", {}).get("prefix", "")
    return to_chapters(captioned(record), prefix=prefix)


DOCUMENTS = {
    "srt": Document(".srt", _srt),
    "vtt": Document(".vtt", _vtt),
    "chapters": Document(".chapters.txt", _chapters),
}
SIDECAR = Document(".txt", lambda record: as_sidecar(captioned(record)))
STREAMS = ("text", "json", "jsonl", "csv", "segments")
MANIFESTS = ("video_path", "media_path")  # named by the key that a trainer looks for
FORMATS = (*STREAMS, *DOCUMENTS, *MANIFESTS, "html")


def choose_format(given: str | None, output: Path | None) -> str:
    if given is None:
        extension = output.suffix.lower()[1:] if output else ""
        known = extension if extension in FORMATS else "text"
        return {"ndjson": "jsonl", "htm": "html"}.get(extension, known)
    if (form := given.lower().replace("-", "_")) not in FORMATS:
        raise UsageError(f"There is no format '{given}'. {suggest(given, FORMATS)}")
    return form


def as_output(given: str | os.PathLike[str] | None) -> Path | None:
    return None if given is None or str(given) in ("-", "/dev/stdout") else Path(given)


def render_whole(
    form: str,
    records: Sequence[ResultRecord],
    output: Path | None,
    several: bool,
    page: Page | None,
) -> str:
    """One file of all the records. Only JSON holds failures."""
    made = [record for record in records if not record.is_failure]
    if form == "html":
        assert page
        return page(made, output or Path("review.html"))
    if form in MANIFESTS:
        return _manifest(form, made, output)
    if form == "csv" and output and output.name.lower() == "metadata.csv":
        records = made = [*_from_folder(made, _folder_of(output))]
    parts: list[str] = []
    stream = Stream(form, parts.append, several, columns_of(made) if form == "csv" else None)
    for record in records:
        stream.write(record)
    stream.close(has_ended_well=True)
    return "".join(parts)


def _from_folder(records: Sequence[ResultRecord], folder: Path) -> Iterator[ResultRecord]:
    """Ids start from the folder that a job was given, and Hugging Face starts from the table's."""
    way_to = cache(lambda start: PurePosixPath(published(start, folder)))
    for record in records:
        depth = len(PurePosixPath(record.input_id).parts)
        way = way_to(Path(*record.place.parts[:-depth]))
        is_below = not (way.is_absolute() or ".." in way.parts)
        yield record.changed(id=str(way / record.id)) if is_below else record


def _manifest(key: str, records: Sequence[ResultRecord], output: Path | None) -> str:
    """A JSON array, or JSON Lines or CSV if the name says so. Paths start from its folder."""
    folder = _folder_of(output)
    rows = [
        {
            key: relative(record.locate() or record.place, folder),
            "caption": one_line(result.caption),
            "confidence": result.confidence,
        }
        for record, result in zip(records, map(captioned, records), strict=True)
    ]
    container = choose_format(None, output)
    if container == "csv":
        for row in rows:  # an apostrophe would guard a formula, and spoil the path
            row[key] = f"./{row[key]}" if str(row[key])[0] in "=+-@['" else row[key]
        return "".join(map(csv_row, [(key, "caption", "confidence"), *(r.values() for r in rows)]))
    lines = map(as_json, rows)
    return "".join(f"{line}\n" for line in lines) if container == "jsonl" else as_array(lines)


def require_no_login(manifest: Path | None, inputs: Iterable[Path]) -> None:
    """A trainer has to follow a manifest's paths, so they cannot say $USER."""
    folder = _folder_of(manifest)
    for path in {path.parent: path for path in inputs}.values():
        if published(path, folder) != (way := relative(path, folder)):
            raise UsageError(
                f"{manifest or 'The manifest'}: would hold your login name, as in {way}. "
                "Write it in or just above the folder of the clips, or allow that with --force."
            )


def _folder_of(output: Path | None) -> Path:
    return output.resolve().parent if output and not is_device(output) else Path()


def document_sink(
    kind: Document, output: Path | None, paths: Mapping[str, Path], several: bool, force: bool
) -> DocumentSink:
    is_one_file = (
        output is not None and not output.is_dir() and (output.exists() or bool(output.suffix))
    )
    if not several and (output is None or is_one_file):
        if output and not is_device(output):
            prepare_file(output, force=force)
            require_reviews_kept(output)
        each = FileEach(kind, paths, output and output.parent, force, False)
        return OneDocument(kind.render, output, each)
    if (
        output
        and is_one_file
        and (output.exists() or output.suffix.lower()[1:] in (*FORMATS, "txt"))
    ):
        raise UsageError(
            f"{output}: one file of this format cannot serve several inputs. Give --output a "
            "folder, or leave it out for a file beside each input."
        )
    return FileEach(kind, paths, output, force)


def require_not_an_input(output: Path, inputs: Iterable[Path]) -> None:
    """Also refuse a file of the inputs' kind: `--output *.mp4` would swallow the first of them."""
    if not output.is_file():
        return
    for path in inputs:
        is_alike = bool(output.suffix) and output.suffix.lower() == path.suffix.lower()
        if is_alike or (os.path.isfile(path) and output.samefile(path)):  # noqa: PTH113
            raise UsageError(f"{output}: is an input or one of their kind. Name another --output.")


def prepare_file(output: Path, *, force: bool) -> None:
    """With `force`, it is for the writer to back up what it replaces."""
    if output.is_dir():
        raise UsageError(f"{output}: is a folder. Only subtitles go to one; name a file in it.")
    if force:
        require_writable(output)
    else:
        require_ours(output, force=False, mark=None)
    with writing(output):
        output.parent.mkdir(parents=True, exist_ok=True)
