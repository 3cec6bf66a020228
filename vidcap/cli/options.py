"""Arguments and options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option


class Style(StrEnum):
    text = "text"
    json = "json"


DatasetName = Annotated[
    str | None,
    Argument(
        metavar="DATASET", help="A data set that data.toml lists.", show_default="its default"
    ),
]
Data = Annotated[
    Path | None,
    Option(metavar="FILE", help="The file that lists data sets.", show_default="./data.toml"),
]
Cache = Annotated[
    Path | None,
    Option(metavar="DIR", help="Where caches are kept.", show_default=".vidcap beside data.toml"),
]
Device = Annotated[str, Option(metavar="NAME", help="auto, cpu, cuda, cuda:N or mps.")]
FilesFrom = Annotated[
    Path | None,
    Option(metavar="FILE", help="Also take the paths in this file, one a line; - for stdin."),
]
Shard = Annotated[
    str | None, Option(metavar="I/N", help="Take only part I of N (from 0), by a hash of the id.")
]
Exclude = Annotated[
    list[str] | None,
    Option(metavar="GLOB", help="Leave out files and folders of this name. May be repeated."),
]
MaxFailures = Annotated[
    int, Option(min=0, metavar="N", help="Still exit with 0 if at most this many inputs fail.")
]
Changes = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Change a setting. May be repeated."),
]
TextOrJson = Annotated[
    Style, Option("--format", metavar="text|json", help="How to print the result.")
]
RecordFormat = Annotated[
    str | None,
    Option(
        "--format",
        metavar="FORMAT",
        help="text, json, jsonl, csv, segments, srt, vtt, chapters, html (a page for review), or a "
        "trainer's manifest: video_path or media_path.",
        show_default="by --output, else text",
    ),
]
Output = Annotated[
    Path | None,
    Option(
        "--output", "-o", metavar="PATH", help="Write to this file, or subtitles into this folder."
    ),
]
Force = Annotated[
    bool, Option("--force", help="Replace output files, and keep a copy in .vidcap-replaced.")
]
