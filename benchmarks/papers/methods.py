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


def training(bench: Bench) -> None:
    """Ways to a better model that are off by default, until this table shows a gain."""
    rows, pairs = {}, []
    for name, row in ROWS.items():
        epochs = 3 * int(bench.settings(row).get("epochs", 24))
        others = {
            f"{name}, longer": row.but(epochs=epochs),
            f"{name}, longer, self-critical": row.but(epochs=epochs, self_critical=0.5),
        }
        rows |= {name: row, **others}
        pairs += [(other, name) for other in others]
    bench.print_scores(rows, pairs)


TABLES = [alone, voting, training]
