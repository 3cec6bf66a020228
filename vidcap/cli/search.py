"""`vidcap search`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from vidcap.cli import options
from vidcap.cli.console import exit_if_failed, say, say_json
from vidcap.errors import UsageError


def search(
    query: Annotated[str, Argument(metavar="QUERY", help="What to find, in any major language.")],
    videos: Annotated[
        list[Path] | None, Argument(metavar="VIDEO", help="Files or folders.")
    ] = None,
    top: Annotated[int, Option(metavar="N", help="How many files to list.")] = 10,
    min_score: Annotated[
        float | None,
        Option(metavar="S", help="Leave out what scores less.", show_default="what does not fit"),
    ] = None,
    results: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="Also search the speech and text in these results of caption."),
    ] = None,
    encoder: Annotated[
        str, Option(metavar="NAME", help="A SigLIP or SigLIP 2 model, by hub id or folder.")
    ] = "siglip2",
    cache: Annotated[
        Path | None, Option(metavar="DIR", help="Where caches are kept.", show_default="./.vidcap")
    ] = None,
    format: options.TextOrJson = options.Style.text,
    files_from: options.FilesFrom = None,
    exclude: options.Exclude = None,
    fps: Annotated[
        float | None, Option(help="The frame rate of motion files that do not state theirs.")
    ] = None,
    joint_map: Annotated[
        Path | None, Option(metavar="FILE", help="Which joints are which, for an unknown rig.")
    ] = None,
    layout: Annotated[
        str | None, Option(metavar="NAME", help="The order of an array's joints, as for align.")
    ] = None,
    max_failures: options.MaxFailures = 0,
    device: options.Device = "auto",
) -> None:
    """Find a moment in videos, or an action in motion files.

    It matches what is seen, said or shown, and subtitles beside a video. A query in double quotes
    is a phrase to find in the words alone. Only the first search reads every video.
    """
    if not (videos or files_from or results):
        raise UsageError(
            'Give a query and a folder, as in: vidcap search "a dog on a beach" videos'
        )
    from vidcap.api.search import search_with_failures
    from vidcap.output.formats import as_line, one_line

    matches, failures = search_with_failures(
        query,
        videos or [],
        top=top,
        min_score=min_score,
        results=results or [],
        encoder=encoder,
        cache=cache,
        files_from=files_from,
        exclude=exclude or (),
        device=device,
        fps=fps,
        joint_map=joint_map,
        layout=layout,
    )
    if format == options.Style.json:
        say_json([match.to_dict() for match in matches])
    else:
        for match in matches:
            for moment in (match, *(match.moments or ())):
                words = f": {one_line(moment.text)}" if moment.text else ""
                kind = (
                    f"  ({moment.matched}{words})" if words or moment.matched != "picture" else ""
                )
                say(as_line(moment) + kind)
    exit_if_failed(len(failures), max_failures)
