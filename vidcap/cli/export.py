"""`vidcap export`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from vidcap.cli import options


def export(
    results: Annotated[
        Path, Argument(metavar="RESULTS", help="JSON or JSON Lines from caption or align.")
    ],
    format: options.RecordFormat = None,
    output: options.Output = None,
    sidecar: Annotated[bool, Option("--sidecar", help="Write CLIP.txt beside each clip.")] = False,
    min_confidence: Annotated[
        float | None,
        Option(metavar="P", help="Leave out captions below this confidence, from 0 to 1."),
    ] = None,
    speech_only: Annotated[
        bool, Option("--speech-only", help="Make subtitles or chapters from the speech alone.")
    ] = False,
    force: options.Force = False,
) -> None:
    """Write results in another format, or as a review page."""
    from vidcap.api.export import export

    export(
        results,
        format=format or (None if output or sidecar else "text"),
        output=output,
        sidecar=sidecar,
        min_confidence=min_confidence,
        speech_only=speech_only,
        force=force,
    )
