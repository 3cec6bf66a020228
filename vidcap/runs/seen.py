"""What a run has learned from: digests of its captions, and of each clip's content."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from vidcap.corpus.dataset import Clip, Dataset
from vidcap.methods.common.method import Inputs
from vidcap.runtime.checksum import json_checksum
from vidcap.runtime.fingerprint import digest


def clip_digests(inputs: Inputs) -> list[str]:
    """One for each clip. It stays the same when the clip is moved, renamed or captioned anew."""
    of_file = cache(_file_digest)
    return [
        json_checksum(inputs.digest(c) if inputs.digest else [of_file(c.path), c.span])[:16]
        for c in inputs.clips
    ]


def data_digest(dataset: Dataset) -> str:
    """Of what a config file leaves to data.toml: the captions, the splits and the features."""
    config = dataset.config
    return _digest([captions_digest(dataset.clips), config.encoder, config.frames, config.grid])


def captions_digest(clips: Sequence[Clip]) -> str:
    return _digest([clip.id, clip.split, clip.span, clip.captions] for clip in clips)


def content_digest(inputs: Inputs) -> str:
    if inputs.digest:
        return _digest(map(inputs.digest, inputs.clips))
    return files_digest(inputs.clips)


def files_digest(clips: Sequence[Clip]) -> str:
    return _digest(map(_file_digest, dict.fromkeys(clip.path for clip in clips)))


def _file_digest(path: Path) -> str | None:
    try:
        return digest(path)
    except OSError:  # the clip is reported as a failure when it is read
        return None


def _digest(values: Iterable[Any]) -> str:
    """The scheme that run.json and config.toml fix for their digests of a whole data set."""
    whole = hashlib.blake2b(digest_size=12)
    for value in values:
        whole.update(json.dumps(value).encode())
    return whole.hexdigest()
