"""`vidcap train`."""

from pathlib import Path
from typing import Annotated

from typer import Context, Option

from vidcap.api.keywords import share_of
from vidcap.cli import options
from vidcap.cli.console import exit_if_failed, parse_changes, say, say_next
from vidcap.methods.table import METHODS
from vidcap.runtime.terminal import log


def train(
    context: Context,
    dataset: options.DatasetName = None,
    method: Annotated[
        str | None, Option(help=f"{', '.join(METHODS)}.", show_default="baseline")
    ] = None,
    out: Annotated[
        Path | None,
        Option(metavar="RUN", help="The run's folder.", show_default="a new one in runs/"),
    ] = None,
    preset: Annotated[
        str | None,
        Option(
            help="cpu: a small model, for any device. paper: the paper's own form.",
            show_default="cpu",
        ),
    ] = None,
    changes: options.Changes = None,
    seed: Annotated[
        int | None, Option(help="The same seed gives the same run.", show_default="0")
    ] = None,
    resume: Annotated[
        bool, Option("--resume", help="Start the run, continue it, or find it finished.")
    ] = False,
    folds: Annotated[
        int | None,
        Option(metavar="K", help="Cross-validate: train a run for each of K folds of all clips."),
    ] = None,
    config: Annotated[
        Path | None,
        Option(
            metavar="FILE.toml",
            help="Take the arguments from this file, such as a run's config.toml.",
        ),
    ] = None,
    tensorboard: Annotated[
        bool, Option("--tensorboard", help="Log curves and sample captions to RUN/tensorboard.")
    ] = False,
    encoder: Annotated[
        str | None,
        Option(metavar="NAME", help="The frames' encoder.", show_default="the data set's"),
    ] = None,
    frames: Annotated[
        int | None,
        Option(metavar="T", help="Frames to read of each clip.", show_default="the data set's"),
    ] = None,
    max_failures: options.MaxFailures = 0,
    data: options.Data = None,
    cache: options.Cache = None,
    device: options.Device = "auto",
) -> None:
    """Train a captioner on a data set.

    Features that are not in the cache yet are extracted first.
    """
    import vidcap

    flags = share_of(vidcap.train, context.params)
    done = vidcap.train(dataset, settings=parse_changes(changes), **flags)
    for run in done.folds or [done]:
        name = f"{run.run.name}: kept" if done.folds else "Kept"
        score = (
            "" if run.best_score is None else f", which scored {run.best_score:.1f} on validation"
        )
        log.info("%s epoch %d%s.", name, run.best_epoch, score)
    say(str(done.run))
    say_next("evaluate", done.run, data=data, cache=cache)
    exit_if_failed(len(done.failures), max_failures)
