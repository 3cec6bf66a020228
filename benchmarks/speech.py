"""Word errors, timing, invented words and speed of `--speech`, beside plain Whisper.

python -m benchmarks.speech FOLDER

The folder holds explainer.mp4 with explainer.speech.vtt, and film.webm, whose sound is music and
the noise of a battle.
"""

import sys
import tempfile
import time
from pathlib import Path

import av
import jiwer
import numpy as np
import torch

from benchmarks.languages import plain, plain_whisper
from benchmarks.markdown import print_table
from tests.video.sounds import tone, write_talkie
from vidcap.output.cues import joined, spread
from vidcap.results import Segment
from vidcap.video.options import Options
from vidcap.video.read.sound import RATE, SoundTrack
from vidcap.video.speech import Transcriber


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
    return np.hstack(list(SoundTrack(path).stereo(RATE))).mean(0)


def main(folder: Path, work: Path) -> None:
    people = read_subtitles(folder / "explainer.speech.vtt")
    reference = plain(joined(people))
    voice, music = sound_of(folder / "explainer.mp4"), sound_of(folder / "film.webm")[: 60 * RATE]
    hum = sum(tone(60, pitch=50 * n) / (4 * n) for n in range(1, 8))
    hum += np.random.default_rng(0).normal(0, 0.01, len(hum))
    backing = music[: len(voice)] * voice.std() / music[: len(voice)].std() / 2
    sounds = {
        "The explainer": (voice, reference),
        "The same over music, 6 dB quieter than the voice": (voice + backing, reference),
        "The same after 60 s of music": (np.r_[music, voice], reference),
        "60 s of hum": (hum, ""),
        "60 s of music": (music, ""),
    }
    ours, control = Transcriber(Options(speech=True), torch.device("cpu")), plain_whisper()
    cues = ours.transcribe(folder / "explainer.mp4").cues  # this loads the models too

    def measure(name: str) -> list[object]:
        samples, wanted = sounds[name]
        seconds = len(samples) // RATE
        path = write_talkie(work / "sound.mkv", {0: samples}, seconds, codec="pcm_s16le")
        started = time.perf_counter()
        text = joined(ours.transcribe(path).cues)
        halfway = time.perf_counter()
        other = control(path)
        speeds = seconds / (halfway - started), seconds / (time.perf_counter() - halfway)
        counts = [jiwer.process_words(wanted, plain(one)) for one in (text, other)]
        errors = [count.substitutions + count.deletions + count.insertions for count in counts]
        return [name, len(wanted.split()), *errors, *(f"{speed:.1f}" for speed in speeds)]

    header = ["Sound", "Words", "Errors", "Plain Whisper's", "Times real time", "Plain Whisper's"]
    print_table(header, map(measure, sounds))
    # The cues break at other words than people's do, so compare the times of the same words.
    timed = [word for cue in cues for word in spread(cue)]
    if len(timed) == len(joined(people).split()):
        firsts = np.cumsum([0, *(len(cue.text.split()) for cue in people[:-1])])
        for first, cue in zip(firsts, people, strict=True):
            after = timed[first - 1].end if first else 0
            print(
                f"People start a cue at {cue.start:.2f} s. Here the word before it ends at "
                f"{after:.2f} s, and its first word starts at {timed[first].start:.2f} s."
            )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(scratch))
