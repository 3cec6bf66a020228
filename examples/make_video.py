"""Draws video.mp4, a red ball that bounces over a lawn: `python examples/make_video.py`."""

import random
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from vidcap.demo.film import write_film

WIDTH, HEIGHT = 1280, 960  # drawn at twice the final size, for smooth edges
HORIZON, GROUND, RADIUS = 600, 830, 135
FPS, SECONDS, BOUNCES = 20, 3, 3


def gradient(top: tuple[int, ...], bottom: tuple[int, ...], height: int) -> Image.Image:
    column = np.linspace(top, bottom, height).astype(np.uint8)[:, None]
    return Image.fromarray(column).resize((WIDTH, height))


def landscape() -> Image.Image:
    scene = Image.new("RGB", (WIDTH, HEIGHT))
    scene.paste(gradient((50, 125, 225), (185, 222, 250), HORIZON))
    scene.paste(gradient((120, 190, 70), (45, 125, 35), HEIGHT - HORIZON), (0, HORIZON))

    clouds = Image.new("L", scene.size)
    for x, y in (230, 170), (760, 100), (1090, 260):
        for dx, dy, radius in (-80, 16, 38), (-30, -6, 58), (38, 2, 50), (92, 20, 34):
            ImageDraw.Draw(clouds).circle((x + dx, y + dy), radius, 245)
    scene.paste("white", mask=clouds.filter(ImageFilter.GaussianBlur(7)))

    rng, pen = random.Random(0), ImageDraw.Draw(scene)
    for y in sorted(rng.uniform(HORIZON, HEIGHT + 30) for _ in range(9000)):
        x, length = rng.uniform(0, WIDTH), 10 + (y - HORIZON) / 8
        shade = rng.randint(-35, 35) - int((y - HORIZON) / 9)
        tip = x + rng.uniform(-0.4, 0.4) * length, y - length
        pen.polygon([(x - 3, y), tip, (x + 3, y)], (95 + shade, 175 + shade, 55 + shade // 2))
    return scene


def ball() -> Image.Image:
    """A glossy sphere, lit from the upper left."""
    y, x = np.mgrid[-RADIUS:RADIUS, -RADIUS:RADIUS] / RADIUS
    depth = np.sqrt(np.clip(1 - x**2 - y**2, 0, 1))
    light = np.clip(-0.4 * x - 0.5 * y + 0.768 * depth, 0, 1)[..., None]
    colour = np.array([235, 25, 25]) * (0.4 + 0.6 * light) + 190 * light**50
    pixels = np.dstack([colour.clip(0, 255), 255 * (depth > 0)])
    return Image.fromarray(pixels.astype(np.uint8))


def main() -> None:
    background, sphere = landscape(), ball()
    pictures = []
    for progress in np.linspace(0, 1, FPS * SECONDS):
        phase = (progress * BOUNCES + 0.62) % 1
        x, lift = round(200 + progress * (WIDTH - 400)), round(380 * 4 * phase * (1 - phase))
        picture = background.copy()
        reach = RADIUS - lift / 8
        shadow = x - reach, GROUND - reach / 5, x + reach, GROUND + reach / 5
        ImageDraw.Draw(picture, "RGBA").ellipse(shadow, (0, 30, 0, 120 - lift // 6))
        picture.paste(sphere, (x - RADIUS, GROUND - 2 * RADIUS - lift), sphere)
        pictures.append(picture.reduce(2))
    write_film(Path(__file__).with_name("video.mp4"), pictures, FPS)


if __name__ == "__main__":
    main()
