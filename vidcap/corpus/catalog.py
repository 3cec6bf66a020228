"""The clips that a data set has on disk, and the other names that its `id_map` gives them."""

import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from vidcap.corpus.config import DatasetConfig
from vidcap.corpus.ids import Resolver
from vidcap.errors import InputError
from vidcap.output import inputs
from vidcap.output.inputs import clean_id, find_inputs, without_extension
from vidcap.runtime.terminal import log
from vidcap.runtime.text import read_lines

_EXTENSIONS = {"videos": inputs.VIDEO_EXTENSIONS, "motions": inputs.MOTION_EXTENSIONS}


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

    def other_names(self, clip_id: str) -> list[str]:
        if partners := self._partners.get(without_extension(clip_id)):
            if len(set(partners)) > 1:
                cause = f"pairs '{clip_id}' with both '{partners[0]}' and '{partners[-1]}'."
                raise InputError(self._path, cause)
            return partners
        # MSVD in COCO's format numbers its clips by their lines in the map.
        line = int(clip_id) - (self._base or 0) if re.fullmatch(r"[0-9]{1,9}", clip_id) else -1
        if not 0 <= line < len(self._pairs):
            return []
        if self._base is None:
            self._base = 0
            log.warning(
                "Numeric ids are taken to count the lines of %s from 0, so %s is '%s'. "
                "Set `id_base` in data.toml: 0 to confirm this, or 1 if they count from 1.",
                *(self._path, clip_id, " ".join(self._pairs[line])),
            )
        return self._pairs[line]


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
