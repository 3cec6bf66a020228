"""Which sidecars and subtitles vidcap wrote, and from what, so that none outlives its video.

Those formats have no room to say so, and a hidden file in their folder does. Lines are only added
to it, so that several processes can share it. Without it, every file counts as a person's.
"""

import hashlib
import json
import os
from collections import defaultdict
from collections.abc import Container, Iterable, Mapping
from contextlib import suppress
from enum import Enum, auto
from functools import cache
from pathlib import Path
from typing import NamedTuple

from vidcap.errors import StorageError
from vidcap.output.files import back_up
from vidcap.output.inputs import MEDIA_EXTENSIONS
from vidcap.output.paths import followed, published
from vidcap.runtime.fingerprint import Digests
from vidcap.runtime.storage import write_bytes, writing

NOTES = ".vidcap-made"


class FileNote(NamedTuple):
    name: str
    family: str  # the name that the input's file has if it holds one take, such as hero.srt
    text: str | None  # a hash of what was written, unless a person has typed into the file
    source: str  # the way from this folder to the input
    digest: str | None  # None if the input is to be done again
    stamp: str | None


class Standing(Enum):
    CURRENT = auto()  # of the input as it is now
    STALE = auto()  # the model's words, about other content
    MOVED = auto()  # the same, but they were written under another name
    EDITED = auto()  # a person's words, about other content
    REVIEWED = auto()  # the same, but they were taken from a results file


class Provenance:
    """A file is known by its text, since people rename and move it together with its video."""

    def __init__(self, folders: Iterable[Path], digests: Digests) -> None:
        self._digests = digests
        self._families: dict[Path, dict[str, FileNote]] = defaultdict(dict)  # the last for a name
        self._by_text: dict[str | None, list[tuple[Path, FileNote]]] = defaultdict(list)
        own = {*map(whole, {*folders})}
        for folder in own.union(*(folder.parents for folder in own)):
            for note in _read(folder / NOTES):
                self._families[folder / note.family][note.name] = note
                self._by_text[note.text].append((folder, note))

    def add(self, folder: Path, note: FileNote) -> None:
        family = self._families[whole(folder) / note.family]
        if family.get(note.name) != note:
            with writing(folder / NOTES), (folder / NOTES).open("a", encoding="ascii") as file:
                file.write(f"\n{json.dumps(note._asdict())}")  # apart from a line that was torn
            family[note.name] = note

    def standings(self, target: Path, source: Path) -> dict[Path, Standing]:
        """Of `target` and the files of its takes, as far as they exist and are known."""
        family, found = self._families.get(whole(target), {}), {}
        for name in {target.name, *family} if self._by_text else ():
            path = target.with_name(name)
            if standing := self._standing(path, target.name, family.get(name), source):
                found[path] = standing
        return found

    def holds_review(self, path: Path, target: Path) -> bool:
        """Whether the file still says just what vidcap copied into it from a review."""
        note = self._families.get(whole(target), {}).get(path.name)
        return bool(note and note.text == hash_of(text_in(path) or "", is_reviewed=True))

    def left_behind(self, suffix: str, outdated: Container[Path]) -> dict[str, Path]:
        """By its input's digest, each file beside an input that is gone, or that is `outdated`."""

        @cache
        def stems(folder: Path) -> set[str]:
            return {f.stem for f in folder.iterdir() if f.suffix.lower() in MEDIA_EXTENSIONS}

        found: dict[str, Path] = {}
        for path, family in self._families.items():
            note, stem = family.get(path.name), path.name.removesuffix(suffix)
            if note and note.digest and os.path.splitext(note.source)[0] == stem:  # noqa: PTH122
                is_gone = not os.path.lexists(path.parent / note.source) and path.is_file()
                if path in outdated or (is_gone and stem not in stems(path.parent)):
                    found[note.digest] = path
        return found

    def move(self, moves: Mapping[Path, tuple[Path, Path]]) -> None:
        """From each file to its new name and its input. They may swap names."""
        held = {old: (old.read_bytes(), self._families[old][old.name]) for old in moves}
        for old, (new, source) in moves.items():
            content, note = held[old]
            way = published(source, new.parent)
            self.add(new.parent, note._replace(name=new.name, family=new.name, source=way))
            if whole(new) in moves:
                back_up(new, quiet=True)  # its text is only in memory until its own turn
            write_bytes(new, content)
        for old in moves.keys() - {whole(new) for new, _ in moves.values()}:
            with writing(old):
                old.unlink()

    def source_of(self, path: Path, target: Path) -> Path | None:
        note = self._families.get(whole(target), {}).get(path.name)
        return note and followed(note.source, path.parent)

    def _standing(
        self, path: Path, family: str, last: FileNote | None, source: Path
    ) -> Standing | None:
        if (text := text_in(path)) is None:
            return None
        alike = self._by_text.get(hashed := hash_of(text), [])
        if not (last or alike):
            return None
        noted = (last.stamp, last.digest) if last else (None, None)
        if not (digest := self._digests.of(source, noted)):
            return None
        is_unchanged = noted[1] == digest
        is_as_noted = is_unchanged and last and last.text == hashed  # which spares the search
        if is_as_noted or any(note.digest == digest for _, note in alike):
            self._note_again(path, family, hashed, source, digest)
            return Standing.CURRENT
        if any(note.name == path.name and at == whole(path.parent) for at, note in alike):
            return Standing.STALE
        if is_unchanged and alike:  # a person has put another video's caption here
            return None
        reviewed = hash_of(text, is_reviewed=True)
        if is_unchanged:
            own = reviewed if last and last.text == reviewed else None
            self._note_again(path, family, own, source, digest)
            return Standing.CURRENT
        if any(not os.path.lexists(followed(note.source, at)) for at, note in alike):
            return Standing.MOVED
        if not (last and last.digest):
            return None
        return Standing.REVIEWED if last.text == reviewed else Standing.EDITED

    def _note_again(
        self, path: Path, family: str, text: str | None, source: Path, digest: str
    ) -> None:
        """A video that had to be read, as after a copy, need not be read by the next job."""
        if stamp := self._digests.lasting_stamp(source):
            origin = published(source, path.parent), digest, stamp
            with suppress(StorageError):  # a finished library may be read-only
                self.add(path.parent, FileNote(path.name, family, text, *origin))


def hash_of(text: str, is_reviewed: bool = False) -> str:
    hashed = hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:16]
    return f"reviewed {hashed}" if is_reviewed else hashed


def text_in(path: Path) -> str | None:
    try:
        return path.read_text(encoding="utf-8") if path.is_file() else None
    except (OSError, UnicodeError):
        return None


def whole(path: Path) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100 (resolve is much slower)


def _read(path: Path) -> list[FileNote]:
    notes = []
    with suppress(OSError):
        for line in path.read_bytes().splitlines():
            with suppress(ValueError, TypeError):
                note = FileNote(**json.loads(line))
                names = note.name, note.family
                is_plain = all(isinstance(value, str | None) for value in note) and note.source
                if is_plain and all(name and Path(name).name == name for name in names):
                    notes.append(note)
    return notes
