"""Which clips come from one source, and so must not be parted into training and test clips."""

import re

from vidcap.corpus.caption_files import file_rows
from vidcap.corpus.catalog import Catalog
from vidcap.corpus.config import CaptionFormat, Columns, DatasetConfig
from vidcap.corpus.rows import Row
from vidcap.errors import InputError
from vidcap.runtime.terminal import counted, log

# MSVD's and VATEX's VideoID_Start_End, and PySceneDetect's Video-Scene-001.
_CUT = re.compile(r"(?:.*/)?([\w-]{11})_\d+_\d+|(.+)-Scene-\d{3,}")


def original_of(video: str, config: DatasetConfig, files: Catalog) -> str:
    """The id itself, except that HumanML3D's M000001 is the mirror image of 000001."""
    return video[1:] if config.motions and video[0] == "M" and video[1:] in files.items else video


def find_groups(config: DatasetConfig, files: Catalog, rows: list[Row]) -> dict[str, str]:
    """Each file's group, from the `groups` table, the caption file or the file's own name."""
    column = config.columns.group or "group"
    named = {row.id: row.group for row in rows if row.group}
    if config.groups:
        form = CaptionFormat(columns=Columns(caption=column), encoding=config.encoding)
        table = file_rows(config.groups, form)
        named = {video: row.text for row in table if row.text and (video := files.only(row.id))}
    originals = {video: original_of(video, config, files) for video in files.items}

    if rows and (config.groups or config.columns.group):
        where = config.groups or config.media
        if not named:
            remedy = "Check `groups` and `columns.group` in data.toml."
            raise InputError(where, f"has no clip with a '{column}'. {remedy}")
        if unnamed := {originals[row.id] for row in rows} - named.keys():
            log.warning(
                "%s has no '%s' for %s, such as '%s'. Each of them is a group of its own.",
                *(where, column, counted(len(unnamed), "clip"), min(unnamed)),
            )
    return {video: named.get(of) or _source_in(of) for video, of in originals.items()}


def _source_in(name: str) -> str:
    return cut[1] or cut[2] if (cut := _CUT.fullmatch(name)) else name
