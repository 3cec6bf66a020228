"""Filling the frames in which a tracker lost a joint."""

import numpy as np

from vidcap.motion.body import TRACKED
from vidcap.motion.files.recording import MotionError

MAX_GAP_SECONDS = 0.5

_LARGEST_COORDINATE = 1e12


def frames_in_view(joints: np.ndarray, fps: float, is_gradual: bool = False) -> range | None:
    """From a person's entry to their exit, if those are not the ends of (frames, 13, 3).

    Unless `is_gradual`, only a long gap with a frame of nobody in it makes an entry or an exit.
    """
    is_lost = _is_lost(joints)
    whole = np.flatnonzero(~is_lost.any(axis=1))
    if not len(whole):
        return None

    def is_away(gap: np.ndarray) -> bool:
        return is_gradual or (len(gap) > MAX_GAP_SECONDS * fps and bool(gap.all(axis=1).any()))

    start, stop = int(whole[0]), int(whole[-1]) + 1
    view = range(
        start if is_away(is_lost[:start]) else 0, stop if is_away(is_lost[stop:]) else len(joints)
    )
    return view if len(view) < len(joints) else None


def _is_lost(joints: np.ndarray) -> np.ndarray:
    return ~(np.abs(joints) < _LARGEST_COORDINATE).all(axis=-1)


def fill_gaps(joints: np.ndarray, fps: float, view: range | None) -> tuple[np.ndarray, str]:
    """The joints (frames, 13, 3) with short gaps interpolated, and a warning if there were any.

    The first and the last pose in `view` are held outside it.
    """
    if view:
        joints = joints[np.clip(np.arange(len(joints)), view[0], view[-1])]
    is_lost = _is_lost(joints)
    if not is_lost.any():
        return joints, ""
    joints, frames = joints.copy(), np.arange(len(joints))
    for joint in np.flatnonzero(is_lost.any(axis=0)):
        lost = is_lost[:, joint]
        starts, ends = np.flatnonzero(np.diff(lost, prepend=False, append=False)).reshape(-1, 2).T
        is_long = (ends - starts > max(MAX_GAP_SECONDS * fps, 1)) | lost.all()
        if is_long.any():
            start, end = starts[is_long][0], ends[is_long][0]
            what = "any joint" if is_lost[start:end].all() else f"the {TRACKED[joint]}"
            raise MotionError(
                f"has no position for {what} (NaN, infinite or lost) from frame {start} to frame "
                f"{end - 1}, which is {(end - start) / fps:.2f} s. Gaps of up to "
                f"{MAX_GAP_SECONDS} s are filled: fill or cut those frames."
            )
        for axis in range(3):
            known = joints[~lost, joint, axis]
            joints[lost, joint, axis] = np.interp(frames[lost], frames[~lost], known)
    filled = is_lost.any(axis=1)
    return joints, (
        f"filled missing positions in {filled.sum()} of {len(joints)} frames, first in frame "
        f"{filled.argmax()}."
    )
