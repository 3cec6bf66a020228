"""`vidcap align`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from vidcap.cli import options
from vidcap.cli.console import job_from_flags, see_through
from vidcap.errors import UsageError


def align(
    context: Context,
    motions: Annotated[
        list[Path] | None,
        Argument(metavar="MOTION", help="BVH, FBX, glTF, C3D, AMC or NumPy files, or folders."),
    ] = None,
    model: Annotated[
        Path | None,
        Option(
            metavar="RUN",
            help="A run of --method actions or sync.",
            show_default="the starter model",
        ),
    ] = None,
    text: Annotated[
        str | None, Option(metavar="CAPTION", help="Time your own words, and write no new ones.")
    ] = None,
    fps: Annotated[
        float | None, Option(help="The frame rate of files that do not state theirs.")
    ] = None,
    joint_map: Annotated[
        Path | None, Option(metavar="FILE", help="Which joints are which, for an unknown rig.")
    ] = None,
    layout: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="The order of an array's joints: smpl, kit, coco, h36m, mediapipe or kinect.",
            show_default="by their number",
        ),
    ] = None,
    take: Annotated[
        str | None,
        Option(metavar="NAME", help="Only this take of a file, by its name or its number."),
    ] = None,
    split: Annotated[
        Path | None,
        Option(metavar="DIR", help="Also write each segment as a BVH file, named by its label."),
    ] = None,
    plot: Annotated[
        Path | None,
        Option(metavar="FILE", help="Draw the words against time (.png), or play them (.gif)."),
    ] = None,
    format: Annotated[
        str | None,
        Option(
            "--format",
            metavar="FORMAT",
            help="text, json, jsonl, csv, srt, vtt, or segments: a CSV row for each segment.",
            show_default="by --output, else text",
        ),
    ] = None,
    output: options.Output = None,
    sidecar: Annotated[
        bool, Option("--sidecar", help="Write CLIP.txt beside each motion.")
    ] = False,
    force: options.Force = False,
    files_from: options.FilesFrom = None,
    shard: options.Shard = None,
    exclude: options.Exclude = None,
    max_failures: options.MaxFailures = 0,
    device: options.Device = "auto",
) -> None:
    """Describe human motion in words, and time each word."""
    if not (motions or files_from):
        raise UsageError("Give a motion file or a folder, as in: vidcap align motion.npy")

    from vidcap.api.align import Aligner, run_job
    from vidcap.api.keywords import share_of
    from vidcap.motion.options import AlignOptions
    from vidcap.output.inputs import MOTION_EXTENSIONS

    job = job_from_flags(motions, MOTION_EXTENSIONS, context.params)
    aligner = Aligner(AlignOptions(**share_of(AlignOptions, context.params)), force)
    see_through(run_job(job, aligner, plot), max_failures)
