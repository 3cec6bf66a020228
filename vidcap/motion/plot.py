"""Pictures of an alignment: its words against time (PNG), or the motion played with them (GIF)."""

import io
import textwrap
import warnings
from collections.abc import Sequence
from itertools import cycle
from pathlib import Path

import numpy as np
from matplotlib import get_data_path
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image, ImageDraw, ImageFont

from vidcap.errors import UsageError
from vidcap.motion import body
from vidcap.motion.body import FPS, HEAD, JOINTS, PARENTS, PELVIS
from vidcap.output.files import MARK
from vidcap.results import Alignment, MotionSegment, Word
from vidcap.runtime.storage import write_bytes
from vidcap.runtime.terminal import log, printable

MOST_SECONDS = 60

_INK, _MUTED, _FAINT, _UNSHOWN = "#1c2430", "#667080", "#dde1e7", "#c01c28"
_SIDES = {"left": "#1769aa", "right": "#d9620a"}
_BONE_COLOURS = [_SIDES.get(name.partition("_")[0], _INK) for name in JOINTS]
_BANDS = "#e4e9f2", "#f3ead9"
_FIGURES = 16
_VIEW_RADIANS = 0.75  # from the front towards the side, so that both strides and waves show
_HEAD_METRES = 0.09
_GIF_SIZE, _GIF_FLOOR, _PIXELS_A_METRE = (480, 400), 300, 125

Attention = Sequence[tuple[int, np.ndarray]]  # of each word: a frame, and the weights from there on


def require_plot_format(path: Path) -> None:
    if path.suffix.lower() not in (".png", ".gif"):
        raise UsageError(f"{path}: end the name in .png for a chart, or in .gif for an animation.")


def write_plot(path: Path, result: Alignment, joints: np.ndarray, attention: Attention) -> None:
    require_plot_format(path)
    if len(joints) > MOST_SECONDS * FPS:
        log.warning("%s shows only the motion's first %d seconds.", path, MOST_SECONDS)
    is_chart = path.suffix.lower() == ".png"
    write_bytes(path, chart(result, joints, attention) if is_chart else animation(result, joints))


def chart(result: Alignment, joints: np.ndarray, attention: Attention, dpi: int = 110) -> bytes:
    """A PNG of stick figures, the segments, and each word's evidence, on one axis of time."""
    joints = joints[: MOST_SECONDS * FPS]
    seconds = len(joints) / FPS
    words = [word for word in result.words if word.start < seconds]
    heights = [1.6, 0.9, 0.21 * len(words) + 0.2]
    figure = Figure(figsize=(11, sum(heights) + 1), dpi=dpi, layout="constrained")
    people, bands, rows = figure.subplots(3, 1, height_ratios=heights)
    title = textwrap.fill(printable(result.caption), 105, max_lines=2)
    guess = "" if result.familiar else "  (an unfamiliar motion: a guess)"
    figure.suptitle(title + guess, color=_INK, weight="bold", size=11, parse_math=False)
    _draw_people(people, joints)
    _draw_segments(bands, [s for s in result.segments if s.start < seconds], seconds)
    _draw_words(rows, words, attention, len(joints))

    picture = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # drawn as a box, plain to see
        figure.savefig(picture, format="png", metadata={"Software": MARK})
    return picture.getvalue()


def animation(result: Alignment, joints: np.ndarray) -> bytes:
    """A GIF that follows the skeleton in real time, each word appearing at its start."""
    joints = joints[: MOST_SECONDS * FPS]
    font = ImageFont.truetype(Path(get_data_path(), "fonts", "ttf", "DejaVuSans.ttf"), 17)
    pictures = []
    for frame, pose in enumerate(joints):
        picture = Image.new("RGB", _GIF_SIZE, "white")
        pen = ImageDraw.Draw(picture)
        below = pose[PELVIS] * [1, 0, 1]
        grid = np.array([[x, 0, z] for x in range(-4, 5) for z in range(-4, 5)]) / 2
        for x, y in _pixels(grid - below % 0.5):
            if y < _GIF_FLOOR + 30:
                pen.circle((x, y), 2, _FAINT)
        points = _pixels(pose - below)
        for joint in range(1, len(JOINTS)):
            pen.line([points[joint], points[PARENTS[joint]]], _BONE_COLOURS[joint], 5)
        pen.circle(points[HEAD], _HEAD_METRES * _PIXELS_A_METRE, _INK)

        said = " ".join(word.word for word in result.words if word.start <= frame / FPS)
        lines = textwrap.wrap(printable(said), 48)[-2:]
        pen.multiline_text((16, _GIF_FLOOR + 42), "\n".join(lines), _INK, font, spacing=6)
        pen.text((16, 12), f"{frame / FPS:.1f} s", _MUTED, font)
        pictures.append(picture.quantize(32, Image.Quantize.FASTOCTREE))

    film = io.BytesIO()
    first, *rest = pictures
    first.save(
        film, "GIF", save_all=True, append_images=rest, duration=1000 // FPS, loop=0, comment=MARK
    )
    return film.getvalue()


