"""Takes of what CMU recorded too seldom to learn, made by moving the arms of those that it did.

All arrays have HumanML3D's 22 joints at 20 frames a second.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.ndimage import gaussian_filter1d

from vidcap.motion.body import turned

FPS = 20
TAKES = {
    "waves": 50,
    "raises a hand": 36,
    "throws": 20,
    "t pose": 14,
    "claps": 8,
    "bows": 8,
    "stands still": 14,
    "jumps": 6,
}

_HIPS, _SHOULDERS, _ELBOWS, _WRISTS = [1, 2], [16, 17], [18, 19], [20, 21]
_UPPER_BODY = [3, 6, 9, *range(12, 22)]


def generate(
    standing: Sequence[np.ndarray], walking: Sequence[np.ndarray], random: np.random.Generator
) -> Iterator[tuple[str, np.ndarray]]:
    """Each generated take, with its title."""
    for title, count in TAKES.items():
        for _ in range(count):
            walks = title in ("waves", "raises a hand") and random.random() < 0.3
            bodies = walking if walks else standing
            body = bodies[random.integers(len(bodies))].astype(float)
            if not walks:  # to and fro, so that a short stand lasts long enough
                at = np.arange(random.integers(3 * FPS, 7 * FPS)) % (2 * len(body))
                body = np.concatenate([body, body[::-1]])[at]
            body = body[: (3 if title == "throws" else 7) * FPS]
            yield title, _perform(title, body, random).astype(np.float32)


def _perform(title: str, body: np.ndarray, random: np.random.Generator) -> np.ndarray:
    if title in ("stands still", "jumps") or (title == "t pose" and random.random() < 0.6):
        body = body[[0] * len(body)]  # an exported pose does not breathe
    across = (body[:, _HIPS[0]] + body[:, _SHOULDERS[0]]) - (
        body[:, _HIPS[1]] + body[:, _SHOULDERS[1]]
    )
    heading, pelvis = np.arctan2(-across[:, 2], across[:, 0]), body[:, [0]]
    local = turned(body - pelvis, -heading)
    seconds = np.arange(len(body)) / FPS
    phase = 2 * np.pi * random.uniform(0.9, 2.6) * seconds + random.uniform(0, 6)
    beat, held = np.sin(phase), _envelope(len(body), random)
    sides = [[0], [1], [0, 1]][random.integers(3)]

    if title == "waves":
        height, aside = random.uniform(0.5, 2.7), random.uniform(0.2, 1.5)
        shoulder_swing = random.uniform(0, 0.55) * (height > 1.3)
        upper = _direction(height + shoulder_swing * beat, aside)
        swing = (random.uniform(0.12, 0.6) + shoulder_swing) * beat + random.normal(0.1, 0.2)
        fore = np.stack([np.sin(swing), np.cos(swing), 0 * swing + random.uniform(0, 0.8)], -1)
        _pose_arms(local, sides, upper, fore, held)
    elif title == "raises a hand":
        height, aside = random.uniform(1.9, 3), random.uniform(0, 1.3)
        fore = _direction(min(height + random.uniform(0, 1), 3.1), aside)
        if random.random() < 0.5:  # up and straight down again
            held = np.exp(-(((seconds - seconds.mean()) / random.uniform(0.4, 0.9)) ** 4))
        _pose_arms(local, sides, _direction(height, aside), fore, held)
    elif title == "throws":
        since = seconds - seconds.mean()
        release = 1 / (1 + np.exp(-since / random.uniform(0.04, 0.09)))
        upper = _direction(
            random.uniform(1.3, 2.1) - random.uniform(0.3, 1) * release,
            random.uniform(1.3, 2) * (1 - release),
        )
        fore = _direction(random.uniform(3.3, 4.2) * (1 - release) + release, 0.3 - 0.7 * release)
        _pose_arms(local, sides[:1], upper, fore, np.exp(-(((since + 0.25) / 0.8) ** 4)))
        twist = random.uniform(0.2, 0.7) * (1 - 2 * release) * np.exp(-(since**2))
        local[:, _UPPER_BODY] = turned(local[:, _UPPER_BODY], twist * (1 - 2 * sides[0]))
    elif title == "t pose":
        out = _direction(random.uniform(1.4, 1.65), random.uniform(1.4, 1.6))
        _pose_arms(local, [0, 1], out, out, held if random.random() < 0.4 else 1 + 0 * held)
    elif title == "claps":
        fore = _direction(random.uniform(1.6, 2.2), -0.35 + 0.4 * np.sin(1.3 * phase))
        _pose_arms(local, [0, 1], _direction(random.uniform(0.3, 0.8), 0.1), fore, held)
    elif title == "bows":
        dip = np.exp(-(((seconds - seconds.mean()) / random.uniform(0.5, 0.9)) ** 4))
        # `turned` works about Y, so X and Y are exchanged to lean about X.
        swapped = local[:, _UPPER_BODY][..., [1, 0, 2]]
        local[:, _UPPER_BODY] = turned(swapped, -random.uniform(0.6, 1.2) * dip)[..., [1, 0, 2]]
    elif title == "jumps":  # stiffly, as simple animations do
        flight = random.uniform(0.4, 0.7)
        aloft = np.minimum(seconds % (flight + random.uniform(0, 0.4)), flight)
        local[..., 1] += (random.uniform(4, 6) * aloft * (flight - aloft))[:, None]
    elif random.random() < 0.5:  # the "A" in which many rigs rest
        down = _direction(random.uniform(0.05, 0.8), np.pi / 2)
        _pose_arms(local, [0, 1], down, down, 1 + 0 * held)
    return turned(local, heading) + pelvis


def _envelope(frames: int, random: np.random.Generator) -> np.ndarray:
    """From 0 to 1 and back. It may be up already at the start, and still up at the end."""
    start, end = frames * random.uniform(-0.15, 0.3), frames * random.uniform(0.7, 1.15)
    is_up = (np.arange(frames) >= start) & (np.arange(frames) < end)
    return gaussian_filter1d(is_up.astype(float), random.uniform(2.5, 6), mode="nearest")


def _direction(height: np.ndarray | float, aside: np.ndarray | float) -> np.ndarray:
    """A left arm's direction, by its angle from hanging down and its angle from straight ahead."""
    parts = np.sin(height) * np.sin(aside), -np.cos(height), np.sin(height) * np.cos(aside)
    return np.stack(np.broadcast_arrays(*parts), axis=-1)


def _pose_arms(
    local: np.ndarray, sides: list[int], upper: np.ndarray, fore: np.ndarray, share: np.ndarray
) -> None:
    for side in sides:
        chain = _SHOULDERS[side], _ELBOWS[side], _WRISTS[side]
        bones = np.diff(local[:, chain], axis=1)
        for index, aim in enumerate((upper, fore)):
            length = np.linalg.norm(bones[:, index], axis=-1, keepdims=True)
            mixed = (1 - share[:, None]) * bones[:, index] / length
            mixed += share[:, None] * aim * [1 - 2 * side, 1, 1]
            mixed[:, 2] += 2 * share * (1 - share)  # an arm rises by the front
            mixed *= length / np.linalg.norm(mixed, axis=-1, keepdims=True)
            local[:, chain[index + 1]] = local[:, chain[index]] + mixed
