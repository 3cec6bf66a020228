"""A street with depth, as a camera that travels through it sees it. Lengths are in metres."""

import cv2
import numpy as np


class Street:
    """Ground, upright boards on both sides of the way, and a backdrop, painted with `pictures`."""

    def __init__(self, pictures, rng, boards=14):
        def board(left, top, depth, width, height):
            return (width, 0, 0), (0, height, 0), (left, top, depth)

        def picture():
            return pictures[rng.integers(len(pictures))]

        self.planes = [(board(-600, -400, 500, 1200, 800), np.tile(picture(), (2, 2, 1)))]
        self.ground = np.tile(picture(), (2, 2, 1))
        for depth in np.sort(rng.uniform(2, 70, boards))[::-1]:
            width, height = rng.uniform(2, 7, 2)
            left = rng.choice([-1, 1]) * (rng.uniform(2, 10) + width / 2) - width / 2
            self.planes.append((board(left, 1.6 - height, depth, width, height), picture()))

    def seen(self, size, right=0.0, ahead=0.0, yaw=0.0, pitch=0.0, focal=0.9):
        """`size` is (width, height), angles are in radians, and `focal` is in widths."""
        width, height = size = 2 * size[0], 2 * size[1]  # shrunk afterwards, against aliasing
        lens = np.array([[focal * width, 0, width / 2], [0, focal * width, height / 2], [0, 0, 1]])
        camera = lens @ cv2.Rodrigues(np.array([-pitch, -yaw, 0.0]))[0]
        view = np.zeros((height, width, 3), np.uint8)

        def paint(plane, picture, border=cv2.BORDER_TRANSPARENT):
            across, down, corner = np.array(plane, float)
            axes = across / picture.shape[1], down / picture.shape[0], corner - (right, 0, ahead)
            return cv2.warpPerspective(
                picture, camera @ np.transpose(axes), size, view.copy(), borderMode=border
            )

        view = paint(*self.planes[0])
        ground = paint(((30, 0, 0), (0, 0, 40), (0, 1.6, 0)), self.ground, cv2.BORDER_REFLECT)
        horizon = camera @ (np.sin(yaw), 0.02, np.cos(yaw))
        row = max(round(horizon[1] / horizon[2]), 0)
        view[row:] = ground[row:]
        for plane, picture in self.planes[1:]:
            if plane[2][2] > ahead + 1.5:
                view = paint(plane, picture)
        return cv2.resize(view, (width // 2, height // 2), interpolation=cv2.INTER_AREA)
