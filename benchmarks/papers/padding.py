"""Real clips padded with frames that are known to be useless, to test MAMS's choice of frames."""

from pathlib import Path

import numpy as np
import torch

from vidcap.features.store import Store
from vidcap.methods.common.features import spread
from vidcap.runtime.storage import write_json, write_text
from vidcap.video.models.encoders import load_encoder

TRUE_FRAMES, BLANK, UNRELATED, REPEATED = 4, 2, 3, 3
SHADES = 0, 16, 128, 255


def write_padded(store: Store, folder: Path) -> Path:
    """Write each clip's pooled features. Returns their data.toml.

    An encoder sees one frame at a time, so padding the features is the same as padding the video.
    """
    encoder = load_encoder(store.settings.encoder, torch.device("cpu"))
    pictures = [np.full((224, 224, 3), shade, np.uint8) for shade in SHADES]
    blanks = encoder.encode([encoder.prepare(picture) for picture in pictures], grid=0)[:, 0]
    real = np.stack([store.read(clip)[:, 0] for clip in store.clips])  # (clips, T, D)
    real = real[:, spread(TRUE_FRAMES, real.shape[1])]
    groups, count = np.array([clip.group or clip.id for clip in store.clips]), real.shape[1]
    random, rows = np.random.default_rng(0), []
    (folder / "features").mkdir(parents=True, exist_ok=True)
    for clip, own, group in zip(store.clips, real, groups.tolist(), strict=True):
        others = random.choice(np.flatnonzero(groups != group), UNRELATED, replace=False)
        unrelated = real[others, random.integers(count, size=UNRELATED)]
        frames = np.vstack([own, unrelated, random.choice(blanks, BLANK)])
        order = random.permutation(len(frames))
        order[order < count] = range(count)  # the true frames keep their order
        held = random.integers(len(order), size=REPEATED)  # any frame can freeze
        order = order.repeat(1 + np.bincount(held, minlength=len(order)))
        name = f"clip-{len(rows)}"
        np.save(folder / "features" / f"{name}.npy", frames[order])
        rows.append({"id": name, "split": clip.split, "group": group, "captions": clip.captions})
    write_json(folder / "captions.json", rows)
    entry = "features = 'features'\ncaptions = 'captions.json'\ncolumns.group = 'group'\n"
    write_text(folder / "data.toml", f"[datasets.padded]\n{entry}")
    return folder / "data.toml"
