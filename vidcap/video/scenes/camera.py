"""The camera's move, from how the picture moves between frames.

In a pan or a zoom, the whole background slides or grows as one. When the camera travels, near
things stream out from the point ahead faster than far ones. When it follows, a subject keeps its
place while the background slides. The two modules beside this one measure those things.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from vidcap.results import Span
from vidcap.runtime.terminal import progress
from vidcap.video.read.frames import every_frame, probe
from vidcap.video.scenes.camera_geometry import Step, measure_step
from vidcap.video.scenes.camera_parallax import stream_speed

STATIC, HANDHELD, SHAKY, FOLLOWS = "static", "handheld", "shaky", "follows"
# For each of shift x, shift y and scale: the move where the picture's value falls, and rises.
_MOVES = (("pan right", "pan left"), ("tilt down", "tilt up"), ("zoom out", "zoom in"))
_SWINGS = (*_MOVES[0], *_MOVES[1])
_TRAVELS = ("backward", "forward")
_WORDS = {
    **{move: f"is {move}" for move in (STATIC, HANDHELD, SHAKY)},
    **{move: f"moves {move}" for move in _TRAVELS},
    FOLLOWS: "follows the subject",
}

_RATE = 8  # frames a second
_SHORT_SIDE = 144
_PIECE_SECONDS = 5
_LEAST_SHARE = 0.55  # of the time, that the move which is named must fill

# Distances are in frame sizes: the geometric mean of width and height.
_LEAST_TRAVEL, _LEAST_DETOUR = 0.02, 0.1
_LEAST_SPEEDS = (0.012, 0.012, 0.004)  # a second; a hand drifts sideways, but does not zoom
_LEAST_MOVING_STEPS = 0.25
_LEAST_STRAIGHTNESS = (0.85, 0.65)  # distance over way: of a slight move, and of a long one
_MOST_DRIFT = 0.15  # an unsteady camera goes this far without meaning to
_UNSTEADY, _SHAKY = 0.001, 0.003  # the usual change from one step to the next
_MOST_STATIC, _LEAST_WANDER = 0.05, 0.08  # between these, people would not agree on a name
_LEAST_HELD = (0.3, 0.7)  # of the way, on which the subject keeps pace: steady, and wandering
_HELD_SPEED = 0.85  # a subject's speed in the frame over the background's, at which it keeps pace


@dataclass(frozen=True)
class CameraTrack:
    """The picture's motion over a whole video, from which the move in any span can be named."""

    times: np.ndarray  # (T + 1,)
    background: np.ndarray  # (T, 3). This and the rest are each `Step`'s
    subject: np.ndarray  # (T, 2)
    field: np.ndarray  # (T, cells, 2)
    pixel_motion: np.ndarray  # (T,)

    def move(self, span: Span | None = None) -> str | None:
        """The move that fills most of the span, or None if none does or the frames do not tell."""
        start, end = span or (0, np.inf)
        inside = np.flatnonzero((self.times[:-1] >= start) & (self.times[1:] < end))
        if not len(inside):
            return STATIC  # one picture stays on the screen
        lengths = np.diff(self.times)
        seconds: dict[str | None, float] = defaultdict(float)
        swings: list[int] = []
        pieces = np.array_split(inside, max(round(lengths[inside].sum() / _PIECE_SECONDS), 1))
        for piece in filter(len, pieces):
            for leg, name in self._legs(piece, lengths):
                seconds[name] += lengths[leg].sum()
                swings += list(leg) if name in _SWINGS else []
        steps = self.background[inside][np.isfinite(self.background[inside, 0])]
        shake, wander = _shake(steps), _wander(steps)
        held = _held(self.background[swings, :2], self.subject[swings])
        wanders = shake > _SHAKY and any({*pair} <= seconds.keys() for pair in _MOVES)
        if held >= _LEAST_HELD[wanders]:
            seconds[FOLLOWS] = sum(seconds.pop(name, 0) for name in _SWINGS)
        elif wanders:
            return HANDHELD
        if wander > _MOST_DRIFT or seconds.keys() & _TRAVELS:
            seconds[STATIC] /= 2  # a clear move often starts and ends at rest
            seconds[HANDHELD] /= 1 if shake > _SHAKY else 2
        longest = max(seconds, key=seconds.__getitem__)
        if seconds[longest] >= _LEAST_SHARE * sum(seconds.values()):
            return longest
        is_unsteady = len(steps) > len(inside) / 2 and shake > _UNSTEADY
        return HANDHELD if is_unsteady and wander > _LEAST_WANDER else None

    def motion(self) -> float:
        """How fast the average pixel moves, in frame sizes a second."""
        return float(self.pixel_motion.sum() / (np.ptp(self.times) or 1))

    def _legs(
        self, piece: np.ndarray, lengths: np.ndarray
    ) -> Iterator[tuple[np.ndarray, str | None]]:
        """The piece's steps, in stretches that each go one way, with their moves."""
        known = piece[np.isfinite(self.background[piece, 0])]
        steps, rate = self.background[known], len(piece) / (lengths[piece].sum() or 1)
        mean = steps.sum(axis=0) / len(piece)
        stream = stream_speed(rate * self.field[piece].astype(float), rate * mean[2])
        # A hand that shakes or swings also moves a little towards what it films, and away.
        if abs(stream) > rate * (_shake(steps) + abs(mean[0]) / 2):
            yield piece, _TRAVELS[int(stream > 0)]
        elif len(known) < len(piece) / 3:  # blank, dark or blurred
            yield piece, None
        elif _jitters(steps):
            yield piece, SHAKY
        else:
            for leg in np.split(known, _turns(steps)):
                yield leg, _name(self.background[leg], lengths[leg].sum())


