from importlib.util import find_spec

import numpy as np
import pytest

from tests.video.videos import distance, numbered, numbers_of, write_video
from vidcap.errors import InputError
from vidcap.video.read import decord as video_decord
from vidcap.video.read.frames import sample_frames

pytestmark = pytest.mark.skipif(not find_spec("decord"), reason="decord has no wheel here")


def assert_decoders_agree(path, **options):
    ours = sample_frames(path, 5, **options)
    theirs = sample_frames(path, 5, decoder="decord", **options)
    assert (theirs.times, theirs.duration) == (ours.times, ours.duration)
    assert max(map(distance, theirs.images, ours.images)) < 2
    return theirs


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "avi", "flv"])
def test_decord_gives_the_same_frames(suffix, tmp_path):
    frames = assert_decoders_agree(write_video(tmp_path / f"a.{suffix}"), span=(0.4, 2))
    assert numbers_of(frames) == [14, 22, 30, 38, 46]


@pytest.mark.parametrize(("turns", "mirrored"), [(1, False), (2, False), (0, True), (3, True)])
def test_decord_agrees_on_phone_video(turns, mirrored, tmp_path):
    assert_decoders_agree(
        write_video(
            tmp_path / "phone.mp4",
            [np.rot90(numbered(number), -turns).copy() for number in range(10)],
            prepare=lambda stream: stream.set_display_rotation(90 * turns, hflip=mirrored),
        )
    )


def test_decord_agrees_on_real_clips(real_data):
    assert_decoders_agree(min((real_data / "msvd-clips").iterdir()))
    assert_decoders_agree(min((real_data / "msrvtt-900/clips").iterdir()))


@pytest.mark.parametrize(
    "settings", [{"codec": "libsvtav1"}, {"stamps": range(-10, 40)}, {"format": "mpegts"}]
)
def test_what_decord_would_misread_is_refused(settings, tmp_path):
    with pytest.raises(
        InputError, match=r"decord (cannot read|gives the wrong).*Use `--decoder pyav`"
    ):
        sample_frames(write_video(tmp_path / "a.mp4", **settings), 2, decoder="decord")


def test_decord_is_stopped_at_its_time_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(video_decord, "TIME_LIMIT_SECONDS", 0)
    with pytest.raises(InputError, match="decord took more than 0 s"):
        sample_frames(write_video(tmp_path / "a.mp4"), 2, decoder="decord")
