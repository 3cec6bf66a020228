"""Whether the times beside captions are stretches to cut out, or say where clips came from."""

from pathlib import Path

from vidcap.corpus.captions import has_segments
from vidcap.corpus.catalog import Catalog
from vidcap.corpus.config import DatasetConfig
from vidcap.corpus.rows import Row, is_file_name
from vidcap.errors import InputError
from vidcap.runtime.terminal import log

_FILES_OPENED = 20
_SLACK_SECONDS = 1  # times are often rounded, and cuts made at key frames
_REMEDY = (
    "Set `cut = true` in data.toml to make each stretch a clip, or `cut = false` to ignore the "
    "times."
)


def is_cut(name: str, config: DatasetConfig, files: Catalog, rows: list[Row]) -> bool:
    """Without `cut`, times are ignored only where the files are no more than those stretches."""
    if config.cut is not None:
        return config.cut
    where = config.captions if isinstance(config.captions, Path) else config.media
    if has_segments(rows):
        raise InputError(where, f"has captions for several stretches of one clip. {_REMEDY}")
    # Beside the name of a source video, times say where a clip was cut from.
    spans = [*{r.id: r.span for r in rows if r.span and not is_file_name(r.group)}.items()]
    if spans and config.features:
        log.warning("%s: its captions have times, which features do not show. %s", name, _REMEDY)
        return False
    for clip, (start, end) in spans[:: len(spans) // _FILES_OPENED + 1]:
        seconds = _seconds(config, files.items[clip].path)
        if end <= seconds + _SLACK_SECONDS and seconds > 1.5 * (end - start) + _SLACK_SECONDS:
            raise InputError(
                where,
                f"has a caption for only {start:g} to {end:g} s of '{clip}', which lasts "
                f"{seconds:.0f} s. {_REMEDY}",
            )
    return False


def _seconds(config: DatasetConfig, path: Path) -> float:
    """0 for a file that cannot be read, which is reported when it is used."""
    try:
        if config.videos:
            from vidcap.video.read.frames import probe

            return probe(path).duration
        from vidcap.motion.files import read_joint_map, read_motions

        joints = read_joint_map(config.joint_map) if config.joint_map else None
        motion, *_ = read_motions(path, fps=config.fps, joint_map=joints, layout=config.layout)
        return motion.duration
    except InputError:
        return 0
