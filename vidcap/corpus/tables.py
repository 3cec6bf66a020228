"""Captions as lines of text: CSV and TSV as spreadsheets save them, and `id caption` lists."""

import csv
import re
from collections import Counter
from collections.abc import Hashable, Iterator
from itertools import islice, zip_longest
from statistics import fmean
from typing import Any, cast

from vidcap.corpus.config import CaptionFormat, Columns
from vidcap.corpus.fields import Fields, caption_keys, choose_fields, id_key, plain_name
from vidcap.corpus.rows import Doubt, Row, Unreadable, cell_value, is_file_name, limit_rows
from vidcap.corpus.splits import split_named
from vidcap.corpus.summary_rows import labelled_at_foot, summary_rows

_DELIMITERS = "\t;,|"
_SAMPLE_LINES = 100  # where the header and the delimiter are looked for
_DECLARED_DELIMITER = re.compile(r'"?sep=(.)"?\n')  # Excel can name the delimiter on line 1
_FENCE = re.compile(r"(?m)^```\w*$")  # around a table that was copied from a chat

_Lines = dict[int, list[str]]  # the cells of each line, by its number


def table_rows(text: str, is_spreadsheet: bool, form: CaptionFormat) -> list[Row]:
    """`is_spreadsheet` is for .csv and .tsv files, in which a space never ends the id.

    Totals, notes and unknown headers get a `doubt`, since only the clips can tell them from one.
    """
    limit_rows(text.count("\n"))
    text = _FENCE.sub("", text)
    if declared := _DECLARED_DELIMITER.match(text):
        text = text[declared.end() - 1 :]
    given = form.delimiter or (declared and declared[1])
    sample = [line for line in text.split("\n", _SAMPLE_LINES)[:_SAMPLE_LINES] if line.strip()]
    header, delimiter = _find_header(sample, given or _DELIMITERS, form.columns)
    delimiter = delimiter or given or _guess_delimiter(sample, is_spreadsheet)
    lines = _split(text, delimiter, sample)
    if header:
        names = [cell.strip() for cell in header]
        fields, width = choose_fields(dict(enumerate(names)), form.columns), len(_trimmed(names))
        # Tables that were pasted together repeat their header.
        headers = {number for number, cells in lines.items() if _is_header(cells, names)}
        start = min(headers or lines, default=0)
        lines = {n: cells for n, cells in lines.items() if n > start and n not in headers}
        notes, headings = summary_rows(lines, cast(int, fields.id[0])), []
    else:
        lines = _without_title(lines, delimiter)
        notes = summary_rows(lines, 0)
        body = _without(lines, notes)
        headings = _unknown_header(body) if delimiter != " " else []
        body = _without(body, headings)
        width = max(len(_trimmed(cells)) for cells in body.values())
        fields = _unnamed_fields(body, width, delimiter, form.columns)
    at_foot = labelled_at_foot(_without(lines, notes), cast(int, fields.id[0]))
    doubts: dict[int, Doubt] = dict.fromkeys(at_foot, "name")
    doubts |= {n: "heading" if lines[n][0].strip().endswith(":") else "note" for n in notes}
    doubts |= dict.fromkeys(headings, "heading")

    rows: list[Row] = []
    for number, cells in lines.items():
        try:
            is_longer = len(cells) > len(header or cells) and delimiter != "\t"
            cells = _rejoin_caption(cells, width, fields, delimiter, is_longer)
            record: dict[Hashable, Any] = dict(enumerate(map(str.strip, cells)))
            for key in fields.captions:
                record[key] = cell_value(record.get(key, ""))
            own = fields.rows(record)
        except Unreadable as error:
            if doubts.get(number, "name") != "name":
                continue
            raise Unreadable(f"line {number}: {error}") from None
        rows += [row._replace(doubt=doubts[number]) for row in own] if number in doubts else own
    return rows


def _find_header(sample: list[str], delimiters: str, columns: Columns) -> tuple[list[str], str]:
    """The line near the top that names the columns, and the delimiter that shows them."""
    given = {plain_name(name) for name in (columns.id, *columns.captions) if isinstance(name, str)}
    doubtful: tuple[list[str], str] = ([], "")
    for place, line in enumerate(sample):
        for delimiter in delimiters:
            cells = next(csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True))
            names = {n: cell for n, cell in enumerate(cells) if cell.strip()}
            if len(names) < 2 or any(map(is_file_name, cells)):
                continue
            has_id, has_caption = id_key(names) is not None, bool(caption_keys(names))
            if (has_id and has_caption) or given.intersection(map(plain_name, cells)):
                return cells, delimiter
            # One known name is weak evidence: a clip may be called "video", or captioned "text".
            is_first = not any(_has_several_cells(above, delimiter) for above in sample[:place])
            if (has_id or has_caption) and is_first and not doubtful[0] and _are_names(cells):
                doubtful = cells, delimiter
    return doubtful


