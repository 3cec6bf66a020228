"""Slides, terminals and footage with text over it, drawn in Pillow's own font."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont

SIZE = (480, 270)


def written(background, *texts):
    """`background` is a colour or a picture, and each text is (words, x, y, size, colour)."""
    is_picture = isinstance(background, np.ndarray)
    image = Image.fromarray(background) if is_picture else Image.new("RGB", SIZE, background)
    for words, x, y, size, colour in texts:
        ImageDraw.Draw(image).text((x, y), words, colour, ImageFont.load_default(size))
    return np.array(image)


def slide(title, *points):
    body = [(point, 50, 90 + 36 * row, 18, "black") for row, point in enumerate(points)]
    return written("white", (title, 30, 20, 30, "navy"), *body)


def card(title):
    return written("black", (title, 90, 110, 40, "white"))


def terminal(*lines):
    return written(
        "#002b36", *((line, 2, 20 + 24 * row, 16, "silver") for row, line in enumerate(lines))
    )


def footage(step=0):
    """A pan over something as mottled as a photograph."""
    coarse = np.random.default_rng(0).integers(0, 255, (18, 64, 3), np.uint8)
    wide = np.array(Image.fromarray(coarse).resize((960, 270), Image.Resampling.BICUBIC))
    return np.ascontiguousarray(wide[:, 4 * step : 4 * step + SIZE[0]])
