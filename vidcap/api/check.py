"""Looking over a data set, before hours are spent on it."""

import json
import re
import shutil
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path

from vidcap.corpus.config import DatasetConfig, Entry
from vidcap.corpus.dataset import unexpected_sizes
from vidcap.corpus.splits import SPLITS
from vidcap.corpus.survey import Clip, survey
from vidcap.errors import InputError, VidcapError
from vidcap.features.external import read_external
from vidcap.motion.files import read_joint_map
from vidcap.output.inputs import without_extension
from vidcap.runtime.fingerprint import digest, fingerprint
from vidcap.runtime.model_names import ALIASES, full_name
from vidcap.runtime.parallel import prefetch, reader_count
from vidcap.runtime.terminal import progress
from vidcap.video.read.frames import probe, sample_converted

_WIDTHS = {"clip-vit-b32": 512, "dinov2-small": 384, "vit-b16": 768, "smolvlm": 576}
_ASSUMED_WIDTH = 768
_FLOAT16_BYTES = 2
_TINY = 32  # pixels: frames are decoded and converted, but not looked at
_FUZZY_LOOK_UPS = 20  # each one is compared with every spare file


@dataclass(frozen=True)
class SplitSize:
    clips: int
    captions: int
    seconds: float


@dataclass(frozen=True)
class CacheSize:
    bytes: int
    free_bytes: int
    width_is_assumed: bool


@dataclass
class Findings:
    """Each fault maps an id to what is wrong with it, or to "" where its heading says all."""

    name: str
    kind: str
    splits: dict[str, SplitSize]
    media_bytes: int
    cache: CacheSize | None
    rejected: int  # clips that a review left out
    errors: dict[str, dict[str, str]] = field(default_factory=dict)
    warnings: dict[str, dict[str, str]] = field(default_factory=dict)


@dataclass(frozen=True)
class _Content:
    seconds: float = 0.0
    shape: tuple[int, ...] = ()  # of one frame's features
    fingerprint: str = ""
    fault: str = ""  # why it cannot be read at all
    errors: dict[str, dict[str, str]] = field(default_factory=dict)
    warnings: dict[str, dict[str, str]] = field(default_factory=dict)


def check_dataset(entry: Entry, cache: Path | None = None) -> Findings:
    """Read every file that has captions. No model is loaded and nothing is written."""
    config, found = entry.config, survey(entry)
    cache_size = _cache_size(entry, len(found.clips), cache) if config.videos else None
    if config.joint_map:
        read_joint_map(config.joint_map)  # a fault in it is not each file's
    files = defaultdict(list)
    for clip in found.clips:
        files[clip.path, clip.key].append(clip)
    contents = {}
    with progress("Checking", len(files), "files") as advance:
        reads = prefetch(
            lambda clips: _inspect(clips, config),
            files.values(),
            workers=reader_count(on_cpu=False),
        )
        for file, content in zip(files, reads, strict=True):
            contents[file] = content
            advance(1)
    clips = [(clip, contents[clip.path, clip.key]) for clip in found.clips]
    usable = [(clip, content) for clip, content in clips if not content.fault]

    errors = {
        "unreadable": {files[file][0].id: c.fault for file, c in contents.items() if c.fault},
        "captions without a file": _near_misses(found.without_file, found.without_captions),
        "in two splits": {clip: " and ".join(to) for clip, to in found.in_two_splits.items()},
        "ids that fit several files": {clip: ", ".join(to) for clip, to in found.ambiguous.items()},
        "segments with no time in their file": dict.fromkeys(
            found.without_time, "ends at its start or before"
        )
        | _beyond_the_end(usable),
        "features of another shape": _odd_shapes(usable),
    }
    warnings = {
        "files without captions": dict.fromkeys(found.without_captions, ""),
        "in no split": dict.fromkeys(found.without_split, ""),
        "the same file in two splits": _copies(usable),
        "sizes": _size_warnings(config, found.clips, cache_size),
    }
    for content in contents.values():
        for findings, more in ((errors, content.errors), (warnings, content.warnings)):
            for heading, faults in more.items():
                findings.setdefault(heading, {}).update(faults)
    if config.motions and not any(clip.split == "train" for clip in found.clips):
        errors["nothing to train on"] = {entry.name: "has no clip in the train split"}
    return Findings(
        entry.name,
        config.kind,
        _split_sizes(usable),
        sum(map(_bytes_of, {clip.path for clip, _ in usable})),
        cache_size,
        len(found.rejected),
        {heading: faults for heading, faults in errors.items() if faults},
        {heading: faults for heading, faults in warnings.items() if faults},
    )


