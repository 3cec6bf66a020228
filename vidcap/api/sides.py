"""Scoring one system, which may have been trained with several seeds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import TYPE_CHECKING

import numpy as np

from vidcap.api.systems import System, mean_cost
from vidcap.metrics.bootstrap import interval, resampled_means
from vidcap.metrics.paired import subset_means
from vidcap.metrics.scoring import Problems, Scored, match_predictions, score_captions
from vidcap.results import Evaluation

if TYPE_CHECKING:
    from vidcap.metrics.bertscore import BertScore


@dataclass(frozen=True)
class SideScorer:
    """The references, and the optional metrics that were asked for."""

    references: Mapping[str, Sequence[str]]
    meteor: bool
    bertscore: "BertScore | None"

    def __call__(self, captions: dict[str, str], problems: Problems) -> Scored:
        scored = score_captions(captions, self.references, meteor=self.meteor, problems=problems)
        if self.bertscore:
            ids, evaluation = scored.ids, scored.evaluation
            f1 = 100 * self.bertscore.score(
                [captions.get(i, "") for i in ids], [self.references[i] for i in ids]
            )
            scored.resampled["BERTScore"] = resampled_means(f1[:, None])[:, 0]
            scored.subsets["BERTScore"] = subset_means(f1[:, None])[:, 0]
            evaluation.scores["BERTScore"] = float(f1.mean())
            if len(ids) > 1:
                evaluation.intervals["BERTScore"] = interval(scored.resampled["BERTScore"])
            evaluation.protocol["bertscore"] = self.bertscore.protocol
        return scored


def load_bertscore(model: str | None, device: str) -> "BertScore":
    from vidcap.metrics.bertscore import DEFAULT_MODEL, BertScore
    from vidcap.runtime.devices import resolve_device

    return BertScore(model or DEFAULT_MODEL, resolve_device(device))


@dataclass(frozen=True)
class Side:
    """Each list has an item for each seed. The evaluation is their mean."""

    name: str
    systems: list[System]
    captions: list[dict[str, str]]
    scored: list[Scored]
    evaluation: Evaluation


def score_side(name: str, systems: list[System], scorer: SideScorer) -> Side:
    captions, scored, evaluations = [], [], []
    for system in systems:
        matched, problems = match_predictions(system.rows, scorer.references)
        captions.append(matched)
        scored.append(scorer(matched, problems))
        plain, own = scored[-1].evaluation, system.own_scores or Evaluation({}, {}, 0, {})
        protocol = system.protocol | plain.protocol | own.protocol
        if system.failures:
            protocol["unreadable"] = [failure.id for failure in system.failures]
        evaluations.append(
            Evaluation(
                plain.scores | own.scores,
                plain.intervals | own.intervals,
                plain.count,
                protocol,
                cost=system.cost,
            )
        )
    if len(systems) == 1:
        return Side(name, systems, captions, scored, evaluations[0])

    names = [n for n in evaluations[0].scores if all(n in one.scores for one in evaluations)]
    scores = {key: fmean(one.scores[key] for one in evaluations) for key in names}
    intervals = {
        key: interval(np.mean([one.resampled[key] for one in scored], axis=0))
        for key in names
        if key in scored[0].evaluation.intervals
    }
    seeds = [{"scores": one.scores, **one.protocol} for one in evaluations]
    shared = {
        k: v for k, v in seeds[0].items() if k != "scores" and all(s.get(k) == v for s in seeds)
    }
    protocol = shared | {"seeds": [{k: v for k, v in s.items() if k not in shared} for s in seeds]}
    cost = mean_cost([system.cost for system in systems])
    evaluation = Evaluation(scores, intervals, evaluations[0].count, protocol, cost=cost)
    return Side(name, systems, captions, scored, evaluation)
