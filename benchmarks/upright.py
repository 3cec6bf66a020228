"""Fit the weights with which the up axis is told, and score them on takes that they never saw.

    python -m benchmarks.upright FOLDER

FOLDER holds cmu-ml, cc0 and hdm05, unpacked. Each take, and stretches of it, are turned to axes
drawn at random. The control takes the axis along which the body stands most often.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from vidcap.motion import body
from vidcap.motion.files import read_motions, upright
from vidcap.motion.files.layouts import SMPL, tracked_joints

Takes = list[tuple[np.ndarray, float]]  # joints with Y up, and their rate
AXES = np.array([*body.AXES.values()])
HABITS = np.array([upright.HABITS[name] for name in body.AXES])


def cmu(folder: Path, split: str) -> Takes:
    names = (folder / "cmu-ml" / f"{split}.txt").read_text().split()
    paths = (folder / "cmu-ml/new_joints" / f"{name}.npy" for name in names)
    return [(tracked_joints(np.load(path), SMPL), 20.0) for path in paths]


def stretches(
    takes: Takes, random: np.random.Generator
) -> Iterator[tuple[np.ndarray, float, bool]]:
    """Each take, a stretch in which it stands, and several in which it does not."""
    for joints, fps in takes:
        figure = body.with_trunk(joints)
        is_down = ((figure[:, body.NECK] - figure[:, body.ANKLES].mean(1)) @ AXES.T).argmax(1) > 0
        yield joints, fps, is_down.mean() > 0.9
        for middle in [random.integers(len(joints)), *random.permutation(is_down.nonzero()[0])[:8]]:
            half = round(random.uniform(0.5, 2) * fps)
            part = slice(max(0, middle - half), middle + half)
            yield joints[part], fps, is_down[part].mean() > 0.9


def examples(takes: Takes) -> tuple[np.ndarray, ...]:
    """The evidence, the true axis, the control's axis, and whether the body never stands."""
    random, rows = np.random.default_rng(0), []
    for joints, fps, is_down in stretches(takes, random):
        angle = random.integers(4) * np.pi / 2 if random.random() < 0.5 else random.uniform(0, 7)
        joints = body.turned(joints, angle)
        leg, origin = body.leg_length(body.with_trunk(joints)), random.random()
        if origin < 0.15:  # a tracker that pins the hips
            joints = joints - body.with_trunk(joints)[:, :1]
        elif origin < 0.5:
            joints = joints + random.normal(0, leg, 3)
        joints = joints + random.normal(0, leg * random.choice([0, 0.003, 0.01]), joints.shape)
        axis = random.choice(len(AXES), p=softmax(HABITS))
        x = np.roll(AXES[axis], 1)
        joints = joints @ np.stack([x, AXES[axis], np.cross(x, AXES[axis])])
        figure = body.with_trunk(joints)
        stood = ((figure[:, body.NECK] - figure[:, body.ANKLES].mean(1)) @ AXES.T).argmax(1)
        rows.append((upright.evidence(joints, fps), axis, np.bincount(stood).argmax(), is_down))
    return tuple(map(np.array, zip(*rows, strict=True)))


def fit(evidence: np.ndarray, axes: np.ndarray) -> np.ndarray:
    def loss(weights: np.ndarray) -> float:
        chances = log_softmax(evidence @ weights + HABITS, axis=1)
        return -chances[np.arange(len(axes)), axes].sum() + 0.1 * weights @ weights

    return minimize(loss, np.zeros(evidence.shape[-1])).x


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--test", action="store_true", help="score the held-out takes")
    arguments = parser.parse_args()
    folder = arguments.folder
    games = [
        (motion.recording.joints, motion.fps)
        for path in sorted((folder / "cc0").glob("*.gl*"))
        for motion in read_motions(path)
        if motion.recording
    ]
    sets = {"training": examples(cmu(folder, "train") + games)}
    print("fitted:", fit(*sets["training"][:2]).round(1).tolist())
    if arguments.test:
        paths = sorted((folder / "hdm05").glob("*.npz"))
        hdm05 = [(tracked_joints(np.load(path)["joints"], SMPL), 30.0) for path in paths]
        sets["CMU's test takes and HDM05"] = examples(cmu(folder, "test") + hdm05)
    for name, (evidence, axes, control, is_down) in sets.items():
        found = (evidence @ upright.WEIGHTS + HABITS).argmax(axis=1)
        for kind, rows in (("that stand", ~is_down), ("that never stand", is_down)):
            ours, theirs = ((guess == axes)[rows].mean() for guess in (found, control))
            print(f"{name}, {rows.sum()} {kind}: {ours:.1%} right; control {theirs:.1%}")


if __name__ == "__main__":
    main()
