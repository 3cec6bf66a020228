"""`evaluate --report`: an assessment, as the page wants it."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from vidcap.api.evaluate import Assessment
from vidcap.corpus.dataset import Clip, Dataset
from vidcap.output.paths import without_root
from vidcap.report.html import PageSystem, ReportClip, write_report
from vidcap.runs.record import RECORD_FILE

_PLOT_DPI = 60


def write_page(path: Path, assessment: Assessment, device: str) -> None:
    """It shows the first system, beside the one that it is compared with or else the second.

    Of several seeds, it shows the mean scores, and the captions and curves of the first.
    """
    (first, *others), dataset = assessment.sides, assessment.dataset
    sides = [first, *([side for side in others if side is assessment.reference] or others[:1])]
    kind = dataset.kind if dataset else None
    systems = [
        PageSystem(
            _published(side.name, path.parent),
            side.evaluation.scores,
            side.evaluation.intervals,
            side.systems[0].epochs,
        )
        for side in sides
    ]
    clips = []
    for clip_id in sides[0].scored[0].ids:
        video = assessment.clips[clip_id] if kind == "videos" else None
        clips.append(
            ReportClip(
                id=clip_id,
                path=video.path if video else None,
                span=video.span if video else None,
                references=assessment.references[clip_id],
                captions=[side.captions[0].get(clip_id, "") for side in sides],
                scores=[side.scored[0].per_clip.get(clip_id) for side in sides],
            )
        )

    plot = None
    if dataset and kind == "motions" and ((run := first.systems[0].path) / RECORD_FILE).exists():
        plot = _alignment_plotter(run, dataset, device)
    protocol = _published(assessment.evaluation.protocol, path.parent)
    write_report(
        path,
        title=" against ".join(system.name for system in systems),
        evaluation=replace(assessment.evaluation, protocol=protocol),
        systems=systems,
        clips=clips,
        picture=(lambda clip: plot(assessment.clips[clip.id])) if plot else None,
    )


def _published(value: Any, folder: Path) -> Any:
    """A page is passed around, so it holds no absolute path. Seeds are named in a list: a, b."""
    if isinstance(value, dict):
        return {key: _published(item, folder) for key, item in value.items()}
    if isinstance(value, list):
        return [_published(item, folder) for item in value]
    if isinstance(value, str):
        return ", ".join(without_root(name, folder) for name in value.split(", "))
    return value


def _alignment_plotter(run: Path, dataset: Dataset, device: str) -> Callable[[Clip], bytes]:
    from vidcap.api.align import Aligner
    from vidcap.motion.options import AlignOptions
    from vidcap.motion.plot import chart

    config = dataset.config
    reading = {key: getattr(config, key) for key in ("fps", "joint_map", "layout")}
    aligner = Aligner(AlignOptions(model=run, device=device, **reading))

    def plot(clip: Clip) -> bytes:
        aligned = aligner.align_clip(clip)
        return chart(aligned.result, aligned.joints, aligned.attention, _PLOT_DPI)

    return plot
