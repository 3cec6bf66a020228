"""The paper's model on cmu-ml, with its ablations: python -m benchmarks.motion.paper CMU

It trains what is missing, so a stopped command goes on when it is repeated. Words' times are scored
on pairs of test takes joined end to end, with the true words given to the model.
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
import torch

from benchmarks.markdown import print_table
from benchmarks.motion import cmu
from benchmarks.motion.captions import print_scores
from benchmarks.motion.segments import joined, single_actions
from vidcap.api.train import train
from vidcap.methods.common.motion import MotionMethod
from vidcap.metrics.timing import TimedCaption, evaluate_timings
from vidcap.motion.body import FPS
from vidcap.results import Segment
from vidcap.runs.run import load_run
from vidcap.runtime.storage import write_text

SETTINGS = {
    "tagger_layers": 0,
    "features": "limbs",
    "mirror": True,
    "batch_size": 32,
    "min_count": 3,
    "max_words": 20,
    "max_seconds": 70,
    "weight_decay": 0.1,
    "average": 0.15,
    "whole_spans": False,
}
FULL = {"epochs": 150, "patience": 150, "validate_every": 10}
SHORT = {"epochs": 30, "validate_every": 30, "max_seconds": 20}
ABLATIONS: dict[str, dict[str, Any]] = {
    "short": {},
    "no-order-loss": {"order_weight": 0},
    "no-start-loss": {"start_weight": 0},
    "no-cross-window": {"cross_window": "none"},
    "no-encoder-window": {"self_window": "none"},
}
ABLATIONS["no-control"] = {key: v for changes in ABLATIONS.values() for key, v in changes.items()}
SAMPLES = 32
VERBS = {"walk": "walks", "run": "runs", "jump": "jumps", "dance": "dances", "kick": "kicks"}
TIMING = "Element-of", "IoU", "IoP"


def trained(arguments: argparse.Namespace, name: str, settings: dict[str, Any]) -> Path:
    data_file = arguments.work / "data.toml"
    write_text(data_file, f'[datasets.cmu-ml]\nmotions = "cmu-ml"\nfps = {cmu.FPS}\n')
    return train(
        "cmu-ml",
        method="sync",
        data=data_file,
        out=arguments.work / "paper" / name,
        settings=SETTINGS | settings,
        resume=True,
        device="cpu",
    ).run


def timing(method: MotionMethod, pairs: list[tuple[np.ndarray, list]]) -> dict[str, float]:
    captions, truths = [], []
    for joints, (first, second) in pairs:
        phrases = [["a", "person", VERBS[first.label]], ["then", VERBS[second.label]]]
        timed = method.time_phrases(joints, phrases)
        tokens = [token for phrase in timed for token in phrase.tokens]
        words, centres = [t.text for t in tokens], [t.centre for t in tokens]
        captions.append(TimedCaption(words, centres, [0, *(p.end for p in timed)], len(joints)))
        truths.append(
            [Segment(t.start / FPS, t.end / FPS, VERBS[t.label]) for t in (first, second)]
        )
    return evaluate_timings(captions, truths, FPS).scores


def main() -> None:
    arguments = cmu.parser(__doc__).parse_args()
    tested = [take for take in cmu.read_takes(arguments, "cmu-ml") if take.split == "test"]
    runs = {"converged": trained(arguments, "converged", FULL)}
    runs |= {name: trained(arguments, name, SHORT | own) for name, own in ABLATIONS.items()}
    methods = {name: load_run(run, torch.device("cpu")).method for name, run in runs.items()}

    motions = [take.joints() for take in tested]
    greedy = {name: [d.text for d in method.decode(motions)] for name, method in methods.items()}
    best = methods["converged"]
    best.settings = best.settings.model_copy(update={"consensus": SAMPLES})
    sampled = [decoded.text for decoded in best.decode(motions)]
    print_scores({"converged, by consensus": sampled, "converged": greedy.pop("converged")}, tested)
    print_scores(greedy, tested)

    singles = single_actions([*tested, *cmu.read_takes(arguments, "cmu-titles")])
    pairs = list(joined([(kind, t.joints()) for kind, t in singles if kind in VERBS], 200, 2))
    scores = {name: timing(method, pairs) for name, method in methods.items()}
    rows = [[name, *(f"{own[score]:.1f}" for score in TIMING)] for name, own in scores.items()]
    rows.append(["evenly spaced", *(f"{scores['short'][f'even-{s}']:.1f}" for s in TIMING)])
    print_table(["Model", *TIMING], rows)


if __name__ == "__main__":
    main()
