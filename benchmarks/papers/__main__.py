"""One paper's tables: python -m benchmarks.papers PAPER [TABLE...] --data data.toml --work WORK

It extracts, trains and scores only what WORK lacks, so a stopped command goes on when repeated.
After a change to the code, empty WORK.
"""

import argparse
import logging
from collections.abc import Sequence
from pathlib import Path

from benchmarks.papers import mams, methods, mopvc, sync
from benchmarks.papers.bench import Bench
from vidcap.cli.console import parse_changes
from vidcap.errors import VidcapError

PAPERS = {
    "methods": methods.TABLES,
    "mopvc": mopvc.TABLES,
    "mams": mams.TABLES,
    "mams-finetune": [mams.pretrained],
    "sync": sync.TABLES,
}


def main(words: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paper", choices=PAPERS)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help="by default, all")
    parser.add_argument("--data", type=Path, required=True, help="a data.toml")
    parser.add_argument("--dataset", dest="name", help="by default, the default one of --data")
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--preset", default="cpu", help="cpu is our form, and paper the paper's")
    parser.add_argument("--short", action="store_true", help="shrink the preset, and train briefly")
    parser.add_argument("--set", action="append", metavar="KEY=VALUE", help="for every run")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--folds", type=int, help="by default, the data set's own splits are used")
    parser.add_argument("--split", default="test", help="choose settings on `validate`")
    parser.add_argument("--meteor", action="store_true", help="needs Java")
    parser.add_argument("--device", default="auto")
    arguments = vars(parser.parse_args(words))
    known = {table.__name__: table for table in PAPERS[arguments.pop("paper")]}
    names = arguments.pop("tables") or known
    if unknown := set(names) - set(known):
        parser.error(f"there is no table '{min(unknown)}'. Choose among: {', '.join(known)}")
    bench = Bench(changes=parse_changes(arguments.pop("set")), **arguments)
    for name in names:
        print(f"\n## {name}\n\n{bench.remembered(known[name])}", flush=True)


if __name__ == "__main__":
    logging.basicConfig(format="%(message)s")
    logging.getLogger("vidcap").setLevel(logging.INFO)
    try:
        main()
    except VidcapError as error:
        raise SystemExit(f"error: {error}") from None
