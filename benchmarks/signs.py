"""Real footage with a made-up sign in it: small or large, still or passing, level or tilted."""

import random
from collections.abc import Iterator, Sequence

from PIL import Image, ImageDraw, ImageFilter, ImageFont, ImageOps

from benchmarks.talks import FACES, FONTS, FPS, WORDS

SIZE = 512, 288
SECONDS = 8
KINDS = ("small", "passing", "brief", "tilted", "initials", "approaching")


def signed(seed: int, footage: Sequence[Image.Image]) -> tuple[str, Iterator[Image.Image]]:
    """The sign's text, and the clip's pictures."""
    rng, kind = random.Random(seed), KINDS[seed % len(KINDS)]
    words = rng.sample([word for word in WORDS.split() if len(word) > 3], 2)
    text = rng.choice([str.upper, str.title])(("\n" if kind == "tilted" else " ").join(words))
    if kind == "initials":
        text = "".join(rng.sample("ABCDEFGHKMNPRSTUW", rng.choice([2, 3])))
    font = ImageFont.truetype(FONTS / f"{rng.choice(FACES)[0]}.ttf", 48)
    ink, paper = rng.choice([("white", "navy"), ("black", "khaki"), ("white", (0, 0, 0, 90))])
    corner = ImageDraw.Draw(footage[0]).multiline_textbbox((0, 0), text, font)[2:]
    sign = Image.new("RGBA", (int(corner[0]) + 24, int(corner[1]) + 20), paper)
    ImageDraw.Draw(sign).multiline_text((12, 4), text, ink, font, align="center")
    tilt = rng.choice([-1, 1]) * rng.uniform(8, 20) if kind == "tilted" else 0
    sign = sign.rotate(tilt, Image.Resampling.BICUBIC, expand=True)
    size = rng.uniform(7, 10) if kind == "small" else rng.uniform(10, 18)  # of the type, in pixels
    left, top = rng.randint(20, 250), rng.randint(10, 180)
    start = rng.uniform(0, SECONDS - 2)

    def pictures() -> Iterator[Image.Image]:
        for number in range(SECONDS * FPS):
            picture = ImageOps.fit(footage[number % len(footage)], SIZE)
            done = (number / FPS - start) / (1.5 if kind == "brief" else 2)
            if kind in ("small", "tilted", "initials") or 0 <= done < 1:
                scale = size / 48 * (0.4 + done if kind == "approaching" else 1)
                own = ImageOps.scale(sign, scale).filter(ImageFilter.GaussianBlur(0.4))
                x = round(SIZE[0] - done * (SIZE[0] + own.width)) if kind == "passing" else left
                picture.paste(own, (x, top), own)
            yield picture

    return " ".join(text.split()), pictures()
