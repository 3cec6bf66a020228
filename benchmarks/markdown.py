"""Results as the tables that the docs hold."""

from collections.abc import Iterable, Sequence
from itertools import chain


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for row in chain([header, ["---"] * len(header)], rows):  # each as soon as it is measured
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
