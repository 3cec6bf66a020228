"""How often --ocr reads a clip's main text, and how often it gives text where none is labelled.

python -m benchmarks.text EVERYDAY_FOLDER [tune|check]
python -m benchmarks.text MSVD_CLIPS signs

The second draws 24 signs into real footage. Settings were chosen on seeds under 100.
"""

import csv
import sys
from difflib import SequenceMatcher
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.signs import SECONDS, signed
from benchmarks.slides import read_clip
from benchmarks.talks import FPS
from vidcap.demo.film import write_film
from vidcap.video.read.frames import probe, sample_frames
from vidcap.video.screens import describe_screen
from vidcap.video.text import read_text

LEAST_SHARE = 0.8  # of the main text's letters and digits


def is_read(label: str, lines: tuple[str, ...]) -> bool:
    """The main text is the first that the label lists."""
    wanted, read = (
        "".join(filter(str.isalnum, text.casefold()))
        for text in (label.split(";")[0], "".join(lines))
    )
    blocks = SequenceMatcher(None, wanted, read, autojunk=False).get_matching_blocks()
    return sum(b.size for b in blocks if b.size >= min(3, len(wanted))) >= LEAST_SHARE * len(wanted)


def signs(folder: Path) -> None:
    clips, read = sorted(folder.glob("*.avi")), []
    with TemporaryDirectory() as scratch:
        for seed in range(100, 124):
            text, pictures = signed(seed, read_clip(clips[seed % len(clips)]))
            write_film(path := Path(scratch) / f"{seed}.mp4", [*pictures], FPS)
            lines = read_text(path, (0, SECONDS)).lines
            read.append(is_read(text, lines))
            print(f"{seed}: drawn {text!r}, read {lines}", flush=True)
    print(f"Signs read: {sum(read)} of {len(read)}")


def main(folder: Path, split: str = "check") -> None:
    if split == "signs":
        return signs(folder)
    with (folder / "clips.csv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["split"] == split]
    read, clean = [], []
    for row in rows:
        path = folder / f"{row['id']}.mp4"
        lines = read_text(path, (0, probe(path).duration)).lines
        if row["text"]:
            read.append(is_read(row["text"], lines))
        else:
            clean.append(not lines)
        if row["text"] or lines:
            print(f"{row['id']}: labelled {row['text']!r}, read {lines}", flush=True)
        if said := describe_screen(sample_frames(path, 5)):
            print(f"{row['id']}: {said.text}")
    print(f"Main text read: {sum(read)} of {len(read)}")
    print(f"No text where none is labelled: {sum(clean)} of {len(clean)}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
