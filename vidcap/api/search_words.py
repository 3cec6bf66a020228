"""What `search` knows of the words in videos: from results of `caption`, and from subtitles."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from vidcap.errors import InputError
from vidcap.output.inputs import Source
from vidcap.output.records import ResultRecord
from vidcap.results import Caption, Failure, Segment
from vidcap.runtime.fingerprint import Digests
from vidcap.runtime.terminal import counted, log
from vidcap.video.search.subtitles import are_descriptions, read_cues, subtitles_beside
from vidcap.video.search.words import Track


def subtitle_tracks(videos: Sequence[Source]) -> tuple[list[Track], list[Failure]]:
    ids = {video.path: video.id for video in videos}
    tracks, failures = [], []
    for video, file in subtitles_beside(ids):
        try:
            cues = read_cues(file)
            kind = "picture" if are_descriptions(cues, video) else "speech"
            tracks.append(Track(ids[video], str(video), kind, cues))
        except InputError as error:
            log.error("%s", error)
            failures.append(Failure(ids[video], str(file), str(error)))
    return tracks, failures


def result_tracks(
    videos: Sequence[Source], records: Sequence[ResultRecord], cache: Path
) -> list[Track]:
    """A result belongs to the video of its digest or, if it has none, to the one at its path."""
    by_digest: dict[str, list[ResultRecord]] = {}
    by_path: dict[str, list[ResultRecord]] = {}
    for record in records:
        if record.digest:
            by_digest.setdefault(record.digest, []).append(record)
        elif place := record.locate():
            by_path.setdefault(os.path.realpath(place), []).append(record)
    digests, tracks, without = Digests(cache / "files"), [], []
    for video in videos:
        own = by_digest.get(digests.of(video.path), []) if by_digest else []
        own = own + by_path.get(os.path.realpath(video.path), [])
        without += [] if own else [video.path]
        tracks += [track for record in own for track in _tracks(video, record)]
    digests.save()
    if without:
        which = f"{counted(len(without), 'video')}, such as " if len(without) > 1 else ""
        log.warning("--results has nothing for %s%s, or for this version of it.", which, without[0])
    elif not tracks:
        log.warning("--results holds no speech and no text. Caption with --speech or --ocr.")
    return tracks


def _tracks(video: Source, record: ResultRecord) -> Iterator[Track]:
    result = record.result
    if not isinstance(result, Caption):
        return
    whole = Segment(0, result.duration, "", on_screen=result.on_screen)
    lines = [
        Segment(part.start, part.end, line)
        for part in result.segments or [whole]
        for line in part.on_screen or filter(None, [part.heading])
    ]
    for kind, cues in (("speech", result.speech), ("text", lines)):
        if cues:
            yield Track(video.id, str(video.path), kind, cues)
