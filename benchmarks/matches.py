"""Whether `search` tells what is there from what is not, and how well it times a phrase.

python -m benchmarks.matches pictures EVERYDAY_FOLDER [--split tune] [--cache DIR]
python -m benchmarks.matches phrases VIDEO...
"""

import argparse
import csv
import random
import string
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import vidcap
from vidcap.video import speech

# Written by a language model, from the clips' labels. Every other one is for tuning.
ABSENT = (
    "a giraffe; a penguin; a wedding; a snowy mountain with skiers; a man playing the piano; "
    "a violin; an airplane landing; a sailing boat; a birthday cake; pizza; a desert with camels; "
    "a tractor in a field; a dentist; a shark; a snake; people playing chess; a basketball game; "
    "golf; a surfer on a wave; a volcano erupting; a church; the Eiffel Tower; a fire engine; "
    "a woman reading the news; a hot air balloon; a lion hunting a zebra; a cup of coffee; "
    "a child on a swing; a library; a supermarket checkout; an astronaut; a butterfly; "
    "a man shaving his beard; a campfire at night; a helicopter; ducks on a pond; sushi; "
    "a ballet dancer on a stage; a judge in a courtroom; a sunset over the sea; a wind turbine; "
    "a monkey; someone ironing a shirt; a snowman; a choir singing; a roller coaster; "
    "a woman walking with an umbrella in the rain; a Christmas tree; a submarine; a pig; "
    "asdfgh; qwerty uiop; xkcd zzz; blorp flarn; 12345; lorem ipsum"
)


def nonsense(seed: int) -> str:
    """Random letters, a run or a mash of keys, a word that could be said, or a password."""
    rng = random.Random(seed)

    def word() -> str:
        row, length = rng.choice(["qwertyuiop", "asdfghjkl", "zxcvbnm"]), rng.randint(4, 8)
        syllables = (rng.choice("bdfgklmnprstvz") + rng.choice("aeiou") for _ in range(3))
        kinds = [
            rng.choices(string.ascii_lowercase, k=length),
            row[rng.randrange(len(row) - 4) :][:length],
            rng.choices(row, k=length),
            "".join(syllables)[:length],
            rng.choices(string.ascii_lowercase + 3 * string.digits + "#?!_-", k=length),
        ]
        return "".join(kinds[seed % len(kinds)])

    return " ".join(word() for _ in range(rng.choice([1, 1, 2, 3])))


def pictures(folder: Path, split: str, cache: Path) -> None:
    with (folder / "clips.csv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["split"] == split]

    def found(query: str) -> list[str]:
        return [m.id for m in vidcap.search(query, folder, top=100, cache=cache, device="cpu")]

    absent = [not found(query) for query in ABSENT.split("; ")[split == "check" :: 2]]
    print(f"Absent things that give no match: {sum(absent)} of {len(absent)}")
    junk = [not found(nonsense(2 * n + (split == "check"))) for n in range(100)]
    print(f"Nonsense that gives no match: {sum(junk)} of {len(junk)}")
    sentences = sum(row["id"] in found(row["reference"]) for row in rows)
    subjects = sum(row["id"] in found(row["subject"].split(",")[0]) for row in rows)
    print(f"Of {len(rows)} clips, found by their sentence: {sentences}; by subject: {subjects}")


def phrases(videos: list[Path]) -> None:
    """Phrases of four words, against the times that Whisper gave their first words."""
    near = total = 0
    for video in videos:
        with (
            TemporaryDirectory() as scratch,
            patch.object(speech, "as_cues", wraps=speech.as_cues) as spy,
        ):
            vidcap.caption(video, speech_only=True, output=(file := Path(scratch) / "said.json"))
            words = [word for call in spy.call_args_list for word in call.args[0]]
            for first in random.Random(0).sample(range(len(words) - 4), min(len(words) - 4, 50)):
                phrase = "".join(word.text for word in words[first : first + 4])
                found = vidcap.search(f'"{phrase}"', video, results=file, cache=scratch)
                starts = [m.start for match in found for m in (match, *(match.moments or ()))]
                near += any(abs(start - words[first].start) <= 2 for start in starts)
                total += 1
    print(f"Phrases found within 2 s: {near} of {total}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=["pictures", "phrases"])
    parser.add_argument("paths", type=Path, nargs="+")
    parser.add_argument("--split", default="check")
    parser.add_argument("--cache", type=Path, default=Path(".vidcap"))
    given = parser.parse_args()
    if given.measure == "pictures":
        pictures(given.paths[0], given.split, given.cache)
    else:
        phrases(given.paths)
