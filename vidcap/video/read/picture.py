"""A decoded frame as a player shows it: upright, in its true shape and without combing."""

from dataclasses import dataclass

import numpy as np
from av import VideoFrame
from av.video.reformatter import VideoReformatter
from PIL import Image, ImageOps

from vidcap.video.read.colour import Picture as Picture
from vidcap.video.read.colour import to_rgb


@dataclass(frozen=True)
class Look:
    """How a stream's frames are stored, and what a player does to them."""

    width: int
    height: int
    pixel_aspect: float
    quarter_turns: int  # counter-clockwise, after the mirroring
    mirrored: bool  # top to bottom, which with a half turn is left to right
    interlaced: bool
    transfer: int

    @classmethod
    def of(cls, first: VideoFrame, aspect: float = 1) -> "Look":
        # `rotation` alone reads a mirror as a half turn, or as nothing.
        matrix = first.side_data.get("DISPLAYMATRIX")
        a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5] if matrix else (1, 0, 0, 0, 1)
        return cls(
            width=first.width,
            height=first.height,
            pixel_aspect=aspect if 1 / 4 <= aspect <= 4 else 1.0,  # anything else is a broken tag
            quarter_turns=round(first.rotation / 90) % 4,
            mirrored=int(a) * int(d) < int(b) * int(c),
            interlaced=first.interlaced_frame,
            transfer=first.color_trc,
        )


class Painter:
    """Turns one stream's frames into pictures of one size. Not for sharing between threads."""

    def __init__(self, look: Look, short_side: int, square_pixels: bool) -> None:
        self._look = look
        self._reformatter = VideoReformatter()
        width = look.width * (look.pixel_aspect if square_pixels else 1)
        scale = min(short_side / min(width, look.height), 1)
        self.size = max(round(width * scale), 1), max(round(look.height * scale), 1)

    def __call__(self, frame: VideoFrame) -> Picture:
        look = self._look
        width, height = self._fitted_size(frame)
        if look.interlaced or frame.interlaced_frame:  # the two fields are different moments
            field = Image.fromarray(self._to_rgb(frame, width, frame.height)[::2])
            picture = np.asarray(field.resize((width, height), Image.Resampling.BILINEAR))
        else:
            picture = self._to_rgb(frame, width, height)
        if (width, height) != self.size:
            picture = np.asarray(ImageOps.pad(Image.fromarray(picture), self.size))
        if look.mirrored:
            picture = picture[::-1]
        return np.array(np.rot90(picture, look.quarter_turns), order="C")

    def _fitted_size(self, frame: VideoFrame) -> tuple[int, int]:
        """A stream that changes its shape gets black bars, as in a player's window."""
        width, height = self.size
        wider = frame.width / frame.height / (self._look.width / self._look.height)
        if abs(wider - 1) < 0.02:
            return width, height
        return max(round(width * min(wider, 1)), 1), max(round(height / max(wider, 1)), 1)

    def _to_rgb(self, frame: VideoFrame, width: int, height: int) -> Picture:
        return to_rgb(self._reformatter, frame, width, height, self._look.transfer)
