"""Joining canonical motions end to end, which makes sequences whose timings are known."""

from collections.abc import Sequence

import numpy as np

from vidcap.media.motion import skeleton
from vidcap.media.motion.skeleton import PELVIS

_BLEND_FRAMES = 3  # on either side of a seam
_HEADING_FRAMES = 8  # about a stride, over which the hips' sway cancels


def join(clips: Sequence[np.ndarray]) -> np.ndarray:
    """One motion of all the clips' frames: each goes on where, and the way, the last one ended."""
    directions, steps, heights = [], [], []
    heading = 0.0
    for clip in clips:
        own = skeleton.headings(clip)
        turn = heading - own[:_HEADING_FRAMES].mean()
        heading = own[-_HEADING_FRAMES:].mean() + turn
        clip = skeleton.turned(clip, turn)
        directions.append(skeleton.bone_directions(clip))
        steps.append(
            np.diff(clip[:, PELVIS], axis=0, append=2 * clip[-1:, PELVIS] - clip[-2, PELVIS])
        )
        heights.append(clip[:, PELVIS, 1])

    seams = np.cumsum([len(clip) for clip in clips])[:-1]
    pelvis = np.roll(_blended(np.concatenate(steps), seams), 1, axis=0).cumsum(axis=0)
    pelvis[:, 1] = _blended(np.concatenate(heights), seams)
    return skeleton.placed(skeleton.posed(pelvis, _blended(np.concatenate(directions), seams)))


def _blended(values: np.ndarray, seams: np.ndarray) -> np.ndarray:
    """Spread the jump at each seam over the frames around it."""
    fade = np.arange(_BLEND_FRAMES, 0, -1) / (2 * _BLEND_FRAMES + 1)
    for seam in seams:
        shares = np.multiply.outer(fade, values[seam] - values[seam - 1])
        values[seam - _BLEND_FRAMES : seam] += shares[::-1]
        values[seam : seam + _BLEND_FRAMES] -= shares
    return values
