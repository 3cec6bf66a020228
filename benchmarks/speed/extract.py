"""`vidcap extract` with DINOv2-small, beside decord and transformers. Whole processes are timed."""

import sys
from pathlib import Path

import numpy as np
import torch

from benchmarks.speed.measure import Row, best_seconds, run_process
from vidcap.features.cache import FeatureCache

CLIPS, FRAMES = 8, 20
# Twelve layers of width 384 over 257 tokens: the linear layers, and the attention.
FLOPS_A_FRAME = 12 * 257 * (24 * 384**2 + 4 * 257 * 384)


def run(data: Path, work: Path) -> list[Row]:
    videos = sorted((data / "msvd-clips").iterdir())[:CLIPS]
    options = "--encoder", "dinov2-small", "--frames", FRAMES, "--out", work / "cache"
    seconds, megabytes, _ = run_process(
        [sys.executable, "-m", "vidcap", "extract", *videos, *options]
    )
    peer_seconds, peer_megabytes, _ = run_process(
        [sys.executable, "-m", "benchmarks.speed.stock", "extract", FRAMES, work / "a.npy", *videos]
    )
    cache = FeatureCache(work / "cache")
    ours = torch.tensor(np.stack([cache.read(video.stem)[:, 0] for video in videos])).float()
    cosine = torch.cosine_similarity(ours, torch.from_numpy(np.load(work / "a.npy")), dim=-1).min()
    square = torch.randn(2048, 2048)
    peak = 2 * len(square) ** 3 / best_seconds(lambda: square @ square)
    share = CLIPS * FRAMES * FLOPS_A_FRAME / seconds / peak
    check = f"cosine {cosine:.4f} at least; {share:.0%} of the CPU's {peak / 1e9:.0f} GFLOP/s"
    job, peer = f"`extract`, {CLIPS} clips of {FRAMES} frames", "decord and transformers"
    return [Row(job, peer, seconds, peer_seconds, 1.3, check, megabytes, peer_megabytes)]
