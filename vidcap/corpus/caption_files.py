"""The rows of one caption file, whose kind is told from what it holds."""

import io
import re
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path

from vidcap.corpus.config import CaptionFormat, PredictionColumns
from vidcap.corpus.json_rows import json_rows
from vidcap.corpus.rows import Row, Unreadable, as_id, as_texts, within
from vidcap.corpus.tables import table_rows
from vidcap.errors import InputError, UsageError
from vidcap.output.files import split_folder_of
from vidcap.output.formats import as_array
from vidcap.output.inputs import without_extension
from vidcap.output.reader import is_torn
from vidcap.runtime.terminal import log
from vidcap.runtime.text import decode, read_bytes, read_text
from vidcap.video.split.folder import RESULTS, read_with_edits

MAX_UNPACKED_BYTES = 128 << 20

_JSON, _SPREADSHEETS = (".json", ".jsonl", ".ndjson"), (".csv", ".tsv")
_JSON_START = re.compile(r'\s*(\{\s*["}]|\[\s*[{\["\]])')
_SUBTITLES = re.compile(r"\s*(WEBVTT|\d+\n[\d:,.]+ --> )")
_WORKBOOK = "is a workbook. Save the sheet as CSV (UTF-8) and give that file"
_PROMPT_LISTS = ("prompt.txt", "prompts.txt")
_CAPTION_LISTS = ("caption.txt", "captions.txt")


def file_rows(path: Path, form: CaptionFormat) -> list[Row]:
    with within(path):
        try:
            rows = (_reviewed if split_folder_of(path) else _parsed)(path, form)
        except MemoryError:
            rows = None  # what was read so far is freed only once this block has ended
        if rows is None:
            raise Unreadable("does not fit in the memory that is free. Divide it into parts")
        if not rows:
            raise Unreadable("holds no captions")
    return rows


def paired_rows(path: Path, form: CaptionFormat) -> list[Row] | None:
    """The rows of a prompt.txt whose lines go with those of the videos.txt beside it, if it is one.

    CogVideoX and other trainers of video generators keep their data in this way.
    """
    name, listing = path.name.lower(), path.parent / "videos.txt"
    if name not in _PROMPT_LISTS + _CAPTION_LISTS or not listing.is_file():
        return None
    videos, texts = (read_text(f, form.encoding).rstrip().split("\n") for f in (listing, path))
    videos = [video.strip().strip('"') for video in videos]
    if len(videos) != len(texts):  # then a blank line is spacing, and not a missing caption
        videos, texts = (list(filter(str.strip, lines)) for lines in (videos, texts))
    if name in _CAPTION_LISTS and (len(videos) != len(texts) or _names_clips(texts, videos)):
        return None
    if len(videos) != len(texts):
        cause = f"has {len(texts):,} captions for the {len(videos):,} lines of {listing.name}."
        raise InputError(path, f"{cause} Give each video one line in both files.")
    with within(path):
        pairs = (pair for pair in zip(videos, texts, strict=True) if "".join(pair).strip())
        return [Row(as_id(video), as_texts(text)[0]) for video, text in pairs]


def _names_clips(lines: list[str], videos: list[str]) -> bool:
    """Whether most lines start with the name of a video, as in `id caption`."""
    stems = {Path(without_extension(video)).name for video in videos}
    starts = (re.split(r"[\s,;|:]", line.strip(), maxsplit=1)[0] for line in lines)
    return 2 * sum(Path(without_extension(start)).name in stems for start in starts) > len(lines)


def _reviewed(path: Path, form: CaptionFormat) -> list[Row]:
    """A folder of `caption --split` has three copies of a caption, and a person may edit any."""
    if path.name == RESULTS:
        return json_rows(as_array(record.text for record in read_with_edits(path)), form.columns)
    rows, corrections = _parsed(path, form), {}
    if not (form.columns.caption or isinstance(form.columns, PredictionColumns)):
        with suppress(InputError, UsageError):  # the table may be all that is left, or rearranged
            records = read_with_edits(path.with_name(RESULTS))
            corrections = {r.id: r.correction for r in records if r.correction}
    return [row._replace(text=corrections.pop(without_extension(row.id), row.text)) for row in rows]


def _parsed(path: Path, form: CaptionFormat) -> list[Row]:
    content, suffix = read_bytes(path), path.suffix.lower()
    if content.startswith(b"PK\x03\x04"):
        content, suffix = _unzip(content)
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise Unreadable(_WORKBOOK)
    whole, _, last = content.removesuffix(b"\n").rpartition(b"\n")
    if b'"settings": ' in whole[:100_000] and is_torn(last):  # vidcap's own, from a killed job
        log.warning("%s: its last line is cut short, and is left out.", path)
        content = whole
    text = decode(content, path, form.encoding)
    if _SUBTITLES.match(text):
        raise Unreadable("holds subtitles, which name no clips. Give JSON, CSV or TSV")
    if suffix in _JSON or _JSON_START.match(text) or not text.strip():
        return json_rows(text, form.columns)
    return table_rows(text, suffix in _SPREADSHEETS, form)


def _unzip(content: bytes) -> tuple[bytes, str]:
    """The one caption file in an archive, and its extension."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
                raise Unreadable(_WORKBOOK)
            files = [m for m in archive.infolist() if not Path(m.filename).name.startswith(".")]
            members = [m for m in files if m.filename.lower().endswith(_JSON + _SPREADSHEETS)]
            members = members or [m for m in files if m.filename.lower().endswith(".txt")]
            if len(members) != 1:
                raise Unreadable(f"holds {len(members)} caption files. Unpack it and name one")
            if members[0].file_size > MAX_UNPACKED_BYTES:  # zipfile reads no more than this states
                limit = f"{MAX_UNPACKED_BYTES >> 20} MiB"
                raise Unreadable(f"unpacks to more than the limit of {limit}. Unpack it yourself")
            with archive.open(members[0]) as file:
                return file.read(members[0].file_size), Path(members[0].filename).suffix.lower()
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OSError) as error:
        raise Unreadable(f"is an archive that cannot be unpacked ({error})") from None
