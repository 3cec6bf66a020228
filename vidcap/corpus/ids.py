"""The one place that decides which clip a name in a caption, split or predictions file means."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from vidcap.output.inputs import without_extension


class Resolver:
    """Finds clips by a name in any case, with or without an extension or leading folders."""

    def __init__(self, names: Mapping[str, str]) -> None:
        """`names` maps each clip's id to its fullest name."""
        self._exact = {clip: clip for clip in names} | {name: clip for clip, name in names.items()}
        self._whole = {spelling for name in names.values() for spelling in _spellings(name)}
        self._by_ending: dict[str, list[str]] = defaultdict(list)
        for clip, name in names.items():
            for ending in _all_endings(name):
                self._by_ending[ending].append(clip)

    def find(self, name: str, below: str = "") -> list[str]:
        """The ids that the name may mean. `below` is a subfolder, with its slash."""
        name = below + name
        if name in self._exact:
            return [self._exact[name]]
        # Another extension is fine: clips get converted, and features are named after them.
        for spelling in _spellings(name):
            # The name may also start further up than the folder does, as in "data/clips/a.mp4".
            for ending in (spelling, *filter(self._whole.__contains__, _endings(spelling))):
                if ending in self._by_ending:
                    return self._by_ending[ending]
        return []

    def only(self, name: str) -> str | None:
        """The id that the name means, if it can mean only one."""
        return found[0] if len(found := self.find(name)) == 1 else None

    def find_all(self, names: Iterable[str], below: str = "") -> dict[str, list[str]]:
        """As `find`, except that `cats/1` and `dogs/1` do not both get the one file 1.mp4."""
        found = {name: self.find(name, below) for name in dict.fromkeys(names)}
        rivals = defaultdict(list)
        for name, clips in found.items():
            if len(clips) == 1:
                rivals[clips[0]].append(name)
        for group in rivals.values():
            if not _all_endings(max(group, key=len)).issuperset(map(_folded, group)):
                found |= {name: [] for name in group if below + name not in self._exact}
        return found


def _spellings(name: str) -> tuple[str, str]:
    return _folded(name), _folded(without_extension(name))


def _folded(name: str) -> str:
    """Spreadsheets and macOS's screen recorder write non-breaking spaces, which nobody types."""
    return " ".join(name.casefold().split())


def _endings(name: str) -> list[str]:
    parts = name.split("/")[-32:]
    return ["/".join(parts[start:]) for start in range(len(parts))]


def _all_endings(name: str) -> set[str]:
    return {ending for spelling in _spellings(name) for ending in _endings(spelling)}
