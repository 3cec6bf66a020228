"""`vidcap evaluate`."""

from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from vidcap.cli import options
from vidcap.cli.console import exit_if_failed, say, say_json, say_next
from vidcap.errors import UsageError
from vidcap.results import Evaluation
from vidcap.runtime.parallel import rank
from vidcap.runtime.terminal import log


class TableStyle(StrEnum):
    text = "text"
    json = "json"
    markdown = "markdown"
    latex = "latex"
    csv = "csv"


def evaluate(
    runs: Annotated[
        list[Path] | None,
        Argument(
            metavar="RUN",
            help="Runs, or folders of folds. Those with equal settings are averaged as seeds.",
        ),
    ] = None,
    predictions: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="Captions to score, such as `caption`'s JSON."),
    ] = None,
    references: Annotated[Path | None, Option(metavar="FILE", help="People's captions.")] = None,
    against: Annotated[
        list[Path] | None,
        Option(metavar="RUN|FILE", help="Compare with this. Repeat it for seeds."),
    ] = None,
    system: Annotated[
        list[str] | None,
        Option(
            metavar="NAME=PATH", help="Add a run or file to the table. Repeat a name for seeds."
        ),
    ] = None,
    controls: Annotated[
        bool | None,
        Option(help="Add the constant caption and the nearest clips.", show_default="in a table"),
    ] = None,
    split: Annotated[
        str | None, Option(metavar="NAME", help="train, validate or test.", show_default="test")
    ] = None,
    dataset: Annotated[
        str | None,
        Option(metavar="NAME", help="The data set to score on.", show_default="the run's"),
    ] = None,
    beam: Annotated[
        int | None,
        Option(help="Decode by beam search; 1 is greedy.", show_default="as the run does"),
    ] = None,
    meteor: Annotated[bool, Option(help="METEOR needs Java, and some seconds.")] = True,
    bertscore: Annotated[
        bool, Option("--bertscore", help="Add BERTScore, which downloads a text model.")
    ] = False,
    bertscore_model: Annotated[
        str | None,
        Option(metavar="NAME", help="Add BERTScore from this model.", show_default="roberta-large"),
    ] = None,
    cost: Annotated[
        bool, Option("--cost", help="Add parameters, training time, time a caption and memory.")
    ] = False,
    allow_overlap: Annotated[
        bool, Option("--allow-overlap", help="Score even clips that a run was trained on.")
    ] = False,
    save_predictions: Annotated[
        Path | None,
        Option(metavar="FILE", help="Write the captions as .json, .jsonl, .csv or .tsv."),
    ] = None,
    report: Annotated[
        Path | None, Option(metavar="FILE.html", help="Write a page to look through.")
    ] = None,
    style: Annotated[
        TableStyle,
        Option(
            "--format", metavar="FORMAT", help="text or json; or a table: markdown, latex, csv."
        ),
    ] = TableStyle.text,
    force: options.Force = False,
    max_failures: options.MaxFailures = 0,
    data: options.Data = None,
    cache: options.Cache = None,
    device: options.Device = "auto",
) -> None:
    """Score runs, or any files of captions, and compare them."""
    from vidcap.api.evaluate import assess
    from vidcap.api.systems import RunOptions
    from vidcap.output.files import require_ours
    from vidcap.output.predictions import require_replaceable, write_predictions

    ours = [*(runs or ()), *(predictions or ())]
    named = _named(system or ())
    given = [*ours, *(path for paths in named.values() for path in paths)]
    if report and report.suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"--report writes a web page: name an .html file, and not '{report}'.")
    if report:
        require_ours(report, force=force)
    if save_predictions:
        if len(given) > 1:
            raise UsageError(
                "--save-predictions takes the captions of one run. Give only that one."
            )
        require_replaceable(save_predictions, force=force)
    assessment = assess(
        ours,
        against or (),
        named=named,
        controls=controls,
        as_table=style not in (TableStyle.text, TableStyle.json),
        references=references,
        split=split,
        dataset=dataset,
        meteor=meteor and rank() == 0,
        bertscore=bertscore,
        bertscore_model=bertscore_model,
        data=data,
        options=RunOptions(beam, cache, device, cost, allow_overlap),
    )
    if rank() != 0:
        return
    _print(assessment.evaluation, assessment.sides[0].name, style)
    if save_predictions:
        write_predictions(
            save_predictions, assessment.sides[0].captions[0], str(given[0]), force=force
        )
        log.info("Wrote %s.", save_predictions)
    if report:
        from vidcap.cli.evaluate_report import write_page

        write_page(report, assessment, device)
        log.info("Wrote %s.", report)
    is_one_run = runs and runs[0].is_dir() and not assessment.evaluation.systems
    if runs and is_one_run and assessment.dataset and assessment.dataset.kind != "features":
        command = "align" if assessment.dataset.kind == "motions" else "caption"
        say_next(command, next(iter(assessment.clips.values())).path, model=runs[0])
    failed = {f.id for side in assessment.sides for system in side.systems for f in system.failures}
    exit_if_failed(len(failed), max_failures)


def _named(systems: Sequence[str]) -> dict[str, list[Path]]:
    named: dict[str, list[Path]] = {}
    for system in systems:
        name, _, path = system.partition("=")
        if not (name and path):
            raise UsageError(f"--system takes NAME=PATH, such as ours=runs/a, and not '{system}'.")
        named.setdefault(name, []).append(Path(path).expanduser())
    return named


def _print(evaluation: Evaluation, name: str, style: TableStyle) -> None:
    from vidcap.output.formats import csv_row
    from vidcap.report import tables
    from vidcap.report.scores import score_table

    if style == TableStyle.json:
        say_json(evaluation.to_dict())
    elif style == TableStyle.csv:
        say("\n".join(csv_row(row).rstrip("\r\n") for row in tables.csv_cells(evaluation)))
    elif style == TableStyle.latex:
        say(tables.latex_table(evaluation))
    elif evaluation.systems:
        say(tables.markdown_table(evaluation))
    else:
        say(score_table(evaluation, name))
