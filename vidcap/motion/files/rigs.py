"""Finding the people in an animated skeleton: by a joint map, by names, or by structure.

The joints are chosen once for all the takes of a rig. `poses` is (1 + frames, joints, 3): the rest
pose, then a sample of the takes.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from vidcap.motion import body
from vidcap.motion.body import TRACKED
from vidcap.motion.files.joint_map import JointMap, mapped
from vidcap.motion.files.names import find_by_name, is_control
from vidcap.motion.files.person import is_on_all_fours, require_two_legs, why_no_person
from vidcap.motion.files.recording import MotionError, Recording
from vidcap.motion.files.structure import count_legs, find_head, find_limbs, head_above
from vidcap.motion.files.take import Take, common_ancestor, with_descendants
from vidcap.motion.files.upright import standing_axis

_LIMBS = TRACKED[1:]
_SHOULDERS = "left_shoulder", "right_shoulder"
_SAMPLE_FRAMES, _SAMPLE_TAKES = 48, 24
_BY_NAMES, _BY_STRUCTURE = "by their names", "by the rig's structure"
_AS_GIVEN = "as the joint map or the file says"


@dataclass(frozen=True)
class _Person:
    head: int | None
    limbs: list[int]
    how: str
    rest_axis: str | None  # along which the rest pose stands


def recordings(takes: Sequence[Take], joint_map: JointMap) -> Iterator[Recording]:
    """A recording for each person in each take. Of several people, the still ones are left out."""
    people = list(_people(takes[0], _sample(takes), joint_map))
    for take in takes:
        found = [_recording(take, person) for person in people]
        yield from [one for one in found if np.ptp(one.joints, axis=0).any()] or found


def _sample(takes: Sequence[Take]) -> np.ndarray:
    chosen = takes[:: 1 + len(takes) // _SAMPLE_TAKES]
    samples = []
    for take in chosen:
        last = take.frame_count - 1
        first = min(take.first_frame + 1, last)  # the very first is often a T-pose somewhere else
        frames = np.unique(np.linspace(first, last, _SAMPLE_FRAMES // len(chosen)).astype(int))
        samples.append(take.positions(range(len(take.names)), frames))
    poses, rest = np.concatenate(samples), takes[0].rest_positions()[None]
    poses = poses[np.isfinite(poses).all(axis=(1, 2))]
    return np.nan_to_num(np.concatenate([rest, poses if len(poses) else rest]))


def _people(rig: Take, poses: np.ndarray, joint_map: JointMap) -> Iterator[_Person]:
    names = {joint: name for joint, name in enumerate(rig.names) if not is_control(name)}
    if len(names) < len(TRACKED):  # a rig may have such a word in every name
        names = dict(enumerate(rig.names))
    given = {**rig.roles, **mapped(rig.names, joint_map)}
    found, how = _first_person(rig, names, poses, given)
    seen: list[np.ndarray] = []
    while True:
        limbs = [found[joint] for joint in _LIMBS]
        # Control rigs repeat a skeleton in the same place.
        figure = poses[1:, limbs]
        if not any(
            np.allclose(figure, other, atol=0.1 * np.ptp(figure[0], 0).max()) for other in seen
        ):
            seen.append(figure)
            head = found["head"] if "head" in found else find_head(limbs, list(names), poses)
            yield _Person(head, limbs, how, standing_axis(_figure(found, poses[:1])))
        if given:
            return
        for joint in with_descendants(common_ancestor(found.values(), rig.parents), rig.parents):
            names.pop(joint, None)
        found, how = find_by_name(names, rig.parents), _BY_NAMES
        if not _is_body(found, poses):
            return


def _first_person(
    rig: Take, names: dict[int, str], poses: np.ndarray, given: dict[str, int]
) -> tuple[dict[str, int], str]:
    found, how = find_by_name(names, rig.parents) | given, _AS_GIVEN if given else _BY_NAMES
    if all(joint in given for joint in _LIMBS):
        return found, how
    is_body = _is_body(found, poses)
    if (not is_body or _may_be_collarbone(rig, found)) and (limbs := find_limbs(rig, names, poses)):
        shaped = found | dict(zip(_LIMBS, limbs, strict=True)) | given
        if is_body:  # the names are right in all but the shoulders
            shaped = found | {joint: shaped[joint] for joint in _SHOULDERS}
        if shaped != found and _is_body(shaped, poses):
            found, how = shaped, _BY_STRUCTURE
    if missing := [joint for joint in _LIMBS if joint not in found]:
        shown = ", ".join(name[:30] for name in rig.names[:8]) + ", ..." * (len(rig.names) > 8)
        raise MotionError(
            f"found no {'arms and legs' if len(missing) == len(_LIMBS) else ', '.join(missing)} "
            f"among its joints ({shown}), by name or by structure. "
            "If this is a person, name them in a joint map (--joint-map)."
        )
    if not _is_body(found, poses):
        raise MotionError(why_no_person(_figure(found, poses[1:])))
    limbs = [found[joint] for joint in _LIMBS]
    legs = count_legs(rig, names, poses, limbs, by_name=how != _BY_STRUCTURE)
    # A person may crawl throughout, but their rig stands at rest.
    if not standing_axis(_figure(found, poses[:1])) and is_on_all_fours(_figure(found, poses[1:])):
        legs = max(legs, 4)
    elif legs == 4:  # an ape's hands reach the floor
        legs = 2
    require_two_legs(legs)
    return found, how


def _figure(found: dict[str, int], poses: np.ndarray) -> np.ndarray:
    """The 15 joints of the body, with a shoulder in the place of the head, which may be unknown."""
    return body.with_trunk(poses[:, [found[joint] for joint in (_LIMBS[0], *_LIMBS)]])


def _is_body(found: dict[str, int], poses: np.ndarray) -> bool:
    """The rest pose decides, unless the file keeps the bones' lengths in its frames alone."""
    if not all(joint in found for joint in _LIMBS):
        return False
    return not all(why_no_person(_figure(found, some)) for some in (poses[:1], poses[1:]))


def _may_be_collarbone(rig: Take, named: dict[str, int]) -> bool:
    """Whether the arm was taken to start at a "shoulder" that the elbow does not hang from."""
    shoulder = named["left_shoulder"]
    return (
        "shoulder" in rig.names[shoulder].lower() and rig.parents[named["left_elbow"]] != shoulder
    )


def _recording(take: Take, person: _Person) -> Recording:
    tracked = [person.limbs[0] if person.head is None else person.head, *person.limbs]
    joints = take.positions(tracked)
    names = [take.names[joint][:60] for joint in tracked]
    if person.head is None:
        joints[:, 0], names[0] = head_above(joints[:, 1:]), "(in line with the trunk)"
    taken = ", ".join(f"{joint} = {name}" for joint, name in zip(TRACKED, names, strict=True))
    return Recording(
        joints,
        take.fps,
        usual_fps=take.usual_fps,
        # Exporters often declare a wrong axis, and often turn a rig that rests along another.
        up=take.up if take.up == person.rest_axis else None,
        likely_up=take.up or person.rest_axis,
        take=take,
        root=common_ancestor(tracked, take.parents),
        choice=f"took these joints {person.how}: {taken}",
        is_guessed=person.how == _BY_STRUCTURE,
        is_vetted=True,
        in_view=range(take.first_frame, take.frame_count) if take.first_frame else None,
    )
