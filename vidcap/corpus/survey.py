"""Joining a data set's files, captions and splits into clips, and noting all that does not fit."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from vidcap.corpus.captions import clip_ids, group_rows, read_rows
from vidcap.corpus.catalog import Catalog
from vidcap.corpus.config import DatasetConfig, Entry
from vidcap.corpus.cutting import is_cut
from vidcap.corpus.groups import find_groups, original_of
from vidcap.corpus.json_rows import read_timings
from vidcap.corpus.rows import Captioned, Row, as_id
from vidcap.corpus.splits import hash_groups, split_named
from vidcap.errors import InputError
from vidcap.results import Segment, Span
from vidcap.runtime.terminal import counted, log
from vidcap.runtime.text import read_lines

_MOTION_FOLDERS = ("new_joints", "new_joint_vecs")
_MOTION_LISTS = {"train": "train.txt", "validate": "val.txt", "test": "test.txt"}


@dataclass(frozen=True)
class Clip:
    """`span` is the stretch of the file to use, in seconds. `key` is a name in an HDF5 file."""

    id: str
    path: Path
    captions: tuple[str, ...]
    split: str
    span: Span | None = None
    timings: tuple[Segment, ...] | None = None
    key: str | None = None
    video: str = ""  # the id of the whole file, which differs from `id` for a segment
    group: str = ""  # shared by the clips that a split or a fold must keep together

    def captioned(self) -> Captioned:
        return Captioned(self.id, self.video or self.id, self.span, list(self.captions))


@dataclass
class DataSurvey:
    """The usable clips, and the ids that are left out for each reason."""

    clips: list[Clip] = field(default_factory=list)
    without_file: list[str] = field(default_factory=list)
    without_captions: list[str] = field(default_factory=list)
    rejected: list[str] = field(default_factory=list)  # in a review, and so no fault
    without_split: list[str] = field(default_factory=list)
    without_time: list[str] = field(default_factory=list)  # a segment that ends before it starts
    in_two_splits: dict[str, list[str]] = field(default_factory=dict)
    ambiguous: dict[str, list[str]] = field(default_factory=dict)  # an id -> the files it fits
    # Each file's split by a hash of its id, as runs up to release 0.2.0 saw it, if that differs.
    former_splits: dict[str, str] = field(default_factory=dict)


def survey(entry: Entry) -> DataSurvey:
    config, folder = _with_layout(entry.config)
    files = Catalog(config, folder)
    found = DataSurvey()
    rows = _located_rows(config, folder, files, found)
    rejected = {row.id for row in rows if row.is_rejected}
    found.rejected, rows = sorted(rejected), [row for row in rows if row.id not in rejected]
    groups = find_groups(config, files, rows)
    splits = _splits(entry.name, config, files, rows, groups, found)
    timings = read_timings(config.timings) if config.timings else {}
    timings = {files.only(name) or name: segments for name, segments in timings.items()}
    for clip, video, span, captions, _ in group_rows(rows, is_cut(entry.name, config, files, rows)):
        _, path, key = files.items[video]
        if span and span[1] <= span[0]:
            found.without_time.append(clip)
        elif split := splits.get(video):
            texts, timed = tuple(captions), timings.get(clip)
            found.clips.append(
                Clip(clip, path, texts, split, span, timed, key, video, groups[video])
            )
        else:
            found.without_split.append(clip)
    found.without_captions = sorted(files.items.keys() - rejected - {r.id for r in rows if r.text})
    return found


def _with_layout(config: DatasetConfig) -> tuple[DatasetConfig, Path]:
    """Fill in what HumanML3D's and KIT-ML's folder layout says, and find the clips' folder."""
    root = config.media
    folders = [root / name for name in _MOTION_FOLDERS if config.motions and (root / name).is_dir()]
    if not folders:
        return config, root
    lists = {split: root / name for split, name in _MOTION_LISTS.items() if (root / name).exists()}
    implied = {
        "captions": config.captions or root / "texts",
        "splits": config.splits or lists or None,
        "cut": config.cut is not False,
    }
    # In HumanML3D's repository, one of the two folders holds only a few samples.
    fullest = max(folders, key=lambda folder: sum(1 for _ in folder.glob("*.npy")))
    return config.model_copy(update=implied), fullest


def _caption_rows(
    config: DatasetConfig, folder: Path, clips: Catalog
) -> Iterator[tuple[Path, list[Row]]]:
    def read(path: Path) -> list[Row]:
        return read_rows(path, config, lambda row: bool(clips.find(row.id)))

    if not isinstance(config.captions, dict):
        path = config.captions or folder
        if config.captions is None and not folder.is_dir():
            raise InputError(folder, "holds no captions. Name their file with `captions`.")
        yield path, read(path)
        return
    files = {path: read(path) for path in set(config.captions.values())}
    for split, path in config.captions.items():
        # A file with splits of its own, such as MSR-VTT's, may be named for two of them.
        own = {row.id for row in files[path] if row.split == split}
        yield path, [row._replace(split=split) for row in files[path] if not own or row.id in own]


