"""What a reviewer gets: each clip's frames, and its new captions, shuffled and unnamed."""

import json
import random
from pathlib import Path

from PIL import Image, ImageDraw

from benchmarks.truth.verdicts import LABELS, Verdicts
from vidcap.runtime.storage import write_json, write_text
from vidcap.video.read.frames import sample_frames

_FRAMES, _WIDTH = 8, 1800
_INSTRUCTIONS = """\
Each picture here shows eight frames of a clip, in reading order, with their times.
`captions.json` lists captions for each clip, in random order. Judge each by itself, against the
frames alone. Fill in its `label`, and in `facts` count the different true things that it says:
a subject, an action, a place, a colour, the light or the kind of shot each count once.

"""


def write_review(folder: Path, videos: dict[str, Path], captions: dict[str, set[str]]) -> None:
    folder.mkdir(parents=True)
    form = {}
    for clip, own in sorted(captions.items()):
        contact_sheet(videos[clip]).save(folder / f"{clip}.png")
        shuffled = random.Random(clip).sample(sorted(own), len(own))
        form[clip] = [{"caption": text, "label": None, "facts": None} for text in shuffled]
    write_json(folder / "captions.json", form)
    meanings = "".join(f"- `{label}`: {meaning}\n" for label, meaning in LABELS.items())
    write_text(folder / "README.md", _INSTRUCTIONS + meanings)


def read_review(folder: Path) -> Verdicts:
    form = json.loads((folder / "captions.json").read_bytes())
    return {(clip, row["caption"]): row for clip, rows in form.items() for row in rows}


def contact_sheet(video: Path) -> Image.Image:
    frames = sample_frames(video, _FRAMES)
    height, width, _ = frames.images[0].shape
    columns = 3 if width > height else 4
    size = _WIDTH // columns, _WIDTH // columns * height // width
    sheet = Image.new("RGB", (_WIDTH, -(-_FRAMES // columns) * size[1]))
    for place, (picture, second) in enumerate(zip(frames.images, frames.times, strict=True)):
        tile = Image.fromarray(picture).resize(size)
        ImageDraw.Draw(tile).text((4, 2), f"{second:.1f} s", "yellow", font_size=18, stroke_width=1)
        sheet.paste(tile, (place % columns * size[0], place // columns * size[1]))
    return sheet
