"""A stick figure driven by a few curves: HumanML3D's 22 joints, in metres, Y up."""

from collections.abc import Sequence

import numpy as np

from vidcap.motion.body import turned

FPS = 20

# action: (the curves that it sets, all others being 0; its least and most seconds)
ACTIONS: dict[str, tuple[dict[str, float], tuple[float, float]]] = {
    "walks": ({"walk": 1}, (2.5, 6)),
    "runs": ({"run": 1}, (1.5, 4)),
    "turns left": ({"walk": 1, "turn": 1}, (2, 3)),
    "turns right": ({"walk": 1, "turn": -1}, (2, 3)),
    "raises the left hand": ({"lift_left": 1}, (1.5, 3)),
    "raises the right hand": ({"lift_right": 1}, (1.5, 3)),
    "waves the left hand": ({"lift_left": 0.75, "wave": 1}, (2.5, 5)),
    "waves the right hand": ({"lift_right": 0.75, "wave": 1}, (2.5, 5)),
    "waves both hands": ({"lift_left": 0.75, "lift_right": 0.75, "wave": 1}, (2.5, 5)),
}
_CURVES = "walk", "run", "turn", "lift_left", "lift_right", "wave"
_EASE = np.hanning(13) / np.hanning(13).sum()


def perform(actions: Sequence[str], frames: Sequence[int], vigour: float = 1.0) -> np.ndarray:
    """Play each action for its number of frames: float32 (sum(frames), 22, 3)."""
    walk, run, turn, lift_left, lift_right, wave = (
        _curve(name, actions, frames) for name in _CURVES
    )
    stride = 2 * np.pi * np.cumsum(0.95 * walk + 1.45 * run) * vigour / FPS
    flutter = wave * np.sin(2 * np.pi * 1.5 * vigour * np.arange(len(wave)) / FPS)
    trunk = -_hanging(-0.04 * walk - 0.2 * run)

    joints = np.zeros((len(walk), 22, 3))
    for joint, height in {3: 0.12, 6: 0.26, 9: 0.32, 12: 0.53, 15: 0.63}.items():
        joints[:, joint] = height * trunk
    for side, sign, lift in ((0, 1, lift_left), (1, -1, lift_right)):
        outward = np.array([sign, 0, 0])
        swing, passing = sign * np.sin(stride), np.maximum(sign * np.cos(stride + 0.6), 0)
        thigh = walk * (0.12 + 0.36 * swing) + run * (0.3 + 0.55 * swing) + 0.04
        knee = walk * (0.1 + 0.95 * passing**2) + run * (0.45 + 1.3 * passing) + 0.08
        joints[:, 1 + side] = 0.08 * outward + [0, -0.05, 0]
        joints[:, 4 + side] = joints[:, 1 + side] + 0.41 * _hanging(thigh)
        joints[:, 7 + side] = joints[:, 4 + side] + 0.41 * _hanging(thigh - knee)
        joints[:, 10 + side] = joints[:, 7 + side] + 0.14 * _hanging(1.2 + thigh - knee)

        arm = -swing * (0.3 * walk + 0.55 * run) - 0.3 * run + 2.8 * lift
        elbow = 0.2 + 0.15 * walk + 1.3 * run + 0.6 * wave * lift
        spread = 0.12 + lift * (0.7 * wave + 0.25 * flutter)
        joints[:, 13 + side] = 0.45 * trunk + 0.07 * outward
        joints[:, 16 + side] = 0.46 * trunk + 0.17 * outward
        joints[:, 18 + side] = joints[:, 16 + side] + 0.27 * _hanging(arm, sign * spread)
        forearm = _hanging(arm + elbow, sign * (0.08 + 0.8 * lift * flutter))
        joints[:, 20 + side] = joints[:, 18 + side] + 0.25 * forearm

    flight = 0.04 * run * (1 - np.cos(2 * stride))
    joints[..., 1] += (flight - joints[..., 1].min(axis=1))[:, None]
    heading = np.cumsum(0.8 * turn) / FPS
    steps = np.multiply.outer((1.15 * walk + 3 * run) * vigour / FPS, [[0, 0, 1]])
    return (turned(joints, heading) + turned(steps, heading).cumsum(axis=0)).astype(np.float32)


def _curve(name: str, actions: Sequence[str], frames: Sequence[int]) -> np.ndarray:
    levels = np.repeat([ACTIONS[action][0].get(name, 0.0) for action in actions], frames)
    return np.convolve(np.pad(levels, len(_EASE) // 2, "edge"), _EASE, "valid")


def _hanging(forward: np.ndarray, leftward: np.ndarray | float = 0.0) -> np.ndarray:
    """The direction (frames, 3) of a limb swung from straight down by two angles."""
    x = np.broadcast_to(np.sin(leftward), forward.shape)
    flat = np.cos(leftward)
    return np.stack([x, -np.cos(forward) * flat, np.sin(forward) * flat], axis=-1)