def _are_names(cells: list[str]) -> bool:
    """Whether these can be columns' names. In `ref1,a dog runs`, the id only looks like one."""
    is_numbered = any(cell.strip()[-1:].isdigit() for cell in cells[:1])
    is_sentence = any(re.match(r"(?i)\s*(an?|the|this) \S+ \S", cell) for cell in cells)
    return not is_numbered and not is_sentence


def _has_several_cells(line: str, delimiter: str) -> bool:
    return not line.startswith("#") and sum(bool(c.strip(' "')) for c in line.split(delimiter)) > 1


def _is_header(cells: list[str], names: list[str]) -> bool:
    pairs = zip(cells, names, strict=False)
    return len(cells) > 1 and all(cell.strip(' "') == name for cell, name in pairs)


def _guess_delimiter(sample: list[str], is_spreadsheet: bool) -> str:
    """The delimiter is whatever follows the id on most lines."""
    votes: Counter[str] = Counter()
    for line in sample:
        match = re.match(r'("[^"]*"|[^\t;,|]*?)(: |[\t;,|])', line.strip(" "))
        if "\t" in line:
            votes["\t"] += 1
        elif match and (is_spreadsheet or " " not in match[1] or is_file_name(match[1])):
            votes[match[2]] += 1
        elif not is_spreadsheet and not line.startswith("#"):
            votes[" "] += 1
    if votes[" "] and all(": " in line for line in sample):
        return ": "
    return max(votes, key=votes.__getitem__, default=",")


def _split(text: str, delimiter: str, sample: list[str]) -> _Lines:
    raw = text.split("\n")
    numbered = enumerate(raw, 1)
    if " " in delimiter:  # `id caption` or `id: caption`, where only the first one counts
        kept = ((n, line.strip()) for n, line in numbered if line.strip()[:1] not in ("", "#"))
        if delimiter == " ":
            return _id_and_caption(dict(kept))
        return {n: f"{line} ".split(delimiter, 1) for n, line in kept}
    try:
        lines = dict(_quoted_lines(raw, delimiter, sample))
    except Unreadable:
        if delimiter != "\t":
            raise
        # Programs write tab-separated text without quoting, so its quotes are the caption's own.
        lines = {n: line.split("\t") for n, line in numbered}
    return {n: c for n, c in lines.items() if "".join(c).strip() and not _is_comment(c)}


def _id_and_caption(lines: dict[int, str]) -> _Lines:
    """A name may have spaces if it is in quotes, or if most lines end it with an extension."""

    def after_the_name(line: str) -> list[str] | None:
        words = re.finditer(r"\.\w{2,5}(?=\s|$)", line[:300])
        end = next((word.end() for word in words if is_file_name(line[: word.end()])), None)
        return [line[:end], line[end:]] if end else None

    named = {n: cells for n, line in lines.items() if (cells := after_the_name(line))}
    if 2 * sum(bool(caption) for _, caption in named.values()) <= len(lines):
        named = {}
    quoted = {n: re.fullmatch(r'"([^"]+)"(\s.*)', line) for n, line in lines.items()}
    named |= {n: list(match.groups()) for n, match in quoted.items() if match}
    return {n: named.get(n) or line.split(None, 1) for n, line in lines.items()}


def _unknown_header(lines: _Lines) -> list[int]:
    """The one or two lines of a header in words that we do not know, such as Datei;Inhalt."""
    top = [[cell.strip() for cell in cells] for cells in islice(lines.values(), _SAMPLE_LINES)]
    sizes = (n for n in (1, 2) if top[n:] and all(_is_above(row, top[n:]) for row in top[:n]))
    return list(islice(lines, next(sizes, 0)))


def _is_above(first: list[str], rest: list[list[str]]) -> bool:
    """Whether a few words stand above file names, or single words above sentences."""
    is_short = all(len(cell.split()) <= 3 and not is_file_name(cell) for cell in first)
    if not is_short or not _are_names(first) or len(first) < 2:
        return False
    for name, *values in zip(first, *rest, strict=False):
        if all(map(is_file_name, values)) and not any(map(str.isdigit, name)):
            return True
    is_one_word = all(" " not in cell and cell[:1] == cell[:1].upper() for cell in first)
    return is_one_word and all(any(len(cell.split()) > 2 for cell in cells) for cells in rest)


