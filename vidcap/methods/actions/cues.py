"""Measurements of a clean recording that say when an action can be happening.

A caption tells which actions a take holds, and these cues tell when. Together they label frames
for training. The tagger that learns from those labels copes with what breaks the cues: other rigs,
jitter, and loops that run in place.
"""

from functools import cached_property

import numpy as np
from scipy import ndimage

from vidcap.motion.body import (
    ANKLES,
    FPS,
    KNEES,
    NECK,
    PELVIS,
    WRISTS,
)
from vidcap.motion.limbs import rate
from vidcap.motion.measures import Measures, runs, smooth


def _widened(mask: np.ndarray, frames: int) -> np.ndarray:
    return ndimage.maximum_filter1d(mask, 2 * frames + 1, mode="nearest")


def _bridged(mask: np.ndarray, frames: int) -> np.ndarray:
    """Fill the gaps of up to 2 * frames."""
    return ~_widened(~_widened(mask, frames), frames)


def _lasting(mask: np.ndarray, frames: int) -> np.ndarray:
    """Drop the stretches of up to 2 * frames."""
    return _widened(~_widened(~mask, frames), frames)


def _around(core: np.ndarray, extent: np.ndarray) -> np.ndarray:
    """The stretches of `extent` that hold some of `core`."""
    return ndimage.binary_propagation(core & extent, mask=extent)


