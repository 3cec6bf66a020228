"""What the motion methods share. Motions are kept in memory: an hour of them takes 6 MB."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import asdict
from functools import lru_cache
from pathlib import Path

import numpy as np

from vidcap.corpus.dataset import Clip
from vidcap.errors import InputError, UsageError
from vidcap.methods.common.method import Decoded, Inputs, Method, Request, S
from vidcap.metrics.timing import TimedCaption, evaluate_timings
from vidcap.motion.body import FPS, JOINTS, placed
from vidcap.motion.files import Motion, read_joint_map, read_motions
from vidcap.motion.story import Phrase, Story
from vidcap.results import Evaluation, Failure
from vidcap.runtime.terminal import counted, log, progress


class MotionMethod(Method[S]):
    """A method that times what it says."""

    @abstractmethod
    def tell(self, motions: Sequence[np.ndarray]) -> list[Story]:
        """Caption motions on the canonical skeleton."""

    @abstractmethod
    def time_phrases(self, joints: np.ndarray, phrases: list[list[str]]) -> list[Phrase]:
        """Forced alignment: find given phrases in a motion, in their order."""

    @abstractmethod
    def is_familiar(self, joints: np.ndarray) -> bool:
        """Whether its poses are like those of the training clips."""

    def decode(self, inputs: Sequence[np.ndarray]) -> list[Decoded]:
        decoded = []
        for joints, story in zip(inputs, self.tell(inputs), strict=True):
            tokens = [token for phrase in story.segments for token in phrase.tokens]
            timed = TimedCaption(
                tokens=[token.text for token in tokens],
                centres=[token.centre for token in tokens],
                edges=[0.0, *(phrase.end for phrase in story.segments)],
                length=len(joints),
            )
            decoded.append(Decoded(story.text, {"timing": asdict(timed)}))
        return decoded

    def measure(self, clips: Sequence[Clip], decoded: Sequence[Decoded]) -> Evaluation | None:
        timed = [
            (TimedCaption(**caption.details["timing"]), clip.timings)
            for clip, caption in zip(clips, decoded, strict=True)
            if clip.timings
        ]
        if not timed:
            return None
        return evaluate_timings([pair[0] for pair in timed], [pair[1] for pair in timed], FPS)


def open_motions(request: Request, max_seconds: float | None = None) -> Inputs:
    """Training clips longer than `max_seconds` fail: a caption cannot be cut along with one."""
    dataset = request.dataset
    if dataset.kind != "motions":
        raise UsageError(
            f"This method captions motion, and the data set '{dataset.name}' has "
            f"{dataset.kind}. Name one with `motions` in data.toml, or demo-motion."
        )
    joint_map = read_joint_map(dataset.config.joint_map) if dataset.config.joint_map else None
    assumed = set()

    @lru_cache(maxsize=8)
    def read(path: Path) -> Motion:
        motion, *others = read_motions(
            path, fps=dataset.config.fps, joint_map=joint_map, layout=dataset.config.layout
        )
        if others:
            raise InputError(path, f"holds {len(others) + 1} motions. A data set needs one a file.")
        if motion.fps_is_assumed:
            assumed.add(f"{motion.fps:g}")
        return motion

    joints, failures = {}, []
    with progress("Reading motions", len(request.clips)) as advance:
        for clip in request.clips:
            is_trained_on = request.is_training and clip.split == "train"
            try:
                joints[clip.id] = cut_motion(
                    clip, read(clip.path), max_seconds if is_trained_on else None
                )
            except InputError as error:
                log.error("%s", error)
                failures.append(Failure(clip.id, str(clip.path), str(error)))
            advance(1)
    if assumed:
        log.info(
            "%s: its files state no frame rate; assuming %s a second. Set `fps` in data.toml.",
            *(dataset.name, " or ".join(sorted(assumed))),
        )
    clips = [clip for clip in request.clips if clip.id in joints]
    input_spec = {"skeleton": counted(len(JOINTS), "joint"), "fps": FPS}
    return Inputs(clips, lambda clip: joints[clip.id], input_spec, tuple(failures))


def cut_motion(clip: Clip, motion: Motion, max_seconds: float | None = None) -> np.ndarray:
    joints = motion.joints
    if clip.span:
        joints = joints[round(clip.span[0] * FPS) : round(clip.span[1] * FPS)]
        if not len(joints):
            raise InputError(
                clip.path,
                f"lasts {motion.duration:.1f} s, and has no frame from {clip.span[0]:g} to "
                f"{clip.span[1]:g} s. Check the caption's times and the frame rate.",
            )
        joints = placed(joints)
    if max_seconds and len(joints) > max_seconds * FPS:
        raise InputError(
            clip.path,
            f"lasts {len(joints) / FPS:.0f} s, and a training clip may last {max_seconds:g}. "
            "Split it, or raise max_seconds with --set.",
        )
    return joints
