"""Caption scores with their intervals, and the comparison of two systems."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from vidcap.errors import UsageError, VidcapError
from vidcap.metrics.bleu import bleu_scores, bleu_statistics
from vidcap.metrics.bootstrap import RESAMPLES, interval, resampled_means
from vidcap.metrics.characters import BY_CHARACTER, needs_characters, tokenize_characters
from vidcap.metrics.cider import Cider
from vidcap.metrics.meteor import MeteorUnavailable, meteor_scores, meteor_statistics
from vidcap.metrics.paired import FEWEST_CLIPS, paired_interval, subset_means
from vidcap.metrics.rouge import rouge_l
from vidcap.metrics.tokenizer import TOKENIZER, tokenize
from vidcap.results import Difference, Evaluation
from vidcap.runtime.terminal import counted, log

Problems = dict[str, list[str]]

_Names = tuple[str, ...]
_BLEU, _METEOR = ("BLEU-1", "BLEU-2", "BLEU-3", "BLEU-4"), ("METEOR",)
_ROUGE, _CIDER = ("ROUGE-L",), ("CIDEr",)
# BLEU and METEOR are computed from sums over all clips. The others average the clips' scores.
_FROM_TOTALS: dict[_Names, Callable[[np.ndarray], np.ndarray]] = {
    _BLEU: bleu_scores,
    _METEOR: meteor_scores,
}
_WARNINGS = {
    "missing": "No prediction for %s (%s). Each counts as an empty caption.",
    "extra": "Left out the predictions for %s (%s): of another split, or with no references.",
    "duplicate": "More than one prediction for %s (%s). The first is scored.",
    "empty": "An empty prediction for %s (%s). It scores 0.",
}
_ONE_CLIP = (
    "it weights words by their rarity among the clips scored, so with one clip it is always 0. "
    "Score two clips or more"
)


@dataclass(frozen=True)
class Scored:
    """An evaluation, each clip's CIDEr times 100, and each score on other draws of the clips."""

    evaluation: Evaluation
    per_clip: dict[str, float]
    ids: tuple[str, ...]
    resampled: dict[str, np.ndarray]  # a score's name -> (RESAMPLES,)
    subsets: dict[str, np.ndarray]  # the same on subsets of the clips, for `compare`


def match_predictions(
    rows: Iterable[tuple[str, str]], references: Mapping[str, Sequence[str]]
) -> tuple[dict[str, str], Problems]:
    """One prediction for each clip that has references, and the ids that were extra or doubled.

    Pass the problems on to `score_captions`, which adds the missing and the empty ones.
    """
    rows = list(rows)
    counts = Counter(clip for clip, _ in rows)
    predictions = {clip: caption for clip, caption in reversed(rows) if references.get(clip)}
    problems = {
        "extra": [clip for clip in counts if clip not in predictions],
        "duplicate": [clip for clip in counts if clip in predictions and counts[clip] > 1],
    }
    _require_overlap(predictions, counts, references)
    _warn(problems)
    return {clip: predictions[clip] for clip in counts if clip in predictions}, problems


def score_captions(
    predictions: Mapping[str, str],
    references: Mapping[str, Sequence[str]],
    *,
    meteor: bool = True,
    problems: Problems | None = None,
) -> Scored:
    """Score raw captions. The protocol lists the ids of every problem, and any score skipped.

    A clip without a prediction counts as empty, or failing on hard clips would raise the score.
    """
    _require_overlap(filter(references.get, predictions), predictions, references)
    ids = tuple(sorted(filter(references.get, references)))
    said = [predictions.get(clip, "") for clip in ids]
    by_character = needs_characters(said, [text for clip in ids for text in references[clip]])
    split = tokenize_characters if by_character else tokenize
    hypotheses = [split(caption) for caption in said]
    truths = [[split(caption) for caption in references[clip]] for clip in ids]
    found = {
        "missing": [clip for clip in ids if clip not in predictions],
        "extra": [clip for clip in predictions if not references.get(clip)],
        "empty": [
            c for c, own in zip(ids, hypotheses, strict=True) if c in predictions and not own
        ],
    }
    _warn(found)
    statistics, skipped = _statistics(hypotheses, truths, meteor and not by_character)
    if meteor and by_character:
        skipped["METEOR"] = "it matches English words, and these captions are scored by character"
    for name, reason in skipped.items():
        log.warning("%s is skipped: %s.", name, reason)

    scores: dict[str, float] = {}
    resampled: dict[str, np.ndarray] = {}
    subsets: dict[str, np.ndarray] = {}
    for names, table in statistics.items():
        means = np.vstack([table.mean(axis=0), resampled_means(table), subset_means(table)])
        values = 100 * (_FROM_TOTALS[names](means * len(ids)) if names in _FROM_TOTALS else means)
        for name, column in zip(names, values.T, strict=True):
            scores[name] = float(column[0])
            resampled[name], subsets[name] = np.split(column[1:], [RESAMPLES])
    intervals = {name: interval(resampled[name]) for name in scores} if len(ids) > 1 else {}

    protocol: dict[str, Any] = {
        "tokenizer": BY_CHARACTER if by_character else TOKENIZER,
        "references": sum(map(len, truths)),
        "intervals": f"95% bootstrap over clips, {RESAMPLES} resamples",
        "skipped": skipped,
    }
    for kind in _WARNINGS:
        protocol[kind] = [*(problems or {}).get(kind, ()), *found.get(kind, ())]
    ciders = (100 * statistics[_CIDER][:, 0]).tolist() if _CIDER in statistics else []
    per_clip = dict(zip(ids, ciders, strict=False))
    evaluation = Evaluation(scores, intervals, len(ids), protocol)
    return Scored(evaluation, per_clip, ids, resampled, subsets)


