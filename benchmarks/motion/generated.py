"""Takes of what CMU recorded too seldom to learn: a puppet plays the scripts in scripts.toml."""

import re
import tomllib
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from scipy.interpolate import PchipInterpolator
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.transform import Rotation
from scipy.special import softmax

from vidcap.motion import body
from vidcap.motion.body import ANKLES, ELBOWS, FPS, HEAD, HIPS, KNEES, NECK, SHOULDERS, WRISTS
from vidcap.motion.rotations import unit
from vidcap.results import Segment

Pose = dict[str, np.ndarray]
TimedTake = tuple[np.ndarray, list[Segment]]

_BOOK = tomllib.loads(Path(__file__).with_name("scripts.toml").read_text("utf-8"))
# Each part of a pose, and how far people stray from it.
_SLOPPINESS = {
    **dict.fromkeys(("lhand", "rhand"), (0.022, 0.022, 0.022, 0.15)),
    **dict.fromkeys(("lleg", "rleg"), (2, 1, 3, 3)),
    "bend": (3,),
    "side": (1.5,),
    "twist": (4,),
    "lift": (0,),
    "go": (0, 0),
    "yaw": (2,),
    "pitch": (1,),
    "roll": (0.7,),
    "spin": (1,),
}
_HANDS = slice(0, 3), slice(4, 7)  # their places among those numbers
_UPPER_ARM, _FOREARM = body.LENGTHS[[ELBOWS[0], WRISTS[0]]]
_DOWN, _OUT = np.array([[0.0, -1, 0], [1, 0, 0]])
_LAYERED_SHARE = 0.4


def generate(
    real: dict[str, Sequence[np.ndarray]], random: np.random.Generator
) -> Iterator[TimedTake]:
    """`real` holds recorded bodies, by name, that a script's arms may be laid over."""
    for entry in _BOOK["takes"]:
        for _ in range(entry["count"]):
            joints, timings = play(entry["script"], random)
            if "over" in entry and random.random() < _LAYERED_SHARE:
                bodies = real[random.choice(entry["over"])]
                bodies = [one for one in bodies if len(one) >= min(len(joints), 30)]
                one = bodies[random.integers(len(bodies))]
                there_and_back = np.concatenate([one, one[::-1]])
                under = there_and_back[np.arange(len(joints)) % len(there_and_back)]
                joints = body.with_arms(under, body.arm_directions(joints))
            yield body.placed(joints), timings


def play(script: str, random: np.random.Generator) -> TimedTake:
    poser, tempo = _Poser(random), random.uniform(0.68, 1.25)
    times, keys, timings = [0.0], [], []
    for line in script.strip().splitlines():
        labels, steps, repeats = re.fullmatch(r"(.+?): (.+?)(?: x([\d~]+))?", line).groups()
        low, _, high = (repeats or "1").partition("~")
        moves = []
        for step in steps.split(" > "):
            seconds, _, pose = step.partition(" ")
            poser.last = poser.pose(pose)
            moves.append((tempo * poser.number(seconds), poser.last))
        start = times[-1]
        for seconds, pose in moves * random.integers(int(low), int(high or low) + 1):
            times.append(times[-1] + seconds * random.uniform(0.9, 1.1))
            keys.append(pose)
        if times[-1] > start:
            timings += [Segment(start, times[-1], label) for label in labels.split("/")]

    at, spread = np.arange(0, times[-1], 1 / FPS), np.concatenate([*_SLOPPINESS.values()])
    values = np.array([np.concatenate([*pose.values()]) for pose in (keys[0], *keys)])
    values += 0.7 * random.normal(0, spread)
    # A hand's reach has a curve of its own, so that it swings in an arc, not through the shoulder.
    reaches = [np.linalg.norm(values[:, hand], axis=1) for hand in _HANDS]
    curve = PchipInterpolator(times, np.column_stack([values, *reaches]))(at)
    curve, reaches = curve[:, :-2], curve[:, -2:].T
    for hand, reach in zip(_HANDS, reaches, strict=True):
        curve[:, hand] = unit(curve[:, hand]) * reach[:, None]
    sway = gaussian_filter1d(random.normal(0, spread, curve.shape), 3, axis=0)
    curve += random.uniform(0.2, 2.4) * sway
    edges = np.cumsum([*map(len, _SLOPPINESS.values())])
    curves = dict(zip(_SLOPPINESS, np.split(curve, edges[:-1], axis=1), strict=True))
    return _on_the_floor(_posed(curves), curves), timings