def _located_rows(
    config: DatasetConfig, folder: Path, files: Catalog, found: DataSurvey
) -> list[Row]:
    """The rows whose clip is on disk, each under the id of its file."""
    located = []
    for path, rows in _caption_rows(config, folder, files):
        # A caption file in a subfolder of the clips names the clips in that subfolder.
        home = path if path.is_dir() else path.parent
        below = f"{home.relative_to(folder).as_posix()}/" if folder in home.parents else ""
        below = below if any(video.startswith(below) for video in files.items) else ""
        cut = bool(config.features and config.cut)  # each segment has features of its own
        by_file = files.find_all((row.file for row in rows if row.file), below)
        names = [
            row.file if row.file and by_file[row.file] else clip
            for clip, row in zip(clip_ids(rows, cut), rows, strict=True)
        ]
        fits = files.find_all(names, below)
        wanted = {name for name, row in zip(names, rows, strict=True) if not row.is_rejected}
        found.without_file += [name for name in fits if not fits[name] and name in wanted]
        found.ambiguous |= {name: fits[name] for name in fits if len(fits[name]) > 1}
        for name, row in zip(names, rows, strict=True):
            if len(fits[name]) == 1:
                row = row._replace(span=None, group=row.group or row.id) if cut else row
                located.append(row if row.id == fits[name][0] else row._replace(id=fits[name][0]))
    return located


def _splits(
    name: str,
    config: DatasetConfig,
    files: Catalog,
    rows: list[Row],
    groups: dict[str, str],
    found: DataSurvey,
) -> dict[str, str]:
    """Each file's split: from the lists, or the captions, or its folder's name, or a hash."""
    ids = list(dict.fromkeys(row.id for row in rows if row.text))
    claims: list[tuple[str | None, str | None]]
    if config.splits:
        lists = {split: read_lines(path, config.encoding) for split, path in config.splits.items()}
        claims = [(files.only(as_id(n.strip('",') or n)), to) for to in lists for n in lists[to]]
    elif not (claims := [(row.id, row.split) for row in rows if row.split]):
        claims = [(clip, split_named(clip.partition("/")[0])) for clip in ids if "/" in clip]

    claimed = defaultdict(list)
    for clip, split in dict.fromkeys(claims):
        if clip and split:
            claimed[clip].append(split)
    found.in_two_splits = {clip: names for clip, names in claimed.items() if len(names) > 1}
    splits = {clip: names[0] for clip, names in claimed.items()}

    originals = {clip: original_of(clip, config, files) for clip in ids}
    unmirrored = list(dict.fromkeys(originals.values()))
    sizes = Counter(splits.get(clip) for clip in ids)
    drawn: list[str] = []
    held_out: tuple[str, ...] = ()
    if not splits and not config.splits:
        drawn, held_out = unmirrored, ("validate", "test")
    elif sizes["train"] > 1 and not sizes["validate"]:
        drawn, held_out = (
            [clip for clip in unmirrored if splits.get(clip) == "train"],
            ("validate",),
        )

    def completed(units: dict[str, str]) -> dict[str, str]:
        whole = splits | hash_groups(units, held_out)
        return whole | {clip: whole[of] for clip, of in originals.items() if of in whole}

    units = {clip: groups[clip] for clip in drawn}
    result = completed(units)
    if not (config.groups or config.columns.group) and any(c != g for c, g in units.items()):
        found.former_splits = completed({clip: clip for clip in drawn})
    if drawn:
        _tell_of_hash(name, units, result, held_out)
    return result


def _tell_of_hash(
    name: str, groups: dict[str, str], splits: dict[str, str], held_out: tuple[str, ...]
) -> None:
    sizes, count = Counter(splits[clip] for clip in groups), len(set(groups.values()))
    unit = "id" if count == len(groups) else "source video or group"
    if "test" in held_out:
        log.info(
            "%s names no splits, so a hash of each %s sets them: %d train, %d validate, %d test.",
            *(name, unit, sizes["train"], sizes["validate"], sizes["test"]),
        )
    else:
        log.info(
            "%s has no clips for validation, so a hash of each %s takes %d from training.",
            *(name, unit, sizes["validate"]),
        )
    if count <= len(held_out) and count < len(groups):
        log.warning(
            "%s has clips of only %s, so its validation clips share theirs with training, and "
            "score too well. Add clips of other videos.",
            *(name, counted(count, "source video")),
        )
