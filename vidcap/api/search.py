"""`search`: the videos that best fit a description, and the moment in each."""

from collections.abc import Sequence
from functools import lru_cache
from os import PathLike
from pathlib import Path

from vidcap.errors import UsageError
from vidcap.features.moments import FRAMES, Moments
from vidcap.features.settings import FeatureSettings
from vidcap.output.inputs import VIDEO_EXTENSIONS, find_inputs
from vidcap.results import Failure, Match
from vidcap.runtime.devices import resolve_device
from vidcap.runtime.model_names import full_name, is_open_clip
from vidcap.runtime.storage import optional_path
from vidcap.video.models.text_encoder import TextEncoder
from vidcap.video.search.query import centred

_text_encoder = lru_cache(maxsize=1)(TextEncoder)  # so that a program's next query is quick


def search(
    query: str,
    videos: str | PathLike[str] | Sequence[str | PathLike[str]],
    *,
    top: int = 10,
    encoder: str | PathLike[str] = "siglip2",
    cache: str | PathLike[str] | None = None,
    files_from: str | PathLike[str] | None = None,
    device: str = "auto",
) -> list[Match]:
    """The `top` videos among these files and folders that fit `query`, best first.

    The first search reads every video into the feature cache under `cache`, by default `.vidcap`.
    Later ones read only what is new or changed. A video that cannot be read is logged as an error
    and left out. The text model stays in memory for the next call.
    """
    paths = [videos] if isinstance(videos, str | PathLike) else videos
    matches, _ = search_with_failures(
        query,
        [*map(Path, paths)],
        top=top,
        encoder=str(encoder),
        cache=optional_path(cache),
        files_from=optional_path(files_from),
        device=device,
    )
    return matches


def search_with_failures(
    query: str,
    paths: Sequence[Path],
    *,
    top: int,
    encoder: str,
    cache: Path | None,
    files_from: Path | None,
    device: str,
) -> tuple[list[Match], list[Failure]]:
    if not query.strip():
        raise UsageError('The query is empty. Describe what to find, as in "a dog on a beach".')
    if top < 1:
        raise UsageError(f"--top must be 1 or more, not {top}.")
    settings = FeatureSettings(full_name(encoder), FRAMES, grid=0)
    if is_open_clip(settings.encoder):
        raise UsageError(f"search needs a SigLIP model as --encoder, and {encoder} is not one.")
    where = resolve_device(device)
    sources = find_inputs(paths, VIDEO_EXTENSIONS, files_from=files_from)
    folder = (cache or Path(".vidcap")) / "files" / settings.label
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
    best = dict(zip(table.digests[ascending].tolist(), ascending.tolist(), strict=True))
    found = [(source, best[key]) for source in sources if (key := digests.get(source.id)) in best]
    found.sort(key=lambda match: -scores[match[1]])
    return [
        Match(source.id, str(source.path), round(float(scores[i]), 4), *table.best_span(vector, i))
        for source, i in found[:top]
    ], failures
