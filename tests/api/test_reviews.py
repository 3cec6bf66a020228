"""Whether a review still holds is told from the pictures or the joints of real files."""

from pathlib import Path

import numpy as np
import pytest

import vidcap
from tests.output.writing import review
from tests.video.scenes.test_camera import texture
from tests.video.videos import write_video
from vidcap.video.describer import Description, Shown
from vidcap.video.read.frames import sample_frames

PICTURE = texture(0, 256, 192)


class SaysTheSame:
    batch_size, workers = 1, 1

    def read(self, path, span=None):
        return Shown(sample_frames(path, 1, span=span))

    def describe(self, clips):
        return [Description("A pattern.", None, 0.7, False)]


@pytest.mark.parametrize(
    ("pictures", "caption"),
    [
        ([PICTURE[::2, ::2]] * 16, "my words"),
        ([texture(1, 256, 192)] * 16, "A pattern."),
        ([PICTURE] * 8, "A pattern."),
        ([(PICTURE * [1, 0.6, 0.6]).astype(np.uint8)] * 16, "A pattern."),
    ],
    ids=["smaller", "another", "shorter", "tinted"],
)
def test_a_review_holds_for_the_same_pictures_alone(pictures, caption, tmp_path, monkeypatch):
    monkeypatch.setattr("vidcap.api.caption.load_describer", lambda *_: SaysTheSame())
    monkeypatch.chdir(tmp_path)
    write_video(Path("a.mp4"), [PICTURE] * 16, fps=8)
    vidcap.caption("a.mp4", output="out.jsonl")
    review(Path("out.jsonl"), a="my words")
    write_video(Path("a.mp4"), pictures, fps=8)
    assert [result.caption for result in vidcap.caption("a.mp4", output="out.jsonl")] == [caption]


@pytest.mark.parametrize("name", ["out.jsonl", "out.json"])
def test_a_review_stays_with_its_take_when_a_like_one_is_dropped(name, tmp_path):
    motion = np.load(Path(__file__).parents[2] / "examples" / "motion.npy")
    takes, file = np.stack([motion[:50], motion[25:75], motion[-50:]]), tmp_path / "t.npy"
    np.save(file, takes)
    vidcap.align(file, output=tmp_path / name)
    review(tmp_path / name, **{"t#0": None, "t#1": "my words"})
    np.save(file, takes[1:])
    last = vidcap.align(file, output=tmp_path / name)[-1]
    said = [(result.id, result.caption) for result in vidcap.export(tmp_path / name)]
    assert said == [("t#0", "my words"), ("t#1", last.caption)]


@pytest.mark.parametrize(("tint", "kept"), [(1, []), (0.5, ["a"])])
def test_a_blurred_clip_stays_rejected_when_its_noise_changes(tint, kept, tmp_path, monkeypatch):
    def caption(seed, tint):
        noise = np.random.default_rng(seed).integers(-4, 5, (24, 32, 1)).repeat(8, 0).repeat(8, 1)
        picture = (np.array([200, 120 * tint, 160]) + noise).astype(np.uint8)
        write_video(Path("a.mp4"), [picture] * 16, fps=8)
        vidcap.caption("a.mp4", output="out.jsonl")

    monkeypatch.setattr("vidcap.api.caption.load_describer", lambda *_: SaysTheSame())
    monkeypatch.chdir(tmp_path)
    caption(0, 1)
    review(Path("out.jsonl"), a=None)
    caption(1, tint)
    assert [result.id for result in vidcap.export("out.jsonl")] == kept
