"""Telling a camera that travels from one that zooms or turns.

Both travel and a zoom make the picture stream out from one point. In a zoom, everything grows at
one rate. In travel, near things grow faster than far ones.
"""

import numpy as np

from vidcap.video.scenes.camera_geometry import CELLS

_TRIMMED = 0.1  # of each cell's steps, at each extreme
_RESTING_SPEED, _LEAST_SPEED = 0.01, 0.02  # frame sizes a second
_RESTING_SHARE = 0.15  # of the stream's speed: the sky, and a dashboard that travels along
_LEAST_RADIAL = 0.8  # the mean cosine between the moving cells' motion and their rays
_MOST_ONE_WAY = 0.75  # of the parallax. That of a passer-by all goes to one side
_LEAST_SIDE = 0.1  # of all cells, that stream to the left, and that stream to the right
_LEAST_LEAD = 0.27  # of the stream's speed, by which the near cells outrun even growth


def stream_speed(fields: np.ndarray, growth: float) -> float:
    """How fast near things stream outwards, or inwards if it is negative. 0 without travel.

    `fields` (T, cells, 2) and the background's `growth` are those of `Step`, but for a second.
    """
    seen = np.isfinite(fields[..., 0]).sum(axis=0) >= max(len(fields) / 5, 3)
    if seen.sum() < CELLS**2 / 4:
        return 0
    cells = (np.column_stack(np.divmod(np.flatnonzero(seen), CELLS)[::-1]) + 0.5) / CELLS
    # Over time, shake and noise cancel out, and depth remains.
    limits = np.nanquantile(fields[:, seen], [_TRIMMED, 1 - _TRIMMED], axis=0)
    parallax = np.nanmean(fields[:, seen].clip(*limits), axis=0)
    field = parallax + 2 * growth * (cells - 0.5)

    # The point ahead is sought in the middle of the frame. It is at rest, or moves as its cell.
    points = np.dstack(np.meshgrid(*[np.linspace(0.2, 0.8, 7)] * 2)).reshape(-1, 1, 2)
    rays = np.tile(cells - points, (2, 1, 1))  # (tries, cells, 2)
    radii = np.linalg.norm(rays, axis=2).clip(1e-6)
    flows = field - field[radii.argmin(axis=1), None]
    flows[: len(points)] = field
    speeds = np.linalg.norm(flows, axis=2).clip(1e-9)
    fastest = np.quantile(speeds, 0.8, axis=1, keepdims=True)
    streams = speeds > np.maximum(_RESTING_SPEED, _RESTING_SHARE * fastest)
    cosines = streams * (flows * rays).sum(axis=2) / radii / speeds
    left, right = ((cosines * (side * rays[..., 0] > 0.1)).mean(axis=1) for side in (-1, 1))
    best = (np.abs(cosines.mean(axis=1)) * np.sqrt((left * right).clip(0))).argmax()

    way = np.sign(cosines[best].sum())
    fast, radial = fastest[best, 0], way * cosines[best].sum() / max(streams[best].sum(), 1)
    along = way * (parallax * rays[best]).sum(axis=1) / radii[best]
    travels = (
        fast > _LEAST_SPEED
        and radial > _LEAST_RADIAL
        and abs(parallax[:, 0].sum()) < _MOST_ONE_WAY * np.linalg.norm(parallax, axis=1).sum()
        and min(way * left[best], way * right[best]) > _LEAST_SIDE
        and np.quantile(along, 0.9) > _LEAST_LEAD * fast
    )
    return float(way * fast) if travels else 0
