"""data.toml: where each data set's files are, and how to read them."""

import re
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import pydantic
from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from vidcap.corpus.splits import SPLITS, split_named
from vidcap.errors import InputError, UsageError, suggest
from vidcap.runtime.terminal import log
from vidcap.runtime.text import read_text

DATA_FILE = Path("data.toml")

_BUILT_IN = {
    "demo": {
        "generate": "shapes",
        "videos": ".vidcap/demo/clips",
        "captions": ".vidcap/demo/captions.json",
        "encoder": "dinov2-small",
        "frames": 4,
    },
    "demo-motion": {
        "generate": "motion",
        "motions": ".vidcap/demo-motion/clips",
        "captions": ".vidcap/demo-motion/captions.json",
        "timings": ".vidcap/demo-motion/timings.json",
        "fps": 20,
    },
}
_BACKSLASHES = "Write paths with / or between single quotes"
_PASTED = re.compile("[\xa0\u201c\u201d]")  # what a web page or a word processor puts in


def _locate(value: Any, info: pydantic.ValidationInfo) -> Path:
    if not isinstance(value, str | Path) or not str(value).strip():
        raise ValueError("should be a path in quotes")
    if re.search(r"[\x00-\x1f]", str(value)):
        raise ValueError(f"has a backslash that TOML reads as an escape. {_BACKSLASHES}")
    path = Path(str(value).strip().replace("\\", "/"))
    return (info.context or Path.cwd()) / (path.expanduser() if path.parts[:1] == ("~",) else path)


def _split_key(name: str) -> str:
    if split := split_named(name):
        return split
    raise ValueError(f"is not a split. {suggest(name, SPLITS)}")


Location = Annotated[Path, BeforeValidator(_locate)]
SplitKey = Annotated[str, AfterValidator(_split_key)]
Column = str | int  # a name, or a place counted from 1


