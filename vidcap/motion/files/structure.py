"""Finding the limbs and the head of a rig from its tree and its poses, whatever their names.

A limb is two long bones in a row. Two equal limbs that branch from one joint are a pair, and a
person's two longest pairs are the legs and the arms. `poses` is (1 + frames, joints, 3): the rest
pose, then a sample of the motion.
"""

from collections.abc import Collection, Container, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from vidcap.motion import body
from vidcap.motion.files.names import is_of_a_leg, side_of
from vidcap.motion.files.take import Take, common_ancestor, with_ancestors, with_descendants
from vidcap.motion.rotations import unit

_LONGEST_CHAIN = 14  # joints from a branch within which its limb ends
_MOST_LIMBS = 40  # that are compared at one joint
# Twist bones cut a limb's bones into pieces. This makes a cut bone count for less than a whole one,
# so that a collarbone or a hand is not mistaken for such a piece.
_CUT_DISCOUNT = 0.78
_UPPER_OVER_LOWER = 1.2  # the usual ratio of a limb's bones, which a collarbone and an arm lack


class _Limb(NamedTuple):
    score: float
    joints: tuple[int, ...]  # its root, its hinge and its end
    lengths: np.ndarray  # of its two bones
    tip: int  # the last joint of its chain: a toe or a finger


class _Pair(NamedTuple):
    first: _Limb
    second: _Limb
    depth: int  # of the joint that both branch from


def find_limbs(take: Take, bones: Container[int], poses: np.ndarray) -> list[int] | None:
    """The twelve joints of TRACKED that follow the head, if the rig has two pairs of limbs."""
    pairs = sorted(_pairs(take.parents, bones, poses), key=lambda pair: -pair.first.score)[:2]
    if len(pairs) < 2:
        return None
    legs, arms = sorted(pairs, key=lambda pair: (pair.depth, _width(pair, poses)))
    if (_across(arms, poses) * _across(legs, poses))[1:].sum() < 0:
        arms = _Pair(arms.second, arms.first, arms.depth)
    limbs = [arms.first, arms.second, legs.first, legs.second]
    if not _first_is_left(limbs, take.names, poses):
        limbs = [arms.second, arms.first, legs.second, legs.first]
    return [joint for limb in limbs for joint in limb.joints]


def count_legs(
    take: Take, bones: Collection[int], poses: np.ndarray, limbs: Sequence[int], by_name: bool
) -> int:
    """How many limbs reach the floor that the legs among `limbs` stand on.

    A long coat does too, so where names mean something, only those of legs count.
    """
    if by_name:
        bones = {joint for joint in bones if is_of_a_leg(take.names[joint])}
    hips, ankles = poses[1:, [limbs[6], limbs[9]]], poses[1:, [limbs[8], limbs[11]]]
    drop = (ankles - hips).mean(axis=1)
    leg = np.median(_span(poses, limbs[6], limbs[7]) + _span(poses, limbs[7], limbs[8]))
    feet, own = [ankles.mean(axis=1)], set(with_ancestors([limbs[8], limbs[11]], take.parents))
    trunk = with_descendants(common_ancestor(limbs, take.parents), take.parents)
    for first, second, _ in _pairs(take.parents, set(trunk) & set(bones), poses):
        ends = poses[1:, [first.joints[2], second.joints[2]]].mean(axis=1)
        depth = ((ends - hips.mean(axis=1)) * drop).sum(axis=-1) / (drop * drop).sum(axis=-1)
        # Control rigs repeat a leg in the same place.
        is_new = all(np.median(np.linalg.norm(ends - foot, axis=-1)) > 0.15 * leg for foot in feet)
        is_long = first.lengths.sum() > 0.5 * leg and first.joints[1] not in own
        if is_new and is_long and np.median(depth) > 0.7:
            feet.append(ends)
    return 2 * len(feet)


def find_head(limbs: Sequence[int], bones: Sequence[int], poses: np.ndarray) -> int | None:
    """The joint that stays nearest to where a head would be, if any is near."""
    figure = poses[1:, limbs]
    expected = head_above(figure)
    rise = expected - figure[:, [0, 3]].mean(axis=1)
    offsets = (poses[1:] - expected[:, None]) / np.linalg.norm(rise, axis=-1)[:, None, None]
    distances = np.median(np.linalg.norm(offsets, axis=-1), axis=0)
    heights = 1 + np.median((offsets * unit(rise)[:, None]).sum(axis=-1), axis=0)
    # A joint level with the shoulders gives the head no direction.
    candidates = [j for j in bones if heights[j] > 0.5 and distances[j] < heights[j]]
    return min(candidates, key=distances.__getitem__, default=None)


def head_above(limbs: np.ndarray) -> np.ndarray:
    """Where the head is if it continues the trunk, from the twelve limb joints (frames, 12, 3)."""
    neck, pelvis = limbs[:, [0, 3]].mean(axis=1), limbs[:, [6, 9]].mean(axis=1)
    return neck + (neck - pelvis) * body.LENGTHS[body.HEAD] / body.LENGTHS[body.NECK]


