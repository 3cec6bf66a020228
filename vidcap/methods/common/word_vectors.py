"""Words as the encoder's text tower sees them. Each word is embedded once for a feature cache."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from vidcap.errors import StorageError
from vidcap.features.settings import FeatureSettings
from vidcap.methods.common.neighbours import unit
from vidcap.methods.common.tensor_file import read_tensors, write_tensors
from vidcap.runtime.model_names import is_open_clip, is_siglip
from vidcap.runtime.parallel import batched
from vidcap.runtime.terminal import log, progress

WORDS_FILE, FORMAT = "words.safetensors", "vidcap-words"
MOST_WORDS = 1000  # of a vocabulary; each costs a CPU a tenth of a second
_SIGLIP_PROMPT = "a video of {}"  # it was trained on sentences, and ranks bare words badly


def has_text_tower(features: FeatureSettings | None) -> bool:
    if features is None:
        return False
    in_text_space = "pooling" in features.preprocessing
    return is_open_clip(features.encoder) or (in_text_space and is_siglip(features.encoder))


def word_vectors(
    words: Sequence[str], features: FeatureSettings, folder: Path
) -> NDArray[np.float32]:
    """(len(words), D)."""
    path, known = folder / WORDS_FILE, {}
    if path.exists():
        try:
            arrays, stored = read_tensors(path, FORMAT)
            known = dict(zip(stored, arrays["vectors"], strict=True))
        except ValueError:
            log.warning("%s is damaged, so its words are embedded again.", path)
    if missing := [word for word in dict.fromkeys(words) if word not in known]:
        known |= zip(missing, _embed(missing, features), strict=True)
        try:
            write_tensors(path, FORMAT, {"vectors": np.stack([*known.values()])}, [*known])
        except StorageError as error:  # a cache may be read-only
            log.warning("%s The words will be embedded again next time.", error)
    return np.stack([known[word] for word in words])


def whitened(vectors: np.ndarray) -> np.ndarray:
    """Centred, and with the few directions in which all words vary most scaled down."""
    vectors = unit(vectors) - unit(vectors).mean(0)
    variances, directions = np.linalg.eigh(vectors.T @ vectors)
    scales = (1 + variances / max(variances.mean(), 1e-12)) ** -0.5
    return vectors @ (directions * scales) @ directions.T


def _embed(words: list[str], features: FeatureSettings) -> NDArray[np.float32]:
    name, device = features.encoder, torch.device("cpu")
    if is_open_clip(name):
        from vidcap.video.models.clip import ClipEncoder

        return ClipEncoder(name, device, features.revision).embed_words(words)
    from vidcap.video.models.text_encoder import TextEncoder

    encoder, vectors = TextEncoder(name, device, features.revision), []
    with progress("Embedding", len(words), "words") as advance:
        for batch in batched(words, 16):
            vectors.append(encoder.embed([_SIGLIP_PROMPT.format(word) for word in batch]))
            advance(len(batch))
    return torch.cat(vectors).numpy()
