"""`--speech` on synthetic voices in other languages, beside plain Whisper. It needs espeak-ng.

python -m benchmarks.languages
"""

import subprocess
import tempfile
from pathlib import Path

import av
import numpy as np
import torch
from transformers import pipeline

from benchmarks.markdown import print_table
from benchmarks.speech import edit_distance, words_of
from tests.video.sounds import write_talkie
from vidcap.runtime.model_names import WHISPER
from vidcap.video.read.sound import RATE
from vidcap.video.speech import Transcriber

TEXTS = {
    "en": "Good morning. Today we are going to the market with the children. "
    "We need bread, milk and a few apples for the weekend.",
    "de": "Guten Morgen. Heute gehen wir mit den Kindern auf den Markt. "
    "Wir brauchen Brot, Milch und ein paar Äpfel für das Wochenende.",
    "es": "Buenos días. Hoy vamos al mercado con los niños. "
    "Necesitamos pan, leche y unas manzanas para el fin de semana.",
    "fr": "Bonjour à tous. Aujourd'hui nous allons au marché avec les enfants. "
    "Il nous faut du pain, du lait et quelques pommes pour la semaine.",
    "ru": "Доброе утро. Сегодня мы идем на рынок вместе с детьми. "  # noqa: RUF001
    "Нам нужны хлеб, молоко и несколько яблок на выходные.",
}


def spoken(text: str, language: str, work: Path) -> np.ndarray:
    file = work / "voice.wav"
    subprocess.run(["espeak-ng", "-v", language, "-s", "150", "-w", file, text], check=True)
    resampler = av.AudioResampler("flt", "mono", RATE)
    with av.open(str(file)) as container:
        frames = [own for frame in container.decode(audio=0) for own in resampler.resample(frame)]
    return np.concatenate([frame.to_ndarray()[0] for frame in frames])


def main(work: Path) -> None:
    ours, plain = Transcriber(WHISPER, torch.device("cpu")), pipeline(model=WHISPER, device="cpu")
    rows = []
    for language, text in TEXTS.items():
        samples, wanted = spoken(text, language, work), words_of(text)
        path = write_talkie(work / "voice.mp4", {2: samples}, len(samples) // RATE + 4)
        heard = ours.transcribe(path)
        other = plain(samples, generate_kwargs={"num_beams": 1})["text"]
        errors = [edit_distance(words_of(one), wanted) for one in (heard.excerpt(None), other)]
        rows.append([language, heard.language, len(wanted), *errors, heard.excerpt(None)])
    print_table(["Spoken", "Detected", "Words", "Errors", "Plain Whisper's", "Heard"], rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