def _draw_people(axes: Axes, joints: np.ndarray) -> None:
    """Evenly spaced poses, each seen from the same side of the body."""
    axes.set(xlim=(0, _FIGURES * 0.9), ylim=(-0.05, 2.2))
    axes.set_axis_off()
    for slot in range(_FIGURES):
        pose = joints[[int((slot + 0.5) * len(joints) / _FIGURES)]]
        pose = pose - pose[:, [PELVIS]] * [1, 0, 1]
        x, y, _ = body.turned(pose, _VIEW_RADIANS - body.headings(pose))[0].T
        x += (slot + 0.5) * 0.9
        for joint in range(1, len(JOINTS)):
            ends = [joint, PARENTS[joint]]
            axes.plot(x[ends], y[ends], color=_BONE_COLOURS[joint], linewidth=1.6)
        axes.plot(x[HEAD], y[HEAD], "o", color=_INK, markersize=7)


def _draw_segments(axes: Axes, segments: Sequence[MotionSegment], seconds: float) -> None:
    """A band for each, with its confidence. A doubtful one is hatched."""
    axes.set(xlim=(0, seconds), ylim=(0, 1))
    axes.set_axis_off()
    for segment, colour in zip(segments, cycle(_BANDS)):
        start, end = segment.start, min(segment.end, seconds)
        hatch = "///" if segment.doubtful else None
        axes.axvspan(start, end, facecolor=colour, edgecolor="white", hatch=hatch, linewidth=0)
        letters = int(130 * (end - start) / seconds)
        is_narrow = letters < 8
        text = segment.label or segment.text
        if not is_narrow:
            text = textwrap.fill(segment.text, letters, max_lines=4)
            text += "" if segment.confidence is None else f"\n{segment.confidence:.0%}"
        axes.text(
            (start + end) / 2,
            0.5,
            "\n".join(map(printable, text.splitlines())),
            ha="center",
            va="center",
            size=7 if is_narrow else 9,
            rotation=90 * is_narrow,
            parse_math=False,
        )


def _draw_words(axes: Axes, words: Sequence[Word], attention: Attention, frames: int) -> None:
    weights = np.zeros((len(words), frames))
    for row, (first, own) in zip(weights, attention, strict=False):
        visible = own[: max(frames - first, 0)]
        # Attention sums to 1 and is scaled up to be seen. A tagger's probabilities are left alone.
        row[first : first + len(visible)] = visible / (own.max() if np.isclose(own.sum(), 1) else 1)
    box = 0, frames / FPS, len(words) - 0.5, -0.5
    axes.imshow(weights, "Blues", aspect="auto", extent=box, vmin=0, vmax=2, interpolation="none")
    rows, colours = range(len(words)), [_UNSHOWN if w.shown is False else _INK for w in words]
    axes.hlines(rows, [w.start for w in words], [w.end for w in words], colours, linewidth=1)
    axes.scatter([word.peak for word in words], rows, s=16, c=colours, clip_on=False)
    labels = [printable(word.word) + " (not shown)" * (word.shown is False) for word in words]
    axes.set_yticks(rows, labels, parse_math=False)
    axes.set_xlim(0, frames / FPS)
    axes.set_xlabel("seconds (shading: the model's evidence; line: a word's span; dot: its peak)")


def _pixels(points: np.ndarray) -> list[tuple[float, float]]:
    """Where (n, 3) metres fall in the animation, whose camera looks slightly down."""
    x, y, z = body.turned(points[None], _VIEW_RADIANS)[0].T * _PIXELS_A_METRE
    return list(zip(_GIF_SIZE[0] / 2 + x, _GIF_FLOOR - y + 0.18 * z, strict=True))
