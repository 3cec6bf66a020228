"""A data set ready for use: clips with captions, each in one split."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from vidcap.corpus.config import DatasetConfig, Entry
from vidcap.corpus.splits import require_split
from vidcap.corpus.survey import Clip, survey
from vidcap.errors import InputError, UsageError
from vidcap.runtime.terminal import counted, log

__all__ = ["Clip", "Dataset", "load_dataset", "unexpected_sizes"]


@dataclass(frozen=True)
class Dataset:
    name: str
    root: Path
    config: DatasetConfig
    kind: Literal["videos", "motions", "features"]
    clips: list[Clip]
    former_splits: dict[str, str] = field(default_factory=dict, repr=False)

    def as_split_by_id(self) -> "Dataset":
        """As runs up to release 0.2.0 saw it, whose hashed splits took no notice of groups."""
        clips = [replace(c, split=self.former_splits.get(c.video, c.split)) for c in self.clips]
        return replace(self, clips=clips)

    def split(self, name: str) -> list[Clip]:
        split = require_split(name)
        if clips := [clip for clip in self.clips if clip.split == split]:
            return clips
        sizes = Counter(clip.split for clip in self.clips)
        has = ", ".join(f"{size} in {other}" for other, size in sizes.items())
        raise UsageError(f"The data set '{self.name}' has no {split} clips. It has {has}.")


def load_dataset(entry: Entry) -> Dataset:
    """Warn about the clips that are left out, and refuse faults that would make scores wrong."""
    found, config = survey(entry), entry.config
    see_check = f"`vidcap check {entry.name}` lists them."
    for clip, files in found.ambiguous.items():
        raise InputError(
            config.media,
            f"has both '{files[0]}' and '{files[1]}', and the captions say only '{clip}'. "
            "Give the folder or the extension in the id.",
        )
    for clip, splits in found.in_two_splits.items():
        raise InputError(
            config.media,
            f"has {counted(len(found.in_two_splits), 'clip')} in two splits, such as '{clip}' in "
            f"{' and '.join(splits)}. Keep each in one; {see_check}",
        )
    left_out = {
        "with captions but no file": found.without_file,
        "with a file but no captions": found.without_captions,
        "in no split": found.without_split,
        "whose end is not after the start": found.without_time,
    }
    kinds = {why: ids for why, ids in left_out.items() if ids}.items()
    reasons = [f"{counted(len(ids), 'clip')} {why}, such as '{ids[0]}'" for why, ids in kinds]
    if not found.clips:
        raise InputError(
            config.media,
            f"has no usable clip: {'; '.join(reasons)}. Ids must match file names, or be paired "
            f"with them by `id_map` in data.toml. {see_check}",
        )
    if reasons:
        log.warning("%s: left out %s. %s", entry.name, "; ".join(reasons), see_check)
    if found.rejected:
        log.info("%s: left out %s.", entry.name, counted(len(found.rejected), "rejected clip"))
    if sizes := unexpected_sizes(config, found.clips):
        log.warning("%s: %s Scores will not compare with published ones.", entry.name, sizes)
    return Dataset(entry.name, entry.root, config, config.kind, found.clips, found.former_splits)


def unexpected_sizes(config: DatasetConfig, clips: Sequence[Clip]) -> str | None:
    """A sentence that names the splits whose number of files is not the `expected` one."""
    files = Counter(split for split, *_ in {(clip.split, clip.path, clip.key) for clip in clips})
    wrong = [
        f"{split} has {files[split]:,} and not {size:,}"
        for split, size in (config.expected or {}).items()
        if files[split] != size
    ]
    return f"The splits are not the official ones: {', '.join(wrong)}." if wrong else None