def compare(a: Sequence[Scored], b: Sequence[Scored]) -> dict[str, Difference]:
    """Each score of `a` minus that of `b`. Each side holds one system's runs, one for each seed.

    The interval holds the noise of the clips, and that of the seeds where there are several.
    """
    runs = [*a, *b]
    for run in runs:
        if unshared := sorted(set(run.ids) ^ set(runs[0].ids)):
            raise UsageError(
                f"A paired comparison needs the same clips on both sides, and they differ in "
                f"{counted(len(unshared), 'clip')} ({_some(unshared)}). Caption the same clips."
            )
    if len({run.evaluation.protocol["tokenizer"] for run in runs}) > 1:
        raise UsageError(
            "One system's captions are split into words and another's are not, so their scores "
            "do not compare. Split both, or neither."
        )

    differences = {}
    for name in runs[0].subsets:
        if all(name in run.subsets for run in runs):
            ours, theirs = (np.mean([run.subsets[name] for run in side], 0) for side in (a, b))
            seeds = [[run.evaluation.scores[name] for run in side] for side in (a, b)]
            low, high = paired_interval(ours - theirs, seeds)
            # Rounded, because a mean over seeds of equal scores can be off in the last bit.
            is_clear = len(runs[0].ids) >= FEWEST_CLIPS and max(round(low, 9), round(-high, 9)) > 0
            gain = float(np.mean(seeds[0]) - np.mean(seeds[1]))
            differences[name] = Difference(gain, (low, high), is_clear)
    return differences


def _statistics(
    hypotheses: list[list[str]], references: list[list[list[str]]], meteor: bool
) -> tuple[dict[_Names, np.ndarray], dict[str, str]]:
    """Each metric's (clips, k) statistics, and why any metric is left out."""
    cider = Cider(references)
    statistics: dict[_Names, np.ndarray] = {_BLEU: bleu_statistics(cider.index, hypotheses)}
    skipped = {}
    if meteor:
        try:
            statistics[_METEOR] = meteor_statistics(hypotheses, references)
        except MeteorUnavailable as error:
            skipped["METEOR"] = str(error)
    statistics[_ROUGE] = np.array(list(map(rouge_l, hypotheses, references)))[:, None]
    if len(hypotheses) > 1:
        statistics[_CIDER] = cider.score(hypotheses)[:, None]
    else:
        skipped["CIDEr"] = _ONE_CLIP
    return statistics, skipped


def _require_overlap(
    shared: Iterable[str], predicted: Iterable[str], references: Iterable[str]
) -> None:
    if not list(shared):
        raise VidcapError(
            f"No prediction ({_some(list(predicted)) or 'there are none'}) has the id of a "
            f"reference ({_some(list(references))}). Give files that name the same clips."
        )


def _warn(problems: Problems) -> None:
    for kind, ids in problems.items():
        if ids:
            log.warning(_WARNINGS[kind], counted(len(ids), "clip"), _some(ids))


def _some(ids: Sequence[str]) -> str:
    return ", ".join(ids[:3]) + (", ..." if len(ids) > 3 else "")
