"""From the rows of a caption file to its clips, as references or as predictions."""

import math
import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path

from vidcap.corpus.caption_files import file_rows, paired_rows
from vidcap.corpus.caption_folders import folder_rows
from vidcap.corpus.config import CaptionFormat, PredictionColumns
from vidcap.corpus.ids import Resolver
from vidcap.corpus.rows import Captioned, Row, is_file_name
from vidcap.corpus.splits import require_split
from vidcap.corpus.summary_rows import has_words
from vidcap.errors import InputError
from vidcap.output.inputs import without_extension
from vidcap.results import Span
from vidcap.runtime.terminal import counted, log

_NUMBERS = re.compile(r"(?:\d[\d.,: ]*)?")
_DETECT = CaptionFormat()
_PREDICTIONS = CaptionFormat(columns=PredictionColumns())
_ROUNDING_SECONDS = 0.75  # how far rounding both ends to whole seconds can move a span


def read_rows(
    path: Path,
    form: CaptionFormat = _DETECT,
    is_clip: Callable[[Row], bool] = lambda row: row.doubt == "name",
) -> list[Row]:
    """Every row of a caption file, or of a folder of them, with its id as it is written.

    `is_clip` is asked about each row that seems to be a note or a header.
    """
    rows = _without_notes(path, _every_row(path, form), is_clip)
    if path.is_dir():
        return rows
    texts = [row.text for row in rows if row.text]
    if texts and all(_NUMBERS.fullmatch(t) or (" " not in t and is_file_name(t)) for t in texts):
        raise InputError(
            path,
            "has numbers or file names where captions should be. Name their column `caption`, or "
            "set `columns` in data.toml.",
        )
    return rows


def _every_row(path: Path, form: CaptionFormat) -> list[Row]:
    if path.is_dir():
        return folder_rows(path, form)
    return paired_rows(path, form) or file_rows(path, form)


def _without_notes(path: Path, rows: list[Row], is_clip: Callable[[Row], bool]) -> list[Row]:
    if not any(row.doubt for row in rows):
        return rows
    sure = {row.id: row.id for row in rows if not row.doubt}
    named = Resolver(sure)

    def is_note(row: Row) -> bool:
        if not has_words(row.text):
            return True
        # Beside the rows of total.mp4, one of `Total` is not that clip's.
        return row.id not in sure if named.find(row.id) else not is_clip(row)

    if notes := dict.fromkeys(row for row in rows if row.doubt and is_note(row)):
        first, count = next(iter(notes)), counted(len({row.id for row in notes}), "row")
        log.info(
            "%s: left out %s of totals, notes or headers, such as '%s, %s'.",
            *(path, count, first.id[:40], first.text[:40]),
        )
    return [row for row in rows if not (row.doubt and row in notes)]


def _is_predicted(path: Path, predictions: Sequence[Path]) -> Callable[[Row], bool]:
    """Whether a doubtful row of references is a clip, as told by the predictions for it."""

    @cache
    def said() -> tuple[Resolver, list[Row]]:
        rows = [row for file in predictions for row in _every_row(file, _PREDICTIONS)]
        return Resolver({row.id: row.id for row in rows}), rows

    def is_clip(row: Row) -> bool:
        names, rows = said()
        fits = names.find(row.id)
        theirs = [other for other in rows if other.id in fits]
        texts = {other.text for other in theirs if has_words(other.text)}
        if any(not other.doubt for other in theirs):
            return True
        if row.doubt == "name" and (theirs or row.split or not predictions):
            return True
        # Leaving out a clip that got no prediction would raise the score.
        if row.doubt == "name" or (row.doubt == "note" and texts - {row.text}):
            raise InputError(
                path,
                f"has a row for '{row.id}', which could be a clip or a note. Write a clip's name "
                "with its extension, or delete a note.",
            )
        return False

    return is_clip


def has_segments(rows: Iterable[Row]) -> bool:
    """Whether any video has captions for more than one stretch of time."""
    spans = {(row.id, row.span) for row in rows if row.text}
    return len(spans) > len({video for video, _ in spans})


def clip_ids(rows: Iterable[Row], cut: bool) -> Iterator[str]:
    """Each row's clip. With `cut`, a video's spans are `video#0`, `video#1` and so on."""
    numbers: dict[str, dict[Span, int]] = defaultdict(dict)
    for row in rows:
        if cut and row.span:
            spans = numbers[row.id]
            number = spans.setdefault(row.span, len(spans)) if row.number is None else row.number
            yield f"{row.id}#{number}"
        else:
            yield row.id


