"""Direction, side, pace, posture and count, as a stretch of motion shows them."""

from collections.abc import Callable

import numpy as np

from vidcap.motion.body import ANKLES, FPS, KNEES, NECK, turned
from vidcap.motion.measures import Measures

_CIRCLE_RADIANS = 4
_ONE_SIDED = 1.8  # how much busier than the other an arm must be, to be named alone
# Curves (T, limbs) that peak once in each repetition, and the least height of a peak in metres.
_COUNTED: dict[str, Callable[[Measures, slice], tuple[np.ndarray, float]]] = {
    "flights": lambda body, part: (body.lowest[part, None], 0.05),
    "hips down": lambda body, part: (-body.stature[part, None], 0.12),
    "chest down": lambda body, part: (-body.heights[part, NECK, None], 0.1),
    "chest up": lambda body, part: (body.heights[part, NECK, None], 0.1),
    "hands up": lambda body, part: (body.arms[part, :, 1].max(axis=1, keepdims=True), 0.3),
    "hands out": lambda body, part: (np.linalg.norm(body.arms[part], axis=-1), 0.12),
    "feet up": lambda body, part: (body.heights[part][:, ANKLES], 0.25),
}


def facts(body: Measures, label: str, start: int, end: int) -> frozenset[str]:
    """What is true of the frames from `start` to `end`, which show the action `label`."""
    part = slice(start, end)
    measured = _course(body, label, part) | _limbs(body, label, part) | _posture(body, part)
    return frozenset(fact for fact, holds in measured.items() if holds)


def repetitions(body: Measures, counted: str, start: int, end: int) -> int:
    """How often the part that `counted` names goes out and comes back."""
    part = slice(max(start - 2, 0), end + 2)
    curves, least_metres = _COUNTED[counted](body, part)
    least = max(least_metres, 0.4 * np.ptp(curves, axis=0).max())
    return sum(_peaks(curve, least) for curve in curves.T)


def _peaks(curve: np.ndarray, least: float) -> int:
    """The rises of at least `least`, with a fall of as much between any two."""
    count, turning_point, is_up = 0, curve[0], False
    for value in curve:
        turning_point = max(turning_point, value) if is_up else min(turning_point, value)
        if abs(value - turning_point) >= least:
            count, turning_point, is_up = count + (not is_up), value, not is_up
    return count


def _course(body: Measures, label: str, part: slice) -> dict[str, bool]:
    leftward, _, forward = body.travel[part].sum(axis=0) / FPS
    speed = np.quantile(body.speed[part], 0.6)
    far = max(0.2, 0.45 * np.hypot(leftward, forward))
    heading = body.heading[max(part.start - 3, 0) : part.stop + 3]
    turn = heading[-3:].mean() - heading[:3].mean()
    # Of a turn, the side is the way it turns. A gait goes or curves that way, and all else goes.
    is_curved = label in ("walk", "run") and abs(leftward) < far and abs(turn) > 0.55
    if label in ("turn", "spin") or is_curved:
        side = np.sign(turn)
    else:
        side = np.sign(leftward) * (abs(leftward) >= far)
    if label in ("walk", "run") and abs(turn) > _CIRCLE_RADIANS:
        side, far = 0, np.inf  # a circle leads nowhere
    if label in ("bend", "stretch"):
        leftward, _, forward = body.local[part, 1].mean(axis=0)
        side, far = np.sign(leftward) * (abs(leftward) > abs(forward)), 0.1
    if label == "fall":  # the way that the body ends up lying from its feet, and not its travel
        end = body.local[part][-1:]
        lying = turned(
            end[:, [NECK]] - end[:, ANKLES].mean(axis=1), body.heading[part][-1] - heading[0]
        )
        leftward, _, forward = lying[0, 0]
        far = max(0.5, 0.75 * np.hypot(leftward, forward))
        side = np.sign(leftward) * (abs(leftward) >= far)
    ground = body.ground[part]
    rise = (ground - np.minimum.accumulate(ground)).max()
    descent = (np.maximum.accumulate(ground) - ground).max()
    is_in_place = np.hypot(*np.ptp(body.place[part], axis=0)) < 0.35
    slow, quick = (2.2, 3.3) if label == "run" else (0.7, 1.6)
    return {
        "forward": forward > far,
        "backward": forward < -far,
        "left": side > 0,
        "right": side < 0,
        "in place": is_in_place,
        "straight": forward > far and np.ptp(heading) < 0.7,
        "circle": abs(turn) > _CIRCLE_RADIANS and not is_in_place,
        "clockwise": turn < -2.5,
        "counterclockwise": turn > 2.5,
        "to and fro": np.ptp(heading) > 2,
        "slow": 0.15 < speed < slow and not is_in_place,
        "quick": speed > quick,
        "quarter turn": 1 < abs(turn) < 2.1,
        "half turn": 2.1 <= abs(turn) < 4.2,
        "full turn": abs(turn) > 5,
        "airborne turn": np.ptp(heading) > 1,
        "up": rise > 0.12,
        "down": descent > 0.12,
        "up and down": min(rise, descent) > 0.12,
    }


def _limbs(body: Measures, label: str, part: slice) -> dict[str, bool]:
    lift = np.quantile(body.arms[part, :, 1] + 0.42, 0.75, axis=0).clip(min=0)
    # A raised arm counts for more than one that only swings with the stride.
    pace = 0.05 if label in ("wave", "raise arms") else 0.3
    left, right = lift + pace * body.hand_speeds[part].mean(axis=0) + 0.01
    feet = body.heights[part][:, ANKLES]
    left_foot, right_foot = feet.mean(axis=0) if label == "jump" else feet.max(axis=0)
    lifted = np.sign(left_foot - right_foot) * (abs(left_foot - right_foot) > 0.1)
    used = -lifted if label in ("jump", "balance") else lifted  # one hops on the lower foot
    if label == "kneel":
        gap = np.median(np.diff(body.heights[part][:, KNEES]))
        used = np.sign(gap) * (abs(gap) > 0.2)
    return {
        "floor": label == "pick up" or body.stature[part].min() < 0.25,
        "seat": body.stature[part].min() >= 0.25,
        "left arm": left > _ONE_SIDED * right,
        "right arm": right > _ONE_SIDED * left,
        "both arms": max(left, right) <= _ONE_SIDED * min(left, right),
        "left leg": used > 0,
        "right leg": used < 0,
        "one leg": used != 0,
        "both legs": used == 0,
    }


def _posture(body: Measures, part: slice) -> dict[str, bool]:
    facing_up, stature = np.median(body.facing_up[part]), body.stature[part]
    is_flat = np.median(body.lean[part]) > 1.1
    return {
        "on the back": is_flat and facing_up > 0.7,
        "face down": is_flat and facing_up < -0.7,
        "on one side": is_flat and abs(facing_up) < 0.5,
        "crouched": np.median(stature) < 0.7,
        "held": len(stature) >= FPS and np.quantile(stature, 0.9) < stature.min() + 0.1,
    }
