"""The texts of `words.toml` and `sentences.toml`, whose SigLIP vectors ship with the package.

`python -m vidcap.video.grounding.vocabulary [VIDEO...]` rebuilds the vectors. Given videos,
it also takes their mean as the new average picture.
"""

import re
import sys
import tomllib
from pathlib import Path
from typing import NamedTuple

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch.nn import functional

from vidcap.runtime.model_names import ALIASES
from vidcap.video.models.encoders import load_encoder
from vidcap.video.models.text_encoder import TextEncoder
from vidcap.video.read.frames import sample_frames

MODEL = ALIASES["siglip2"]
WORDS_FILE = Path(__file__).with_name("words.toml")
SENTENCES_FILE = Path(__file__).with_name("sentences.toml")
VECTORS_FILE = Path(__file__).with_name("words.safetensors")
# Who may do a doing, and the lead that each needs or gets against "a man", as a cosine.
SUBJECTS = {
    "man": 0,
    "woman": -0.008,
    "girl": -0.018,
    "boy": -0.02,
    "baby": -0.04,
    "person": -0.008,
}


class Word(NamedTuple):
    tag: str
    group: str
    forms: tuple[str, ...]  # the spellings by which a caption claims it
    is_everyday: bool


class Sentence(NamedTuple):
    text: str
    group: str

    def about(self, subject: str) -> str:
        text = self.text.replace("person", subject, 1) if self.group == "doings" else self.text
        return text[0].upper() + text[1:]


class Kind(NamedTuple):
    """A kind of picture, such as a cartoon or a slide."""

    tag: str
    looks: list[str]
    opening: str = ""  # how its captions begin
    shows_things: bool = True  # whether the words apply to it


class Vocabulary:
    def __init__(self) -> None:
        content = tomllib.loads(WORDS_FILE.read_text(encoding="utf-8"))
        everyday = _entries(content["everyday"])
        self.words = [
            Word(forms[0], group, (*forms, *(f"{form}s" for form in forms)), forms[0] in everyday)
            for group, entries in content["words"].items()
            for forms in (entry.split("/") for entry in _entries(entries))
        ]
        self.unhinted = _entries(content["unhinted"])
        self.kinds = [Kind(tag, **fields) for tag, fields in content["kinds"].items()]
        self.sentences = [
            Sentence(f"a person is {entry}" if group == "doings" else entry, group)
            for group, entries in tomllib.loads(SENTENCES_FILE.read_text(encoding="utf-8")).items()
            for entry in _entries(entries)
        ]
        self._by_form = {form: i for i, word in enumerate(self.words) for form in word.forms}
        longest_first = sorted(self._by_form, key=len, reverse=True)
        self._pattern = re.compile(rf"\b(?:{'|'.join(map(re.escape, longest_first))})\b")

    def texts(self) -> list[str]:
        """What is embedded: the words, subjects and sentences, and then the looks of each kind."""
        looks = [look for kind in self.kinds for look in kind.looks]
        names = [*(word.tag for word in self.words), *(f"a {subject}" for subject in SUBJECTS)]
        sentences = [sentence.text for sentence in self.sentences]
        return [*(f"a video of {name}" for name in names), *sentences, *looks]

    def claims(self, text: str) -> list[int]:
        """The indices of the words that a text uses."""
        return [self._by_form[form] for form in self._pattern.findall(text.lower())]


def load_vectors() -> tuple[Tensor, Tensor]:
    """A unit vector for each of the vocabulary's texts, and the average picture's vector."""
    stored = load_file(VECTORS_FILE)
    return functional.normalize(stored["texts"].float()), stored["average"]


def save_vectors(texts: Tensor, average: Tensor) -> None:
    save_file({"texts": texts.half(), "average": average.float()}, VECTORS_FILE)


def _entries(text: str) -> list[str]:
    return [entry.strip() for entry in text.split(",")]


def _average_picture(videos: list[Path]) -> Tensor:
    encoder = load_encoder(MODEL, torch.device("cpu"))
    frames = [encoder.prepare(i) for video in videos for i in sample_frames(video, 4).images]
    return functional.normalize(torch.from_numpy(encoder.encode(frames, 0)[:, 0]).float()).mean(0)


if __name__ == "__main__":
    given = [*map(Path, sys.argv[1:])]
    vectors = TextEncoder(MODEL, torch.device("cpu")).embed(Vocabulary().texts())
    save_vectors(vectors, _average_picture(given) if given else load_vectors()[1])
