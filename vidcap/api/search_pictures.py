"""`search` among pictures: the moments whose frames fit a description."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np

from vidcap.errors import UsageError
from vidcap.features.moments import FRAMES, Moments
from vidcap.features.settings import FeatureSettings
from vidcap.output.inputs import Source
from vidcap.results import Failure, Match
from vidcap.runtime.devices import resolve_device
from vidcap.runtime.model_names import ALIASES, full_name, is_open_clip
from vidcap.video.models.text_encoder import TextEncoder
from vidcap.video.search.query import centred, least_score

_FURTHER_SHARE = 0.75  # of a video's best score, which its other moments must reach

_text_encoder = lru_cache(maxsize=1)(TextEncoder)  # so that a program's next query is quick


def search_pictures(
    query: str,
    sources: Sequence[Source],
    *,
    top: int,
    min_score: float | None,
    encoder: str,
    cache: Path,
    device: str,
) -> tuple[list[Match], list[Failure]]:
    """The moments of the `top` videos. Neighbouring moments that fit are given once."""
    settings = FeatureSettings(full_name(encoder), FRAMES, grid=0)
    if is_open_clip(settings.encoder):
        raise UsageError(f"search needs a SigLIP model as --encoder, and {encoder} is not one.")
    if min_score is None:
        min_score = least_score(query) if settings.encoder == ALIASES["siglip2"] else -np.inf
    where, folder = resolve_device(device), cache / "files" / settings.label
    moments = Moments(folder, settings)
    # The query comes first, so that a model without a text half is refused before the long work.
    texts = _text_encoder(settings.encoder, where, moments.revision)
    (vector,) = texts.embed([" ".join(query.split())])
    digests, failures = moments.update(sources, where)
    if (table := moments.table) is None:
        return [], failures

    vector = centred(vector, texts, folder, table.revision)
    scores = table.scores(vector)
    ascending = scores.argsort()  # so that each video's best moment is the last to be entered
    best = dict(zip(table.digests[ascending].tolist(), scores[ascending].tolist(), strict=True))
    found = [(source, key) for source in sources if (key := digests.get(source.id)) in best]
    found.sort(key=lambda match: -best[match[1]])
    matches = []
    for source, key in found[:top]:
        least = max(min_score, min(_FURTHER_SHARE * best[key], best[key]))
        fitting = np.flatnonzero((table.digests == key) & (scores >= least))
        for run in np.split(fitting, np.flatnonzero(np.diff(fitting) > 1) + 1):
            if len(run):
                place = int(run[scores[run].argmax()])
                score, span = round(float(scores[place]), 4), table.best_span(vector, place)
                matches.append(Match(source.id, str(source.path), score, *span, "picture"))
    return matches, failures
