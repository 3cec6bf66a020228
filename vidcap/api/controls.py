"""The two captioners that need no training, and that stand beside the models in every table."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from vidcap.api.systems import RunShare, System, moved_encoder
from vidcap.metrics.expected_cider import ExpectedCider
from vidcap.metrics.tokenizer import tokenize
from vidcap.runs.record import Record

_MOST_CLIPS = 2000


def constant(parts: Sequence[RunShare]) -> System:
    """For every clip, the one training caption that scores best on the training clips."""
    rows, said = [], []
    for part in parts:
        clips = part.dataset.split("train")
        clips = clips[:: 1 + len(clips) // _MOST_CLIPS]
        corpus = [[tokenize(caption) for caption in clip.captions] for clip in clips]
        weights = np.concatenate([np.full(len(own), 1 / len(own)) for own in corpus])
        sentences = [sentence for own in corpus for sentence in own]
        best = ExpectedCider(corpus).ranked(sentences, weights / len(corpus))[0]
        said.append([caption for clip in clips for caption in clip.captions][best])
        rows += [(clip.id, said[-1]) for clip in part.clips]
    return System(Path("constant"), rows, {"decoding": " / ".join(dict.fromkeys(said))})


def nearest(parts: Sequence[RunShare], *, cache: Path | None, device: str) -> System:
    """`--method nearest`, on the features and the training clips of each part's run."""
    from vidcap.methods.common.method import Request
    from vidcap.methods.common.predict import predict
    from vidcap.methods.nearest.method import Nearest
    from vidcap.methods.nearest.settings import NearestSettings
    from vidcap.runtime.devices import resolve_device

    settings, rows = NearestSettings.from_preset("cpu", {}), []
    for part in parts:
        assert part.run is not None
        input_spec = Record.read(part.run).inputs
        if encoder := moved_encoder(part.run, part.dataset):
            input_spec["settings"]["encoder"] = encoder
        training, scored = (
            Nearest.open_inputs(
                settings, Request(part.dataset, clips, resolve_device(device), cache, input_spec)
            )
            for clips in (part.dataset.split("train"), part.clips)
        )
        method = Nearest.create(settings, training)
        decoded = predict(method, scored, scored.clips)
        rows += [(clip.id, found.text) for clip, found in zip(scored.clips, decoded, strict=True)]
    return System(Path("nearest"), rows, {"method": "nearest", "decoding": method.decoding()})
