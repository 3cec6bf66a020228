"""Time vidcap beside what one would otherwise run: python -m benchmarks.speed DATA [JOB...]

DATA holds msvd-clips, scn-msvd and annotations. Run nothing else meanwhile.
"""

import argparse
import tempfile
from collections.abc import Iterator, Sequence
from importlib import import_module
from pathlib import Path

from benchmarks.markdown import print_table

JOBS = "metrics", "reading", "align", "captioner", "extract", "caption", "trained"


def rows(jobs: Sequence[str], data: Path) -> Iterator[list[str]]:
    for job in jobs:
        with tempfile.TemporaryDirectory() as work:
            for row in import_module(f"benchmarks.speed.{job}").run(data, Path(work)):
                memory = row.megabytes and f"{row.megabytes:.0f} / {row.peer_megabytes:.0f}"
                yield [
                    row.job,
                    row.peer,
                    f"{row.seconds:.3g} / {row.peer_seconds:.3g}",
                    f"**{row.peer_seconds / row.seconds:,.1f}**",
                    f"{row.target:g}" if row.target else "",
                    memory or "",
                    row.check,
                ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=f"of {', '.join(JOBS)}")
    arguments = parser.parse_args()
    if unknown := set(arguments.jobs) - set(JOBS):
        parser.error(f"there is no job '{min(unknown)}'")
    header = ["Job", "Beside", "Seconds", "Times as fast", "Target", "Peak MB", "Check"]
    print_table(header, rows(arguments.jobs or JOBS, arguments.data))


if __name__ == "__main__":
    main()
