"""Finding the people in an animated skeleton: by a joint map, by names, or by structure."""

from collections.abc import Iterator
from statistics import mode

import numpy as np

from vidcap.motion import body
from vidcap.motion.body import AXES, TRACKED
from vidcap.motion.files.joint_map import JointMap, mapped
from vidcap.motion.files.names import find_by_name
from vidcap.motion.files.person import is_person
from vidcap.motion.files.recording import MotionError, Recording
from vidcap.motion.files.structure import find_head, find_limbs, head_above
from vidcap.motion.files.take import Take, common_ancestor, with_descendants

_LIMBS = TRACKED[1:]
_SHOULDERS = "left_shoulder", "right_shoulder"
_SAMPLE_FRAMES = 48
_BY_STRUCTURE = "by the rig's structure"


def recordings(take: Take, joint_map: JointMap) -> Iterator[Recording]:
    """A recording for each person in the take. Of several, those who never move are left out."""
    people = list(_people(take, joint_map))
    yield from [person for person in people if np.ptp(person.joints, axis=0).any()] or people


def _people(take: Take, joint_map: JointMap) -> Iterator[Recording]:
    poses = _sample(take)
    names = dict(enumerate(take.names))
    given = {**take.roles, **mapped(take.names, joint_map)}
    found, how = _first_person(take, poses, given)
    seen: list[np.ndarray] = []
    while True:
        # Control rigs repeat a skeleton in the same place.
        figure = poses[1:, [found[joint] for joint in _LIMBS]]
        if not any(
            np.allclose(figure, other, atol=0.1 * np.ptp(figure[0], 0).max()) for other in seen
        ):
            seen.append(figure)
            yield _recording(take, poses, found, how)
        if given:
            return
        for joint in with_descendants(common_ancestor(found.values(), take.parents), take.parents):
            names.pop(joint, None)
        found, how = find_by_name(names, take.parents), "by their names"
        if not _is_body(found, poses):
            return


def _sample(take: Take) -> np.ndarray:
    """The rest pose and some frames, without the first, which is often a T-pose somewhere else."""
    last = take.frame_count - 1
    frames = np.unique(np.linspace(min(1, last), last, _SAMPLE_FRAMES).astype(int))
    poses = take.positions(range(len(take.names)), frames)
    rest = take.rest_positions()[None]
    poses = poses[np.isfinite(poses).all(axis=(1, 2))]
    return np.nan_to_num(np.concatenate([rest, poses if len(poses) else rest]))


def _first_person(
    take: Take, poses: np.ndarray, given: dict[str, int]
) -> tuple[dict[str, int], str]:
    named = find_by_name(dict(enumerate(take.names)), take.parents) | given
    is_body = _is_body(named, poses)
    if (not is_body or _may_be_collarbone(take, named)) and (limbs := find_limbs(take, poses)):
        shaped = named | dict(zip(_LIMBS, limbs, strict=True)) | given
        if is_body:  # the names are right in all but the shoulders
            shaped = named | {joint: shaped[joint] for joint in _SHOULDERS}
        if shaped != named and _is_body(shaped, poses):
            return shaped, _BY_STRUCTURE
    if missing := [joint for joint in _LIMBS if joint not in named]:
        shown = ", ".join(name[:30] for name in take.names[:8]) + ", ..." * (len(take.names) > 8)
        raise MotionError(
            f"found no {'arms and legs' if len(missing) == len(_LIMBS) else ', '.join(missing)} "
            f"among its joints ({shown}), by name or by structure. "
            "If this is a person, name them in a joint map (--joint-map)."
        )
    # If these are no person's, the caller says why.
    return named, "as the joint map or the file says" if given else "by their names"


def _is_body(found: dict[str, int], poses: np.ndarray) -> bool:
    if not all(joint in found for joint in _LIMBS):
        return False
    return is_person(poses[1:, [found[joint] for joint in (_LIMBS[0], *_LIMBS)]])


def _may_be_collarbone(take: Take, named: dict[str, int]) -> bool:
    """Whether the arm was taken to start at a "shoulder" that the elbow does not hang from."""
    shoulder = named["left_shoulder"]
    return (
        "shoulder" in take.names[shoulder].lower() and take.parents[named["left_elbow"]] != shoulder
    )


def _recording(take: Take, poses: np.ndarray, found: dict[str, int], how: str) -> Recording:
    limbs = [found[joint] for joint in _LIMBS]
    head = found["head"] if "head" in found else find_head(limbs, poses)
    tracked = [limbs[0] if head is None else head, *limbs]
    joints = take.positions(tracked)
    names = [take.names[joint][:60] for joint in tracked]
    if head is None:
        joints[:, 0], names[0] = head_above(joints[:, 1:]), "(in line with the trunk)"
    taken = ", ".join(f"{joint} = {name}" for joint, name in zip(TRACKED, names, strict=True))
    return Recording(
        joints,
        take.fps,
        usual_fps=30.0,
        up=_up_axis(take, body.with_trunk(poses[:, tracked])),
        take=take,
        root=common_ancestor(tracked, take.parents),
        choice=f"took these joints {how}: {taken}",
        is_guessed=how == _BY_STRUCTURE,
    )


def _up_axis(take: Take, figure: np.ndarray) -> str | None:
    """The file's up axis if the poses bear it out, since exporters often declare a wrong one."""
    rest, *stood = ([*AXES][axis] for axis in body.nearest_axes(figure))
    if take.up in (rest, *stood):
        return take.up

    def lowest(axis: str) -> float:
        return np.median((figure[1:] @ AXES[axis]).min(axis=1)) / body.leg_length(figure)

    # Someone who lies throughout is on the floor of that axis, and not on that of their own.
    up = take.up or rest
    is_lying = up not in stood and -0.02 < lowest(up) < 0.35 and abs(lowest(mode(stood))) > 0.2
    return up if is_lying else None
