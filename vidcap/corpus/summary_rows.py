"""The totals and notes that people add to a table, which must not be read as clips."""

import re
from collections.abc import Mapping
from itertools import islice, takewhile

from vidcap.output.inputs import without_extension

_LABEL = re.compile(
    r"(?:grand |sub-?)?totals?(?: \D+| ?\(\d[^)]*\))?|sum|count|average|mean|summe|gesamt\w*|totale"
    r"|合计|总计|合計|notes?|comments?|remarks?|source",
    re.IGNORECASE,
)
_FIGURE = re.compile(r"[-+]?\d[\d.,:% ]*(?:clips?|videos?|files?|rows?|captions?)?|=\w+\(.*\)")
_MOST_WORDS = 3


def summary_rows(lines: Mapping[int, list[str]], id_column: int) -> list[int]:
    """The numbers of the lines such as `Total,2` and `Note:,checked`.

    A clip may be called "total" or "note", so the name alone is not enough. The row must also end
    its label with a colon, hold only figures, or stand below a total or below clips that are named
    in another way.
    """
    head = list(takewhile(lambda number: _is_heading(_cell(lines[number], id_column)), lines))
    if 2 * len(head) >= len(lines):  # then it is the ids that end with a colon
        head = []
    body = dict(islice(lines.items(), len(head), None)) if head else lines
    found = _summaries(body, id_column)
    return sorted([*head, *found, *_notes_below(body, id_column, set(found))])


def labelled_at_foot(lines: Mapping[int, list[str]], id_column: int) -> list[int]:
    """The last lines, while they are called as notes are. Among such names, clips may be too."""
    below_first = reversed(list(lines)[1:])
    return [*takewhile(lambda n: _is_label(_cell(lines[n], id_column)), below_first)]


def has_words(text: str) -> bool:
    """Whether it could be a caption, as a count or a date could not."""
    return any(map(str.isalpha, text)) and not _FIGURE.fullmatch(text)


def _summaries(lines: Mapping[int, list[str]], id_column: int) -> list[int]:
    if len(lines) < 2:
        return []
    first = next(iter(lines.values()))
    first_id = _cell(first, id_column)
    is_worded = any(not _FIGURE.fullmatch(c) for c in _filled(first) if c != first_id)
    found = []
    is_at_foot = True
    for number, cells in reversed(list(lines.items())[1:]):
        if not is_at_foot and not _is_label(next(filter(str.strip, cells), "").strip()):
            continue
        clip, filled = _cell(cells, id_column), _filled(cells)
        label, *rest = filled or [""]
        is_figures = is_worded and bool(rest) and all(map(_FIGURE.fullmatch, rest))
        if not clip:  # such as `,3` below the last clip
            is_summary = is_at_foot and all(_is_label(c) or _FIGURE.fullmatch(c) for c in filled)
        elif clip != label or without_extension(clip) != clip:  # the label is in another column
            is_summary = _is_label(label) and is_figures
        elif label.endswith(":"):
            is_summary = not first_id.endswith(":") and _is_heading(label)
        elif ": " in label and _LABEL.fullmatch(label.partition(":")[0]):  # `Source: our lab`
            is_summary = True
        elif _LABEL.fullmatch(label):
            is_summary = is_figures or not rest or (is_at_foot and _is_coded(first_id))
        else:
            is_summary = is_at_foot and is_figures and _is_coded(first_id) and not _is_coded(label)
        if is_summary:
            found.append(number)
        is_at_foot = is_at_foot and is_summary
    return found


def _notes_below(lines: Mapping[int, list[str]], id_column: int, summaries: set[int]) -> list[int]:
    """The rows under the last summary, such as `Checked by,Ann`, if none is named like a clip."""
    if not summaries:
        return []
    last = max(summaries)
    ids = {n: _cell(cells, id_column) for n, cells in lines.items() if n not in summaries}
    below = {number: clip for number, clip in ids.items() if number > last}
    if all(_is_coded(clip) for number, clip in ids.items() if number < last):
        return [] if any(map(_is_coded, below.values())) else list(below)
    return list(below) if all(map(_is_label, below.values())) else []


def _cell(cells: list[str], column: int) -> str:
    return cells[column].strip() if column < len(cells) else ""


def _filled(cells: list[str]) -> list[str]:
    return list(filter(None, map(str.strip, cells)))


def _is_heading(cell: str) -> bool:
    return cell.endswith(":") and len(cell.split()) <= _MOST_WORDS


def _is_label(cell: str) -> bool:
    return cell.endswith(":") or bool(_LABEL.fullmatch(cell))


def _is_coded(name: str) -> bool:
    """Whether a name has a number or an extension, as most ids do and a label does not."""
    return without_extension(name) != name or any(map(str.isdigit, name))
