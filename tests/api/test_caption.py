"""`vidcap.Captioner`, and how a batch gets past an input that fails."""

import io
import shutil
import tempfile
import threading

import numpy as np
import pytest
import torch
from PIL import Image

import vidcap
from vidcap.video.describer import Description, Shown
from vidcap.video.read.frames import sample_frames

COLOURS = ["red", "green", "blue"]


class NamesColours:
    """A model that names a clip's strongest colour, and calls `meanwhile` with it."""

    batch_size, workers = 4, 1

    def __init__(self):
        self.batches, self.loads, self.meanwhile = [], 0, lambda colour: None

    def read(self, path, span=None):
        return Shown(sample_frames(path, 1, span=span))

    def describe(self, clips):
        self.batches.append(len(clips))
        names = [COLOURS[clip.frames.images[0].mean((0, 1)).argmax()] for clip in clips]
        for name in names:
            self.meanwhile(name)
        return [Description(name) for name in names]


@pytest.fixture
def model(monkeypatch):
    model = NamesColours()

    def load(*_):
        model.loads += 1
        return model

    monkeypatch.setattr("vidcap.api.caption.load_describer", load)
    return model


@pytest.fixture
def clips(videos, tmp_path):
    source = videos.parent / "clips"
    return [shutil.copy(source / f"test-{c}-fades-0.mp4", tmp_path / f"{c}.mp4") for c in COLOURS]


def test_paths_files_bytes_and_frames_are_all_videos(model, clips, tmp_path, monkeypatch):
    (spool := tmp_path / "spool").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(spool))
    red, green, blue = clips
    frames = np.stack(sample_frames(blue, 5).images)
    captioner = vidcap.Captioner(device="cpu")
    with green.open("rb") as file:
        given = [red, file, blue.read_bytes(), io.BytesIO(red.read_bytes()), frames, b"junk"]
        *results, junk = captioner.stream(given, fps=10)
    assert [r.caption for r in results] == ["red", "green", "blue", "red", "blue"]
    assert [r.id for r in results] == ["red", "green", "2", "3", "4"]
    assert results[-1].duration == 0.5 and junk.error.startswith("<video 5>: is text")
    for video in (frames, torch.from_numpy(frames), [*frames], [*map(Image.fromarray, frames)]):
        assert captioner.caption(video).caption == "blue"
        assert [r.caption for r in captioner.stream(video)] == ["blue"]
    for video in (iter(frames), map(Image.fromarray, frames)):
        assert [(r.caption, r.duration) for r in captioner.stream(video, fps=10)] == [("blue", 0.5)]
    assert [r.caption for r in captioner.stream(iter([frames, red]))] == ["blue", "red"]
    assert not [*captioner.stream(iter([]))]
    assert model.loads == 1 and not any(spool.iterdir())


def test_one_bad_video_raises_and_loads_no_model(model):
    with pytest.raises(vidcap.InputError, match="uint8 RGB"):
        vidcap.Captioner(device="cpu").caption(np.zeros((4, 8, 8, 3), np.float32))
    assert model.loads == 0


def test_the_first_result_does_not_wait_for_a_batch(model, clips):
    results = vidcap.Captioner(device="cpu").stream([clip.read_bytes() for clip in clips] * 4)
    assert next(results).caption == "red" and model.batches == [1]
    assert [r.caption for r in results] == (COLOURS * 4)[1:]
    assert model.batches == [1, 2, 4, 4, 1]


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize(
    ("error", "cause"), [(MemoryError(), "not enough memory"), (IndexError("odd"), "IndexError")]
)
def test_an_error_in_one_clip_fails_that_clip_alone(model, clips, workers, error, cause):
    def fail(colour):
        if colour == "green":
            raise error

    model.meanwhile, model.workers = fail, workers
    red, green, blue = vidcap.caption(clips, device="cpu")
    assert (red.caption, blue.caption) == ("red", "blue")
    assert green.error.startswith(str(clips[1])) and cause in green.error


@pytest.mark.parametrize("timeline", [False, True])
def test_a_video_that_is_replaced_meanwhile_gets_no_caption(model, clips, timeline):
    model.meanwhile = lambda colour: colour == "green" and shutil.copy(clips[0], clips[1])
    _, green, blue = vidcap.caption(clips, timeline=timeline, device="cpu")
    assert "changed" in green.error and blue.caption == "blue"


def test_a_caption_does_not_depend_on_the_other_clips(tiny_vlm, clips):
    threads = torch.get_num_threads()
    torch.set_num_threads(2)  # so that clips run side by side
    try:
        captioner = vidcap.Captioner(tiny_vlm, device="cpu", max_tokens=8)
        together = [result.caption for result in captioner.stream(clips)]
        assert torch.get_num_threads() == 2
        assert together == [captioner.caption(clip).caption for clip in clips]
    finally:
        torch.set_num_threads(threads)
    assert len(set(together)) > 1


def test_a_result_neither_waits_for_later_inputs_nor_is_lost_with_them(model, clips):
    answered = threading.Event()

    def feed():
        yield clips[0]
        assert answered.wait(60)
        yield clips[0]
        raise OSError("the camera is gone")

    results = vidcap.Captioner(device="cpu").stream(feed())
    assert next(results).id == "red"
    answered.set()
    assert next(results).id == "red~2"
    with pytest.raises(OSError, match="camera"):
        next(results)
