"""Motion files and arrays in, captions with timed words out."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from vidcap.api.aligner import load_captioner
from vidcap.api.keywords import share_of, takes, without_share_of
from vidcap.errors import InputError, UsageError, VidcapError, first_line
from vidcap.motion.align import Aligned, in_view
from vidcap.motion.body import FPS
from vidcap.motion.files import Motion, each_motion, read_motions
from vidcap.motion.options import AlignOptions
from vidcap.motion.split import ClipFolder
from vidcap.output.files import require_ours
from vidcap.output.inputs import MOTION_EXTENSIONS, Source
from vidcap.output.job import Job, collect
from vidcap.results import Alignment, Failure
from vidcap.runtime.storage import optional_path
from vidcap.runtime.terminal import counted, log

if TYPE_CHECKING:
    from vidcap.corpus.dataset import Clip

AnyPath = str | PathLike[str]


class Aligner:
    """A loaded motion model, and how to read the files that it is given."""

    def __init__(self, options: AlignOptions, force: bool = False) -> None:
        self.options, self._reading = options, options.reading()
        self._clips = None if options.split is None else ClipFolder(Path(options.split), force)
        self._captioner = load_captioner(options.model, options.device)
        self._told: set[str] = set()
        self.identity = self._captioner.identity | options.identity()

    def align_files(self, sources: Iterable[Source]) -> Iterator[Aligned | Failure]:
        """A result for each motion. Those of a file that holds several are `id#0`, `id#1`, ..."""
        for source in sources:
            yield from self._align_all(source, source.path)

    def align_array(self, array: np.ndarray, name: str) -> Iterator[Aligned | Failure]:
        return self._align_all(Source(name, Path(name)), array)

    def align_clip(self, clip: "Clip") -> Aligned:
        """A clip of a data set, which may be one stretch of its file."""
        from vidcap.methods.common.motion import cut_motion

        motion = read_motions(clip.path, **self._reading)[0]
        joints = cut_motion(clip, motion)
        frame_count = round(len(joints) * motion.fps / FPS) if clip.span else motion.frame_count
        stretch = replace(motion, joints=joints, frame_count=frame_count)
        return self._captioner.align(Source(clip.id, clip.path), stretch)

    def _align_all(self, source: Source, content: Path | np.ndarray) -> Iterator[Aligned | Failure]:
        try:
            motions = each_motion(content, source.id, **self._reading)
            takes = [motion.take for motion in motions if isinstance(motion, Motion)]
            if self._clips and self._reading["take"] is None and len(takes) == len(motions):
                self._clips.clear_lost_takes(source, takes)
        except Exception as error:
            yield _failure(source, error)
            return
        for number, motion in enumerate(motions):
            one = Source(f"{source.id}#{number}", source.path) if len(motions) > 1 else source
            if isinstance(motion, InputError):
                yield _failure(one, motion)
                continue
            self._tell_of_reading(source.path, motion, is_first=number == 0)
            try:
                aligned = self._align(one, motion)
                if self._clips:
                    is_one_of_many = len(motions) > 1 or self._reading["take"] is not None
                    self._clips.write(aligned.result, motion, named=is_one_of_many)
            except Exception as error:
                yield _failure(one, error)
            else:
                yield aligned

    def _align(self, source: Source, motion: Motion) -> Aligned:
        seen, first_frame = in_view(motion)
        aligned = self._captioner.align(source, seen, self.options.text)
        if seen is not motion:
            first = round(first_frame * FPS / motion.fps)
            attention = [(first + frame, weights) for frame, weights in aligned.attention]
            result = _delayed(aligned.result, first_frame)
            aligned = replace(aligned, result=result, joints=motion.joints, attention=attention)
        result = replace(
            aligned.result, take=motion.take, fps_assumed=motion.fps_is_assumed or None
        )
        return replace(aligned, result=result)

    def _tell_of_reading(self, path: Path, motion: Motion, is_first: bool) -> None:
        """Which joints were taken, once for each rig, and the rate if it is in doubt."""
        if motion.recording and motion.recording.choice not in self._told:
            self._told.add(motion.recording.choice)
            log.info("%s: %s.", path, motion.recording.choice)
        if is_first and motion.fps_is_assumed:
            log.info("%s: states no frame rate; assuming %g fps. --fps sets it.", path, motion.fps)
        elif is_first and self._reading["fps"] not in (None, motion.fps):
            log.warning("%s: states %g fps itself, so --fps is not used.", path, motion.fps)


@takes(AlignOptions, Job)
def align(
    motions: AnyPath | np.ndarray | Iterable[AnyPath | np.ndarray],
    *,
    plot: AnyPath | None = None,
    max_failures: int | None = None,
    **options: Any,
) -> list[Alignment | Failure]:
    """Caption the motions in files, folders or NumPy arrays, and time each word and each action.

    `model` is a run of the method actions or sync, or by default the starter. `fps` is for inputs
    that state no frame rate, and `layout` names the order of an array's joints. `take` chooses one
    take of a file, by its name or its number. With `text`, your own caption is timed instead of a
    new one. `split` is a folder that gets each segment as a BVH file. The other arguments
    are the flags of `vidcap align`, and work as in `caption`.

    An array may have any shape that a .npy file may, such as (frames, joints, 3). Its id is
    `array`, or `array-0`, `array-1`, ... among several, and its result follows those of any files.
    An input that cannot be used gives a `Failure` in its place.
    """
    inputs = [motions] if isinstance(motions, str | PathLike | np.ndarray) else list(motions)
    arrays = [item for item in inputs if isinstance(item, np.ndarray)]
    paths = [Path(item) for item in inputs if isinstance(item, str | PathLike)]
    if len(arrays) + len(paths) < len(inputs):
        raise UsageError("align takes paths and NumPy arrays. Convert others with numpy.asarray.")
    flags = share_of(Job, options)
    if arrays and (plot or any(map(flags.get, ("format", "output", "sidecar")))):
        raise UsageError("Only the results of files can be written or drawn. Save the array first.")
    aligner = Aligner(AlignOptions(**without_share_of(Job, options)), flags.get("force", False))
    results: list[Alignment | Failure] = []
    if paths or flags.get("files_from") or not arrays:
        results += run_job(Job(paths, MOTION_EXTENSIONS, **flags), aligner, optional_path(plot))
    for number, array in enumerate(arrays):
        results += _results(
            aligner.align_array(array, f"array-{number}" if arrays[1:] else "array")
        )
    return collect(results, max_failures)


def run_job(job: Job, aligner: Aligner, plot: Path | None) -> Iterator[Any]:
    """Yield each result once it is written."""
    if split := optional_path(aligner.options.split):
        job.sources = _without_earlier_clips(job.sources, split, named=set(job.given))
    if plot:
        from vidcap.motion.plot import require_plot_format, write_plot

        require_plot_format(plot)
        if len(job.sources) != 1:
            raise UsageError(f"--plot draws one file, and {len(job.sources)} were given.")
        require_ours(plot, force=job.force)

    hashes: dict[str, str] = {}  # of the takes in hand, by which a review finds its own again

    def hashed(one: Aligned | Failure) -> Aligned | Failure:
        if isinstance(one, Aligned):
            hashes[one.result.id] = hashlib.sha256(one.joints.tobytes()).hexdigest()[:32]
        return one

    def work(sources: Sequence[Source]) -> Iterator[list[Alignment | Failure]]:
        for source in sources:
            hashes.clear()
            outcomes = map(hashed, aligner.align_files([source]))
            drawn = [*outcomes] if plot else []
            yield _results(drawn or outcomes)
            for one in drawn:
                if plot and isinstance(one, Aligned):
                    number = one.result.id.removeprefix(source.id).replace("#", "-")
                    picture = plot.with_stem(plot.stem + number)
                    require_ours(picture, force=job.force)
                    write_plot(picture, one.result, one.joints, one.attention)
                    log.info("Drew %s.", picture)

    return job.run(
        work,
        aligner.identity,
        "Aligning",
        "files",
        redo=bool(plot or split),
        looks=lambda result: hashes.get(result.id),
    )


def _results(outcomes: Iterable[Aligned | Failure]) -> list[Alignment | Failure]:
    return [outcome if isinstance(outcome, Failure) else outcome.result for outcome in outcomes]


def _without_earlier_clips(sources: list[Source], folder: Path, named: set[Path]) -> list[Source]:
    """Leave out what --split wrote for these same takes, unless it was named itself."""
    stems = {folder.resolve() / source.id for source in sources}

    def is_clip(path: Path) -> bool:
        match = re.fullmatch(r"(.+?)(#.+)?_\d{2,}_[^\W\d]+\.bvh", path.name)
        return match is not None and path.resolve().with_name(match[1]) in stems

    kept = [source for source in sources if source.path in named or not is_clip(source.path)]
    if len(kept) < len(sources):
        log.info("Skipping %s of an earlier --split.", counted(len(sources) - len(kept), "clip"))
    return kept


def _failure(source: Source, error: Exception) -> Failure:
    """Any error in one input costs only that input. One in the call or the output ends the job."""
    if isinstance(error, MemoryError):
        error = InputError(source.path, "needs more memory than there is. Split it.")
    elif not isinstance(error, VidcapError):
        log.debug("%s failed.", source.path, exc_info=error)
        cause = first_line(error)
        error = InputError(source.path, f"unexpected {type(error).__name__}: {cause}")
    elif not isinstance(error, InputError):
        raise error
    return Failure(source.id, str(source.path), str(error))


def _delayed(result: Alignment, frames: int) -> Alignment:
    def later(seconds: float) -> float:
        return round(seconds + frames / result.fps, 3)

    segments = tuple(
        replace(
            segment,
            start=later(segment.start),
            end=later(segment.end),
            start_frame=segment.start_frame + frames,
            end_frame=segment.end_frame + frames,
        )
        for segment in result.segments
    )
    words = tuple(
        replace(word, start=later(word.start), end=later(word.end), peak=later(word.peak))
        for word in result.words
    )
    return replace(result, segments=segments, words=words)