def _inspect(clips: Sequence[Clip], config: DatasetConfig) -> _Content:
    """One file, read as far as the other commands would read it for these clips of it."""
    path = clips[0].path
    try:
        if config.features:
            return _Content(shape=read_external(clips[0]).shape[1:])
        if config.motions:
            from vidcap.api.check_motions import inspect_motion  # it imports torch

            seconds, errors, warnings = inspect_motion(clips, config)
            return _Content(seconds, (), fingerprint([path]), errors=errors, warnings=warnings)
        seconds = probe(path).duration
        for clip in clips:
            if not clip.span or clip.span[0] < seconds:
                sample_converted(path, config.frames, len, span=clip.span, short_side=_TINY)
        return _Content(seconds, fingerprint=digest(path) if path.is_dir() else fingerprint([path]))
    except InputError as error:
        return _Content(fault=str(error))
    except VidcapError:
        raise
    except Exception as error:  # no file may keep the others from being checked
        return _Content(fault=f"{path}: unexpected {type(error).__name__}: {error}")


def _bytes_of(path: Path) -> int:
    """A clip may be a folder of pictures."""
    return sum(file.stat().st_size for file in (path.iterdir() if path.is_dir() else [path]))


def _split_sizes(clips: Sequence[tuple[Clip, _Content]]) -> dict[str, SplitSize]:
    sizes = {}
    for split in SPLITS:
        if members := [(clip, content) for clip, content in clips if clip.split == split]:
            seconds = sum(c.span[1] - c.span[0] if c.span else file.seconds for c, file in members)
            sizes[split] = SplitSize(
                len(members), sum(len(c.captions) for c, _ in members), seconds
            )
    return sizes


def _near_misses(ids: Sequence[str], spare: Sequence[str]) -> dict[str, str]:
    """For each id, the file without captions that it was probably meant to name."""

    def essence(name: str) -> str:
        return re.sub(r"(?<!\d)0+(?=\d)|[\W_]+", "", without_extension(name).casefold())

    by_essence = {essence(name): name for name in spare}
    by_number = {re.sub(r"^\D+", "", key): name for key, name in by_essence.items()}
    hints = {}
    for place, clip in enumerate(ids):
        near = by_essence.get(essence(clip)) or (clip.isdigit() and by_number.get(essence(clip)))
        if not near and place < _FUZZY_LOOK_UPS:
            near = next(iter(get_close_matches(without_extension(clip), spare, 1, 0.75)), None)
        hints[clip] = f"did you mean '{near}'?" if near else ""
    return hints


def _beyond_the_end(clips: Sequence[tuple[Clip, _Content]]) -> dict[str, str]:
    return {
        clip.id: f"starts at {clip.span[0]:g} s, and the file lasts {content.seconds:.1f} s. "
        "If the files are cut already, set `cut = false`"
        for clip, content in clips
        if clip.span and clip.span[0] >= content.seconds
    }


def _odd_shapes(clips: Sequence[tuple[Clip, _Content]]) -> dict[str, str]:
    shapes = Counter(content.shape for _, content in clips)
    usual = max(shapes, key=shapes.__getitem__, default=())
    return {
        clip.id: f"has (tokens, width) {content.shape}, where most have {usual}"
        for clip, content in clips
        if content.shape != usual
    }


def _copies(clips: Sequence[tuple[Clip, _Content]]) -> dict[str, str]:
    alike = defaultdict(list)
    for clip, content in clips:
        if content.fingerprint:
            alike[content.fingerprint].append(clip)
    return {
        clip.id: f"in {clip.split}, and as '{first.id}' in {first.split}"
        for first, *others in alike.values()
        for clip in others
        if clip.split != first.split
    }


def _size_warnings(
    config: DatasetConfig, clips: Sequence[Clip], cache: CacheSize | None
) -> dict[str, str]:
    warnings = {}
    if sentence := unexpected_sizes(config, clips):
        warnings["splits"] = sentence
    if cache and cache.bytes > cache.free_bytes:
        warnings["cache"] = (
            "will not fit on its disk. Move it with --cache, or lower `frames` or `grid`."
        )
    return warnings


def _cache_size(entry: Entry, clips: int, folder: Path | None) -> CacheSize:
    config = entry.config
    width = _encoder_width(full_name(config.encoder, entry.root))
    values = clips * config.frames * (1 + config.grid**2) * (width or _ASSUMED_WIDTH)
    folder = (folder or config.cache or entry.root).absolute()
    existing = next(place for place in (folder, *folder.parents) if place.exists())
    return CacheSize(values * _FLOAT16_BYTES, shutil.disk_usage(existing).free, width is None)


def _encoder_width(name: str) -> int | None:
    """Without loading or fetching the model."""
    for alias, width in _WIDTHS.items():
        if ALIASES[alias] == name:
            return width
    with suppress(OSError, ValueError, LookupError, TypeError):
        return int(json.loads(Path(name, "config.json").read_bytes())["hidden_size"])
    return None
