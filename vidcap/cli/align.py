"""`vidcap align`."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from vidcap.cli import options
from vidcap.cli.console import exit_if_failed
from vidcap.errors import UsageError
from vidcap.results import Failure
from vidcap.runtime.terminal import counted, log, progress

if TYPE_CHECKING:
    from vidcap.output.inputs import Source


def align(
    motions: Annotated[
        list[Path] | None,
        Argument(metavar="MOTION", help="BVH, FBX, glTF, C3D or NumPy files, or folders."),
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
            help="The order of an array's joints: smpl, kit, coco, h36m or mediapipe.",
            show_default="by their number",
        ),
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
    max_failures: options.MaxFailures = 0,
    device: options.Device = "auto",
) -> None:
    """Describe human motion in words, and time each word."""
    if not (motions or files_from):
        raise UsageError("Give a motion file or a folder, as in: vidcap align motion.npy")

    from vidcap.output.files import require_ours
    from vidcap.output.inputs import MOTION_EXTENSIONS, find_inputs, parse_shard
    from vidcap.output.records import open_writer

    part = parse_shard(shard) if shard else None
    sources = find_inputs(motions or [], MOTION_EXTENSIONS, files_from=files_from, shard=part)
    if split:
        sources = _without_earlier_clips(sources, split, named=set(motions or ()))
    if plot:
        _require_drawable(plot, len(sources))
        require_ours(plot, force=force)

    from vidcap.api.align import Aligner

    aligner = Aligner(
        model,
        fps=fps,
        joint_map=joint_map,
        layout=layout,
        text=text,
        split=split,
        force=force,
        device=device,
    )
    failed = 0
    with open_writer(
        format,
        output,
        sidecar=sidecar,
        force=force,
        sources=sources,
        identity=aligner.identity,
        several=bool(files_from or shard) or any(path.is_dir() for path in motions or ()),
    ) as writer:
        waiting = [
            source for source in sources if plot or split or source.id not in writer.finished
        ]
        with progress("Aligning", len(waiting), "files") as advance:
            for source in waiting:
                for outcome in aligner.align_files([source]):
                    if isinstance(outcome, Failure):
                        failed += 1
                        writer.write(outcome)
                        log.error("%s", outcome.error)
                        continue
                    writer.write(outcome.result)
                    if plot:
                        from vidcap.motion.plot import write_plot

                        number = outcome.result.id.removeprefix(source.id).replace("#", "-")
                        picture = plot.with_stem(plot.stem + number)
                        require_ours(picture, force=force)
                        write_plot(picture, outcome.result, outcome.joints, outcome.attention)
                        log.info("Drew %s.", picture)
                advance(1)
    exit_if_failed(failed, max_failures)


def _without_earlier_clips(
    sources: list["Source"], folder: Path, named: set[Path]
) -> list["Source"]:
    """Leave out what --split wrote for these same takes, unless it was named itself."""
    stems = {folder.resolve() / source.id for source in sources}

    def is_clip(path: Path) -> bool:
        match = re.fullmatch(r"(.+?)(#\d+)?_\d{2,}_[^\W\d]+\.bvh", path.name)
        return match is not None and path.resolve().with_name(match[1]) in stems

    kept = [source for source in sources if source.path in named or not is_clip(source.path)]
    if len(kept) < len(sources):
        log.info("Skipping %s of an earlier --split.", counted(len(sources) - len(kept), "clip"))
    return kept


def _require_drawable(picture: Path, files: int) -> None:
    from vidcap.motion.plot import require_plot_format

    require_plot_format(picture)
    if files != 1:
        raise UsageError(f"--plot draws one file, and {files} were given.")
