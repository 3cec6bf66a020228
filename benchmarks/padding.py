"""Real clips padded with frames that are known to be useless, to test MAMS's choice of frames."""

from pathlib import Path

import numpy as np
import torch

from vidcap.features.store import Store
from vidcap.video.models.encoders import load_encoder

BLANK, UNRELATED, REPEATED = 2, 3, 3
SHADES = 0, 16, 128, 255


def write_padded(store: Store, folder: Path) -> dict[str, np.ndarray]:
    """Write each clip's pooled features. Returns which true frame each frame is, or -1 for none.

    An encoder sees one frame at a time, so padding the features is the same as padding the video.
    """
    encoder = load_encoder(store.settings.encoder, torch.device("cpu"))
    pictures = [np.full((224, 224, 3), shade, np.uint8) for shade in SHADES]
    blanks = encoder.encode([encoder.prepare(picture) for picture in pictures], grid=0)[:, 0]
    real = np.stack([store.read(clip)[:, 0] for clip in store.clips])  # (clips, T, D)
    groups, count = np.array([clip.group for clip in store.clips]), real.shape[1]
    random, sources = np.random.default_rng(0), {}
    folder.mkdir(parents=True, exist_ok=True)
    for clip, own in zip(store.clips, real, strict=True):
        others = random.choice(np.flatnonzero(groups != clip.group), UNRELATED, replace=False)
        unrelated = real[others, random.integers(count, size=UNRELATED)]
        frames = np.vstack([own, unrelated, random.choice(blanks, BLANK)])
        order = random.permutation(len(frames))
        order[order < count] = range(count)  # the true frames keep their order
        held = random.integers(len(order), size=REPEATED)  # any frame can freeze
        order = order.repeat(1 + np.bincount(held, minlength=len(order)))
        np.save(folder / f"{clip.id}.npy", frames[order])
        sources[clip.id] = np.where(order < count, order, -1)
    return sources


def true_share(sources: np.ndarray, chosen: np.ndarray) -> float:
    """The share of a clip's true frames that are among those chosen. Copies count once."""
    return len(set(sources[chosen]) - {-1}) / (sources.max() + 1)
