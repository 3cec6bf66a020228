"""`evaluate --report`: an assessment, as the page wants it."""

from pathlib import Path

from vidcap.inference.evaluate import Assessment
from vidcap.report.html import ReportClip, System, write_report


def write_page(path: Path, assessment: Assessment, device: str) -> None:
    """Of several seeds, it shows the mean scores, and the captions and curves of the first."""
    sides, dataset = assessment.sides, assessment.dataset
    kind = dataset.kind if dataset else None
    systems = [
        System(side.name, side.evaluation.scores, side.evaluation.intervals, side.systems[0].epochs)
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
                captions=[side.captions[0][clip_id] for side in sides],
                scores=[side.scored[0].per_clip.get(clip_id) for side in sides],
            )
        )

    plot = None
    if dataset and kind == "motions" and (run := sides[0].systems[0].path).is_dir():
        from vidcap.inference.align import picture_of

        plot = picture_of(run, dataset, device)
    write_report(
        path,
        title=" against ".join(side.name for side in sides),
        evaluation=assessment.evaluation,
        systems=systems,
        clips=clips,
        picture=(lambda clip: plot(assessment.clips[clip.id])) if plot else None,
    )
