"""`--speech` on real voices in English, French and Spanish, alone and mixed, beside plain Whisper.

python -m benchmarks.languages [tune|check]

The voices are telephone prompts with their texts, from Debian's asterisk-core-sounds-{en,fr,es} and
their -wav packages. The two splits share no prompt.
"""

import gzip
import random
import re
import sys
import tempfile
import time
import unicodedata
import zlib
from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from pathlib import Path
from typing import NamedTuple

import jiwer
import numpy as np
import torch
from scipy.io import wavfile
from scipy.signal import resample_poly

from benchmarks.markdown import print_table
from tests.video.sounds import write_talkie
from vidcap.output.cues import joined
from vidcap.runtime.model_names import WHISPER
from vidcap.video.options import Options
from vidcap.video.read.sound import RATE, SoundTrack
from vidcap.video.speech import Transcriber

LANGUAGES = ("en", "fr", "es")
MIXED_CLIPS, SINGLE_PASSAGES = 30, 14
KEPT = 2 / 3  # of a passage's letters, in their order


class Passage(NamedTuple):
    language: str
    text: str
    file: Path


def plain(text: str) -> str:
    """Without case, punctuation or accents, which the Spanish texts lack."""
    letters = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text.lower()))
    return " ".join(re.findall(r"\w+", letters))


def passages(language: str, split: str) -> list[Passage]:
    """The prompts of 2 to 9 seconds."""
    found = []
    texts = f"/usr/share/doc/asterisk-core-sounds-{language}/core-sounds-{language}.txt.gz"
    with gzip.open(texts, "rt", encoding="utf-8", errors="replace") as lines:
        for name, _, text in (line.partition(": ") for line in lines):
            file = Path(f"/usr/share/asterisk/sounds/{language}/{name}.wav")
            is_ours = zlib.crc32(name.encode()) % 2 == (split == "check")
            is_words = text.strip() and not re.search(r"[\[(<\d*#]", text)
            if is_ours and is_words and file.exists() and 2 < file.stat().st_size / 16_000 < 9:
                found.append(Passage(language, plain(text), file))
    return found


def make_clips(split: str) -> tuple[list[list[Passage]], list[list[Passage]]]:
    """A long clip in each language, and clips of two to four passages that change it each time."""
    chance = random.Random(0)
    pools = {language: passages(language, split) for language in LANGUAGES}
    mixed = []
    for _ in range(MIXED_CLIPS):
        order = [chance.choice(LANGUAGES)]
        for _ in range(chance.randint(1, 3)):
            order.append(chance.choice([other for other in LANGUAGES if other != order[-1]]))
        mixed.append([chance.choice(pools[language]) for language in order])
    return [chance.sample(pool, SINGLE_PASSAGES) for pool in pools.values()], mixed


def write_clip(clip: Sequence[Passage], path: Path) -> int:
    """Gives its seconds. The pauses are from 0.3 to 1.5 seconds."""
    chance, parts = random.Random(clip[0].text), []
    for passage in clip:
        parts.append(resample_poly(wavfile.read(passage.file)[1] / 2**15, 2, 1))
        parts.append(np.zeros(round(chance.uniform(0.3, 1.5) * RATE)))
    seconds = sum(map(len, parts)) // RATE + 1
    write_talkie(path, {0: np.concatenate(parts)}, seconds, codec="pcm_s16le")
    return seconds


def lost(clip: Sequence[Passage], heard: str) -> int:
    wanted = " ".join(passage.text for passage in clip)
    is_right = np.zeros(len(wanted), bool)
    for run in jiwer.process_characters(wanted, plain(heard)).alignments[0]:
        is_right[run.ref_start_idx : run.ref_end_idx] = run.type == "equal"
    edges = accumulate((len(passage.text) + 1 for passage in clip), initial=0)
    return sum(is_right[start:end].mean() < KEPT for start, end in pairwise(edges))


def measure(
    transcribe: Callable[[Path], str], clips: Sequence[Sequence[Passage]], work: Path
) -> list[object]:
    seconds, spent, said, heard, losses = 0, 0.0, [], [], []
    for clip in clips:
        seconds += write_clip(clip, work / "clip.mkv")
        started = time.process_time()
        heard.append(plain(transcribe(work / "clip.mkv")))
        spent += time.process_time() - started
        said.append(" ".join(passage.text for passage in clip))
        losses.append(lost(clip, heard[-1]))
    return [
        f"{losses.count(0)} of {len(clips)}",
        f"{sum(losses)} of {sum(map(len, clips))}",
        f"{jiwer.wer(said, heard):.1%} of {len(' '.join(said).split())}",
        f"{seconds / spent:.1f}",
    ]


def plain_whisper() -> Callable[[Path], str]:
    from transformers import pipeline

    model = pipeline(model=WHISPER, device="cpu")

    def transcribe(path: Path) -> str:
        samples = np.hstack(list(SoundTrack(path).blocks(RATE)))[0]
        return model(samples, return_timestamps=True, generate_kwargs={"num_beams": 1})["text"]

    return transcribe


def main(split: str, work: Path) -> None:
    singles, mixed = make_clips(split)
    sets = {**{clip[0].language: [clip] for clip in singles}, "mixed": mixed}
    ours = Transcriber(Options(speech=True), torch.device("cpu"))
    ours.whisper  # noqa: B018  # loading is not timed
    systems = {"vidcap": lambda path: joined(ours.transcribe(path).cues), "plain": plain_whisper()}
    print_table(
        ["Clips", "System", "Whole clips", "Lost passages", "Word errors", "Seconds a CPU second"],
        [
            [name, system, *measure(transcribe, clips, work)]
            for name, clips in sets.items()
            for system, transcribe in systems.items()
        ],
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1] if sys.argv[1:] else "check", Path(scratch))
