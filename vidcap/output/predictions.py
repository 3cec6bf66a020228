"""`evaluate --save-predictions`: each clip's caption, in the format that the name asks for."""

import csv
import io
import json
from collections.abc import Mapping
from pathlib import Path

from vidcap.output.files import already_exists, back_up, require_none_dropped, require_ours
from vidcap.output.formats import as_array, as_json, csv_row
from vidcap.output.paths import without_root
from vidcap.runtime.storage import write_bytes

_COLUMNS = ["id", "caption", "model"]
_DELIMITERS = {".csv": ",", ".tsv": "\t"}
_MARK = r'\A(id[,\t]caption[,\t]model\n|(\[\n)?\{"id": "([^"\\]|\\.)*", "caption": )'


def require_replaceable(path: Path, *, force: bool) -> None:
    """Only earlier predictions are replaced unasked: any other file might be the references."""
    require_ours(path, force=force, mark=_MARK)
    if not force:
        _saved_ids(path)


def write_predictions(
    path: Path, captions: Mapping[str, str], model: str, *, force: bool = False
) -> None:
    """Without `force`, a file is replaced only if every clip in it gets a new caption."""
    if not force:
        # An id may have been saved with an apostrophe, which guards a formula.
        ids = {clip.lstrip("'") for clip in captions}
        dropped = [clip for clip in _saved_ids(path) if clip.lstrip("'") not in ids]
        require_none_dropped(path, dropped, "Name another file")
    model = without_root(model, path.parent)
    rows = [(clip, text, model) for clip, text in captions.items()]
    suffix = path.suffix.lower()
    if delimiter := _DELIMITERS.get(suffix):
        text = "".join(csv_row(row, delimiter) for row in [_COLUMNS, *rows])
    else:
        lines = [as_json(dict(zip(_COLUMNS, row, strict=True))) for row in rows]
        text = "\n".join(lines) + "\n" if suffix == ".jsonl" else as_array(lines)
    content = text.encode(errors="backslashreplace")
    back_up(path, unless=content)
    write_bytes(path, content)


def _saved_ids(path: Path) -> list[str]:
    """The clips in a file of saved predictions. Fails if it holds anything else."""
    if not (path.is_file() and (content := path.read_bytes())):
        return []
    try:
        if delimiter := _DELIMITERS.get(path.suffix.lower()):
            rows = list(csv.DictReader(io.StringIO(content.decode()), delimiter=delimiter))
        elif content.startswith(b"["):
            rows = json.loads(content)
        else:
            rows = [json.loads(line) for line in content.splitlines()]
    except (ValueError, RecursionError, csv.Error):
        raise already_exists(path) from None
    if not all(isinstance(row, dict) and list(row) == _COLUMNS for row in rows):
        raise already_exists(path)
    return [str(row["id"]) for row in rows]