class Cues(Measures):
    """Each cue is a boolean for each frame. actions.toml refers to them by name."""

    @cached_property
    def upright(self) -> np.ndarray:
        return (self.lean < 0.55) & (self.stature > 0.7)

    @cached_property
    def stepping(self) -> np.ndarray:
        return _bridged(self.foot_speeds.max(axis=1) > 0.5, 2)

    @cached_property
    def busy_hands(self) -> np.ndarray:
        moving = smooth(self.hand_speeds.max(axis=1), 5) > 0.35
        return _lasting(_bridged(moving | (self.arms[..., 1].max(axis=1) > -0.25), 3), 5)

    @cached_property
    def handling(self) -> np.ndarray:
        return self.busy_hands & ~self.walking

    @cached_property
    def gesturing(self) -> np.ndarray:
        return _lasting(self.handling & (self.lean < 0.8) & (self.stature > 0.6), 5)

    @cached_property
    def active(self) -> np.ndarray:
        return _bridged(~self.still, 4)

    @cached_property
    def still(self) -> np.ndarray:
        return _lasting(self.upright & ~self.stepping & ~self.gesturing & (self.speed < 0.2), 1)

    @cached_property
    def motionless(self) -> np.ndarray:
        """Standing, however the hands are held."""
        quiet = smooth(self.hand_speeds.max(axis=1), 9) < 0.1
        low = self.arms[..., 1].max(axis=1) < -0.15
        return self.still | _lasting(quiet & low & self.upright & ~self.stepping, 4)

    @cached_property
    def t_pose(self) -> np.ndarray:
        level = (self.arms[..., 0] * [1, -1] > 0.42) & (np.abs(self.arms[..., 1]) < 0.17)
        quiet = (self.hand_speeds.max(axis=1) < 0.45) & (self.speed < 0.12)
        return _lasting(level.all(axis=1) & quiet & self.upright & ~self.stepping, 2)

    # Getting about

    @cached_property
    def travelling(self) -> np.ndarray:
        going = _bridged(self.stepping & (self.speed > 0.13), 2)
        return going & (self.stature > 0.45) & (self.lean < 1.3)

    @cached_property
    def walking(self) -> np.ndarray:
        """Travel that gets somewhere, or that the recording cuts short."""
        found = np.zeros_like(self.travelling)
        for start, end in runs(self.travelling):
            is_cut = start == 0 or end == len(found)
            far = self.speed[start:end].sum() / FPS > (0.5 if is_cut else 1.0)
            found[start:end] = self.travelling[start] and far
        return found & _widened(self.speed > 0.22, 10)

    @cached_property
    def one_step(self) -> np.ndarray:
        return _around(self.speed > 0.3, self.travelling & ~self.walking) & (self.lean < 0.6)

    @cached_property
    def backward(self) -> np.ndarray:
        return self.walking & _lasting(smooth(self.travel[:, 2] + 0.6 * self.speed, 5) < 0, 3)

    @cached_property
    def sideways(self) -> np.ndarray:
        across = smooth(np.abs(self.travel[:, 0]) - 0.85 * self.speed, 7) > 0
        far = _around(self.speed > 0.35, self.travelling)
        return _lasting(far & across & (np.abs(self.turning) < 0.8), 3)

    @cached_property
    def fast(self) -> np.ndarray:
        return _around(self.speed > 1.3, self.travelling & (self.speed > 0.7))

    @cached_property
    def running(self) -> np.ndarray:
        return _around(self.speed > 2.3, self.travelling & (self.speed > 1.4))

    @cached_property
    def climbing(self) -> np.ndarray:
        rise = np.abs(smooth(rate(self.ground), 13))
        moving = _bridged(self.foot_speeds.max(axis=1) > 0.4, 4)
        return _bridged(_around(rise > 0.11, rise > 0.06), 5) & moving & (self.lean < 1.2)

    @cached_property
    def high_step(self) -> np.ndarray:
        return _bridged(_widened(self.heights[:, ANKLES].max(axis=1) > 0.33, 4), 2) & self.stepping

    def _turns(self, least: float, pace: float) -> np.ndarray:
        found = np.zeros(len(self.turning), bool)
        turning = smooth(self.turning, 3)
        sides = np.sign(turning) * (np.abs(turning) > 0.55)
        for start, end in runs(sides):
            part = np.abs(turning[start:end])
            is_circling = end - start > 3 * FPS and self.speed[start:end].mean() > 0.6
            is_enough = part.sum() / FPS > least and part.max() > pace
            found[start:end] = sides[start] and is_enough and not is_circling
        return found & _widened(self.stepping, 2) & (self.lean < 0.9) & (self.stature > 0.55)

    @cached_property
    def veering(self) -> np.ndarray:
        return self._turns(0.6, 0.6)

    @cached_property
    def sharp_turn(self) -> np.ndarray:
        return self._turns(1.1, 1.25) | self._turns(1.35, 0.7)

    @cached_property
    def spinning(self) -> np.ndarray:
        return self._turns(4.4, 3.5)

    # Leaving the ground

    @cached_property
    def _falling(self) -> np.ndarray:
        """The pelvis's downward acceleration, which in flight is gravity's."""
        return -np.diff(np.pad(self.level, 1, "edge"), 2) * FPS**2

    @cached_property
    def hopping(self) -> np.ndarray:
        aloft = (self.lowest - self.ground > 0.06) | (smooth(self._falling, 3) > 6)
        hops = aloft & (self._falling > 5.5)
        # A runner is in flight at every stride, but not as high as in a leap.
        return _bridged(_widened(np.where(self.speed > 2, self._flight, hops), 5), 2)

    @cached_property
    def _flight(self) -> np.ndarray:
        return _lasting(self._falling > 6, 1)

    @cached_property
    def leaping(self) -> np.ndarray:
        return _widened(self._flight & (self.lean < 1) & (self.speed < 2), 4)

    @cached_property
    def upside_down(self) -> np.ndarray:
        return _widened(_around(self.lean > 1.8, self.lean > 0.9), 4)

    # Postures

    @cached_property
    def bending(self) -> np.ndarray:
        stooped = _around(self.lean > 0.85, self.lean > 0.35)
        return stooped & (self.stature > 0.5) & (self.speed < 0.45)

    @cached_property
    def leaning(self) -> np.ndarray:
        return _around(self.lean > 0.5, self.lean > 0.25) & (self.speed < 0.45)

    @cached_property
    def reaching_down(self) -> np.ndarray:
        hand = self.heights[:, WRISTS].min(axis=1)
        return _widened(_around(hand < 0.52, hand < 0.68), 2) & (self.speed < 0.8)

    @cached_property
    def lowered(self) -> np.ndarray:
        return _around(self.stature < 0.64, self.stature < 0.76)

    @cached_property
    def ducking(self) -> np.ndarray:
        """Lowered, but not for a whole crouched walk."""
        return self.lowered & ~_lasting(self.lowered & self.walking, 12)

    @cached_property
    def on_one_leg(self) -> np.ndarray:
        lifted = _lasting(self.heights[:, ANKLES].max(axis=1) > 0.2, 7)
        return lifted & (self.speed < 0.3) & (self.stature > 0.7)

    @cached_property
    def squatting(self) -> np.ndarray:
        over_feet = np.abs(self.local[:, ANKLES, 2]).max(axis=1) < 0.33
        deep = (self.stature < 0.52) & over_feet & (self.lean < 1.2)
        return _around(_lasting(deep, 2), self.stature < 0.74) & (self.speed < 0.45)

    @cached_property
    def kneeling(self) -> np.ndarray:
        down = (self.heights[:, KNEES] < 0.1) & (self.thighs[..., 1] < -0.6)
        return _widened(_lasting(down.any(axis=1) & (self.lean < 1), 2), 4)

    @cached_property
    def _seated(self) -> np.ndarray:
        raised = (self.thighs[..., 1].mean(axis=1) > -0.68) & (self.thighs[..., 1].min(1) > -0.87)
        return _lasting(raised & (self.speed < 0.25) & (self.lean < 1.1), 3)

    @cached_property
    def sitting_down(self) -> np.ndarray:
        sinking = smooth(rate(self.stature), 5) < -0.08
        arrives = _widened(self._seated, 2) & ~self._seated
        return _around(arrives, sinking) & _widened(self._seated, 12)

    @cached_property
    def sitting(self) -> np.ndarray:
        return _bridged(self._seated, 2)

    @cached_property
    def on_a_seat(self) -> np.ndarray:
        feet_ahead = self.local[:, ANKLES, 2].mean(axis=1) > 0.25
        resting = _lasting(self._seated & feet_ahead & (self.lean < 0.7) & (self.speed < 0.1), 8)
        return _around(resting, self.sitting)

    @cached_property
    def taking_a_seat(self) -> np.ndarray:
        return _around(self.on_a_seat, self.sitting_down)

    @cached_property
    def horizontal(self) -> np.ndarray:
        return _bridged(_around(self.lean > 1.1, self.lean > 0.8), 3)

    @cached_property
    def lying(self) -> np.ndarray:
        return _bridged(_lasting((self.heights[:, [PELVIS, NECK]] < 0.25).all(axis=1), 2), 3)

    @cached_property
    def lying_down(self) -> np.ndarray:
        sinking = _bridged(smooth(rate(self.heights[:, NECK]), 7) < -0.1, 6)
        return _around(_widened(self.lying, 2), sinking) & ~self.lying & _widened(self.lying, 40)

    @cached_property
    def on_all_fours(self) -> np.ndarray:
        hands_down = self.heights[:, WRISTS].min(axis=1) < 0.2
        return _lasting(_bridged(hands_down & (self.lean > 1) & (self.speed > 0.18), 3), 7)

    @cached_property
    def dropping(self) -> np.ndarray:
        fall = smooth(rate(self.heights[:, NECK]), 3)
        return _widened(_around(fall < -1, fall < -0.2), 3) & _widened(self.stature < 0.4, 8)

    @cached_property
    def rising(self) -> np.ndarray:
        rise = smooth(rate(self.stature + self.heights[:, NECK]), 7)
        was_low = _lasting((self.stature < 0.45) | self._seated, 4)
        going_up = _bridged(rise > 0.15, 3)
        return _around(_widened(was_low, 2), going_up) & _around(self.stature > 0.72, going_up)

    # Limbs

    def _kicks(self, height: float, reach: float) -> np.ndarray:
        legs, heights = self.local[:, ANKLES], self.heights[:, ANKLES]
        is_out = np.hypot(legs[..., 0], legs[..., 2]) > reach
        is_ahead = (legs[..., 2] > 0.1) | (heights > 0.6)
        is_swift = ndimage.maximum_filter1d(self.foot_speeds, 5, axis=0) > 2
        return _widened((is_out & is_ahead & is_swift & (heights > height)).any(axis=1), 5)

    @cached_property
    def kicking(self) -> np.ndarray:
        """A ball is kicked low, but with the fastest swing of the take."""
        speed = self.foot_speeds.max(axis=1)
        return self._kicks(0.25, 0.4) | _widened(speed > max(3, 0.93 * speed.max()), 5)

    @cached_property
    def high_kick(self) -> np.ndarray:
        return self._kicks(0.6, 0.6) & ~_widened((self.lean > 1.2) | (self.speed > 1.5), 5)

    @cached_property
    def hanging(self) -> np.ndarray:
        return _widened(_lasting(self.arms[..., 1].min(axis=1) > 0.25, 4), 2)

    @cached_property
    def striking(self) -> np.ndarray:
        swift = (self.hand_speeds > 1.1) & (self.arms[..., 1] > -0.3)
        return _bridged(_widened(swift.any(axis=1), 4), 4)

    @cached_property
    def hurling(self) -> np.ndarray:
        speed = self.hand_speeds.max(axis=1)
        return _widened(speed > max(1.5, 0.75 * speed.max()), 7)

    @cached_property
    def hand_up(self) -> np.ndarray:
        return _bridged(_widened(self.arms[..., 1].max(axis=1) > -0.2, 2), 3)

    @cached_property
    def arm_out(self) -> np.ndarray:
        is_out = (np.hypot(self.arms[..., 0], self.arms[..., 2]) > 0.42).any(axis=1)
        return _widened(_lasting(is_out, 2), 2) & ~self.walking

    @cached_property
    def overhead(self) -> np.ndarray:
        high = self.arms[..., 1].max(axis=1)
        return _around(high > 0.3, high > -0.35) & ~self.walking & (self.lean < 0.6)

    @cached_property
    def hand_at_face(self) -> np.ndarray:
        face = 1.25 * self.local[:, [NECK]] + [0, 0, 0.08]
        near = np.linalg.norm(self.local[:, WRISTS] - face, axis=-1).min(axis=1) < 0.25
        return _widened(_lasting(near, 1), 5)
