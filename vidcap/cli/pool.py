"""`vidcap build-pos-pool`."""

from typing import Annotated

from typer import Option

from vidcap.cli import options
from vidcap.cli.console import exit_if_failed, say, say_next
from vidcap.methods.mopvc.tagging import DEFAULT_TAGGER
from vidcap.runtime.terminal import log

_WORDS_SHOWN = 12


def build_pos_pool(
    dataset: options.DatasetName = None,
    spacy_model: Annotated[
        str, Option(metavar="NAME|FOLDER", help="The spaCy pipeline that tags the captions.")
    ] = DEFAULT_TAGGER,
    max_failures: options.MaxFailures = 0,
    data: options.Data = None,
    cache: options.Cache = None,
    device: options.Device = "auto",
) -> None:
    """Build MoP-VC's word pools from the training captions."""
    from vidcap.api.datasets import open_dataset
    from vidcap.corpus.vocabulary import SPECIALS, Vocabulary
    from vidcap.methods.common.method import Request
    from vidcap.methods.mopvc.method import MopVcBase, MopVcMethod
    from vidcap.methods.mopvc.pool import CATEGORIES
    from vidcap.methods.mopvc.settings import MopVcSettings
    from vidcap.methods.mopvc.tagging import load_tagger
    from vidcap.runtime.devices import resolve_device

    where, corpus = resolve_device(device), open_dataset(dataset, data)
    load_tagger(spacy_model)  # a missing tagger is reported before any extraction
    settings = MopVcSettings.from_preset("cpu", {"spacy_model": spacy_model})
    inputs = MopVcMethod.open_inputs(settings, Request(corpus, corpus.split("train"), where, cache))
    base = MopVcBase(settings, Vocabulary(list(SPECIALS)))
    base.learn(inputs)

    pool, clip = base.pool, inputs.clips[0]
    text = "the text encoder, " if pool.ranker == "text" else ""
    say(f"Candidates, commonest first, to be ranked by {text}the features and frequency:")
    for category in CATEGORIES:
        words = pool.words(category)
        say(f"  {category:<10} {len(words):>3}  {' '.join(words[:_WORDS_SHOWN])}".rstrip())
    say(f'The pool of {clip.id} ("{clip.captions[0]}"), best first:')
    for category, (words, _) in base.ranked(inputs.read(clip), clip.id).items():
        say(f"  {category:<10} {' '.join(words[:_WORDS_SHOWN])}".rstrip())
    log.info("The pool is in %s.", base.training.path)
    say_next("train", corpus.name, method="mopvc", data=data, cache=cache)
    exit_if_failed(len(inputs.failures), max_failures)
