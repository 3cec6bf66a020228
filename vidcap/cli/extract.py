"""`vidcap extract`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from vidcap.api.keywords import share_of
from vidcap.cli import options
from vidcap.cli.console import exit_if_failed, say, say_next
from vidcap.runtime.terminal import counted, log


def extract(
    context: Context,
    inputs: Annotated[
        list[str] | None,
        Argument(metavar="DATASET|VIDEO", help="A data set of data.toml, or files and folders."),
    ] = None,
    encoder: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="clip-vit-b32, siglip2, dinov2-small, vit-b16, smolvlm, a hub id, a folder or "
            "open_clip:ARCH/TAG.",
        ),
    ] = None,
    frames: Annotated[
        int | None, Option(metavar="T", help="How many frames to take from each clip.")
    ] = None,
    grid: Annotated[
        int | None,
        Option(metavar="G", help="Keep G x G patch tokens of each frame, or none with 0."),
    ] = None,
    decoder: Annotated[str, Option(help="Decode with pyav or decord.")] = "pyav",
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Write the cache into exactly this folder.")
    ] = None,
    files_from: options.FilesFrom = None,
    exclude: options.Exclude = None,
    shard: options.Shard = None,
    max_failures: options.MaxFailures = 0,
    data: options.Data = None,
    cache: options.Cache = None,
    device: options.Device = "auto",
) -> None:
    """Encode frames into the feature cache.

    Only what is missing or changed is done. The encoder, frames and grid are the data set's,
    or else clip-vit-b32, 20 and 2.
    """
    import vidcap

    flags = share_of(vidcap.extract, context.params | {"exclude": exclude or ()})
    done = vidcap.extract(inputs or (), **flags)
    log.info("Extracted %s; %d were cached already.", counted(done.extracted, "clip"), done.reused)
    if done.extracted or done.reused:
        say(str(done.cache))
        if done.dataset and not out and encoder == "smolvlm":
            say_next("train", done.dataset, method="finetune", data=data, cache=cache)
        elif done.dataset and not out:
            if grid is not None:
                log.info("`train` takes the grid from data.toml: set it there.")
            say_next("train", done.dataset, encoder=encoder, frames=frames, data=data, cache=cache)
        else:
            say_next("info", done.cache)
    exit_if_failed(len(done.failures), max_failures)