def _quoted_lines(
    raw: list[str], delimiter: str, sample: list[str]
) -> Iterator[tuple[int, list[str]]]:
    mark = re.escape(delimiter)
    # A row like `a.mp4, "one, two"`, as opposed to `a.mp4,he says, "hello"`.
    spaced_quote = re.compile(rf'(?:"[^"]*"|[^{mark}"]*)(?:{mark} [^{mark}"]*)*{mark} +"')
    is_spaced = any(map(spaced_quote.match, sample))
    reader = csv.reader(
        (f"{line}\n" for line in raw), delimiter=delimiter, strict=True, skipinitialspace=is_spaced
    )
    # A cell that seems to hold further rows began with a quote that was never closed.
    another_row = re.compile(rf"\n[^\s{mark}]*[\d_.]\w+{mark}\S")
    number = 1
    try:
        for cells in reader:
            if reader.line_num > number and any(
                another_row.search(cell) or "\t" in cell.partition("\n")[2] for cell in cells
            ):
                raise csv.Error
            yield number, cells
            number = reader.line_num + 1
    except csv.Error:
        raise Unreadable(
            f"line {number}: has a quote that is not closed where its cell ends, or a cell far "
            'too long. Put the whole cell in quotes and double those inside it: "a ""big"" dog"'
        ) from None


def _is_comment(cells: list[str]) -> bool:
    first = cells[0].strip()
    return (
        first.startswith("#")
        and not is_file_name(first)
        and (first.startswith("# ") or len(_trimmed(cells)) == 1)
    )


def _without_title(lines: _Lines, delimiter: str) -> _Lines:
    """Drop a title, which is several words in one cell. One word is a clip with no caption."""
    for first, cells in list(lines.items())[:_SAMPLE_LINES]:
        if len(_trimmed(cells)) > 1 or " " not in cells[0].strip() or is_file_name(cells[0]):
            return {n: cells for n, cells in lines.items() if n >= first}
    raise Unreadable(f"has no {delimiter!r} between ids and captions. Set `delimiter` in data.toml")


def _without(lines: _Lines, numbers: list[int]) -> _Lines:
    gone = set(numbers)
    return {n: cells for n, cells in lines.items() if n not in gone} if gone else lines


def _unnamed_fields(lines: _Lines, width: int, delimiter: str, columns: Columns) -> Fields:
    """Tell the columns of a table without a header by what they hold."""
    if columns.model_dump(exclude={"group"}, exclude_none=True):
        return choose_fields({n: f"column {n + 1}" for n in range(width)}, columns)
    down = zip_longest(*lines.values(), fillvalue="")
    values = [list(filter(None, map(str.strip, column))) for column in down]
    filled = [n for n in range(width) if values[n]]
    split = next((n for n in filled if all(map(split_named, values[n]))), None)
    filled = [n for n in filled if n != split]
    worded = [n for n in filled if fmean(" " in value for value in values[n]) > 0.5]
    named = [n for n in filled if fmean(map(is_file_name, values[n])) > 0.5]
    clip = next(iter(named or [n for n in filled if n not in worded] or filled), 0)
    captions = [n for n in filled if n != clip]
    # With commas, a third cell could be the rest of a sentence and not a second caption.
    is_even = delimiter == "\t" or all(
        len(cells) == width and not any(cell.startswith(" ") for cell in cells[2:])
        for cells in lines.values()
    )
    if len(captions) > 1 and not (is_even and set(captions) <= set(worded)):
        number = next(n for n, cells in lines.items() if len(_trimmed(cells)) == width)
        raise Unreadable(
            f"line {number}: has {width} columns, and nothing says which hold captions. Add a "
            "header with id and caption, or set `columns = { id = 1, caption = 2 }` in data.toml"
        )
    return Fields((clip,), tuple(captions), split)


def _trimmed(cells: list[str]) -> list[str]:
    width = len(cells)
    while width and not cells[width - 1].strip():
        width -= 1
    return cells[:width]


def _rejoin_caption(
    cells: list[str], width: int, fields: Fields, delimiter: str, is_longer: bool
) -> list[str]:
    """Cells beyond the header's are the rest of an unquoted caption, if that is the last column."""
    if len(cells) <= width:
        return cells
    # In `a,he runs, then sits,` the spare cell is empty, and only the space gives the comma away.
    is_spaced = [cell.startswith(" ") and bool(cell.strip()) for cell in cells]
    is_cut = any(is_spaced[n + 1] > is_spaced[n] for n in range(width) if n in fields.captions)
    if not (is_longer and is_cut) and len(cells := _trimmed(cells)) <= width:
        return cells
    if fields.captions != (width - 1,) or delimiter == "\t":
        raise Unreadable(
            f"has {len(cells)} cells where the header has {width}. Name every column, and put "
            f"quotes around a caption that holds {delimiter!r}"
        )
    return [*cells[: width - 1], delimiter.join(_trimmed(cells)[width - 1 :])]
