"""Motion files in, captions with timed words out."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

import numpy as np

from vidcap.corpus.dataset import Clip
from vidcap.corpus.inputs import MOTION_EXTENSIONS, Source, find_inputs
from vidcap.devices import resolve_device
from vidcap.errors import InputError, UsageError
from vidcap.features.fingerprint import fingerprint
from vidcap.media.motion import JointMap, Motion, read_joint_map, read_motions
from vidcap.media.motion.recording import FPS_RANGE
from vidcap.media.motion.skeleton import FPS
from vidcap.methods.sync import Sync
from vidcap.methods.sync_inputs import cut_motion
from vidcap.methods.sync_narrator import Phrase
from vidcap.methods.table import reads_motion
from vidcap.metrics.timing import WINDOW_FRAMES
from vidcap.metrics.tokenizer import detokenize
from vidcap.results import Alignment, Failure, MotionSegment, Word
from vidcap.runs.record import Record
from vidcap.runs.run import WEIGHTS_FILE, load_run
from vidcap.terminal import log

STARTER = Path(__file__).parents[1] / "starter"
STARTER_NAME = "starter"

AnyPath = str | PathLike[str]


@dataclass(frozen=True)
class Aligned:
    """A result, and what a picture of it needs."""

    result: Alignment
    joints: np.ndarray  # on the canonical skeleton
    attention: list[tuple[int, np.ndarray]]  # of each word: a frame, and the weights from there on


class Aligner:
    """A loaded motion model, and how to read the files that it is given."""

    def __init__(
        self,
        model: AnyPath | None = None,
        *,
        fps: float | None = None,
        joint_map: AnyPath | None = None,
        device: str = "auto",
    ) -> None:
        if fps is not None and not FPS_RANGE[0] <= fps <= FPS_RANGE[1]:
            raise UsageError(f"--fps must be {FPS_RANGE[0]:g} to {FPS_RANGE[1]:g}, not {fps:g}.")
        self._fps = fps
        self._joint_map = read_joint_map(Path(joint_map)) if joint_map else JointMap()
        self.name = STARTER_NAME if model is None else str(model)
        is_starter = self.name == STARTER_NAME and not Path(self.name).exists()
        folder = STARTER if model is None or is_starter else Path(model)
        if not reads_motion(Record.read(folder).method):
            raise UsageError(
                f"{folder}: captions video, not motion. Use it with `vidcap caption`, or train "
                "one with --method sync."
            )
        method = load_run(folder, resolve_device(device)).method
        assert isinstance(method, Sync)
        self._method = method
        # What decides the results, so that one output file never mixes two kinds.
        self.identity = {"model": f"weights {fingerprint([folder / WEIGHTS_FILE])}"}
        if fps:
            self.identity["fps"] = f"{fps:g}"
        if joint_map:
            self.identity["joint_map"] = fingerprint([Path(joint_map)])
        if folder == STARTER:
            log.info(
                "Using the starter model (CC BY-NC 4.0), which knows only how a person walks, "
                "runs, turns, stands, bows, and raises or waves the hands."
            )
        else:
            log.info("Using the model %s.", self.name)

    def align_files(self, sources: Iterable[Source]) -> Iterator[Aligned | Failure]:
        """A result for each motion. Those of a file that holds several are `id#0`, `id#1`, ..."""
        for source in sources:
            try:
                motions = read_motions(source.path, fps=self._fps, joint_map=self._joint_map)
            except InputError as error:
                yield Failure(source.id, str(source.path), str(error))
                continue
            self._tell_of_rate(source.path, motions[0])
            for number, motion in enumerate(motions):
                name = f"{source.id}#{number}" if len(motions) > 1 else source.id
                yield self.align_motion(Source(name, source.path), motion)

    def align_clip(self, clip: Clip) -> Aligned:
        """A clip of a data set, which may be one stretch of its file."""
        motion = read_motions(clip.path, fps=self._fps, joint_map=self._joint_map)[0]
        joints = cut_motion(clip, motion)
        frame_count = round(len(joints) * motion.fps / FPS) if clip.span else motion.frame_count
        stretch = replace(motion, joints=joints, frame_count=frame_count)
        return self.align_motion(Source(clip.id, clip.path), stretch)

    def align_motion(self, source: Source, motion: Motion) -> Aligned:
        (story,) = self._method.narrate([motion.joints])
        is_familiar = self._method.is_familiar(motion.joints)
        if not is_familiar:
            log.warning(
                "%s: has poses unlike all that the model knows, so its caption is only a guess.",
                source.id,
            )
        segments = _segments(story, motion)
        reach = self._method.settings.cross_window or WINDOW_FRAMES
        result = Alignment(
            id=source.id,
            path=str(source.path),
            caption=" ".join(segment.text for segment in segments),
            fps=motion.fps,
            model=self.name,
            familiar=is_familiar,
            words=tuple(_words(story, segments, reach / FPS)),
            segments=segments,
        )
        attention = [(t.first_frame, t.attention) for phrase in story for t in phrase.tokens]
        return Aligned(result, motion.joints, attention)

    def _tell_of_rate(self, path: Path, motion: Motion) -> None:
        if motion.fps_is_assumed:
            log.info("%s: states no frame rate; assuming %g fps. --fps sets it.", path, motion.fps)
        elif self._fps not in (None, motion.fps):
            log.warning("%s: states %g fps itself, so --fps is not used.", path, motion.fps)


def align(
    motions: AnyPath | Iterable[AnyPath],
    *,
    model: AnyPath | None = None,
    fps: float | None = None,
    joint_map: AnyPath | None = None,
    device: str = "auto",
) -> list[Alignment | Failure]:
    """Caption the motions in files or folders, and time each word and each action's phrase.

    `model` is a run of the method sync; without it, the starter model is used. `fps` is for files
    that state no frame rate. A file that cannot be used gives a `Failure` in its place.
    """
    paths = [motions] if isinstance(motions, str | PathLike) else motions
    sources = find_inputs([Path(path) for path in paths], MOTION_EXTENSIONS)
    aligner = Aligner(model, fps=fps, joint_map=joint_map, device=device)
    return [
        outcome if isinstance(outcome, Failure) else outcome.result
        for outcome in aligner.align_files(sources)
    ]


def _segments(story: Sequence[Phrase], motion: Motion) -> tuple[MotionSegment, ...]:
    """The phrases in the file's own frames. Each ends on the frame where the next begins."""
    starts = [min(round(p.start * motion.fps / FPS), motion.frame_count) for p in story]
    return tuple(
        MotionSegment(
            round(start / motion.fps, 3),
            round(end / motion.fps, 3),
            start,
            end,
            detokenize(phrase.words),
        )
        for phrase, start, end in zip(story, starts, [*starts[1:], motion.frame_count], strict=True)
    )


def _words(
    story: Sequence[Phrase], segments: Sequence[MotionSegment], reach_seconds: float
) -> Iterator[Word]:
    """Each word's window of attention, kept in order and within its own phrase."""
    for phrase, segment in zip(story, segments, strict=True):
        peak = segment.start
        for token in phrase.tokens:
            peak = min(max(peak, token.centre / FPS), segment.end)
            start = max(peak - reach_seconds, segment.start)
            end = min(peak + reach_seconds, segment.end)
            yield Word(token.text, round(start, 3), round(end, 3), round(peak, 3))
