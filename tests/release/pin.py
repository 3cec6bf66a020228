"""Store and pin the version in vidcap/_version.py: python -m tests.release.pin

It writes tests/stored/VERSION and tests/release/VERSION. Those of a released version never change,
so `--again` is only for one that is not out yet.
"""

import argparse
import json
import shutil
import tempfile
from pathlib import Path

import vidcap
from tests.release.answers import answers, kind_of
from tests.release.logits import HEADS, logits
from tests.release.surface import surface
from tests.stored.make import make

TESTS = Path(__file__).parents[1]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--again", action="store_true", help="replace this version's files")
    again = parser.parse_args().again
    stored, pinned = (TESTS / kind / vidcap.__version__ for kind in ("stored", "release"))
    if stored.exists() and not again:
        parser.error(f"{stored} exists. Raise the version first.")

    with tempfile.TemporaryDirectory() as temporary:
        make(made := Path(temporary).resolve() / "stored")
        for folder in (stored, pinned):
            shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(made, stored)
        scores = {name: [round(x, 4) for x in logits(made, name)] for name in HEADS}
    earlier = [json.loads(file.read_text()) for file in TESTS.glob("release/*/keys.json")]
    keys = {  # what an earlier release has pinned need not be run twice
        call: kind
        for call, kind in kind_of(answers(stored)).items()
        if all(kind != pins.get(call) for pins in earlier)
    }
    pinned.mkdir()
    (pinned / "logits.json").write_text(json.dumps(scores) + "\n")
    for name, content in (("surface", surface()), ("keys", keys)):
        (pinned / f"{name}.json").write_text(json.dumps(content, indent=1) + "\n")


if __name__ == "__main__":
    main()
