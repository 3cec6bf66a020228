"""`vidcap download`."""

from typing import Annotated

from typer import Option

from vidcap.cli import options
from vidcap.cli.console import parse_changes, say, say_next
from vidcap.runtime.model_names import ALIASES, ENTAILMENT, WHISPER
from vidcap.runtime.terminal import log


def download(
    dataset: options.DatasetName = None,
    method: Annotated[
        str | None,
        Option(metavar="NAME", help="The method to be trained.", show_default="baseline"),
    ] = None,
    changes: options.Changes = None,
    model: Annotated[
        str | None, Option(metavar="RUN|HUB_ID", help="What `caption --model` will be given.")
    ] = None,
    timeline: Annotated[
        bool, Option("--timeline", help="Also the model with which a timeline merges captions.")
    ] = False,
    speech: Annotated[bool, Option("--speech", help="Also Whisper, for `--speech`.")] = False,
    speech_model: Annotated[
        str | None, Option(metavar="HUB_ID", help="This Whisper model.", show_default=WHISPER)
    ] = None,
    search: Annotated[bool, Option("--search", help="For `search`.")] = False,
    data: options.Data = None,
    cache: options.Cache = None,
) -> None:
    """Fetch every model that a job needs, for use offline.

    With no arguments: the default models of `caption`, all its options and `search`, and what the
    default data set needs to train.
    """
    from vidcap.api.caption import Captioner
    from vidcap.api.datasets import open_dataset
    from vidcap.methods.table import method_class, reads_motion
    from vidcap.runtime.hub import fetch

    will_caption = bool(model or timeline or speech or speech_model)
    wants_all = not (dataset or method or will_caption or search)
    will_train = bool(dataset or method or changes or wants_all)
    if will_caption or wants_all:
        captioner = Captioner(model or ALIASES["smolvlm-500m"], device="cpu")
        captioner.load()
        say(captioner.options.model)
    for is_wanted, name in (
        (timeline, ENTAILMENT),
        (speech or speech_model, speech_model or WHISPER),
        (search, ALIASES["siglip2"]),
    ):
        if is_wanted or wants_all:
            fetch(name)
            say(name)
    if will_train:
        kind = method_class(method or "baseline")
        settings = kind.settings_type.from_preset("cpu", parse_changes(changes))
        corpus = open_dataset(dataset, data, motion=reads_motion(method or "baseline"))
        for name in kind.download(settings, corpus):
            say(name)
    log.info("All is on this machine: the job now runs with HF_HUB_OFFLINE=1.")
    if will_train:
        say_next("train", corpus.name, method=method, data=data, cache=cache)