def group_rows(rows: list[Row], cut: bool) -> list[Captioned]:
    """The clips that have captions, in the file's order. A span without any keeps its number."""
    clips: dict[str, Captioned] = {}
    for clip, row in zip(clip_ids(rows, cut), rows, strict=True):
        if row.text and clip in clips:
            clips[clip].captions.append(row.text)
        elif row.text:
            clips[clip] = Captioned(clip, row.id, row.span if cut else None, [row.text], row.file)
    return list(clips.values())


def read_clips(
    path: Path, split: str | None = None, predictions: Sequence[Path] = ()
) -> list[Captioned]:
    """The clips of a references file. Where videos have several timed captions, each is a clip."""
    rows = read_rows(path, is_clip=_is_predicted(path, predictions))
    rows = _without_extensions([row for row in rows if not row.is_rejected])
    cut, split = has_segments(rows), None if split is None else require_split(split)
    ids = list(clip_ids(rows, cut))
    chosen = {clip for clip, row in zip(ids, rows, strict=True) if split in (None, row.split)}
    if split and not any(row.split for row in rows):
        log.warning("%s names no splits, so all of its clips are used.", path)
        chosen = set(ids)
    clips = [clip for clip in group_rows(rows, cut) if clip.id in chosen]
    if not clips:
        raise InputError(path, f"holds no captions{f' in its {split} split' if split else ''}.")
    if blank := sorted(chosen - {clip.id for clip in clips}):
        log.warning("%s: no caption for %s, such as %s.", path, counted(len(blank), "id"), blank[0])
    return clips


def read_references(path: Path, split: str | None = None) -> dict[str, list[str]]:
    return {clip.id: clip.captions for clip in read_clips(path, split)}


def read_predictions(path: Path, references: Iterable[Captioned] = ()) -> list[tuple[str, str]]:
    """Every id and caption in the file's order, spelt as the references spell their ids.

    A caption with times goes to the reference that has those times, since the two files need not
    list the same segments in the same order. Times that fit none give an id that matches none.
    """
    by_name, by_file = defaultdict(list), {}
    for clip in references:
        for name in {clip.id, clip.video}:
            by_name[name].append(clip)
        if clip.file:
            by_file[clip.file] = clip.video
    names, files = (Resolver({name: name for name in known}) for known in (by_name, by_file))
    rows = read_rows(path, _PREDICTIONS, lambda row: bool(names.find(row.id) or files.find(row.id)))
    # A rejected caption is still the model's answer for a clip that has references.
    rows = [row for row in rows if not row.is_rejected or names.find(row.id)]
    rows = _without_extensions(rows, keep=by_name)
    found = names.find_all(row.id for row in rows)
    for row in rows:  # either side may have a file's name beside a number
        if not found[row.id] or row.file:
            file = files.only(row.file or row.id)
            video = by_file[file] if file else row.file and names.only(row.file)
            found[row.id] = [video] if video else found[row.id]
    # Two names that fit one reference, such as `a/x` and `x`, may well be two different clips.
    claims = Counter(name for fits in found.values() for name in fits)
    known = {name: to[0] for name, to in found.items() if len(to) == 1 and claims[to[0]] == 1}
    rows = [row._replace(id=known.get(row.id, row.id)) for row in rows]
    timed = {
        name: sorted((clip.span, clip.id) for clip in by_name[name] if clip.span)
        for name in {row.id for row in rows if row.span}
    }
    ids = clip_ids(rows, has_segments(rows))
    return [
        (_nearest(row, clip, timed.get(row.id, [])), row.text)
        for clip, row in zip(ids, rows, strict=True)
    ]


def _nearest(row: Row, by_order: str, spans: list[tuple[Span, str]]) -> str:
    """The clip with the row's times, among sorted `spans`. If several have, the order decides."""
    if row.span is None or not spans:
        return by_order
    start, end = row.span
    low = bisect_left(spans, start - _ROUNDING_SECONDS, key=lambda item: item[0][0])
    high = bisect_right(spans, start + _ROUNDING_SECONDS, key=lambda item: item[0][0])
    gaps = [(math.dist(row.span, span), clip != by_order, clip) for span, clip in spans[low:high]]
    gap, _, nearest = min(gaps, default=(math.inf, True, ""))
    return nearest if gap <= _ROUNDING_SECONDS else f"{row.id}@{start:g}-{end:g}"


def _without_extensions(rows: list[Row], keep: Container[str] = ()) -> list[Row]:
    """As with files, `a.mp4` and `a.avi` keep their extensions, and a lone `b.mp4` is `b`."""
    stems = {clip: without_extension(clip) for clip in {row.id for row in rows} if clip not in keep}
    spellings = Counter(stem for clip, stem in stems.items() if stem != clip)
    short = {clip: stem for clip, stem in stems.items() if stem != clip and spellings[stem] == 1}
    return [row._replace(id=short[row.id]) if row.id in short else row for row in rows]
