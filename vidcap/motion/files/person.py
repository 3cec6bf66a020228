"""Whether a set of joints can be a person's, a cartoon's included."""

import numpy as np

from vidcap.motion import body
from vidcap.motion.body import ANKLES, ELBOWS, HIPS, KNEES, NECK, SHOULDERS, WRISTS
from vidcap.motion.files.recording import MotionError
from vidcap.motion.rotations import unit

_SAMPLE_FRAMES = 2000
_LIMBS = ELBOWS + WRISTS + KNEES + ANKLES
# The least and the most length of each part, over the leg's.
_PROPORTIONS = {
    "trunk": ([NECK], 0.2, 2.5),
    "upper arm": (ELBOWS, 0.1, 1.3),
    "forearm": (WRISTS, 0.1, 1.3),
    "thigh": (KNEES, 0.25, 0.75),
    "half of the shoulders' width": (SHOULDERS, 0.04, 1.5),
    "half of the hips' width": (HIPS, 0.02, 0.8),
}
_MOST_ASYMMETRY = 2.0
_WAY_OUT = "Only a person is accepted. If this is one, name all twelve limb joints in a joint map."


def require_person(tracked: np.ndarray, is_vetted: bool) -> None:
    """Refuse (frames, 13, 3) finite positions that no human body could have."""
    joints = body.with_trunk(tracked[:: 1 + len(tracked) // _SAMPLE_FRAMES])
    if not body.leg_length(joints) > 1e-9:
        raise MotionError("the legs have no length.")
    if is_vetted:
        return
    if cause := why_no_person(joints):
        raise MotionError(cause)
    require_two_legs(4 if is_on_all_fours(joints) else 2)


def require_two_legs(count: int) -> None:
    if count > 2:
        legs = {4: "four", 6: "six", 8: "eight"}.get(count, count)
        raise MotionError(f"not a person's skeleton: it is on {legs} legs. {_WAY_OUT}")


def is_person(tracked: np.ndarray) -> bool:
    tracked = tracked[np.isfinite(tracked).all(axis=(1, 2))]
    return len(tracked) > 0 and not why_no_person(body.with_trunk(tracked))


def why_no_person(joints: np.ndarray) -> str | None:
    """What is wrong with the bones of (frames, 15, 3) positions, if anything is."""
    bones = np.linalg.norm(joints - joints[:, body.PARENTS], axis=-1)
    low, usual, high = np.quantile(bones, [0.25, 0.5, 0.75], axis=0)
    leg = body.leg_length(joints)
    if not leg > 1e-9:
        return f"the legs have no length. {_WAY_OUT}"
    if np.median((high - low)[_LIMBS] / np.maximum(usual[_LIMBS], 1e-9 * leg)) > 0.25:
        return f"the bones change their length from frame to frame. {_WAY_OUT}"
    for part, (ends, least, most) in _PROPORTIONS.items():
        ratios = usual[ends] / leg
        for ratio in ratios:
            if not least <= ratio <= most:
                return (
                    f"not a person's skeleton: the {part} is {ratio:.2f} of the leg's length, "
                    f"where {least} to {most} is accepted. {_WAY_OUT}"
                )
        if (asymmetry := ratios.max() / ratios.min()) > _MOST_ASYMMETRY:
            return (
                f"not a person's skeleton: the {part} is {asymmetry:.1f} times as long on one side "
                f"as on the other. {_WAY_OUT}"
            )
    return None


def is_on_all_fours(joints: np.ndarray) -> bool:
    """Whether arms and legs mostly point the same way, across a trunk as long as an animal's.

    Proportions alone would shut out cartoons, and posture alone would shut out a crawl.
    """
    trunk = joints[:, NECK] - joints[:, body.PELVIS]
    if np.median(np.linalg.norm(trunk, axis=-1)) <= 0.85 * body.leg_length(joints):
        return False
    arms = unit(joints[:, WRISTS] - joints[:, SHOULDERS]).mean(axis=1)
    legs = unit(joints[:, ANKLES] - joints[:, HIPS]).mean(axis=1)
    along_trunk = np.abs([(limbs * unit(trunk)).sum(axis=-1) for limbs in (arms, legs)]).mean(0)
    return bool(np.median(along_trunk) < 0.7 and np.median((arms * legs).sum(axis=-1)) > 0.4)