def in_words(move: str | None) -> str:
    """The move as a sentence, such as "The camera pans left." Empty where it is not known."""
    if move is None:
        return ""
    verb, _, direction = move.partition(" ")
    return f"The camera {verb}s {direction}." if direction else f"The camera {_WORDS[move]}."


def track_camera(path: Path) -> CameraTrack:
    times: list[float] = []
    steps: list[Step] = []
    previous = None
    with progress("Following the camera", round(probe(path).duration * _RATE), "frames") as advance:
        for second, picture in every_frame(path, short_side=_SHORT_SIDE, rate=_RATE):
            grey = cv2.GaussianBlur(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), (3, 3), 0)
            if previous is not None:
                steps.append(measure_step(previous, grey))
            previous = grey
            times.append(second)
            advance(1)
    parts = (np.array([getattr(step, name) for step in steps]) for name in Step._fields)
    return CameraTrack(np.array(times), *parts)


def _turns(steps: np.ndarray) -> list[int]:
    """The steps at which a move goes back the way that it came."""
    path = steps.cumsum(axis=0)
    there, back = np.abs(path), np.abs(path[-1] - path)
    detours = ((there + back - there[-1]) / 2).max(axis=1)
    if detours.max() <= _LEAST_DETOUR:
        return []
    turn = int(detours.argmax()) + 1
    return [*_turns(steps[:turn]), turn, *(turn + later for later in _turns(steps[turn:]))]


def _wander(steps: np.ndarray) -> float:
    """How far apart the ends of the camera's range lie."""
    return float(np.ptp(np.vstack([np.zeros(3), steps]).cumsum(axis=0), axis=0).max())


def _shake(steps: np.ndarray) -> float:
    """Shake is motion that keeps changing. The median passes over a single jump or jolt."""
    jerks = np.linalg.norm(np.diff(steps[:, :2], axis=0), axis=1)
    return float(np.median(jerks)) / 2 if len(jerks) > 2 else 0


def _jitters(steps: np.ndarray) -> bool:
    """Whether the picture jumps about, so that one step says nothing of the next."""
    shifts = steps[:, :2]
    return _shake(steps) > _SHAKY and (shifts[1:] * shifts[:-1]).sum() < 0.1 * (shifts**2).sum()


def _name(steps: np.ndarray, seconds: float) -> str | None:
    travel, shake = steps.sum(axis=0), _shake(steps)
    axis = int(np.abs(travel).argmax())
    distance = abs(travel[axis])
    # Text that scrolls by a line travels too, but all in one step.
    moving_steps = (steps[:, axis] / (travel[axis] or 1) > 0.25 / len(steps)).sum()
    is_gradual = moving_steps > max(_LEAST_MOVING_STEPS * len(steps), 1)
    straightness = np.linalg.norm(travel) / (np.linalg.norm(steps, axis=1).sum() or 1)
    is_meant = shake <= _UNSTEADY or straightness > _LEAST_STRAIGHTNESS[int(distance > _MOST_DRIFT)]
    if is_gradual and is_meant and distance > max(_LEAST_TRAVEL, _LEAST_SPEEDS[axis] * seconds):
        return _MOVES[axis][int(travel[axis] > 0)]
    wander = _wander(steps)
    if shake > _SHAKY:
        return HANDHELD
    if shake <= _UNSTEADY or wander < _MOST_STATIC:
        return STATIC
    return HANDHELD if wander > _LEAST_WANDER else None


def _held(shifts: np.ndarray, subject: np.ndarray) -> float:
    """The share of the camera's way on which the subject goes along with it."""
    lengths = np.linalg.norm(shifts, axis=1)
    is_held = np.linalg.norm(subject + shifts, axis=1) < _HELD_SPEED * lengths
    return float(lengths[is_held].sum() / lengths.sum()) if lengths.sum() > _MOST_DRIFT else 0
