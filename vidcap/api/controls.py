"""The captioners that need no training, and that stand beside the models in every table."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from vidcap.api.systems import RunOptions, RunShare, System, moved_encoder
from vidcap.metrics.expected_cider import ExpectedCider
from vidcap.metrics.tokenizer import tokenize
from vidcap.runs.record import Record

_MOST_CLIPS = 2000
_TEXT_MATCH = 0.75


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


def lookups(runs: Sequence[Sequence[RunShare]], options: RunOptions) -> list[System]:
    """The nearest clips, and with a text tower the far stronger lookup that it allows.

    They read the features of the first run whose encoder has a text tower, or else of the first.
    """
    from vidcap.methods.common.features import InputSpec
    from vidcap.methods.common.word_vectors import has_text_tower

    def has_tower(parts: Sequence[RunShare]) -> bool:
        return has_text_tower(InputSpec.from_json(_input_spec(parts[0])).settings)

    parts = max(runs, key=has_tower)
    kinds = {"nearest": 0.0} | ({"nearest + text tower": _TEXT_MATCH} if has_tower(parts) else {})
    return [_lookup(name, parts, text_match, options) for name, text_match in kinds.items()]


def _input_spec(part: RunShare) -> dict[str, Any]:
    """The run's features, with every frame of them, however few the run reads."""
    assert part.run is not None
    spec = Record.read(part.run).inputs
    if features := spec["settings"]:
        features["encoder"] = moved_encoder(part.run, part.dataset) or features["encoder"]
        spec["used_frames"] = range(features["frames"])
    return spec


def _lookup(name: str, parts: Sequence[RunShare], text_match: float, options: RunOptions) -> System:
    from vidcap.methods.common.method import Request
    from vidcap.methods.common.predict import predict
    from vidcap.methods.nearest.method import Nearest
    from vidcap.methods.nearest.settings import NearestSettings
    from vidcap.runtime.devices import resolve_device

    settings, rows = NearestSettings.from_preset("cpu", {"text_match": text_match}), []
    device = resolve_device(options.device)
    for part in parts:
        training, scored = (
            Nearest.open_inputs(
                settings, Request(part.dataset, clips, device, options.cache, _input_spec(part))
            )
            for clips in (part.dataset.split("train"), part.clips)
        )
        method = Nearest.create(settings, training)
        decoded = predict(method, scored, scored.clips)
        rows += [(clip.id, found.text) for clip, found in zip(scored.clips, decoded, strict=True)]
    return System(Path(name), rows, {"method": "nearest", "decoding": method.decoding()})
