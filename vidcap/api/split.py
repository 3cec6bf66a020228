"""`caption --split`: raw footage into a folder of captioned clips."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Protocol

from vidcap.errors import UsageError
from vidcap.output.files import back_up, require_writable
from vidcap.output.inputs import Source
from vidcap.results import Caption, Failure
from vidcap.runtime.storage import locked, write_text, writing
from vidcap.runtime.terminal import counted, log
from vidcap.runtime.text import read_lines
from vidcap.video.options import Options
from vidcap.video.split.copies import TABLE
from vidcap.video.split.folder import NOTES, RESULTS, Cut, SplitFolder
from vidcap.video.split.job import SplitJob
from vidcap.video.split.plan import MAX_SECONDS, MIN_SECONDS

_SPARED = "spared.txt"  # while a job with --force is unfinished: the cuts that were there before it


class ClipCaptioner(Protocol):
    """What is needed of `Captioner`, whose module imports this one."""

    options: Options

    def load(self) -> object: ...

    def stream(self, videos: Sequence[Source]) -> Iterator[Caption | Failure]: ...


def split_sources(
    sources: Sequence[Source],
    path: Path,
    captioner: ClipCaptioner,
    *,
    min_seconds: float | None = None,
    max_seconds: float | None = None,
    force: bool = False,
) -> Iterator[Caption | Failure]:
    """Yield each clip's result once it is written, those that the folder held, and the failures."""
    shortest, longest = _limits(min_seconds, max_seconds)
    options = captioner.options
    if options.speech_only or options.timeline:
        flag = "--timeline" if options.timeline else "--speech-only"
        raise UsageError(f"--split gives each clip one caption, so it cannot go with {flag}.")
    require_writable(path / TABLE)
    settings = options.identity() | {"min_seconds": f"{shortest:g}", "max_seconds": f"{longest:g}"}
    with locked(path):
        folder = SplitFolder(path, settings)
        own = {folder.video(name).resolve() for cut in folder.cuts.values() for name in cut.clips}
        sources = [source for source in sources if source.path.resolve() not in own]
        if not sources:
            raise UsageError(f"{path}: the videos given are its own clips. Give the footage.")
        job = SplitJob(folder, options, (shortest, longest), force)
        if force:
            captioner.load()  # nothing is deleted for a model that cannot be had
            _make_room(folder, job.cuts_to_replace(sources))
        else:
            folder.require_ours()
        clips = []
        for result in job.run(sources, captioner.stream):
            clips += [result.id] if isinstance(result, Caption) else []
            yield result
        with writing(path):
            (path / NOTES / _SPARED).unlink(missing_ok=True)
        _report(folder, clips, job.left_out, shortest)


def _make_room(folder: SplitFolder, cuts: Sequence[Cut]) -> None:
    """Remove the older cuts. A stopped job that is repeated keeps those that it has made itself."""
    note = folder.path / NOTES / _SPARED
    if note.exists():
        older = set(read_lines(note))
        cuts = [cut for cut in cuts if cut.stem in older or cut.settings != folder.settings]
        if not cuts:
            return
    back_up(folder.path / TABLE)  # a person may have added columns
    if not folder.cuts:
        back_up(folder.path / RESULTS)
    folder.remove(cuts)
    write_text(note, "".join(f"{stem}\n" for stem in folder.cuts))


def _limits(shortest: float | None, longest: float | None) -> tuple[float, float]:
    """A limit that is not given gives way to one that is."""
    if shortest is None:
        shortest = min(MIN_SECONDS, MAX_SECONDS if longest is None else longest)
    if longest is None:
        longest = max(MAX_SECONDS, shortest)
    if not 0 < longest < 1e9:
        raise UsageError(f"--max-seconds must be a number above 0, not {longest:g}.")
    if not 0 <= shortest <= longest:
        raise UsageError(f"--min-seconds must be from 0 to {longest:g}, not {shortest:g}.")
    return shortest, longest


def _report(folder: SplitFolder, clips: list[str], left_out: Counter[str], shortest: float) -> None:
    details = (folder.records[name].fields.get("details", {}) for name in clips)
    repeats = sum(bool(own.get("duplicate_of")) for own in details)
    marked = f", with {counted(repeats, 'near-duplicate')} marked" if repeats else ""
    log.info("%s has %s of these videos%s.", folder.path, counted(len(clips), "clip"), marked)
    kinds = {
        "short": ("shot", f" under {shortest:g} s"),
        "transition": ("transition", ""),
        "blank": ("blank screen", ""),
        "damaged": ("damaged part", ""),
    }
    if notes := [
        counted(left_out[k], noun) + more for k, (noun, more) in kinds.items() if left_out[k]
    ]:
        log.info("Left out: %s.", ", ".join(notes))
    if unused := folder.unused_reviews():
        log.warning(
            "This cut lacks %s whose caption a person corrected. Those captions are kept in %s.",
            *(counted(unused, "clip"), folder.path / NOTES / "reviews.json"),
        )
    if clips:
        page = f"review-{folder.path.resolve().name}.html"
        log.info("To review them: vidcap export %s --output %s", folder.path / RESULTS, page)
