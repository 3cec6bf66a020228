"""An evaluation as text."""

from typing import Any

from vidcap.report.tables import COSTS
from vidcap.report.verdict import describe_difference
from vidcap.results import Evaluation

_PROBLEMS = ("missing", "extra", "duplicate", "empty", "unreadable", "trained_on")
_IDS_SHOWN = 5


def score_table(evaluation: Evaluation, name: str) -> str:
    width = max(map(len, evaluation.scores), default=0)
    lines = []
    for score, value in evaluation.scores.items():
        line = f"{score:<{width}}  {value:7.2f}"
        if score in evaluation.intervals:
            line += "  [{:6.2f}, {:6.2f}]".format(*evaluation.intervals[score])
        lines.append(line)
    if evaluation.comparison:
        other = ", ".join(evaluation.protocol["against"]["systems"])
        lines += ["", f"{name} minus {other}:"]
        for score, difference in evaluation.comparison.items():
            verdict = describe_difference(difference, name, other, evaluation.count)
            lines.append(f"{score:<{width}}  {verdict}")
    if evaluation.cost:
        lines += ["", *(f"{COSTS[key]}: {value:,}" for key, value in evaluation.cost.items())]
    lines += ["", f"clips: {evaluation.count}"]
    for key, stated in evaluation.protocol.items():
        if stated or key not in (*_PROBLEMS, "skipped"):
            lines += _stated(key, stated)
    return "\n".join(lines)


def _stated(name: str, value: Any) -> list[str]:
    if name in _PROBLEMS:
        more = ", ..." if len(value) > _IDS_SHOWN else ""
        return [f"{name.replace('_', ' ')}: {len(value)} ({', '.join(value[:_IDS_SHOWN])}{more})"]
    if name == "skipped":
        return [f"{score} skipped: {reason}" for score, reason in value.items()]
    if name == "routes":
        return ["routes: " + ", ".join(f"{route} {share:.0%}" for route, share in value.items())]
    if name == "scale":
        return [f"scale: scores are multiplied by {value}"]
    if name == "against":
        return [f"against: {', '.join(value['systems'])}"]
    if name == "seeds":
        return [f"seed: {_plain(seed)}" for seed in value]
    return [f"{name.replace('_', ' ')}: {_plain(value)}"]


def _plain(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key} {_plain(item)}" for key, item in value.items())
    return f"{value:.2f}" if isinstance(value, float) else str(value)
