"""Tiny videos whose frames spell their own number, so that a test can tell which one it got."""

from fractions import Fraction

import av
import numpy as np

BITS = 10
RED, GREEN, BLUE = (200, 40, 40), (40, 180, 60), (50, 60, 200)

_QUICK = {
    "libx264": {"preset": "veryfast", "x264-params": "scenecut=0:b-adapt=0:cpu-independent=1"},
    "libx265": {"preset": "ultrafast", "x265-params": "log-level=none:pools=1:frame-threads=1"},
    "libvpx-vp9": {"deadline": "realtime", "cpu-used": "8"},
    "libsvtav1": {"preset": "11", "svtav1-params": "lp=1"},
}


def numbered(number, size=(160, 96)):
    """Bars for the number's bits above; red, green and blue from left to right below."""
    width, height = size
    picture = np.empty((height, width, 3), np.uint8)
    picture[: height // 2] = (30 + 180 * (number >> np.arange(width) * BITS // width & 1))[:, None]
    picture[height // 2 :] = np.array([RED, GREEN, BLUE])[np.arange(width) * 3 // width]
    return picture


def number_of(picture):
    height, width, _ = picture.shape
    bars = picture[height // 4, ((np.arange(BITS) + 0.5) * width / BITS).astype(int)].mean(axis=1)
    return int((bars > 120) @ (1 << np.arange(BITS)))


def numbers_of(frames):
    return [number_of(image) for image in frames.images]


def distance(picture, other):
    return np.abs(picture.astype(int) - other).mean()


def write_video(
    path,
    pictures=50,
    *,
    codec="libx264",
    fps=25,
    stamps=None,
    format=None,
    options=None,
    muxer=None,
    prepare=None,
    **settings,
):
    """`pictures`: a count of numbered ones, RGB arrays or frames. `stamps` are in 1/fps."""
    if isinstance(pictures, int):
        pictures = [numbered(number) for number in range(pictures)]
    frames = [
        av.VideoFrame.from_ndarray(picture) if isinstance(picture, np.ndarray) else picture
        for picture in pictures
    ]
    with path.open("wb") as file, av.open(file, "w", format, container_options=muxer) as container:
        stream = container.add_stream(codec, fps, _QUICK.get(codec, {}) | (options or {}))
        stream.width, stream.height = frames[0].width, frames[0].height
        defaults = {"pix_fmt": "yuv420p", "gop_size": 12, "thread_count": 1}
        if codec not in _QUICK:
            defaults["bit_rate"] = 1_000_000
        for name, value in (defaults | settings).items():
            setattr(stream.codec_context, name, value)
        if prepare:
            prepare(stream)
        for frame, stamp in zip(frames, stamps or range(len(frames)), strict=True):
            frame.pts, frame.time_base = stamp, 1 / Fraction(fps)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def write_sound(path, codec, *, seconds=1, cover=False, frames=0):
    """Silence, with cover art or with `frames` numbered frames."""
    with av.open(str(path), "w") as container:
        sound = container.add_stream(codec, 44100, layout="mono")
        if cover or frames:
            video = container.add_stream("png" if cover else "mpeg4", 25, width=160, height=96)
            video.pix_fmt = "rgb24" if cover else "yuv420p"
            if cover:
                video.disposition = av.stream.Disposition.attached_pic.value
            for number in range(frames or 1):
                container.mux(video.encode(av.VideoFrame.from_ndarray(numbered(number))))
            container.mux(video.encode())
        samples = np.zeros((1, 44100 * seconds), np.int16)
        silence = av.AudioFrame.from_ndarray(samples, layout="mono")
        silence.sample_rate, silence.pts = 44100, 0
        container.mux(sound.encode(silence))
        container.mux(sound.encode())
    return path


def scene(seed, count, size=(96, 64)):
    """One shot: a slow pan over a smooth pattern in colours of its own."""
    rng = np.random.default_rng(seed)
    width, height = size
    y, x = np.mgrid[:height, : width + count] / height
    waves = np.sin(x * rng.uniform(5, 9) + rng.uniform(0, 6)) * np.cos(y * rng.uniform(3, 7))
    hue = np.cos(2.4 * seed + np.array([0, 2.1, 4.2]))
    wide = (128 + 75 * hue + 45 * waves[..., None]).astype(np.uint8)
    return [np.ascontiguousarray(wide[:, step : step + width]) for step in range(count)]
