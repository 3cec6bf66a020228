"""A query as the vector that moments are scored against.

Some videos are near every sentence, and would come first for many. Taking part of an ordinary
sentence's vector from the query's removes that advantage. Eight sentences do it as well as
thousands, and as well as an inverted softmax over them.
"""

import json
import re
from contextlib import suppress
from pathlib import Path

import torch
from torch import Tensor

from vidcap.errors import StorageError
from vidcap.output.keywords import is_language
from vidcap.runtime.storage import write_json
from vidcap.video.models.text_encoder import TextEncoder

_ORDINARY = (
    "a man is talking to the camera",
    "a woman explains something",
    "two people are having a conversation",
    "a group of people are dancing",
    "someone is cooking in a kitchen",
    "a person shows how to make something",
    "a cartoon character is speaking",
    "someone is playing a video game",
)
_SHARE = 0.5
_LEAST_SCORE, _LEAST_FOR_UNKNOWN = 0.07, 0.1
_PEOPLE = re.compile(r"\b(m[ae]n|wom[ae]n|person|people|someone|boys?|girls?|child(ren)?|hands?)\b")


def least_score(query: str) -> float:
    """Below this, SigLIP 2 sees nothing that fits. Other models have scales of their own.

    It scores a picture by how well the query tells it from others, which "a man" hardly does.
    Nonsense fits every picture a little: 70% of it passes the usual floor somewhere in 79 clips.
    So unknown words need a higher one, which a name or a rare word that the model knows clears.
    """
    if not is_language(query):
        return _LEAST_FOR_UNKNOWN
    is_vague = len(query.split()) <= 3 and _PEOPLE.search(query.casefold())
    return _LEAST_SCORE / 2 if is_vague else _LEAST_SCORE


def centred(queries: Tensor, texts: TextEncoder, folder: Path, revision: str) -> Tensor:
    """Unit vectors (..., D), less a share of the ordinary one, which is kept in `folder`."""
    file, key = folder / "ordinary.json", [revision, *_ORDINARY]
    with suppress(OSError, ValueError, TypeError, KeyError, RuntimeError):
        if (stored := json.loads(file.read_bytes()))["key"] == key:
            return queries - _SHARE * torch.tensor(stored["vector"])
    ordinary = texts.embed(_ORDINARY).mean(0)
    with suppress(StorageError):  # a finished cache may be read-only
        write_json(file, {"key": key, "vector": ordinary.tolist()})
    return queries - _SHARE * ordinary
