"""`vidcap check`."""

from collections.abc import Mapping
from dataclasses import asdict
from datetime import timedelta
from itertools import islice
from typing import TYPE_CHECKING

import typer

from vidcap.cli import options
from vidcap.cli.console import say, say_json, say_next
from vidcap.runtime.terminal import counted, log

if TYPE_CHECKING:
    from vidcap.api.check import Findings

_SHOWN_OF_A_KIND = 10


def check(
    dataset: options.DatasetName = None,
    style: options.TextOrJson = options.Style.text,
    data: options.Data = None,
    cache: options.Cache = None,
) -> None:
    """Look over a data set's files, captions and splits.

    No model is loaded. Exits with 1 if there are errors, and with 0 if there are only warnings.
    """
    from vidcap.api.check import check_dataset
    from vidcap.api.datasets import prepared_entry

    found = check_dataset(prepared_entry(dataset, data), cache)
    if style == options.Style.json:
        say_json(asdict(found))
    else:
        _say_sizes(found)
        _say_faults("error", found.errors)
        _say_faults("warning", found.warnings)
    if found.errors:
        raise typer.Exit(1)
    log.info("No errors.")
    if found.cache:
        say_next("extract", found.name, data=data, cache=cache)
    else:
        method = "actions" if found.kind == "motions" else None
        say_next("train", found.name, method=method, data=data)


def _say_sizes(found: "Findings") -> None:
    say(f"{found.name} ({found.kind}): {_size(found.media_bytes)}")
    for split, size in found.splits.items():
        length = f", {timedelta(seconds=round(size.seconds))}" if size.seconds else ""
        counts = f"{counted(size.clips, 'clip')}, {counted(size.captions, 'caption')}"
        say(f"  {split + ':':<10}{counts}{length}")
    if found.rejected:
        say(f"  rejected: {counted(found.rejected, 'clip')}, which no split has")
    if cache := found.cache:
        about = "about " if cache.width_is_assumed else ""
        say(f"  cache:    {about}{_size(cache.bytes)} in all, {_size(cache.free_bytes)} free")


def _say_faults(level: str, kinds: Mapping[str, Mapping[str, str]]) -> None:
    for heading, faults in kinds.items():
        say(f"\n{level}: {heading} ({len(faults):,})")
        for clip, cause in islice(faults.items(), _SHOWN_OF_A_KIND):
            say(f"  {clip}: {cause}" if cause else f"  {clip}")
        if len(faults) > _SHOWN_OF_A_KIND:
            say(f"  and {len(faults) - _SHOWN_OF_A_KIND:,} more; --format json lists all")


def _size(count: float) -> str:
    for unit in ("bytes", "kB", "MB", "GB"):
        if count < 1000:
            return f"{count:.{0 if unit == 'bytes' else 1}f} {unit}"
        count /= 1000
    return f"{count:.1f} TB"
