"""`vidcap extract` with DINOv2-small, beside decord and transformers. Whole processes are timed."""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch

from benchmarks.speed import stand_ins
from benchmarks.speed.measure import Row, best_seconds, run_process
from vidcap.features.cache import FeatureCache

CLIPS, FRAMES = 64 if torch.cuda.is_available() else 16, 20
# Twelve layers of width 384 over 257 tokens: the linear layers, and the attention.
FLOPS_A_FRAME = 12 * 257 * (24 * 384**2 + 4 * 257 * 384)


def run(data: Path, work: Path) -> list[Row]:
    videos, of_clips = stand_ins.clips(data, CLIPS, work)
    model, of_weights = stand_ins.model("dinov2-small", work)
    options = "--encoder", model, "--frames", FRAMES, "--out", work / "cache"
    seconds, megabytes, _ = run_process(
        [sys.executable, "-m", "vidcap", "extract", *videos, *options]
    )
    stock = sys.executable, "-m", "benchmarks.speed.stock", "extract", model
    peer_seconds, peer_megabytes, _ = run_process([*stock, FRAMES, work / "a.npy", *videos])
    cache = FeatureCache(work / "cache")
    ours = torch.tensor(np.stack([cache.read(video.stem)[:, 0] for video in videos])).float()
    cosine = torch.cosine_similarity(ours, torch.from_numpy(np.load(work / "a.npy")), dim=-1).min()
    peak = _peak_flops()
    share = len(videos) * FRAMES * FLOPS_A_FRAME / seconds / peak
    check = f"cosine {cosine:.4f} at least"
    if not torch.cuda.is_available():
        check += f"; {share:.0%} of the CPU's {peak / 1e9:.0f} GFLOP/s"
    job, peer = f"`extract`, {len(videos)} clips of {FRAMES} frames", "decord and transformers"
    job += of_clips + of_weights
    return [Row(job, peer, seconds, peer_seconds, 1.3, check, megabytes, peer_megabytes)]


def _peak_flops() -> float:
    """The float32 rate with a product on each thread, which beats one product on all."""
    threads, square = torch.get_num_threads(), torch.randn(2048, 2048)
    with ThreadPoolExecutor(threads, initializer=torch.set_num_threads, initargs=(1,)) as pool:
        seconds = best_seconds(lambda: [*pool.map(square.mm, [square] * threads)])
    torch.set_num_threads(threads)
    return threads * 2 * len(square) ** 3 / seconds
