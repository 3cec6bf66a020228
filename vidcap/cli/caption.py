"""`vidcap caption`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from vidcap.cli import options
from vidcap.cli.console import job_from_flags, see_through
from vidcap.errors import UsageError
from vidcap.runtime.model_names import ALIASES, WHISPER


def caption(
    context: Context,
    videos: Annotated[
        list[Path] | None, Argument(metavar="VIDEO", help="Files or folders.")
    ] = None,
    model: Annotated[
        str,
        Option(
            metavar="RUN|HUB_ID|FOLDER",
            help="smolvlm-500m, smolvlm, qwen3-vl-2b, -4b or -8b, any other transformers "
            "image-text-to-text model, a run, or a name on the --server.",
        ),
    ] = ALIASES["smolvlm-500m"],
    server: Annotated[
        str | None,
        Option(
            metavar="URL",
            help="Ask this OpenAI-compatible server, such as http://localhost:11434/v1. "
            "Its key is read from VIDCAP_API_KEY.",
        ),
    ] = None,
    requests: Annotated[
        int | None,
        Option(max=256, metavar="N", help="Requests to the server at once.", show_default="4"),
    ] = None,
    timeout: Annotated[
        float | None,
        Option(metavar="SECONDS", help="How long to wait for the server.", show_default="120"),
    ] = None,
    ground: Annotated[
        bool | None,
        Option(
            "--ground/--no-ground",
            help="Check captions against the frames, and give tags and a confidence.",
            show_default="on for SmolVLM from the hub",
        ),
    ] = None,
    prompt: Annotated[str | None, Option(help="What to ask a pretrained model.")] = None,
    style: Annotated[
        str | None,
        Option(
            metavar="sentence|paragraph|training",
            help="One sentence, a few, or what trainers of video generators want.",
            show_default="sentence",
        ),
    ] = None,
    detail: Annotated[bool, Option("--detail", help="The same as --style paragraph.")] = False,
    frames: Annotated[
        int | None,
        Option(max=64, help="Frames to show a pretrained model.", show_default="as needed"),
    ] = None,
    max_tokens: Annotated[
        int | None,
        Option(max=8192, metavar="N", help="The most tokens that a pretrained model may write."),
    ] = None,
    beam: Annotated[int | None, Option(max=256, help="Decode a run by beam search.")] = None,
    encoder: Annotated[
        str | None,
        Option(metavar="PATH", help="Where a run's local encoder is now, if it has moved."),
    ] = None,
    timeline: Annotated[
        bool, Option("--timeline", help="Caption each shot or event, with its times.")
    ] = False,
    speech: Annotated[
        bool, Option("--speech", help="Also transcribe what is said, with Whisper.")
    ] = False,
    language: Annotated[
        str | None,
        Option(metavar="CODE", help="The language spoken, such as de.", show_default="detected"),
    ] = None,
    speech_model: Annotated[
        str | None,
        Option(metavar="HUB_ID|FOLDER", help="Another Whisper model.", show_default=WHISPER),
    ] = None,
    speech_only: Annotated[
        bool, Option("--speech-only", help="Transcribe, and describe nothing: ordinary subtitles.")
    ] = False,
    speech_prompt: Annotated[
        str | None, Option(metavar="TEXT", help="Names and terms that are said, as they are spelt.")
    ] = None,
    translate: Annotated[bool, Option("--translate", help="Give the speech in English.")] = False,
    audio_track: Annotated[
        str | None,
        Option(metavar="N|LANGUAGE", help="The sound track to transcribe, counted from 1."),
    ] = None,
    ocr: Annotated[bool, Option("--ocr", help="Also read the text on the screen.")] = False,
    camera: Annotated[bool, Option("--camera", help="Say how the camera moves.")] = False,
    prefix: Annotated[str, Option(help="Text to put before each caption.")] = "",
    max_words: Annotated[int | None, Option(help="Cut captions to this many words.")] = None,
    format: options.RecordFormat = None,
    output: options.Output = None,
    sidecar: Annotated[bool, Option("--sidecar", help="Write CLIP.txt beside each video.")] = False,
    force: options.Force = False,
    split: Annotated[
        Path | None,
        Option(metavar="DIR", help="Cut videos into a captioned clip for each shot, in DIR."),
    ] = None,
    min_seconds: Annotated[
        float | None,
        Option(metavar="S", help="With --split, leave out shorter clips.", show_default="2"),
    ] = None,
    max_seconds: Annotated[
        float | None,
        Option(metavar="S", help="With --split, divide longer shots.", show_default="10"),
    ] = None,
    explain: Annotated[
        Path | None, Option(metavar="FILE.png", help="Draw how a MAMS or MoP-VC run decided.")
    ] = None,
    files_from: options.FilesFrom = None,
    shard: options.Shard = None,
    exclude: options.Exclude = None,
    max_failures: options.MaxFailures = 0,
    device: options.Device = "auto",
) -> None:
    """Describe videos in words."""
    if not (videos or files_from):
        raise UsageError("Give a video or a folder, as in: vidcap caption video.mp4")

    from vidcap.api.caption import run_job
    from vidcap.api.keywords import share_of
    from vidcap.output.inputs import VIDEO_EXTENSIONS
    from vidcap.video.options import Options

    job = job_from_flags(videos, VIDEO_EXTENSIONS, context.params)
    given = share_of(Options, context.params)
    lengths = {"min_seconds": min_seconds, "max_seconds": max_seconds}
    see_through(run_job(job, explain, split, lengths, **given), max_failures)
