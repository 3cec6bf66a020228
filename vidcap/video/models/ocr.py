"""The lines of text in one picture, by RapidOCR and the PP-OCR models that come in its wheel."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from vidcap.errors import ModelError, first_line
from vidcap.video.read.picture import Picture

_LEAST_SIDE, _MOST_SIDE = 640, 1280  # the range of sizes in which text is looked for
_SPACE = 0.1  # the least chance of a space, in a gap that is wider than the line's usual one
_LEAST_HEIGHT = 9  # pixels; what is read in a lower line is a guess
_MOST_LENGTH = 1500  # of all lines, each in its own heights: a full page, and about 15 s
_SAME_PIXELS = 40  # levels of 255, by which no pixel of an unchanged line differs
_LOCK = Lock()  # RapidOCR keeps the arguments of a call in the engine


class Box(NamedTuple):
    """In pixels."""

    left: int
    top: int
    right: int
    bottom: int

    @property
    def width(self) -> int:
        return self.right - self.left

    @property
    def height(self) -> int:
        return self.bottom - self.top

    @property
    def region(self) -> tuple[slice, slice]:
        return slice(self.top, self.bottom), slice(self.left, self.right)

    def overlaps(self, other: "Box") -> bool:
        """Whether they share some of a row. Boxes of neighbouring rows touch, and do not count."""
        shared = min(self.bottom, other.bottom) - max(self.top, other.top)
        is_level = shared > min(self.height, other.height) / 2
        return is_level and self.left < other.right and other.left < self.right

    def around(self, other: "Box") -> "Box":
        return Box(*map(min, self[:2], other[:2]), *map(max, self[2:], other[2:]))


@dataclass(frozen=True)
class Line:
    text: str
    score: float  # how sure the recogniser is, from 0 to 1
    box: Box


class Page(NamedTuple):
    picture: Picture
    lines: list[Line]  # in no order, and however unsure
    unread: int  # how many lines were too small or too many


def read_page(picture: Picture, earlier: Page | None = None, *, zoom: float = 1) -> Page:
    """Lines that have not changed since the `earlier` frame of a video are not read again.

    A small picture is enlarged by up to `zoom` to find its small print, which takes longer.
    """
    with _LOCK:
        engine, recogniser = _engine()
        from rapidocr.utils.process_img import get_rotate_crop_image

        bgr = np.ascontiguousarray(picture[..., ::-1])
        lines, unread, length = [], 0, 0.0
        for corners in sorted(_detect(engine, bgr, zoom), key=_thickness, reverse=True):
            box = Box(*map(int, corners.min(axis=0)), *map(int, np.ceil(corners.max(axis=0))))
            length += max(box.width, box.height) / max(_thickness(corners), 1)
            if _thickness(corners) < _LEAST_HEIGHT or length > _MOST_LENGTH:
                unread += 1
            elif earlier and (known := _unchanged(box, picture, earlier)):
                lines.append(replace(known, box=box))
            else:
                lines.append(Line(*_read(recogniser, get_rotate_crop_image(bgr, corners)), box))
        return Page(picture, lines, unread)


def _read(recogniser: Any, strip: Picture) -> tuple[str, float]:
    _, height, width = recogniser.rec_image_shape
    scaled = recogniser.resize_norm_img(strip, max(strip.shape[1] / len(strip), width / height))
    return _decoded(recogniser.session(scaled[None])[0], recogniser.postprocess_op.character)


def _decoded(chances: NDArray[np.float32], signs: Sequence[str]) -> tuple[str, float]:
    """The text and its score, from (columns, signs). The first sign is none, and the last a space.

    The likeliest sign of each column runs tightly set words together, because a narrow space
    seldom wins a column. Adding up its chance across the gap restored 48 spaces in 700 generated
    pairs of words, and split 3 words.
    """
    best = chances.argmax(axis=1)
    columns = np.flatnonzero((best > 0) & (np.diff(best, prepend=0) != 0))
    if not len(columns):
        return "", 0.0
    text = signs[best[columns[0]]]
    usual = np.median(np.diff(columns)) if len(columns) > 1 else 0
    for before, column in pairwise(columns):
        sign = signs[best[column]]
        is_gap = column - before > usual and chances[before:column, -1].sum() >= _SPACE
        text += f" {sign}" if is_gap and _has_case(text[-1]) and _has_case(sign) else sign
    return " ".join(text.split()), float(chances[columns, best[columns]].mean())


def _has_case(sign: str) -> bool:
    return sign.lower() != sign.upper()


def _detect(engine: Any, bgr: Picture, zoom: float) -> NDArray[np.float32]:
    """(lines, 4, 2): the corners of each line, clockwise from its top left."""
    size = np.array(bgr.shape[1::-1])
    scale = np.clip(zoom * size.max(), _LEAST_SIDE, _MOST_SIDE) / size.max()
    scaled = np.maximum(np.round(size * scale / 32), 1).astype(int) * 32  # as the network needs
    method = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
    resized = cv2.resize(bgr, scaled.tolist(), interpolation=method)
    boxes = engine(resized, use_det=True, use_rec=False).boxes
    return np.asarray([] if boxes is None else boxes * size / scaled, np.float32)


def _thickness(corners: NDArray[np.float32]) -> float:
    return float(np.linalg.norm(corners[[1, 3]] - corners[0], axis=1).min())


def _unchanged(box: Box, picture: Picture, earlier: Page) -> Line | None:
    for line in earlier.lines:
        if np.abs(np.subtract(line.box, box)).max() <= box.height / 4:
            region = box.around(line.box).region
            if cv2.absdiff(picture[region], earlier.picture[region]).max() <= _SAME_PIXELS:
                return line
    return None


@cache
def _engine() -> tuple[Any, Any]:
    """RapidOCR, to find lines, and its recogniser."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # or ONNX Runtime reports to Microsoft
    try:
        import onnxruntime
        import rapidocr

        onnxruntime.disable_telemetry_events()
        # Given no path, RapidOCR would download a model that it finds missing or changed.
        models = Path(rapidocr.__file__).parent / "models"
        threads = os.environ.get("OMP_NUM_THREADS", "")
        engine = rapidocr.RapidOCR(
            params={
                "Det.model_path": str(max(models.glob("*_det_*.onnx"))),
                "Rec.model_path": str(max(models.glob("*_rec_*.onnx"))),
                "Det.limit_type": "max",
                "Det.limit_side_len": _MOST_SIDE,
                "Global.log_level": "critical",
                "Global.use_cls": False,  # text in a video is not upside down
                "Global.use_preprocess_img": False,
                "Global.use_vertical_padding": False,
                "EngineConfig.onnxruntime.intra_op_num_threads": (
                    int(threads) if threads.isdecimal() else -1
                ),
            }
        )
        engine(np.zeros((8, 8, 3), np.uint8), use_det=False, use_rec=True)  # loads the recogniser
        return engine, engine.text_rec
    except (ImportError, ValueError) as error:
        raise ModelError(
            f"RapidOCR, which reads text on the screen, cannot be loaded ({first_line(error)}). "
            "Repair it with: pip install --force-reinstall rapidocr onnxruntime"
        ) from error