class _Poser:
    """Reads poses for one take, in which a named pose is drawn once and then stays the same."""

    def __init__(self, random: np.random.Generator) -> None:
        self._random, self._drawn = random, {}
        self._rest = {part: np.zeros(len(spread)) for part, spread in _SLOPPINESS.items()}
        self._rest["lhand"][3] = self._rest["rhand"][3] = random.uniform(0.2, 0.8)
        self._rest = self.last = self.pose("stance")

    def number(self, text: str) -> float:
        low, _, high = text.partition("~")
        return float(low) + self._random.random() * (float(high or low) - float(low))

    def pose(self, text: str) -> Pose:
        pose = dict(self.last if text.startswith("^") else self._rest)
        for part, values in self._settings(text.removeprefix("^")):
            pose[part] = np.concatenate([values, pose[part][len(values) :]])
        return pose

    def _settings(self, text: str) -> Iterator[tuple[str, list[float]]]:
        for name, *numbers in filter(None, map(str.split, text.split(","))):
            if numbers:
                values = [*map(self.number, numbers)]
                parts = ["l" + name, "r" + name] if name in ("hand", "leg") else [name]
                yield from ((part, values) for part in parts)
                continue
            plain = name.removesuffix("'")
            if plain not in self._drawn:
                choices = np.atleast_1d(_BOOK["poses"][plain])
                self._drawn[plain] = [*self._settings(self._random.choice(choices))]
            yield from (self._drawn[name] if name == plain else map(_mirrored, self._drawn[plain]))


def _mirrored(setting: tuple[str, list[float]]) -> tuple[str, list[float]]:
    part, values = setting
    if part.endswith(("hand", "leg")):
        return {"l": "r", "r": "l"}[part[0]] + part[1:], values
    is_sided = part in ("side", "twist", "yaw", "roll", "spin", "go")
    return part, [-values[0] if is_sided else values[0], *values[1:]]


def _turn(axes: str, *degrees: np.ndarray) -> np.ndarray:
    return Rotation.from_euler(axes, np.column_stack(degrees), degrees=True).as_matrix()


def _posed(curves: Pose) -> np.ndarray:
    root = _turn("YXZ", curves["yaw"], curves["pitch"], -curves["roll"]) @ _turn(
        "Y", curves["spin"]
    )
    chest = root @ _turn("XZY", curves["bend"], -curves["side"], curves["twist"])
    bones = np.zeros((len(root), len(body.JOINTS), 3))
    bones[:, NECK] = bones[:, HEAD] = chest @ -_DOWN
    for index, (side, outward) in enumerate({"l": [1, 1, 1], "r": [-1, 1, 1]}.items()):
        flexion, abduction, knee, turnout = curves[side + "leg"].T
        thigh = _turn("XZY", -flexion, abduction, turnout)
        leg = _OUT, thigh @ _DOWN, thigh @ _turn("X", knee.clip(min=0)) @ _DOWN
        arm = _OUT, *_arm(curves[side + "hand"])
        limbs = (root, (HIPS, KNEES, ANKLES), leg), (chest, (SHOULDERS, ELBOWS, WRISTS), arm)
        for frame, pairs, limb in limbs:
            for pair, bone in zip(pairs, limb, strict=True):
                bones[:, pair[index]] = (frame @ (bone * outward)[..., None])[..., 0]
    return body.posed(np.zeros((len(bones), 3)), bones)


def _arm(hand: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The upper arm and the forearm that put a left wrist there, with the elbow down and out."""
    along = unit(hand[:, :3])
    reach = np.linalg.norm(hand[:, :3], axis=1, keepdims=True).clip(0.12, 0.517)
    pole = np.column_stack([hand[:, 3], np.full(len(hand), -0.8), along[:, 1].clip(min=0) - 0.55])
    aside = unit(pole - along * (pole * along).sum(axis=1, keepdims=True))
    ahead = (_UPPER_ARM**2 - _FOREARM**2 + reach**2) / (2 * reach)
    elbow = along * ahead + aside * np.sqrt(_UPPER_ARM**2 - ahead**2)
    return elbow, along * reach - elbow


def _on_the_floor(joints: np.ndarray, curves: Pose) -> np.ndarray:
    """Rest the lowest joint on the floor, and keep what bears the body from sliding."""
    heights = joints[..., 1] - joints[..., 1].min(axis=1, keepdims=True)
    bearing = softmax(-(heights[1:] + heights[:-1]) / 0.06, axis=1)[..., None]
    steps = -(np.diff(joints[..., ::2], axis=0) * bearing).sum(axis=1)
    steps *= curves["lift"][1:] < 0.02
    joints[1:, :, ::2] += (steps + curves["go"][1:] / FPS).cumsum(axis=0)[:, None]
    joints[..., 1] = heights + curves["lift"]
    return joints
