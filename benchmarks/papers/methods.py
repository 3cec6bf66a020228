"""The video methods beside each other and beside the lookups."""

from benchmarks.papers.bench import Bench, Row

ROWS = {method: Row(method, {}) for method in ("baseline", "mopvc", "mams")}
LOOKUPS = "nearest", "nearest + text tower"


def alone(bench: Bench) -> None:
    bench.print_scores(ROWS, [(name, lookup) for name in ROWS for lookup in LOOKUPS])


def voting(bench: Bench) -> None:
    """With the training captions' vote, which makes a run store them."""
    rows = {name: row.but(neighbours=0.6) for name, row in ROWS.items()}
    rows["mopvc"] = rows["mopvc"].but(ranker="combined")
    bench.print_scores(rows, [(name, LOOKUPS[1]) for name in rows])


def unguided(bench: Bench) -> None:
    """What the guide adds."""
    rows = {name: row.but(guide=3) for name, row in ROWS.items()}
    rows |= {f"{name}, no guide": row.but(guide=0) for name, row in ROWS.items()}
    bench.print_scores(rows, [(name, f"{name}, no guide") for name in ROWS])


TABLES = [alone, unguided, voting]
