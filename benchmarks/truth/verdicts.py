"""What reviewers said of each caption of each clip, so that no caption is judged twice."""

import json
from pathlib import Path

from vidcap.runtime.storage import write_text

FILE = Path(__file__).with_name("verdicts.jsonl")
LABELS = {
    "useful": "All is true, and it names the main subject and what happens, well enough to find "
    "the clip again.",
    "vague": "Nothing is false, but it misses the main subject or action.",
    "minor": "The subject and action are right, and one small detail is false.",
    "false": "The subject, action or setting is wrong, or something is invented. A fair "
    "inference is not false.",
}

Verdicts = dict[tuple[str, str], dict]  # by clip and caption: its `label`, and its true `facts`


def read_verdicts(file: Path = FILE) -> Verdicts:
    rows = map(json.loads, file.read_text("utf-8").splitlines()) if file.exists() else ()
    return {(row.pop("clip"), row.pop("caption")): row for row in rows}


def add_verdicts(new: Verdicts, file: Path = FILE) -> None:
    """An earlier verdict stands, so that asking again cannot improve a score."""
    for (clip, caption), verdict in new.items():
        if verdict.get("label") not in LABELS or not isinstance(verdict.get("facts"), int):
            raise ValueError(f"Clip {clip}: '{caption}' needs a label and a number of facts.")
    rows = [
        {"clip": clip, "caption": caption, "label": own["label"], "facts": own["facts"]}
        for (clip, caption), own in sorted((new | read_verdicts(file)).items())
    ]
    write_text(file, "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows))
