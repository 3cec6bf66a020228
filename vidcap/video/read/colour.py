"""A frame's pixels as RGB for an ordinary screen, whatever its colour tags, range and alpha."""

from functools import cache

import numpy as np
from av import VideoFrame
from av.video.reformatter import ColorRange, ColorTrc, VideoReformatter
from numpy.typing import NDArray
from PIL import Image

Picture = NDArray[np.uint8]  # (height, width, 3), RGB

GROUND = (128, 128, 128)  # behind transparent video: both black and white things show on it

# Colour matrices by their numbers in ITU-T H.273. FFmpeg's scaler refuses all but the first set.
_SCALER_MATRICES = {0, 1, 2, 4, 5, 6, 7, 9}
_UNSPECIFIED, _YCGCO, _BT2020 = 2, 8, 9
_NEAR_BT2020 = {10, 11, 12, 13, 14}  # constant luminance, ICtCp and others of wide-gamut video
_YCGCO_TO_RGB = np.array([[1, -1, 1], [1, 1, 0], [1, -1, -1]], dtype=np.float32)

_REFERENCE_WHITE_NITS = 203  # ITU-R BT.2408: what white paper measures in HDR
_KNEE = 0.75  # light above this share of white is compressed instead of clipped
_BT2020_LUMA = np.array([0.2627, 0.6780, 0.0593], dtype=np.float32)
_BT2020_TO_BT709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]],
    dtype=np.float32,
)


def to_rgb(
    scaler: VideoReformatter, frame: VideoFrame, width: int, height: int, transfer: int
) -> Picture:
    """The frame at the given size. `transfer` is the stream's transfer function."""
    matrix = frame.colorspace
    if matrix not in _SCALER_MATRICES:
        frame.colorspace = _BT2020 if matrix in _NEAR_BT2020 else _UNSPECIFIED
    try:
        # YCgCo is made for full-resolution colour. On other video the tag is taken for a mistake:
        # FFmpeg sets it on request without converting any pixel.
        if matrix == _YCGCO and frame.format.name.startswith(("yuv444", "yuvj444")):
            return _from_ycgco(scaler, frame, width, height)
        opaque = _over_ground(frame)
        if transfer in (ColorTrc.SMPTE2084, ColorTrc.ARIB_STD_B67):
            deep = scaler.reformat(opaque, width, height, "rgb48le", threads=1)
            return _tone_map(deep.to_ndarray(), transfer)
        scaled = scaler.reformat(opaque, width, height, "rgb24", threads=1)
        return scaled.to_ndarray().astype(np.uint8, copy=False)
    finally:
        frame.colorspace = matrix  # a frame is shown again where the next one is damaged


def _over_ground(frame: VideoFrame) -> VideoFrame:
    """Transparent pixels hold any colour at all, which must not be seen."""
    if not (frame.format.has_palette or any(part.is_alpha for part in frame.format.components)):
        return frame
    image = Image.fromarray(frame.reformat(format="rgba", threads=1).to_ndarray())
    least, most = image.getchannel("A").getextrema()
    # Some screen recorders leave the fourth byte at zero all over a real picture.
    if least == 255 or (most == 0 and image.getcolors(1) is None):
        return frame
    ground = Image.new("RGB", image.size, GROUND)
    ground.paste(image, mask=image)
    return VideoFrame.from_ndarray(np.asarray(ground))


def _from_ycgco(scaler: VideoReformatter, frame: VideoFrame, width: int, height: int) -> Picture:
    planes = scaler.reformat(frame, width, height, "yuv444p", threads=1)
    signal: np.ndarray = np.moveaxis(planes.to_ndarray(), 0, -1) - np.array(
        [0, 128, 128], np.float32
    )
    if planes.color_range != ColorRange.JPEG:
        signal = (signal - (16, 0, 0)) * 255 / (219, 224, 224)
    return np.rint(signal @ _YCGCO_TO_RGB.T).clip(0, 255).astype(np.uint8)


def _tone_map(signal: np.ndarray, transfer: int) -> Picture:
    """HDR (BT.2100) to what an ordinary screen shows. Read as it is, it looks grey and pale."""
    light = _light_table(transfer)[signal]
    if transfer == ColorTrc.ARIB_STD_B67:  # from the scene's light to a 1000-nit display's
        light *= 1000 * (light @ _BT2020_LUMA)[..., None] ** 0.2
    light = np.maximum(light @ _BT2020_TO_BT709.T / _REFERENCE_WHITE_NITS, 0)
    peak = np.maximum(light.max(axis=-1, keepdims=True), _KNEE)
    light *= (_KNEE + (1 - _KNEE) * np.tanh((peak - _KNEE) / (1 - _KNEE))) / peak
    return np.rint(255 * light ** (1 / 2.4)).astype(np.uint8)


@cache
def _light_table(transfer: int) -> NDArray[np.float32]:
    """For each 16-bit signal: nits under PQ, or scene light from 0 to 1 under HLG."""
    signal = np.linspace(0, 1, 2**16)
    if transfer == ColorTrc.SMPTE2084:
        root = signal ** (1 / 78.84375)
        ratio = np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)
        return (10000 * ratio ** (1 / 0.1593017578125)).astype(np.float32)
    bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
    return np.where(signal <= 0.5, signal**2 / 3, bright).astype(np.float32)
