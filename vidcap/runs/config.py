"""config.toml: the arguments that repeat a run. A run writes one, and users write their own."""

import tomllib
from pathlib import Path
from typing import Any, Self

import tomli_w
from pydantic import BaseModel, ConfigDict, ValidationError

from vidcap.errors import InputError, suggest
from vidcap.methods.common.settings import Settings
from vidcap.runs.paths import from_portable, to_portable
from vidcap.runtime.storage import write_text
from vidcap.runtime.text import decode, read_bytes

CONFIG_FILE = "config.toml"
_HEADER = "# Repeat this run with: vidcap train --config config.toml\n"
_NULL = "null"  # TOML has no null, so it is spelt as `--set` spells it
_MAX_BYTES = 1 << 20


class Config(BaseModel):
    """What to train. Whatever is None was not asked for, and is left to a run or a default."""

    model_config = ConfigDict(strict=True)

    vidcap_version: str | None = None  # only in a file that a run wrote, which has every setting
    dataset: str | None = None
    data: str | None = None  # the data.toml
    data_digest: str | None = None  # of the data set, as it was when a run wrote this
    method: str | None = None
    preset: str | None = None
    seed: int | None = None
    folds: int | None = None
    encoder: str | None = None
    frames: int | None = None
    settings: dict[str, Any] = {}

    def overridden_by(self, other: Self) -> Self:
        """Take all that `other` asks for, and keep the rest."""
        given = {name: value for name, value in other if value is not None}
        settings = self.settings | other.settings
        if "beam" in other.settings and "consensus" in self.settings.keys() - other.settings.keys():
            settings["consensus"] = 0  # asking for a beam turns consensus off
        if other.frames and "frames" not in other.settings:
            settings.pop("frames", None)  # `to_settings` makes the model read them all
        return self.model_copy(update=given | {"settings": settings})

    def to_settings(self, kind: type[Settings]) -> Settings:
        if self.vidcap_version and not self.preset:  # a preset may have changed since then
            return kind.from_values(self.changes(kind))
        return kind.from_preset(self.preset or "cpu", self.changes(kind))

    def changes(self, kind: type[Settings]) -> dict[str, Any]:
        """The settings that were asked for. A model reads all the `frames`, unless told not to."""
        reads_frames = self.frames and "frames" in kind.model_fields
        return ({"frames": self.frames} if reads_frames else {}) | self.settings

    def write(self, folder: Path) -> None:
        settings = {key: _NULL if value is None else value for key, value in self.settings.items()}
        values = self.model_dump(exclude_none=True) | {"settings": settings}
        write_text(folder / CONFIG_FILE, _HEADER + tomli_w.dumps(to_portable(values, folder)))

    @classmethod
    def read(cls, path: Path) -> Self:
        """Read the file, or that of a run's folder. `data` is relative to the file."""
        path = path / CONFIG_FILE if path.is_dir() else path
        try:
            values = tomllib.loads(decode(read_bytes(path, _MAX_BYTES), path))
        except (ValueError, RecursionError) as error:
            raise InputError(path, f"is not valid TOML: {error}.") from None
        if not values:
            raise InputError(path, "is empty.")
        for key in sorted(values.keys() - cls.model_fields.keys()):
            advice = f"{suggest(key, cls.model_fields)} A method's settings go under [settings]."
            raise InputError(path, f"has the unknown key '{key}'. {advice}")
        try:
            config = cls.model_validate(from_portable(values, path.parent))
        except ValidationError as error:
            problem = error.errors()[0]
            raise InputError(path, f"has a bad '{problem['loc'][0]}': {problem['msg']}.") from None
        config.settings = {
            key.replace("-", "_"): None if value == _NULL else value
            for key, value in config.settings.items()
        }
        config.data = config.data and str(path.parent / Path(config.data).expanduser())
        return config
