"""Several systems in one table, as Markdown, LaTeX or CSV."""

import re
from collections.abc import Sequence
from typing import Any

from vidcap.metrics.paired import FEWEST_CLIPS
from vidcap.results import Evaluation
from vidcap.runtime.terminal import counted

COSTS = {
    "parameters": "Parameters",
    "training_seconds": "Training (s)",
    "ms_per_caption": "A caption (ms)",
    "peak_mb": "Memory (MB)",
}
_LEFT_OUT = ("BLEU-1", "BLEU-2", "BLEU-3")  # as in most papers; CSV and JSON have them
_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}"}


def markdown_table(evaluation: Evaluation) -> str:
    """The columns are padded, so that it also reads well in a terminal."""
    rows = [[cell.replace("|", r"\|") for cell in row] for row in _cells(evaluation)]
    widths = [max(3, *map(len, column)) for column in zip(*rows, strict=True)]
    rule = [":".rjust(width, "-") if place else "-" * width for place, width in enumerate(widths)]
    lines = [
        [name.ljust(widths[0]), *map(str.rjust, figures, widths[1:])]
        for name, *figures in (rows[0], rule, *rows[1:])
    ]
    return "\n".join([*(f"| {' | '.join(line)} |" for line in lines), "", _note(evaluation)])


def latex_table(evaluation: Evaluation) -> str:
    cells = _cells(evaluation)
    header, *rows = (
        " & ".join([_escaped(name), *(_minus(_escaped(cell)) for cell in figures)]) + r" \\"
        for name, *figures in cells
    )
    return "\n".join(
        [
            r"% Needs \usepackage{booktabs}.",
            r"\begin{table}",
            r"\centering",
            rf"\caption{{{_escaped(_note(evaluation))}}}",
            rf"\begin{{tabular}}{{l{'r' * (len(cells[0]) - 1)}}}",
            *(r"\toprule", header, r"\midrule", *rows, r"\bottomrule"),
            r"\end{tabular}",
            r"\end{table}",
        ]
    )


def csv_cells(evaluation: Evaluation) -> list[list[object]]:
    """A row for each system, with every score, its interval and its paired difference."""
    systems = evaluation.systems or ()
    names = _score_names(systems)
    parts = "", " low", " high", " difference", " difference low", " difference high"
    header = ["system", "clips", "scale", "compared with"]
    rows: list[list[object]] = [[*header, *(name + part for name in names for part in parts)]]
    rows[0] += (costs := _cost_keys(systems))
    for system in systems:
        stated = evaluation.protocol["scale"], evaluation.protocol["compared_with"]
        rows.append([system["name"], system["count"], *stated])
        for name in names:
            compared = system.get("comparison", {}).get(name, {})
            figures = (
                *(system["scores"].get(name), *system["intervals"].get(name, (None, None))),
                *(compared.get("difference"), *compared.get("interval", (None, None))),
            )
            rows[-1] += ["" if figure is None else round(figure, 3) for figure in figures]
        rows[-1] += [system.get("cost", {}).get(key, "") for key in costs]
    return rows


def _cells(evaluation: Evaluation) -> list[list[str]]:
    systems = evaluation.systems or ()
    names = [name for name in _score_names(systems) if name not in _LEFT_OUT]
    rows = [["System", *names, "CIDEr, 95% interval", "CIDEr difference"]]
    rows[0] += [COSTS[key] for key in _cost_keys(systems)]
    for system in systems:
        scores, interval = system["scores"], system["intervals"].get("CIDEr")
        row = [system["name"], *(f"{scores[name]:.1f}" if name in scores else "" for name in names)]
        row.append("{:.1f} to {:.1f}".format(*interval) if interval else "")
        gain = system.get("comparison", {}).get("CIDEr")
        figures = gain and (gain["difference"], *gain["interval"])
        form = "{:+z.1f} ({:+z.1f} to {:+z.1f})" if system["count"] >= FEWEST_CLIPS else "{:+z.1f}"
        row.append(form.format(*figures) if gain else "")
        cost = system.get("cost")
        rows.append([*row, *(f"{cost[key]:,}" if cost else "" for key in _cost_keys(systems))])
    return rows


def _cost_keys(systems: Sequence[dict[str, Any]]) -> list[str]:
    return [*COSTS] if any("cost" in system for system in systems) else []


def _score_names(systems: Sequence[dict[str, Any]]) -> list[str]:
    return list(dict.fromkeys(name for system in systems for name in system["scores"]))


def _note(evaluation: Evaluation) -> str:
    protocol = evaluation.protocol
    source = protocol.get("dataset") or protocol["references_file"]
    is_enough = evaluation.count >= FEWEST_CLIPS
    noise = "with paired 95% intervals" if is_enough else "on too few clips to tell them from noise"
    seen = any("trained_on" in system["protocol"] for system in evaluation.systems or ())
    warning = " A run was trained on some of these clips, so its scores are too high." * seen
    return (
        f"Caption scores are multiplied by {protocol['scale']}, on "
        f"{counted(evaluation.count, 'clip')} of "
        f"{source} ({protocol['split']}). Differences are from {protocol['compared_with']}, "
        f"{noise}.{warning}"
    )


def _escaped(text: str) -> str:
    return re.sub(r"[\\~^<>|\[&%$#_{}]", lambda found: _LATEX.get(found[0], "\\" + found[0]), text)


def _minus(text: str) -> str:
    return re.sub(r"-(?=\d+\.\d)", "$-$", text)
