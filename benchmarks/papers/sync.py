"""Controlled attention's tables.

No data set here has timed words. So words' times are scored on pairs of held-out takes, each of one
action, joined end to end. The model is given the true words.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from benchmarks.markdown import print_table
from benchmarks.papers.bench import Bench, Row
from vidcap.methods.common.method import Request
from vidcap.methods.common.motion import MotionMethod, open_motions
from vidcap.metrics.paired import paired_interval, subset_means
from vidcap.metrics.timing import TimedCaption, evenly_spaced, score_timings
from vidcap.metrics.tokenizer import tokenize
from vidcap.motion import body
from vidcap.motion.joining import join
from vidcap.motion.phrases import split_phrases, stem, verb_of
from vidcap.results import Segment
from vidcap.runs.run import load_run
from vidcap.runtime.devices import resolve_device

# The paper's model as a few hours of takes can train it: small, on limb features, and mirrored.
SMALL = {"tagger_layers": 0, "features": "limbs", "mirror": True, "batch_size": 32, "min_count": 3}
SMALL |= {"max_words": 30, "max_seconds": 70, "weight_decay": 0.1, "average": 0.15}
SMALL |= {"whole_spans": False, "epochs": 150, "patience": 150, "validate_every": 10}
LASTING, BRIEF = ("walks", "runs", "dances", "waves"), ("jumps", "kicks")
SCORES = "Element-of", "IoU", "IoP"
PAIRS = 200

Pair = tuple[np.ndarray, list[Segment]]


def _plain(bench: Bench) -> Row:
    """The attention alone, with no tagger."""
    if bench.preset != "cpu":
        return Row("sync", {"max_seconds": 70})
    return Row("sync", SMALL | bench.settings(Row("sync", {})))


def joining(bench: Bench) -> None:
    plain = _plain(bench)
    rows = {"single takes": plain, "joined takes": plain.but(join=1)}
    rows["joined takes, guided"] = plain.but(join=1, join_weight=30)
    if bench.preset == "cpu":
        rows["the default preset, with its tagger"] = Row("sync", {"max_seconds": 70})
    _print(bench, rows)


def ablations(bench: Bench) -> None:
    changes = {
        "no order loss": {"order_weight": 0},
        "no start loss": {"start_weight": 0},
        "no cross-attention window": {"cross_window": "none"},
        "no encoder window": {"self_window": "none"},
    }
    changes["none of the four"] = {key: v for own in changes.values() for key, v in own.items()}
    plain = _plain(bench)
    _print(bench, {"full": plain} | {name: plain.but(**own) for name, own in changes.items()})


def windows(bench: Bench) -> None:
    joined = _plain(bench).but(join=1)
    rows = {"joined takes": joined, "3 layers": joined.but(layers=3)}
    rows |= {f"D = {frames}": joined.but(cross_window=frames) for frames in (5, 20)}
    rows |= {f"r = {frames}": joined.but(self_window=frames) for frames in (2, 20)}
    _print(bench, rows)


def _print(bench: Bench, rows: Mapping[str, Row]) -> None:
    if bench.folds:
        raise SystemExit("These tables use the data set's own splits. Leave out --folds.")
    runs, device = bench.print_scores(rows), resolve_device(bench.device)
    print()
    methods = {name: [load_run(run, device).method for run in own] for name, own in runs.items()}
    print_timings(methods, [*joined_pairs(bench)])


def joined_pairs(bench: Bench) -> Iterator[Pair]:
    """Two different actions of unequal lengths. A lasting one is cut to 2 to 8 seconds."""
    clips = bench.dataset.split(bench.split)
    inputs = open_motions(Request(bench.dataset, clips, resolve_device("cpu")))
    words, takes = {stem(word): word for word in LASTING + BRIEF}, defaultdict(list)
    for clip in inputs.clips:
        if clip.timings:
            parts = [(verb_of(tokenize(part.text)), part.start, part.end) for part in clip.timings]
        else:
            said = {verb_of(p) for text in clip.captions for p in split_phrases(tokenize(text))}
            parts = [(said.pop(), 0, 1e6)] if len(said) == 1 else []
        for verb, start, end in parts:
            if verb in words:
                joints = inputs.read(clip)[round(start * body.FPS) : round(end * body.FPS)]
                takes[words[verb]].append(joints)

    random = np.random.default_rng(0)
    for _ in range(min(PAIRS, 5 * sum(map(len, takes.values())))):
        verbs, pieces = random.choice(sorted(takes), 2, replace=False).tolist(), []
        for verb in verbs:
            joints = takes[verb][random.integers(len(takes[verb]))]
            length = round(body.FPS * (random.uniform(2, 8) if verb in LASTING else 8))
            pieces.append(joints[max(len(joints) - length, 0) // 2 :][:length])
        seam, end = np.cumsum([len(piece) for piece in pieces]) / body.FPS
        yield body.placed(join(pieces)), [Segment(0, seam, verbs[0]), Segment(seam, end, verbs[1])]


def print_timings(methods: Mapping[str, Sequence[MotionMethod]], pairs: Sequence[Pair]) -> None:
    """Each score, and its paired gain over even spacing.

    A model can beat even spacing by knowing where verbs usually come. So each has a blind control
    too, which puts every word at the share of the take at which that model puts it on average.
    """

    def scores(captions: Sequence[TimedCaption]) -> np.ndarray:
        found = score_timings(captions, [truth for _, truth in pairs], body.FPS)
        return 100 * np.column_stack([found[name] for name in SCORES])  # (pairs, scores)

    def cells(seeds: np.ndarray) -> Iterator[str]:
        gains = subset_means(seeds.mean(0) - even)
        for column, own in enumerate(seeds.mean(1).T):
            low, high = paired_interval(gains[:, column], [own])
            yield f"{own.mean():.1f} ({low:+.1f} to {high:+.1f})"

    timed = {
        name: [[_timed(method, *pair) for pair in pairs] for method in seeds]
        for name, seeds in methods.items()
    }
    even = scores([evenly_spaced(c.tokens, c.length) for c in next(iter(timed.values()))[0]])
    rows = [["evenly spaced", *(f"{score:.1f}" for score in even.mean(0))]]
    for name, seeds in timed.items():
        rows.append([name, *cells(np.stack([*map(scores, seeds)]))])
        rows.append(["the same, blind", *cells(np.stack([scores(_blind(own)) for own in seeds]))])
    print_table([f"{len(pairs)} pairs (gain over even spacing)", *SCORES], rows)


def _timed(method: MotionMethod, joints: np.ndarray, truth: list[Segment]) -> TimedCaption:
    phrases = method.time_phrases(joints, [["a", "person", truth[0].text], ["then", truth[1].text]])
    tokens = [token for phrase in phrases for token in phrase.tokens]
    edges = [0, *(phrase.end for phrase in phrases)]
    return TimedCaption([t.text for t in tokens], [t.centre for t in tokens], edges, len(joints))


def _blind(captions: Sequence[TimedCaption]) -> list[TimedCaption]:
    shares = np.mean([np.array(own.centres) / own.length for own in captions], axis=0)
    return [replace(own, centres=shares * own.length) for own in captions]


TABLES = [joining, ablations, windows]
