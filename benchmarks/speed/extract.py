"""`vidcap extract`, beside decord and transformers. Whole processes are timed."""

import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from benchmarks.speed import stand_ins
from benchmarks.speed.measure import Row, best_seconds, run_process
from vidcap.errors import ModelError
from vidcap.features.cache import FeatureCache
from vidcap.runtime.hub import fetch
from vidcap.runtime.model_names import ALIASES

CLIPS = 64 if torch.cuda.is_available() else 16


def run(data: Path, work: Path) -> Iterator[Row]:
    videos, of_clips = stand_ins.clips(data, CLIPS, work)
    folder, of_weights = stand_ins.model("dinov2-small", work)
    row = _timed(folder, folder, videos, 20, work / "dinov2", f"DINOv2-small{of_clips}{of_weights}")
    check = row.check
    if not torch.cuda.is_available():
        # Twelve layers of width 384 over 257 tokens: the linear layers, and the attention.
        flops, peak = len(videos) * 20 * 12 * 257 * (24 * 384**2 + 4 * 257 * 384), _peak_flops()
        check += f"; {flops / row.seconds / peak:.0%} of the CPU's {peak / 1e9:.0f} GFLOP/s"
    yield replace(row, target=1.3, check=check)

    try:
        folder = fetch(ALIASES["siglip2"]).path
    except ModelError as error:
        print(f"SigLIP 2 is not timed. {error}", file=sys.stderr)
        return
    row = _timed("siglip2", folder, videos, 8, work / "siglip2", f"SigLIP 2{of_clips}")
    yield replace(row, target=1.8)


def _timed(
    encoder: object, folder: Path, videos: list[Path], frames: int, out: Path, name: str
) -> Row:
    options = "--encoder", encoder, "--frames", frames, "--out", out
    seconds, megabytes, _ = run_process(
        [sys.executable, "-m", "vidcap", "extract", *videos, *options]
    )
    stock = sys.executable, "-m", "benchmarks.speed.stock", "extract", folder
    peer_seconds, peer_megabytes, _ = run_process([*stock, frames, out / "stock.npy", *videos])
    cache, theirs = FeatureCache(out), torch.from_numpy(np.load(out / "stock.npy"))
    ours = torch.tensor(np.stack([cache.read(video.stem)[:, 0] for video in videos])).float()
    check = f"cosine {torch.cosine_similarity(ours, theirs, dim=-1).min():.4f} at least"
    job = f"`extract`, {len(videos)} clips of {frames} frames, {name}"
    peer = "decord and transformers"
    return Row(job, peer, seconds, peer_seconds, None, check, megabytes, peer_megabytes)


def _peak_flops() -> float:
    """The float32 rate with a product on each thread, which beats one product on all."""
    threads, square = torch.get_num_threads(), torch.randn(2048, 2048)
    with ThreadPoolExecutor(threads, initializer=torch.set_num_threads, initargs=(1,)) as pool:
        seconds = best_seconds(lambda: [*pool.map(square.mm, [square] * threads)])
    torch.set_num_threads(threads)
    return threads * 2 * len(square) ** 3 / seconds
