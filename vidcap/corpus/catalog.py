"""The clips that a data set has on disk, and the other names that its `id_map` gives them."""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from vidcap.corpus.config import DatasetConfig
from vidcap.corpus.ids import Resolver
from vidcap.errors import InputError
from vidcap.output import inputs
from vidcap.output.inputs import clean_id, find_inputs, without_extension
from vidcap.runtime.text import read_lines

_EXTENSIONS = {"videos": inputs.VIDEO_EXTENSIONS, "motions": inputs.MOTION_EXTENSIONS}
_NUMBER = re.compile(r"[0-9]{1,9}")


class Item(NamedTuple):
    """A clip's file. `name` keeps the extension, and `key` is its name inside an HDF5 file."""

    name: str
    path: Path
    key: str | None = None


class Catalog(Resolver):
    """`items` holds every clip in a folder, or in an HDF5 file of features, by its id."""

    def __init__(self, config: DatasetConfig, folder: Path) -> None:
        if not folder.exists():
            raise InputError(folder, f"does not exist. Check `{config.kind}` in data.toml.")
        if folder.is_dir():
            extensions = _EXTENSIONS.get(config.kind, {".npy"})
            self.items = {
                clip: Item(clean_id(path.relative_to(folder).as_posix()), path)
                for clip, path in find_inputs([folder], extensions, quiet=True)
            }
        elif config.features:
            self.items = _hdf5_items(folder)
        else:
            raise InputError(folder, f"is a file, and `{config.kind}` in data.toml takes a folder.")
        super().__init__({clip: item.name for clip, item in self.items.items()})
        self._id_map = _IdMap(config.id_map, config.id_base) if config.id_map else None

    def find(self, name: str, below: str = "") -> list[str]:
        found = super().find(name, below)
        if not found and self._id_map:
            others = self._id_map.other_names(name)
            found = next(filter(None, (Resolver.find(self, other, below) for other in others)), [])
        if len(found) < 2:
            return found
        usual = [c for c in found if self.items[c].path.suffix.lower() in inputs.USUAL_EXTENSIONS]
        return usual or found

    def find_all(self, names: Iterable[str], below: str = "") -> dict[str, list[str]]:
        names = list(names)
        if self._id_map:
            self._id_map.learn_base(names)
        return super().find_all(names, below)


class _IdMap:
    """A file with two names for one clip on each line, in either order."""

    def __init__(self, path: Path, base: int | None) -> None:
        self._path, self._base = path, base
        self._pairs = []
        self._partners: dict[str, list[str]] = defaultdict(list)
        for line in (line for line in read_lines(path) if not line.startswith("#")):
            names = re.split(r"\s*[\t,;]\s*" if re.search(r"[\t,;]", line) else r"\s+", line)
            if len(names) != 2:
                raise InputError(path, f"should have two names a line, and has '{line[:80]}'.")
            first, second = (without_extension(clean_id(name.strip('"'))) for name in names)
            self._pairs.append([first, second])
            self._partners[first].append(second)
            self._partners[second].append(first)

    def learn_base(self, names: list[str]) -> None:
        """Only ids that count from 0 have a 0, and only those from 1 the number of lines."""
        numbers = {int(name) for name in names if _NUMBER.fullmatch(name)}
        bases = [base for base, end in enumerate((0, len(self._pairs))) if end in numbers]
        if self._base is None and len(bases) == 1:
            self._base = bases[0]

    def other_names(self, clip_id: str) -> list[str]:
        if partners := self._partners.get(without_extension(clip_id)):
            if len(set(partners)) > 1:
                cause = f"pairs '{clip_id}' with both '{partners[0]}' and '{partners[-1]}'."
                raise InputError(self._path, cause)
            return partners
        # MSVD in COCO's format numbers its clips by their lines in the map.
        if not _NUMBER.fullmatch(clip_id) or int(clip_id) > len(self._pairs):
            return []
        if self._base is None:
            raise InputError(
                self._path,
                f"has no name '{clip_id}', so that may be the number of a line. Set `id_base` in "
                "data.toml to 0 or 1, whichever is the number of the first line.",
            )
        line = int(clip_id) - self._base
        return self._pairs[line] if 0 <= line < len(self._pairs) else []


def _hdf5_items(path: Path) -> dict[str, Item]:
    import h5py

    links: list[str] = []
    try:
        with h5py.File(path, "r") as file:
            is_grouped = isinstance(file.get("features"), h5py.Group)  # as in vidcap's own cache
            prefix = "features/" if is_grouped else ""
            file[prefix or "/"].visit_links(lambda name: links.append(prefix + name))
            # A link is listed unopened: a cache has one for each clip, into a few large files.
            hard = (key for key in links if isinstance(file.get(key, getlink=True), h5py.HardLink))
            groups = {key for key in hard if file.get(key, getclass=True) is not h5py.Dataset}
    except OSError:
        raise InputError(
            path, "is not a readable HDF5 file. `features` takes one, or a folder of .npy files."
        ) from None
    found = [key for key in links if key not in groups]
    names = [clean_id(unquote(key.removeprefix(prefix)) if is_grouped else key) for key in found]
    stems = [without_extension(name) for name in names]
    ids = stems if len(set(stems)) == len(stems) else names
    return {clip: Item(clip, path, key) for clip, key in zip(ids, found, strict=True)}
