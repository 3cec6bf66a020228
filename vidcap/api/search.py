"""`search`: the videos and takes that fit a query, and the moments in each."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from vidcap.errors import UsageError
from vidcap.output.inputs import (
    MOTION_EXTENSIONS,
    SUBTITLE_EXTENSIONS,
    VIDEO_EXTENSIONS,
    Source,
    find_inputs,
)
from vidcap.results import Failure, Match
from vidcap.runtime.storage import optional_path
from vidcap.runtime.terminal import counted, log

AnyPath = str | PathLike[str]

_FURTHER_MOMENTS = 4
_ARRAYS = (".npy", ".npz", ".pkl", ".pt")  # among videos, these are more often features than takes


def search(
    query: str,
    videos: AnyPath | Sequence[AnyPath] = (),
    *,
    top: int = 10,
    min_score: float | None = None,
    results: AnyPath | Sequence[AnyPath] = (),
    encoder: AnyPath = "siglip2",
    cache: AnyPath | None = None,
    files_from: AnyPath | None = None,
    exclude: str | Sequence[str] = (),
    fps: float | None = None,
    joint_map: AnyPath | None = None,
    layout: str | None = None,
    device: str = "auto",
) -> list[Match]:
    """The `top` videos and takes among these files and folders that fit `query`, best first.

    Pictures are searched, and so are subtitles beside a video and the speech and text in `results`
    of `caption`. A query in double quotes is a phrase, and is looked for in the words alone.

    The first search reads every video into the feature cache under `cache`, by default `.vidcap`.
    Later ones read only what is new or changed. A file that cannot be read is logged as an error
    and left out. The text model stays in memory for the next call.
    """
    matches, _ = search_with_failures(
        query,
        _as_paths(videos),
        top=top,
        min_score=min_score,
        results=_as_paths(results),
        encoder=str(encoder),
        cache=optional_path(cache),
        files_from=optional_path(files_from),
        exclude=exclude,
        device=device,
        fps=fps,
        joint_map=joint_map,
        layout=layout,
    )
    return matches


def search_with_failures(
    query: str,
    paths: Sequence[Path],
    *,
    top: int,
    min_score: float | None,
    results: Sequence[Path],
    encoder: str,
    cache: Path | None,
    files_from: Path | None,
    exclude: str | Sequence[str],
    device: str,
    **motion: Any,
) -> tuple[list[Match], list[Failure]]:
    """Each kind of search imports what it needs, so that one without pictures starts quickly."""
    if not query.strip(' \t\n"'):
        raise UsageError('The query is empty. Describe what to find, as in "a dog on a beach".')
    if top < 1:
        raise UsageError(f"--top must be 1 or more, not {top}.")
    records = _records(results)
    if results and not (paths or files_from):
        paths = [record.locate() or record.place for record in records]
    extensions = VIDEO_EXTENSIONS | MOTION_EXTENSIONS
    sources = find_inputs(
        paths, extensions, files_from=files_from, exclude=exclude, companions=SUBTITLE_EXTENSIONS
    )
    videos, takes = _by_kind(sources, paths)
    common: dict[str, Any] = {"top": top, "min_score": min_score, "device": device}

    matches: list[Match] = []
    failures: list[Failure] = []
    if takes:
        from vidcap.api.search_motion import is_take, search_takes

        matches, failures = search_takes(query, takes, cache=cache, **common, **motion)
        videos = [] if is_take(query) else videos
    if videos:
        folder = cache or Path(".vidcap")
        moments, failed = _in_videos(query, videos, records, encoder, folder, common)
        matches, failures = matches + _by_video(moments), failures + failed
    if not matches:
        searched = counted(len(videos) + len(takes), "file")
        log.info("Nothing in %s fits. Try other words, or --min-score 0 without quotes.", searched)
    matches.sort(key=lambda match: (-match.score, -len(match.moments or ())))
    return matches[:top], failures


def _by_kind(sources: Sequence[Source], given: Sequence[Path]) -> tuple[list[Source], list[Source]]:
    """The videos, and the takes."""
    acclaim = {s.path.parent for s in sources if s.path.suffix.lower() == ".amc"}
    videos, takes, arrays = [], [], []
    for source in sources:
        suffix = source.path.suffix.lower()
        if suffix in _ARRAYS and source.path not in given:
            arrays.append(source)
        elif suffix in MOTION_EXTENSIONS or suffix in _ARRAYS:
            takes.append(source)
        elif suffix != ".asf" or source.path.parent not in acclaim:  # there it is a skeleton
            videos.append(source)
    if videos and arrays:
        log.info("Passed over %s among the videos. Name any takes.", counted(len(arrays), "array"))
    return videos, takes if videos else takes + arrays


def _records(files: Sequence[Path]) -> list[Any]:
    if not files:
        return []
    from vidcap.output.reader import read_results

    return [record for file in files for record in read_results(file) if not record.is_failure]


def _in_videos(
    query: str,
    videos: Sequence[Source],
    records: Sequence[Any],
    encoder: str,
    cache: Path,
    common: dict[str, Any],
) -> tuple[list[Match], list[Failure]]:
    from vidcap.api.search_words import result_tracks, subtitle_tracks
    from vidcap.video.search.words import find_words, is_quoted

    tracks, failures = subtitle_tracks(videos)
    tracks += result_tracks(videos, records, cache) if records else []
    moments = [m for m in find_words(query, tracks) if m.score >= (common["min_score"] or 0)]
    if is_quoted(query) and any(track.kind != "picture" for track in tracks):
        return moments, failures
    from vidcap.api.search_pictures import search_pictures

    seen, failed = search_pictures(query, videos, encoder=encoder, cache=cache, **common)
    return moments + seen, failures + failed


def _by_video(moments: Iterable[Match]) -> list[Match]:
    """Each video's best moment, with the next best in order of time. None is given twice."""
    kept: dict[str, list[Match]] = {}
    for moment in sorted(
        moments, key=lambda moment: (-moment.score, moment.start, moment.matched == "picture")
    ):
        own = kept.setdefault(moment.id, [])
        if len(own) <= _FURTHER_MOMENTS and not any(_repeats(moment, other) for other in own):
            own.append(moment)
    return [
        replace(best, moments=tuple(sorted(rest, key=lambda moment: moment.start)) or None)
        for best, *rest in kept.values()
    ]


def _repeats(moment: Match, other: Match) -> bool:
    """As where a result and its subtitles hold the same speech."""
    is_near = moment.start < other.end + 1 and other.start < moment.end + 1
    return is_near and _kind(moment) == _kind(other)


def _kind(moment: Match) -> str | None:
    """The words that `caption` wrote of a picture quote the screen's text."""
    return "text" if moment.matched == "picture" and moment.text else moment.matched


def _as_paths(given: AnyPath | Sequence[AnyPath]) -> list[Path]:
    return [*map(Path, [given] if isinstance(given, str | PathLike) else given)]
