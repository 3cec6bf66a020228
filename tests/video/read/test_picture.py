"""Pictures come out as a player shows them."""

import tracemalloc
from fractions import Fraction

import av
import numpy as np
import pytest

from tests.video.videos import distance, number_of, numbered, write_video
from vidcap.video.read.frames import every_frame, sample_frames

UPRIGHT = numbered(300)


def only_picture(path, **options):
    return sample_frames(path, 1, **options).images[0]


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
@pytest.mark.parametrize("turns", range(4))
@pytest.mark.parametrize("mirrored", [False, True])
def test_rotation_and_mirror_flags(suffix, turns, mirrored, tmp_path):
    # A player turns the stored picture counter-clockwise, and then mirrors it.
    stored = np.rot90(UPRIGHT[:, ::-1] if mirrored else UPRIGHT, -turns).copy()
    path = write_video(
        tmp_path / f"phone.{suffix}",
        [stored] * 3,
        prepare=lambda stream: stream.set_display_rotation(90 * turns, hflip=mirrored),
    )
    assert distance(only_picture(path), UPRIGHT) < 4


def test_wide_pixels_are_stretched(tmp_path):
    squeezed = [numbered(300, (80, 96))] * 3
    path = write_video(tmp_path / "dvd.mp4", squeezed, sample_aspect_ratio=Fraction(2))
    assert distance(only_picture(path), UPRIGHT) < 8
    assert only_picture(path, square_pixels=False).shape == (96, 80, 3)


def test_odd_sizes(tmp_path):
    odd = numbered(300, (161, 97))
    path = write_video(tmp_path / "odd.webm", [odd] * 3, codec="libvpx-vp9")
    assert distance(only_picture(path), odd) < 6


@pytest.mark.parametrize("codec", ["libx264", "mpeg2video"])
def test_interlaced_frames_show_one_moment(codec, tmp_path):
    woven = UPRIGHT.copy()
    woven[1::2] = numbered(1023 - 300)[1::2]
    options = {"flags": "+ilme+ildct"}
    path = write_video(tmp_path / "tape.ts", [woven] * 5, codec=codec, options=options)
    assert distance(only_picture(path), UPRIGHT) < 6


def as_hdr(picture, transfer):
    """ITU-R BT.2408's mapping of ordinary footage into HDR, with white at 203 nits."""
    to_bt2020 = [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]]
    nits = 203 * (picture / 255) ** 2.4 @ np.transpose(to_bt2020)
    if transfer == 16:
        power = (nits / 10000) ** (2610 / 16384)
        signal = ((3424 + 2413 * 32 * power) / (4096 + 2392 * 32 * power)) ** (2523 / 32)
    else:
        luma = nits @ [0.2627, 0.6780, 0.0593] / 1000
        scene = nits / 1000 * luma[..., None] ** (-0.2 / 1.2)
        bright = 0.17883277 * np.log(np.maximum(12 * scene, 1) - 0.28466892) + 0.55991073
        signal = np.where(scene <= 1 / 12, np.sqrt(3 * scene), bright)
    frame = av.VideoFrame.from_ndarray((signal * 65535).astype(np.uint16), format="rgb48le")
    return frame.reformat(format="yuv420p10le", dst_colorspace="BT2020", dst_color_range="MPEG")


@pytest.mark.parametrize("transfer", [16, 18], ids=["PQ", "HLG"])
def test_hdr_looks_like_the_same_footage_in_standard_range(transfer, tmp_path):
    tags = {"color_trc": transfer, "color_primaries": 9, "colorspace": 9, "color_range": 1}
    frames = [as_hdr(UPRIGHT, transfer) for _ in range(3)]
    path = write_video(tmp_path / "hdr.mov", frames, codec="libx265", pix_fmt="yuv420p10le", **tags)
    assert distance(only_picture(path), UPRIGHT) < 5
    assert distance(frames[0].to_ndarray(format="rgb24"), UPRIGHT) > 15


def test_4k_is_scaled_down(tmp_path):
    frames = [numbered(300, (3840, 2160))]
    path = write_video(tmp_path / "4k.mp4", frames, options={"preset": "ultrafast"})
    picture = only_picture(path)
    assert picture.shape == (720, 1280, 3)
    assert number_of(picture) == 300


def test_reading_every_frame_keeps_none(tmp_path):
    path = write_video(tmp_path / "long.mp4", 500)
    tracemalloc.start()
    count = sum(1 for _ in every_frame(path, short_side=96))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 500
    assert peak < 20 * UPRIGHT.nbytes


@pytest.mark.parametrize("matrix", [3, 8, 10, 11, 12, 13, 14])
def test_an_odd_colour_tag_is_decoded(matrix, tmp_path):
    tag = {"x264-params": f"colormatrix={matrix}"} if matrix != 3 else None
    path = write_video(tmp_path / "odd.mkv", [UPRIGHT], colorspace=matrix, options=tag)
    assert distance(only_picture(path), UPRIGHT) < 8


def test_true_ycgco_has_its_true_colours(tmp_path):
    mix = np.array([[1, 2, 1], [-1, 2, -1], [2, 0, -2]]) / 4
    signal = UPRIGHT @ mix.T * np.array([219, 224, 224]) / 255 + (16, 128, 128)
    frame = av.VideoFrame.from_ndarray(np.moveaxis(signal, -1, 0).astype(np.uint8), "yuv444p")
    path = write_video(tmp_path / "a.mkv", [frame], codec="ffv1", pix_fmt="yuv444p", colorspace=8)
    assert distance(only_picture(path), UPRIGHT) < 2


@pytest.mark.parametrize(
    ("name", "codec", "layout"),
    [
        ("a.mov", "qtrle", "argb"),
        ("a.mkv", "ffv1", "yuva420p"),
        ("a.webm", "libvpx-vp9", "yuva420p"),
    ],
)
def test_transparent_video_lies_over_grey(name, codec, layout, tmp_path):
    pixels = np.full((64, 64, 4), (0, 160, 0, 0), np.uint8)
    pixels[16:48, 16:48, 3] = 255
    frames = [av.VideoFrame.from_ndarray(pixels, "rgba") for _ in range(3)]
    picture = only_picture(write_video(tmp_path / name, frames, codec=codec, pix_fmt=layout))
    assert distance(picture[:8], 128) < 3
    assert distance(picture[24:40, 24:40], (0, 160, 0)) < 3


def test_an_unused_alpha_channel_hides_nothing(tmp_path):
    pixels = np.dstack([UPRIGHT, np.zeros(UPRIGHT.shape[:2], np.uint8)])
    frame = av.VideoFrame.from_ndarray(pixels, "rgba")
    path = write_video(tmp_path / "screen.avi", [frame], codec="rawvideo", pix_fmt="bgra")
    assert distance(only_picture(path), UPRIGHT) == 0
