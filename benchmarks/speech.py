"""Word errors, timing, invented words and speed of `--speech`, beside plain Whisper.

python -m benchmarks.speech FOLDER

The folder holds explainer.mp4 with explainer.speech.vtt, and film.webm, whose sound is music and
the noise of a battle.
"""

import re
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import av
import numpy as np
import torch
from transformers import pipeline

from benchmarks.markdown import print_table
from tests.video.sounds import tone, write_talkie
from vidcap.output.cues import spread
from vidcap.results import Segment
from vidcap.runtime.model_names import WHISPER
from vidcap.video.read.sound import RATE, SoundTrack
from vidcap.video.speech import Transcriber


def words_of(text: str) -> list[str]:
    return re.findall(r"[\w']+", text.lower())


def edit_distance(words: Sequence[str], reference: Sequence[str]) -> int:
    row = list(range(len(reference) + 1))
    for count, word in enumerate(words, 1):
        above, row = row, [count]
        for place, wanted in enumerate(reference):
            row.append(min(above[place] + (word != wanted), above[place + 1] + 1, row[-1] + 1))
    return row[-1]


def read_subtitles(path: Path) -> list[Segment]:
    with av.open(str(path)) as container:
        return [
            Segment(
                float(packet.pts * packet.time_base),
                float((packet.pts + packet.duration) * packet.time_base),
                bytes(packet).decode(),
            )
            for packet in container.demux()
            if packet.size
        ]


def sound_of(path: Path) -> np.ndarray:
    return np.concatenate(list(SoundTrack(path).blocks(RATE)))


def main(folder: Path, work: Path) -> None:
    people = read_subtitles(folder / "explainer.speech.vtt")
    reference = words_of(" ".join(cue.text for cue in people))
    voice, music = sound_of(folder / "explainer.mp4"), sound_of(folder / "film.webm")[: 60 * RATE]
    hum = sum(tone(60, pitch=50 * n) / (4 * n) for n in range(1, 8))
    hum += np.random.default_rng(0).normal(0, 0.01, len(hum))
    backing = music[: len(voice)] * voice.std() / music[: len(voice)].std() / 2
    sounds = {
        "The explainer": (voice, reference),
        "The same over music, 6 dB quieter than the voice": (voice + backing, reference),
        "The same after 60 s of music": (np.r_[music, voice], reference),
        "60 s of hum": (hum, []),
        "60 s of music": (music, []),
    }
    ours, plain = Transcriber(WHISPER, torch.device("cpu")), pipeline(model=WHISPER, device="cpu")
    cues = ours.transcribe(folder / "explainer.mp4").cues  # this loads the models too

    def measure(name: str) -> list[object]:
        samples, wanted = sounds[name]
        seconds = len(samples) // RATE
        path = write_talkie(work / "sound.mkv", {0: samples}, seconds, codec="pcm_s16le")
        started = time.perf_counter()
        text = ours.transcribe(path).excerpt(None)
        halfway = time.perf_counter()
        options = {"return_timestamps": True, "generate_kwargs": {"num_beams": 1}}
        other = plain(samples.astype(np.float32), **options)["text"]
        speeds = seconds / (halfway - started), seconds / (time.perf_counter() - halfway)
        errors = [edit_distance(words_of(one), wanted) for one in (text, other)]
        return [name, len(wanted), *errors, *(f"{speed:.1f}" for speed in speeds)]

    header = ["Sound", "Words", "Errors", "Plain Whisper's", "Times real time", "Plain Whisper's"]
    print_table(header, map(measure, sounds))
    # The cues break at other words than people's do, so compare the times of the same words.
    timed = [word for cue in cues for word in spread(cue)]
    if len(timed) == len(reference):
        firsts = np.cumsum([0, *(len(words_of(cue.text)) for cue in people[:-1])])
        for first, cue in zip(firsts, people, strict=True):
            after = timed[first - 1].end if first else 0
            print(
                f"People start a cue at {cue.start:.2f} s. Here the word before it ends at "
                f"{after:.2f} s, and its first word starts at {timed[first].start:.2f} s."
            )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(scratch))
