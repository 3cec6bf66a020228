import json
from collections import Counter

import numpy as np
import pytest

from vidcap.demo.shapes import generate
from vidcap.video.read.frames import sample_frames


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    generate(folder)
    return folder, json.loads((folder / "captions.json").read_text())


def test_no_clip_is_in_the_set_twice(demo):
    folder, entries = demo
    sizes = Counter(entry["split"] for entry in entries)
    assert sizes == {"train": 108, "validate": 18, "test": 36}
    assert len({path.read_bytes() for path in (folder / "clips").iterdir()}) == len(entries)


def test_captions_say_what_the_pixels_show(demo):
    folder, entries = demo
    for entry in entries[-36:]:
        first, last = sample_frames(folder / "clips" / f"{entry['id']}.mp4", 2).images
        before, after = (np.argwhere(np.ptp(picture, axis=2) > 70) for picture in (first, last))
        down, right = after.mean(axis=0) - before.mean(axis=0)
        moves = {"down": down, "up": -down, "right": right, "left": -right}
        filled = len(before) / np.prod(np.ptp(before, axis=0) + 1)
        shape = "square" if filled > 0.9 else "circle" if filled > 0.67 else "triangle"
        colour = ("red", "green", "blue")[first[tuple(before.T)].mean(axis=0).argmax()]
        for caption in entry["captions"]:
            assert f"{colour} {shape}" in caption
            assert caption.endswith(max(moves, key=moves.get))
