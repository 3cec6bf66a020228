"""Captions that lie in a folder: Hugging Face's metadata, or a text file for each clip."""

import math
import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from vidcap.corpus.caption_files import file_rows, paired_rows
from vidcap.corpus.config import CaptionFormat
from vidcap.corpus.rows import Row, as_texts, within
from vidcap.errors import InputError
from vidcap.output.discovery import walk
from vidcap.output.inputs import clean_id, without_extension
from vidcap.runtime.terminal import counted, log
from vidcap.runtime.text import read_text

_METADATA = ("metadata.csv", "metadata.jsonl")
_HEADING = re.compile(r"#{1,6} .*|\*\*[^*.]+\*\*:?|[-=*_]{3,}")  # or a rule, in Markdown
_MARKUP = re.compile(r"^(?:[-*•]|\d+[.)]) |\*\*")
_WRAPPED = re.compile(r"[A-Z].*[^.!?\n]\n(?:.*\n)*[a-z].*[.!?]")
_TWO_SENTENCES = re.compile(r"[a-z]{3}[.!?] [A-Z]")


def folder_rows(folder: Path, form: CaptionFormat) -> list[Row]:
    files = walk(folder)
    if tables := [file for file in files if file.name.lower() in _METADATA]:
        return [row for file in tables for row in _below(folder, file, file_rows(file, form))]
    texts = {
        clean_id(file.relative_to(folder).with_suffix("").as_posix()): file
        for file in files
        if file.suffix.lower() == ".txt"
    }
    if not texts:
        raise InputError(
            folder,
            "holds no metadata.csv and no .txt file for each clip. Name the caption file; "
            "in data.toml, with `captions`.",
        )
    lists = [_below(folder, file, paired_rows(file, form) or []) for file in texts.values()]
    paired = [row for rows in lists for row in rows]
    if paired and not any(without_extension(row.id) in texts for row in paired):
        return paired
    return list(_text_rows(texts, form))


def _below(folder: Path, file: Path, rows: list[Row]) -> list[Row]:
    """A file in a subfolder names its clips from there."""
    prefix = clean_id("".join(f"{part}/" for part in file.relative_to(folder).parts[:-1]))
    return [row._replace(id=prefix + row.id) for row in rows]


def _text_rows(files: dict[str, Path], form: CaptionFormat) -> Iterator[Row]:
    prose = []
    for clip, file in files.items():
        text = read_text(file, form.encoding).strip()
        lines = [line for line in map(str.strip, text.split("\n")) if line]
        body = [line for line in lines if not _HEADING.fullmatch(line)]
        if form.caption_per == "file" or (form.caption_per is None and _is_prose(text, lines)):
            body = [" ".join(_MARKUP.sub("", line) for line in body)]
        elif len(body) > 1 and (body != lines or "\n\n" in text):
            prose.append(file)
        with within(file):
            yield from [_text_row(clip, line) for line in body or [""]]
    if prose and form.caption_per is None:
        log.warning(
            "Each line is read as a caption, but %s may hold one caption in several lines, such as "
            '%s. In data.toml, set `caption_per = "file"` if so, or `caption_per = "line"` if not.',
            *(counted(len(prose), "file"), prose[0]),
        )


def _is_prose(text: str, lines: list[str]) -> bool:
    """Whether it is plainly one caption: wrapped, in sections, or in paragraphs of sentences."""
    sections = [is_heading for is_heading, _ in groupby(map(_HEADING.fullmatch, lines), bool)]
    has_sections = sections[:4] == [True, False, True, False]
    has_paragraphs = "\n\n" in text and _TWO_SENTENCES.search(text)
    return bool(has_sections or has_paragraphs or _WRAPPED.fullmatch(text))


def _text_row(clip: str, line: str) -> Row:
    """A plain caption, or HumanML3D's `caption#tagged words#start#end`."""
    try:
        text, _, *times = line.rsplit("#", 3)
        start, end = (0.0 if math.isnan(time) else time for time in map(float, times))
    except ValueError:
        return Row(clip, as_texts(line)[0])
    return Row(clip, as_texts(text)[0], span=(start, end) if start or end else None)