class _DataTable(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(frozen=True, strict=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(f"unknown key '{key}'. {suggest(key.lower(), cls.model_fields)}")
        return given


class Columns(_DataTable):
    """Which columns of a table, or keys of a JSON record, hold what."""

    id: Column | None = None
    caption: Column | list[Column] | None = None
    split: Column | None = None
    start: Column | None = None
    end: Column | None = None
    group: str | None = None

    @property
    def captions(self) -> list[Column]:
        given = self.caption
        return given if isinstance(given, list) else [] if given is None else [given]


class PredictionColumns(Columns):
    """Those of a system's output, in which `caption` may well be the true one."""


class CaptionFormat(_DataTable):
    """The keys that say how to read a caption file, where its content leaves a doubt."""

    columns: Columns = Columns()
    delimiter: Annotated[str, Field(min_length=1, max_length=1)] | None = None
    encoding: str | None = None
    caption_per: Literal["line", "file"] | None = None

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        try:
            b"text".decode(name or "utf-8", "replace")
        except LookupError:
            raise ValueError("is not an encoding such as 'cp1251' or 'shift_jis'") from None
        return name


class DatasetConfig(CaptionFormat):
    """One [datasets.NAME] table, with absolute paths. docs/data.md explains each key."""

    videos: Location | None = None
    motions: Location | None = None
    features: Location | None = None
    captions: Location | dict[SplitKey, Location] | None = None
    encoder: Annotated[str, Field(min_length=1)] = "clip-vit-b32"
    frames: Annotated[int, Field(ge=1)] = 20
    grid: Annotated[int, Field(ge=0)] = 2
    cache: Location | None = None
    splits: dict[SplitKey, Location] | None = None
    expected: dict[SplitKey, int] | None = None
    groups: Location | None = None
    id_map: Location | None = None
    id_base: Literal[0, 1] | None = None
    cut: bool | None = None
    timings: Location | None = None
    fps: Annotated[float, Field(gt=0)] | None = None
    layout: str | None = None
    joint_map: Location | None = None
    generate: Literal["shapes", "motion"] | None = None

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if sum(path is not None for path in (self.videos, self.motions, self.features)) != 1:
            raise ValueError("needs exactly one of `videos`, `motions` and `features`")
        return self

    @property
    def kind(self) -> Literal["videos", "motions", "features"]:
        return "videos" if self.videos else "motions" if self.motions else "features"

    @property
    def media(self) -> Path:
        """The folder of videos or motions, or the features."""
        return getattr(self, self.kind)


class _DataFile(_DataTable):
    default: str | None = None
    datasets: dict[str, DatasetConfig] = Field(default_factory=dict)

    @field_validator("datasets")
    @classmethod
    def _names_suit_folders(cls, datasets: dict[str, DatasetConfig]) -> dict[str, DatasetConfig]:
        for name in datasets:
            if not re.fullmatch(r"\w[\w .+-]*", name):
                raise ValueError(f"'{name}' names a folder too: use letters, digits, - and _")
        return datasets


@dataclass(frozen=True)
class Entry:
    """A data set's settings. `root` is the folder of data.toml, or else the working folder."""

    name: str
    root: Path
    config: DatasetConfig


def find_entry(name: str | None, data_file: Path | None, *, motion: bool = False) -> Entry:
    """The data set of that name, or the file's default. `motion` turns demo into demo-motion."""
    path, data = _read(data_file)
    root = path.absolute().parent if path else Path.cwd()
    if name is None and path is None:
        name = "demo"
        log.info("There is no data.toml here, so the built-in demo data set is used.")
    elif name is None:
        if not data.default and len(data.datasets) != 1:
            names = ", ".join(data.datasets) or "demo"
            raise UsageError(f"{path}: has no `default`. Add one, or name a data set: {names}.")
        name = data.default or next(iter(data.datasets))
        log.info("Using the data set '%s' of %s.", name, path)
    name = "demo-motion" if motion and name == "demo" else name
    if name not in (known := _BUILT_IN | data.datasets):
        where = f"{path} has" if path else "There is no data.toml here (see --data), and so"
        raise UsageError(f"{where} no data set '{name}'. {suggest(name, known)}")
    return Entry(name, root, DatasetConfig.model_validate(known[name], context=root))


def dataset_names(data_file: Path | None) -> list[str]:
    return list(_read(data_file)[1].datasets | _BUILT_IN)


def _read(given: Path | None) -> tuple[Path | None, _DataFile]:
    """The file that --data names, or else ./data.toml if there is one, and what it says."""
    if given is None and not DATA_FILE.exists():
        return None, _DataFile()
    path = given / DATA_FILE if given and given.is_dir() else given or DATA_FILE
    try:
        text = read_text(path)
        return path, _DataFile.model_validate(tomllib.loads(text), context=path.absolute().parent)
    except InputError as error:
        raise UsageError(str(error)) from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        hint = f" {_BACKSLASHES}." if "\\" in text else ""
        hint += " Retype its non-breaking spaces and curly quotes." if _PASTED.search(text) else ""
        raise UsageError(f"{path}: is not valid TOML: {error}.{hint}") from None
    except pydantic.ValidationError as error:
        raise UsageError(f"{path}: {_describe(error)}") from None


def _describe(error: pydantic.ValidationError) -> str:
    """The error about the deepest key, without pydantic's names for the members of a union."""
    worst = max(error.errors(), key=lambda problem: len(problem["loc"]))
    keys = [str(key) for key in worst["loc"] if "[" not in str(key) and key not in ("str", "int")]
    message = worst["msg"].removeprefix("Value error, ").replace("Input should", "should")
    message = message.replace("a valid dictionary", "a table").partition(" or instance of")[0]
    if worst["type"] != "value_error":
        message += f", and not {worst['input']!r}"
    return (f"{'.'.join(keys)}: " if keys else "") + message + ("" if message[-1] in ".?" else ".")
