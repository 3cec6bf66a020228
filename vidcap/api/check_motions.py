"""What `train --method actions` would refuse or cut in a data set of motions."""

from collections import defaultdict
from collections.abc import Sequence

from vidcap.corpus.config import DatasetConfig
from vidcap.corpus.survey import Clip
from vidcap.errors import InputError
from vidcap.methods.common.motion import cut_motion
from vidcap.motion.files import Motion, read_joint_map, read_motions

Faults = dict[str, dict[str, str]]  # heading: {clip's id: cause}

_SLACK_SECONDS = 0.5  # times in captions are often rounded


def inspect_motion(clips: Sequence[Clip], config: DatasetConfig) -> tuple[float, Faults, Faults]:
    """The seconds, errors and warnings of one file, for the clips that are cut from it."""
    motion, *others = read_motions(
        clips[0].path,
        fps=config.fps,
        joint_map=read_joint_map(config.joint_map) if config.joint_map else None,
        layout=config.layout,
    )
    if others:
        cause = f"holds {len(others) + 1} motions. A data set needs one a file."
        raise InputError(clips[0].path, cause)
    errors: Faults = defaultdict(dict)
    warnings: Faults = defaultdict(dict)
    for clip in clips:
        try:
            cut_motion(clip, motion)
        except InputError as error:
            if not clip.span or clip.span[0] < motion.duration:  # the rest have their own heading
                errors["left out by train"][clip.id] = error.cause
        if clip.span and clip.span[0] < motion.duration < clip.span[1] - _SLACK_SECONDS:
            warnings["segments cut short by the end of their file"][clip.id] = (
                f"ends at {clip.span[1]:g} s, and the file lasts {motion.duration:.1f} s"
            )
    for heading, cause in _doubts(motion).items():
        warnings[heading][clips[0].id] = cause
    return motion.duration, errors, warnings


def _doubts(motion: Motion) -> dict[str, str]:
    doubts = {}
    if motion.repairs:
        doubts["mended in reading"] = " ".join(motion.repairs)
    if motion.fps_is_assumed:
        doubts["no frame rate"] = f"{motion.fps:g} a second is assumed; set `fps` in data.toml"
    if motion.recording and motion.recording.is_guessed:
        doubts["joints found without their names"] = motion.recording.choice
    return doubts
