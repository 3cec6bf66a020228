"""An evaluation as one self-contained web page: scores, curves, and the best and worst clips."""

import base64
import hashlib
import io
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import Environment, StrictUndefined
from PIL import Image

from vidcap.errors import InputError
from vidcap.report.html_curves import chart_curves
from vidcap.report.verdict import describe_difference
from vidcap.results import Evaluation, Span
from vidcap.runtime.storage import write_text
from vidcap.runtime.terminal import counted, log, printable, progress
from vidcap.video.read.frames import sample_frames

MOST_CLIPS = 200  # a few megabytes with their thumbnails

_THUMBNAIL_GRID = 2
_THUMBNAIL_SHORT_SIDE = 112
_READERS = 4
_LISTED_IDS = 10


@dataclass(frozen=True)
class PageSystem:
    name: str
    scores: Mapping[str, float]
    intervals: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    curves: Sequence[Mapping[str, Any]] = ()  # the log of each epoch: "epoch", "loss", "CIDEr"


@dataclass(frozen=True)
class ReportClip:
    id: str
    path: Path | None  # the video, for thumbnails
    span: Span | None
    references: Sequence[str]
    captions: Sequence[str]  # one for each system
    scores: Sequence[float | None]  # likewise; None where a clip has no score


def write_report(
    path: Path,
    *,
    title: str,
    evaluation: Evaluation,
    systems: Sequence[PageSystem],
    clips: Sequence[ReportClip],
    picture: Callable[[ReportClip], bytes | None] | None = None,
) -> None:
    """Write the page. `picture` gives a clip's PNG, in the place of thumbnails from its video.

    Clips are ranked by the first system, and `evaluation.comparison` is the first less the second.
    """
    ranked = sorted(clips, key=lambda clip: -(clip.scores[0] or 0))
    half = MOST_CLIPS // 2
    shown = ranked if len(ranked) <= MOST_CLIPS else ranked[:half] + ranked[-half:]
    names = [system.name for system in systems]
    verdicts = {
        metric: (
            difference.significant,
            describe_difference(difference, names[0], names[-1], evaluation.count),
        )
        for metric, difference in (evaluation.comparison or {}).items()
    }
    script = _asset("page.js")
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    page = environment.from_string(_asset("page.html")).render(
        title=title,
        count=counted(evaluation.count, "clip"),
        systems=systems,
        metrics=list(dict.fromkeys(metric for system in systems for metric in system.scores)),
        verdicts=verdicts,
        protocol={key: _plain(value) for key, value in evaluation.protocol.items() if value},
        charts=chart_curves([system.curves for system in systems]),
        clips=list(zip(shown, _pictures(shown, picture), strict=True)),
        left_out=len(ranked) - len(shown),
        wide_pictures=picture is not None,
        style=_asset("page.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    write_text(path, printable(page.replace("\r", "")))


def _asset(name: str) -> str:
    return files(__package__).joinpath("page", name).read_text(encoding="utf-8")


def _plain(value: Any) -> str:
    if isinstance(value, Mapping):
        return "; ".join(f"{key}: {_plain(item)}" for key, item in value.items())
    if isinstance(value, list | tuple):
        more = f" and {len(value) - _LISTED_IDS:,} more" if len(value) > _LISTED_IDS else ""
        return ", ".join(map(_plain, value[:_LISTED_IDS])) + more
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def _pictures(
    clips: Sequence[ReportClip], picture: Callable[[ReportClip], bytes | None] | None
) -> list[str | None]:
    """Each clip's picture as a data address."""
    kind = "png" if picture else "jpeg"
    addresses: list[str | None] = []
    with ThreadPoolExecutor(_READERS) as pool, progress("Report", len(clips)) as advance:
        # `picture` may run a model or matplotlib, so it stays on this thread.
        for content in map(picture, clips) if picture else pool.map(_thumbnails, clips):
            encoded = base64.b64encode(content or b"").decode()
            addresses.append(f"data:image/{kind};base64,{encoded}" if content else None)
            advance(1)
    lost = addresses.count(None) - sum(clip.path is None for clip in clips)
    if lost and not picture:
        log.warning("No thumbnails for %s: the video cannot be read.", counted(lost, "clip"))
    return addresses


def _thumbnails(clip: ReportClip) -> bytes | None:
    if clip.path is None:
        return None
    try:
        frames = sample_frames(
            clip.path, _THUMBNAIL_GRID**2, span=clip.span, short_side=_THUMBNAIL_SHORT_SIDE
        )
    except InputError:
        return None
    height, width, _ = frames.images[0].shape
    sheet = Image.new("RGB", (_THUMBNAIL_GRID * width, _THUMBNAIL_GRID * height))
    for place, image in enumerate(frames.images):
        row, column = divmod(place, _THUMBNAIL_GRID)
        sheet.paste(Image.fromarray(image), (column * width, row * height))
    content = io.BytesIO()
    sheet.save(content, "jpeg", quality=72)
    return content.getvalue()
