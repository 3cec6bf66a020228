"""Talks made up of slides in random templates, with what a recording adds that is no new slide."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

FPS = 8
SIZE = WIDTH, HEIGHT = 640, 360
SLIDES = 8
FONTS = Path(matplotlib.get_data_path()) / "fonts" / "ttf"
FACES = [
    ("DejaVuSans-Bold", "DejaVuSans"),
    ("DejaVuSans", "DejaVuSans"),
    ("DejaVuSerif-Bold", "DejaVuSerif"),
    ("STIXGeneralBol", "STIXGeneral"),
    ("cmss10", "cmss10"),
    ("DejaVuSansMono-Bold", "DejaVuSansMono"),
]
WORDS = (
    "budget river signal method harvest engine market lesson theory garden network sample "
    "climate design energy family history island journey kitchen language memory number ocean "
    "pattern quality reason season travel value winter growth safety review future of and for in"
)
LAYOUTS = ("points", "points", "built", "typed", "columns", "photo", "chart", "section")
EXTRAS = ("nothing", "a pointer", "an inset", "an inset and subtitles")


@dataclass
class Talk:
    """Iterating over `pictures` fills `changes` and `titles`."""

    seed: int
    footage: Sequence[Sequence[Image.Image]]

    def __post_init__(self) -> None:
        self.rng = rng = random.Random(self.seed)
        self.changes: list[float] = []
        self.titles: list[str] = []
        self.extra = EXTRAS[self.seed % len(EXTRAS)]
        self.transition = rng.choice(["cut", "cut", "cut", "fade", "push", "wipe"])
        self.faces, self.size = rng.choice(FACES), rng.randint(14, 20)
        self.title_size = round(self.size * rng.uniform(1.25, 1.9))
        self.is_centred = rng.random() < 0.3
        is_dark = rng.random() < 0.4
        paper, self.accent = self.colour(is_dark), self.colour(not is_dark)
        self.ink, self.title_ink = "#eeeeee" if is_dark else "#222222", self.accent
        self.base = Image.new("RGB", SIZE, paper)
        style = rng.choice(["plain", "band", "rule", "side", "gradient", "photo"])
        if style == "gradient":
            ramp = Image.linear_gradient("L").resize(SIZE)
            self.base = ImageOps.colorize(ramp, paper, self.colour(is_dark))
        elif style == "photo":
            self.base = Image.blend(self.base, self.photo().resize(SIZE), 0.25)
        draw = ImageDraw.Draw(self.base)
        if style == "band":
            draw.rectangle((0, 0, WIDTH, 70), self.accent)
            self.title_ink = paper
        elif style in ("rule", "side"):
            draw.rectangle((40, 68, 600, 70) if style == "rule" else (0, 0, 22, 360), self.accent)
        if rng.random() < 0.5:
            draw.text((40, 340), self.phrase(4), self.ink, self.font(1, 10))

    def colour(self, is_dark: bool) -> tuple[int, ...]:
        return tuple(self.rng.randint(*((0, 80) if is_dark else (205, 255))) for _ in range(3))

    def font(self, face: int, size: int) -> ImageFont.FreeTypeFont:
        return ImageFont.truetype(FONTS / f"{self.faces[face]}.ttf", size)

    def phrase(self, most: int) -> str:
        words = self.rng.sample(WORDS.split()[:-4], 1) + self.rng.sample(WORDS.split(), most - 1)
        return " ".join(words[: self.rng.randint(max(most - 2, 1), most)]).capitalize()

    def photo(self) -> Image.Image:
        return self.rng.choice(self.rng.choice(self.footage))

    def slide(self) -> list[Image.Image]:
        """The states of one slide, in order."""
        rng, layout = self.rng, self.rng.choice(LAYOUTS)
        repeats = self.titles and layout != "section" and rng.random() < 0.1
        self.titles.append(title := self.titles[-1] if repeats else self.phrase(3))
        image, font = self.base.copy(), self.font(0, self.title_size)
        draw, body = ImageDraw.Draw(image), self.font(1, self.size)
        if layout == "section":
            draw.text((320, 170), title, self.accent, font, anchor="mm")
            return [image]
        place, anchor = ((320, 38), "mm") if self.is_centred else ((40, 38), "lm")
        draw.text(place, title, self.title_ink, font, anchor=anchor)
        if layout == "chart":
            for left in range(70, 430, 60):
                draw.rectangle((left, rng.randint(100, 260), left + 40, 290), self.accent)
                draw.text((left, 295), str(rng.randint(1990, 2030)), self.ink, self.font(1, 12))
            return [image]
        if layout == "photo":
            image.paste(self.photo().resize((260, 190)), (350, 95))
        states = []
        for left in (50, 340) if layout == "columns" else (50,):
            for row in range(rng.randint(2, 5)):
                text = self.phrase(3 if layout in ("columns", "photo") else 5)
                top = 100 + 2 * self.size * row
                draw.ellipse((left, top + 7, left + 5, top + 12), self.ink)
                for end in range(0, len(text), 3) if layout == "typed" else ():
                    states.append(image.copy())
                    ImageDraw.Draw(states[-1]).text((left + 16, top), text[:end], self.ink, body)
                draw.text((left + 16, top), text, self.ink, body)
                states.append(image.copy())
        return states if layout in ("built", "typed") else [image]

    def pictures(self) -> Iterator[Image.Image]:
        rng, number, last = self.rng, 0, None
        presenter = rng.choice(self.footage)
        corner = rng.choice([(480, 240), (480, 0)])
        pointer, goal, subtitle = np.array([300.0, 200.0]), np.array([300.0, 200.0]), ""
        for _ in range(SLIDES):
            states, count = self.slide(), rng.randint(4 * FPS, 10 * FPS)
            blend = 0 if last is None or self.transition == "cut" else rng.randint(3, FPS + 2)
            if last is not None:
                self.changes.append((number + blend / 2) / FPS)
            for step in range(count):
                shown = min(int(1.4 * step / count * len(states)), len(states) - 1)
                image = states[shown].copy()
                if step < blend:
                    image = self.between(last, image, (step + 0.5) / blend)
                draw = ImageDraw.Draw(image)
                if self.extra != "nothing":
                    if rng.random() < 0.1:
                        goal = np.array([rng.uniform(0, WIDTH), rng.uniform(0, HEIGHT)])
                    pointer += (goal - pointer) / 3
                    arrow = pointer + np.array([[0, 0], [0, 18], [12, 13]])
                    draw.polygon(arrow.ravel().tolist(), "white", "black")
                if "inset" in self.extra:
                    image.paste(presenter[number % len(presenter)].resize((160, 120)), corner)
                if "subtitles" in self.extra:
                    subtitle = subtitle if number % (3 * FPS) else self.phrase(6)
                    style = {"anchor": "mm", "stroke_width": 2, "stroke_fill": "black"}
                    draw.text((320, 325), subtitle, "white", self.font(1, 16), **style)
                number += 1
                yield image
            last = states[-1]

    def between(self, old: Image.Image, new: Image.Image, share: float) -> Image.Image:
        if self.transition == "fade":
            return Image.blend(old, new, share)
        image, edge = old.copy(), round(share * WIDTH)
        if self.transition == "push":
            image.paste(old, (-edge, 0))
            image.paste(new, (WIDTH - edge, 0))
        else:
            image.paste(new.crop((0, 0, edge, HEIGHT)))
        return image
