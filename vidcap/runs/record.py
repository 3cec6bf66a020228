"""run.json and folds.json: what a run is, and how it was made."""

import json
from pathlib import Path
from typing import Any, ClassVar, Self

from pydantic import BaseModel

from vidcap._version import __version__
from vidcap.errors import InputError, StorageError
from vidcap.runs.damage import damaged
from vidcap.runs.paths import from_portable, to_portable
from vidcap.runtime.checksum import json_checksum
from vidcap.runtime.storage import require_version, write_json

RECORD_FILE = "run.json"
FOLDS_FILE = "folds.json"
FORMAT_VERSION = 3  # up to 2, paths were absolute, and a run did not know its clips one by one


class Fold(BaseModel):
    """The ids of the clips that a fold does not train on."""

    number: int  # from 1
    test: list[str]
    validation: list[str]


class DataRecord(BaseModel):
    name: str
    file: str | None = None  # its data.toml, where the run was trained
    digest: str  # of the training and validation captions, which --resume must find unchanged
    content: str | None = None  # the same for their videos, motions or features; not in version 1
    fold: Fold | None = None
    encoder: str | None = None  # these two, where they overrule data.toml
    frames: int | None = None
    split_by_id: bool = False  # as up to release 0.2.0, whose hashed splits ignored groups


class FeatureProfile(BaseModel):
    """Statistics of the mean feature vectors of a sample of clips."""

    clips: int
    variance: float  # summed over the dimensions
    mean: list[float]


class Outcome(BaseModel):
    best_epoch: int
    best_score: float | None  # None where there was nothing to validate on


class Plan(BaseModel):
    """What was to be trained, as a JSON file with a checksum of its own values."""

    file_name: ClassVar[str]

    format: str
    format_version: int
    vidcap_version: str = __version__
    method: str
    seed: int
    settings: dict[str, Any]
    dataset: DataRecord

    def write(self, folder: Path) -> None:
        values = to_portable(self.model_dump(mode="json"), folder)
        write_json(folder / self.file_name, values | {"checksum": json_checksum(values)})

    @classmethod
    def read(cls, folder: Path) -> Self:
        path, fields = folder / cls.file_name, cls.model_fields
        if not path.is_file():
            raise _not_a_run(folder)
        try:
            values = json.loads(path.read_bytes())
            if not isinstance(values, dict) or values.get("format") != fields["format"].default:
                raise StorageError(f"{path}: vidcap did not write this file.")
            require_version(path, values.get("format_version"), fields["format_version"].default)
            if values.pop("checksum", None) not in (None, json_checksum(values)):
                raise StorageError(
                    f"{path}: is damaged: its checksum does not match. Copy the whole run again. "
                    'If you edited the file on purpose, set its "checksum" to null.'
                )
            plan = cls.model_validate(from_portable(values, folder))
            plan.dataset.split_by_id |= plan.format_version < 3
            return plan
        except (ValueError, RecursionError) as error:
            raise damaged(path, "it is not the JSON of a run") from error


class Record(Plan):
    """One run."""

    file_name = RECORD_FILE

    format: str = "vidcap-run"
    format_version: int = FORMAT_VERSION
    inputs: dict[str, Any]  # how the method turns a file into a tensor
    files: dict[str, str] = {}  # the checksum of each file that the method saved
    outcome: Outcome | None = None  # set when training has ended
    profile: FeatureProfile | None = None  # only of imported features
    trained_on: list[str] | None = None  # a digest of each clip's content
    validated_on: list[str] | None = None


class FoldsRecord(Plan):
    """A cross-validation, whose runs are in the subfolders fold-1, fold-2 and so on."""

    file_name = FOLDS_FILE

    format: str = "vidcap-folds"
    format_version: int = FORMAT_VERSION  # there was no version 2
    folds: list[Fold]


def read_plan(folder: Path) -> Record | FoldsRecord | None:
    """What the folder holds, if it is a run or a cross-validation."""
    for kind in (Record, FoldsRecord):
        if (folder / kind.file_name).exists():
            return kind.read(folder)
    return None


def _not_a_run(folder: Path) -> InputError:
    if (folder / FOLDS_FILE).exists():
        return InputError(folder, f"holds a run for each fold. Name one: {folder / 'fold-1'}")
    cause = f"it has no {RECORD_FILE}" if folder.is_dir() else "there is no such folder"
    return InputError(folder, f"is not a run: {cause}. `vidcap train` makes one.")
