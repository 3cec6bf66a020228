"""Scores for the timing of a motion's words, against known times of its actions."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np

from vidcap.metrics.bootstrap import interval, resampled_means
from vidcap.metrics.tokenizer import tokenize
from vidcap.motion.phrases import action_of, split_phrases, stem, verb_of
from vidcap.results import Evaluation, Segment, Span

WINDOW_FRAMES = 10  # the paper's D. Fixed, so that a model's own window cannot move its score.
_OF_ACTIONS = "IoU", "IoP", "Element-of", "segment-IoU"


@dataclass(frozen=True)
class TimedCaption:
    """A caption of a motion that is `length` frames long. All times are in frames."""

    tokens: Sequence[str]
    centres: Sequence[float]  # of each token's raw attention
    edges: Sequence[float]  # where each phrase begins, and the last one ends
    length: int


def evenly_spaced(tokens: Sequence[str], length: int) -> TimedCaption:
    """The control: the same words, spread over the motion without looking at it."""
    step = length / max(len(tokens), 1)
    edges = accumulate((len(phrase) * step for phrase in split_phrases(tokens)), initial=0.0)
    centres = [min((index + 0.5) * step, length - 1) for index in range(len(tokens))]
    return TimedCaption(tokens, centres, list(edges), length)


def evaluate_timings(
    captions: Sequence[TimedCaption], truths: Sequence[Sequence[Segment]], fps: float
) -> Evaluation:
    """The scores times 100, beside those of evenly spaced words, whose names begin with "even-"."""
    ours = score_timings(captions, truths, fps)
    even = score_timings([evenly_spaced(c.tokens, c.length) for c in captions], truths, fps)
    errors = {"boundary_error_seconds": ours.pop("boundary-error")}
    errors["even_boundary_error_seconds"] = even["boundary-error"]
    values = ours | {f"even-{name}": even[name] for name in _OF_ACTIONS}
    values = {name: 100 * clips for name, clips in values.items() if len(clips)}
    kept = len(ours["IoU"])
    protocol = {
        "timed_clips": f"{kept} of {len(captions)}"
        + ("" if kept else ", so the timing scores are n/a: no caption has all its clip's verbs"),
        **{f"median_{name}": round(float(np.median(e)), 3) for name, e in errors.items() if len(e)},
    }
    return Evaluation(
        {name: float(clips.mean()) for name, clips in values.items()},
        {
            name: interval(resampled_means(clips[:, None]))
            for name, clips in values.items()
            if len(clips) > 1
        },
        len(captions),
        protocol,
    )


def score_timings(
    captions: Sequence[TimedCaption], truths: Sequence[Sequence[Segment]], fps: float
) -> dict[str, np.ndarray]:
    """Each score's values, from 0 to 1, for the clips that have it.

    As in the paper, a clip counts only if its caption has every true verb, in order;
    "timed-share" says which do. "actions-exact" also wants the same objects and sides, and no other
    action. "boundary-error" holds seconds, one for each true change of action.
    """
    names = *_OF_ACTIONS, "timed-share", "actions-exact", "boundary-error"
    values: dict[str, list[float]] = {name: [] for name in names}
    for caption, truth in zip(captions, truths, strict=True):
        true_phrases = [tokenize(segment.text) for segment in truth]
        phrases = split_phrases(caption.tokens)
        values["actions-exact"].append(
            [*map(action_of, phrases)] == [*map(action_of, true_phrases)]
        )
        verbs = _find_verbs(caption.tokens, [verb_of(phrase) for phrase in true_phrases])
        values["timed-share"].append(bool(verbs))
        if not verbs:
            continue

        spans = [(segment.start * fps, segment.end * fps) for segment in truth]
        phrase_of = [index for index, phrase in enumerate(phrases) for _ in phrase]
        found = [(caption.edges[phrase_of[at]], caption.edges[phrase_of[at] + 1]) for at in verbs]
        of_actions = np.column_stack(
            [_attention_scores(caption, verbs, spans), [*map(_iou, found, spans)]]
        )
        for name, mean in zip(_OF_ACTIONS, of_actions.mean(axis=0), strict=True):
            values[name].append(mean)
        values["boundary-error"] += [
            abs(ours[0] - true[0]) / fps for ours, true in zip(found[1:], spans[1:], strict=True)
        ]
    return {name: np.array(found_values, float) for name, found_values in values.items()}


def _find_verbs(tokens: Sequence[str], verbs: Sequence[str | None]) -> list[int]:
    """Where each verb is, each after the one before. Empty if any is missing."""
    remaining = enumerate(map(stem, tokens))
    found = [next((at for at, word in remaining if word == verb), -1) for verb in verbs]
    return [] if -1 in found else found


def _attention_scores(
    caption: TimedCaption, verbs: list[int], spans: list[Span]
) -> list[tuple[float, float, float]]:
    """IoU, IoP and Element-of for each action, whose words run from its verb to the next."""
    frames = [round(centre) for centre in caption.centres]
    scores: list[tuple[float, float, float]] = []
    for (verb, following), span in zip(pairwise([*verbs, len(frames)]), spans, strict=True):
        start = max(0, frames[verb] - WINDOW_FRAMES)
        end = min(frames[following - 1] + WINDOW_FRAMES, caption.length - 1)
        precision = _overlap((start, end), span) / (end - start) if end > start else 0.0
        scores.append((_iou((start, end), span), precision, span[0] <= frames[verb] < span[1]))
    return scores


def _overlap(a: Span, b: Span) -> float:
    return max(0.0, min(a[1], b[1]) - max(a[0], b[0]))


def _iou(a: Span, b: Span) -> float:
    shared = _overlap(a, b)
    return shared / (a[1] - a[0] + b[1] - b[0] - shared) if shared else 0.0
