"""How often a person's caption finds its own clip, and how long a repeated search takes.

python -m benchmarks.search quality MSRVTT_FOLDER [--cache DIR]
python -m benchmarks.search speed [--clips 10000]
"""

import argparse
import json
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch.nn.functional import normalize

import vidcap
from benchmarks.markdown import print_table
from vidcap.demo.film import write_film
from vidcap.features.cache import CachedVideo, FeatureCache
from vidcap.features.moments import FRAMES, Moments, pieces_of
from vidcap.features.parts import ClipFeatures
from vidcap.features.settings import FeatureSettings
from vidcap.output.inputs import Source
from vidcap.runtime.hub import fetch
from vidcap.runtime.model_names import ALIASES
from vidcap.runtime.parallel import batched
from vidcap.video.models.text_encoder import TextEncoder
from vidcap.video.search.query import centred

CPU = torch.device("cpu")
SETTINGS = FeatureSettings(ALIASES["siglip2"], FRAMES, grid=0)
EVERY_NTH_CAPTION = 5
CLIP_SECONDS = 15
PIECES_PER_PART = 20  # about what a CPU extracts between two saves


def quality(folder: Path, cache: Path) -> None:
    info = json.loads((folder / "videodatainfo.json").read_bytes())
    ids = [video["video_id"] for video in info["videos"] if video["split"] == "test"]
    captions = [[s["caption"] for s in info["sentences"] if s["video_id"] == i] for i in ids]
    moments = Moments(kept := cache / "files" / SETTINGS.label, SETTINGS)
    digests, _ = moments.update([Source(i, folder / "clips" / f"{i}.mp4") for i in ids], CPU)
    library = moments.table
    assert library, "No clip could be read."
    places = {digest: place for place, digest in enumerate(library.digests)}
    assert len(places) == len(library.digests), "This compares clips that are each one moment."
    order = [places[digests[i]] for i in ids]
    means = torch.tensor(np.array([library.frames(place).mean(0) for place in order]))
    texts = TextEncoder(SETTINGS.encoder, CPU)
    queries = torch.stack([texts.embed(own[::EVERY_NTH_CAPTION]) for own in captions])

    def searched(vectors: torch.Tensor) -> torch.Tensor:
        return torch.tensor(np.array([[library.scores(q)[order] for q in own] for own in vectors]))

    scores = {  # (clip, caption, candidate)
        "search": searched(centred(queries, texts, kept, library.revision)),
        "Without centring": searched(queries),
        "Cosine of the mean frame": queries @ normalize(means).T,
        "Chance": torch.rand(*queries.shape[:2], len(ids), generator=torch.manual_seed(0)),
    }
    table = []
    for name, score in scores.items():
        ranks = (score > score.diagonal(dim1=0, dim2=2).T[..., None]).sum(2)
        first = (ranks == 0).float().mean(1) * 100
        interval = 1.96 * first.std() / len(ids) ** 0.5
        within = (f"{(ranks < k).float().mean():.1%}" for k in (5, 10))
        table.append([name, f"{first.mean():.1f}% ± {interval:.1f}", *within])
    print(f"{queries.shape[1]} captions for each of {len(ids)} clips")
    print_table(["Ranking", "First", "In the top 5", "In the top 10"], table)


def speed(clips: int, work: Path) -> None:
    """Tiny videos that differ in their last bytes, with random features in a real cache."""
    write_film(work / "one.mp4", [Image.new("RGB", (16, 16))] * CLIP_SECONDS, 1)
    content, folder = (work / "one.mp4").read_bytes(), work / "videos"
    folder.mkdir()
    videos = []
    for number in range(clips):
        path = folder / f"{number}.mp4"
        path.write_bytes(content + b"\0\0\0\x0cfree" + number.to_bytes(4))
        videos += [
            CachedVideo(f"{number}@{span}", path, span) for span in pieces_of((0, CLIP_SECONDS))
        ]
    revision = fetch(SETTINGS.encoder).revision
    settings = replace(SETTINGS, revision=revision, preprocessing={"pooling": "trained"})
    cache, rng = FeatureCache(work / "files" / SETTINGS.label), np.random.default_rng(0)
    for part in batched(videos, PIECES_PER_PART):
        features = rng.standard_normal((len(part), FRAMES, 1, 768)).astype(np.float16)
        made = zip(part, features, strict=True)
        times = np.zeros(FRAMES)
        cache.add(settings, [ClipFeatures(v.id, cache.source(v), own, times) for v, own in made])

    def seconds(query: str) -> tuple[float, float]:
        clock, cpu = time.perf_counter(), time.process_time()
        assert len(vidcap.search(query, folder, cache=work, device="cpu", min_score=-1)) == 10
        return time.perf_counter() - clock, time.process_time() - cpu

    seconds("a first query, which loads the model and takes in the cache")
    clock, cpu = np.median([seconds(f"a dog on beach number {n}") for n in range(5)], axis=0)
    print(f"A repeated search of {clips:,} clips: {clock:.2f} s, with {cpu:.2f} s of CPU time")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=["quality", "speed"])
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--cache", type=Path, default=Path(".vidcap"))
    parser.add_argument("--clips", type=int, default=10_000)
    given = parser.parse_args()
    if given.measure == "quality":
        quality(given.folder, given.cache)
    else:
        with tempfile.TemporaryDirectory() as scratch:
            speed(given.clips, Path(scratch))