def _pairs(parents: Sequence[int | None], bones: Container[int], poses: np.ndarray) -> list[_Pair]:
    children: dict[int | None, list[int]] = {}
    chains: dict[int, list[int]] = {}  # from each joint, the longest way to a leaf
    reach: dict[int, float] = {}  # the length of that way, from the joint's parent
    pairs: list[_Pair] = []
    for joint in reversed(range(len(parents))):
        parent, below = parents[joint], children.get(joint, [])
        children.setdefault(parent, []).append(joint)
        longest = max(below, key=reach.__getitem__, default=None)
        chains[joint] = [joint, *([] if longest is None else chains[longest])][:_LONGEST_CHAIN]
        reach[joint] = 0.0 if parent is None else float(np.median(_span(poses, parent, joint)))
        reach[joint] *= joint in bones
        reach[joint] += 0.0 if longest is None else reach[longest]
        if len(below) < 2:
            continue
        # Seen from the hips, the spine leads to an arm. That one has its partner already.
        paired = {limb.joints for pair in pairs for limb in (pair.first, pair.second)}
        starts = sorted(below, key=reach.__getitem__)[-_MOST_LIMBS:]
        found = (_best_limb([j for j in chains[start] if j in bones], poses) for start in starts)
        limbs = [limb for limb in found if limb and limb.joints not in paired]
        depth = len(with_ancestors([joint], parents))
        taken: set[tuple[int, ...]] = set()
        for first, second in sorted(combinations(limbs, 2), key=lambda two: _mismatch(*two)):
            if _mismatch(first, second) < 0.2 and not taken & {first.joints, second.joints}:
                taken |= {first.joints, second.joints}
                pairs.append(_Pair(first, second, depth))
    return pairs


def _best_limb(chain: list[int], poses: np.ndarray) -> _Limb | None:
    if len(chain) < 3:
        return None
    spans = np.linalg.norm(np.diff(poses[1:, chain], axis=1), axis=-1)
    is_apart = np.median(spans, axis=0) > 0.01 * np.median(spans, axis=0).sum()
    chain = [chain[0], *(joint for joint, apart in zip(chain[1:], is_apart, strict=True) if apart)]
    if len(chain) < 3:
        return None
    bones = unit(np.diff(poses[1:, chain], axis=1))
    bends = np.degrees(np.arccos(np.clip((bones[:, 1:] * bones[:, :-1]).sum(axis=-1), -1, 1)))
    most = bends.max(axis=0)
    # A twist bone lies straight in its limb, or at a small angle that never changes.
    is_cut = [False, *((most < 5) | ((most < 30) & (np.ptp(bends, axis=0) < 2))), False]

    lengths = {}  # of each stretch of the chain that can be one bone
    for start, end in combinations(range(len(chain)), 2):
        if all(is_cut[start + 1 : end]):
            low, usual, high = np.quantile(
                _span(poses, chain[start], chain[end]), [0.25, 0.5, 0.75]
            )
            if high - low < 0.25 * usual:  # an IK target drifts from its parent
                lengths[start, end] = usual
    limbs = [
        _Limb(
            min(upper, _UPPER_OVER_LOWER * lower) * _CUT_DISCOUNT ** (end - root - 2),
            (chain[root], chain[hinge], chain[end]),
            np.array([upper, lower]),
            chain[-1],
        )
        for (root, hinge), upper in lengths.items()
        for end in range(hinge + 1, len(chain))
        if (lower := lengths.get((hinge, end)))
    ]
    return max(limbs, key=lambda limb: limb.score, default=None)


def _first_is_left(limbs: list[_Limb], names: Sequence[str], poses: np.ndarray) -> bool:
    """By the names' marks; else by the way that the knees bend; else by the toes."""
    joints = [joint for limb in limbs for joint in limb.joints]
    marks = np.array([{"left": 1, "right": -1, None: 0}[side_of(names[j])] for j in joints])
    if votes := marks @ np.repeat([1, -1, 1, -1], 3):
        return bool(votes > 0)
    figure = body.with_trunk(poses[1:, [joints[0], *joints]])
    if abs(bend := body.knee_bend(figure)) > 0.12:
        return bend > 0
    left = unit(figure[:, body.HIPS[0]] - figure[:, body.HIPS[1]])
    forward = np.cross(left, body.bone_directions(figure)[:, body.NECK])
    feet = unit(poses[1:, [limb.tip for limb in limbs[2:]]] - figure[:, body.ANKLES])
    if abs(toes := (feet * forward[:, None]).sum(axis=-1).mean()) > 0.2:
        return bool(toes > 0)
    return bool(poses[0, joints[0], 0] > poses[0, joints[3], 0])  # rigs rest with their left at +X


def _span(poses: np.ndarray, start: int, end: int) -> np.ndarray:
    return np.linalg.norm(poses[1:, end] - poses[1:, start], axis=-1)


def _mismatch(first: _Limb, second: _Limb) -> float:
    return float(np.abs(np.log(first.lengths / second.lengths)).max())


def _across(pair: _Pair, poses: np.ndarray) -> np.ndarray:
    return poses[:, pair.first.joints[0]] - poses[:, pair.second.joints[0]]


def _width(pair: _Pair, poses: np.ndarray) -> float:
    return float(np.median(np.linalg.norm(_across(pair, poses), axis=-1)))
