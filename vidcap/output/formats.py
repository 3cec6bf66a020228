"""Results as text, as JSON or as CSV."""

import csv
import io
import json
import re
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import PurePath
from typing import Any

from vidcap.output import segments
from vidcap.output.cues import joined
from vidcap.output.records import ResultRecord
from vidcap.results import Alignment, Caption, Failure, Match, Segment
from vidcap.runtime.terminal import printable

Captioned = Caption | Alignment

# Columns after `file_name,text`. A group is written if a result has any of its keys. New groups go
# last, so that scripts which count columns keep working.
_COLUMN_GROUPS = (("camera",), ("language", "speech"), ("confidence", "doubtful"), ("on_screen",))

# Text that a spreadsheet would run, or that the caption reader would take for a list, gets a
# leading apostrophe. The reader takes it off again.
_NEEDS_GUARD = re.compile(r"""\A(?='*(?:[=+\-@]|\[['"]))""")


def one_line(text: str) -> str:
    return printable(" ".join(text.split()))


def as_text(result: Captioned, with_id: bool) -> str:
    """The caption, and below it the times of its parts where there are several."""
    label = f"{one_line(result.id)}: " if with_id else ""
    if isinstance(result, Alignment):
        caption, *parts = _alignment_lines(result)
        lines = [label + caption, *parts]
    else:
        lines = [label + line for line in _caption_lines(result)]
    return "".join(f"{line}\n" for line in lines)


def _alignment_lines(result: Alignment) -> list[str]:
    lines = [result.caption, *([f"take: {result.take}"] if result.take else []), "segments:"]
    lines = [*map(one_line, lines)]
    for part in result.segments:
        confidence = None if part.confidence is None else f"confidence {part.confidence:.2f}"
        notes = ", ".join(
            filter(None, [part.label, confidence, "doubtful" if part.doubtful else None])
        )
        lines.append(
            f"{_times(part)}  {one_line(part.text)}" + (f"  ({one_line(notes)})" if notes else "")
        )
    lines.append("words:")
    for word in result.words:
        note = "  (not shown by the motion)" if word.shown is False else ""
        lines.append(f"{_times(word)}  peak {_clock(word.peak)}  {one_line(word.word)}{note}")
    return lines


def _caption_lines(result: Caption) -> list[str]:
    def shown(texts: Sequence[str] | None, times: str = "") -> list[str]:
        return [f"{times}on screen: {_cell(tuple(texts))}"] if texts else []

    lines = [one_line(result.caption)] if result.caption or result.speech is None else []
    lines += shown(result.on_screen)
    if len(result.segments) > 1:
        lines = []
        for part in result.segments:
            times = f"{_times(part)}  "
            lines += [times + one_line(part.text), *shown(part.on_screen, times)]
    unclear = (Segment(*span, "(unclear)") for span in result.untranscribed or ())
    heard = sorted([*(result.speech or ()), *unclear], key=lambda cue: cue.start)
    return lines + [f"{_times(cue)}  speech: {one_line(cue.text)}" for cue in heard]


def as_sidecar(result: Captioned) -> str:
    """The caption, or the transcript where nothing was described."""
    return f"{one_line(result.caption or joined(getattr(result, 'speech', None) or ()))}\n"


def as_line(match: Match) -> str:
    """A file of several takes is followed by the take's number, as in its id."""
    _, mark, take = match.id.rpartition("#")
    is_take = (
        mark and match.matched == "motion" and not PurePath(match.path).stem.endswith(mark + take)
    )
    return (
        f"{match.score:6.3f}  {_times(match)}  {one_line(match.path)}{f'#{take}' * bool(is_take)}"
    )


def as_json(record: dict[str, Any]) -> str:
    """One line of JSON. Letters of any script stay as they are; control characters are escaped."""
    text = json.dumps(record, ensure_ascii=False)
    if "NaN" in text or "Infinity" in text:  # which are not JSON
        text = json.dumps(json.loads(text, parse_constant=lambda _: None), ensure_ascii=False)
    return text if text.isprintable() else "".join(map(_escaped, text))


def as_array(lines: Iterable[str]) -> str:
    return "[\n" + body + "\n]\n" if (body := ",\n".join(lines)) else "[]\n"


def columns_of(records: Iterable[ResultRecord]) -> list[str]:
    """The columns after `file_name,text`."""
    keys: set[str] = set()
    details: dict[str, Any] = {}
    for fields in (record.fields for record in records):
        keys |= fields.keys()
        details |= fields.get("details") or {}
    own = [column for group in _COLUMN_GROUPS if keys.intersection(group) for column in group]
    return [*dict.fromkeys([*own, *details])]


def caption_row(record: ResultRecord, columns: Sequence[str]) -> str:
    """It starts with the file's name below the folder given, as Hugging Face's metadata.csv."""
    result = record.result
    assert not isinstance(result, Failure)
    path, name = PurePath(result.path), result.id
    if PurePath(name).name == unicodedata.normalize("NFC", path.stem):
        name += path.suffix
    if not (name[:1].isalnum() or name[:1] == "_"):
        name = f"./{name}"  # still the same file, and no longer a formula
    cells = vars(result) | (record.fields.get("details") or {})
    return csv_row([name, one_line(result.caption), *(_cell(cells.get(key)) for key in columns)])


def _cell(value: Any) -> Any:
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, tuple):
        return value
    if all(isinstance(part, str) for part in value):  # lines on the screen
        return one_line(" | ".join(value))
    return one_line(joined(value))


def segment_rows(result: Captioned) -> str:
    return "".join(map(csv_row, segments.rows(result)))


def csv_row(cells: Iterable[object], delimiter: str = ",") -> str:
    """One line of a table, in which no text can run as a formula. None is an empty cell."""
    row = [_NEEDS_GUARD.sub("'", printable(c)) if isinstance(c, str) else c for c in cells]
    return csv_line(row, delimiter)


def csv_line(row: Sequence[object], delimiter: str = ",") -> str:
    """One line of cells that are guarded already."""
    # Some spreadsheets split at semicolons and tabs, after which a formula could start.
    quote_all = any(re.search("[;\t]", str(cell)) for cell in row)
    quoting: Any = csv.QUOTE_ALL if quote_all else csv.QUOTE_MINIMAL
    line = io.StringIO()
    csv.writer(line, delimiter=delimiter, lineterminator="\n", quoting=quoting).writerow(row)
    return line.getvalue()


def _escaped(character: str) -> str:
    return character if character.isprintable() else json.dumps(character)[1:-1]


def _times(part: Any) -> str:
    return f"[{_clock(part.start)} --> {_clock(part.end)}]"


def _clock(seconds: float) -> str:
    minutes, hundredths = divmod(round(seconds * 100), 6000)
    hours = f"{minutes // 60}:" if minutes >= 60 else ""
    return f"{hours}{minutes % 60:02d}:{hundredths / 100:05.2f}"
