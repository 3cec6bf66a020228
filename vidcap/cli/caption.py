"""`vidcap caption`."""

from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Context, Option

from vidcap.cli import options
from vidcap.cli.console import exit_if_failed
from vidcap.errors import UsageError
from vidcap.results import Caption, Failure
from vidcap.runtime.model_names import ALIASES, WHISPER
from vidcap.runtime.terminal import log, progress

if TYPE_CHECKING:
    from vidcap.api.caption import Captioner
    from vidcap.video.options import Options


def caption(
    context: Context,
    videos: Annotated[
        list[Path] | None, Argument(metavar="VIDEO", help="Files or folders.")
    ] = None,
    model: Annotated[
        str,
        Option(
            metavar="RUN|HUB_ID|FOLDER",
            help="A run, any transformers image-text-to-text model, or a name on the --server.",
        ),
    ] = ALIASES["smolvlm"],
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
            help="Check captions against the frames with SigLIP 2, and give tags and a confidence.",
            show_default="on for SmolVLM from the hub, and runs tuned on it",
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
    explain: Annotated[
        Path | None, Option(metavar="FILE.png", help="Draw how a MAMS or MoP-VC run decided.")
    ] = None,
    files_from: options.FilesFrom = None,
    shard: options.Shard = None,
    max_failures: options.MaxFailures = 0,
    device: options.Device = "auto",
) -> None:
    """Describe videos in words."""
    from vidcap.api.caption import Captioner
    from vidcap.output.files import require_ours
    from vidcap.output.inputs import VIDEO_EXTENSIONS, find_inputs, parse_shard
    from vidcap.output.records import choose_format, open_writer
    from vidcap.video.options import Options

    if not (videos or files_from):
        raise UsageError("Give a video or a folder, as in: vidcap caption video.mp4")
    given = {field.name: context.params[field.name] for field in fields(Options)}
    if choose_format(format, output) == "chapters":
        given |= {"timeline": True, "speech": True}
    captioner = Captioner(**given)
    chosen = captioner.options
    part = parse_shard(shard) if shard else None
    sources = find_inputs(videos or [], VIDEO_EXTENSIONS, files_from=files_from, shard=part)
    if explain:
        _require_explainable(chosen, explain, len(sources))
        require_ours(explain, force=force)
    several = bool(files_from or shard) or any(path.is_dir() for path in videos or ())

    failed = 0
    with open_writer(
        format,
        output,
        sidecar=sidecar,
        force=force,
        sources=sources,
        identity=chosen.identity(),
        several=several,
    ) as writer:
        waiting = [source for source in sources if explain or source.id not in writer.finished]
        with progress("Captioning", len(waiting), "videos") as advance:
            for result in captioner.stream(waiting):
                writer.write(result)
                if isinstance(result, Failure):
                    failed += 1
                    log.error("%s", result.error)
                elif explain:
                    _draw(captioner, result, explain, force)
                advance(1)
    exit_if_failed(failed, max_failures)


def _require_explainable(chosen: "Options", picture: Path, videos: int) -> None:
    from vidcap.runs.record import Record

    if videos != 1 or chosen.timeline or chosen.ground:
        raise UsageError("--explain draws one video, without --timeline or --ground.")
    if picture.suffix.lower() != ".png":
        raise UsageError(f"--explain writes a picture: name a .png file, and not '{picture}'.")
    if not chosen.is_run or Record.read(Path(chosen.model)).method not in ("mams", "mopvc"):
        raise UsageError("--explain needs a run of --method mams or mopvc as --model.")


def _draw(captioner: "Captioner", result: Caption, picture: Path, force: bool) -> None:
    from vidcap.methods.common.explanations import Selection
    from vidcap.output.files import require_ours
    from vidcap.report.explain import draw_experts, draw_selection

    model: Any = captioner.load()
    frames, accounts = model.explain(Path(result.path))
    for account in accounts:
        path = picture
        if isinstance(account, Selection):
            seen = {"images": frames.images, "times": frames.times}
            draw_selection(path, **seen, **vars(account), caption=result.caption)
        else:
            if len(accounts) > 1:  # MAMS over MoP-VC has both to show
                path = picture.with_stem(f"{picture.stem}-experts")
                require_ours(path, force=force)
            draw_experts(path, **vars(account), caption=result.caption)
        log.info("Drew %s.", path)
