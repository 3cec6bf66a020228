"""Controlled attention's tables.

No data set here has timed words. So words' times are scored on pairs of held-out takes, each of one
action, joined end to end. The model is given the true words.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from benchmarks.markdown import print_table
from benchmarks.papers.bench import Bench, Row
from vidcap.methods.common.method import Request
from vidcap.methods.common.motion import MotionMethod, open_motions
from vidcap.metrics.paired import paired_interval
from vidcap.metrics.timing import TimedCaption, evenly_spaced, score_timings
from vidcap.metrics.tokenizer import tokenize
from vidcap.motion import body
from vidcap.motion.joining import join
from vidcap.motion.phrases import split_phrases, stem, verb_of
from vidcap.results import Segment
from vidcap.runs.run import load_run
from vidcap.runtime.devices import resolve_device

# The paper's model as a core can train it in a minute: small, on limb features, and mirrored.
SMALL = {"tagger_layers": 0, "features": "limbs", "mirror": True, "augment": False, "dropout": 0}
SMALL |= {"min_count": 3, "max_words": 30, "max_seconds": 20, "weight_decay": 0.1}
SMALL |= {"whole_spans": False, "epochs": 14, "validate_every": 14}
JOINED = {"join": 0.4, "clock": True}
LASTING, BRIEF = ("walks", "runs", "dances", "waves"), ("jumps", "kicks")
SCORES = "Element-of", "IoU", "IoP", "segment-IoU"
PAIRS = 200
# Shares of a take for "a person VERB then VERB", the best of six tried, and for the seam.
FIXED = np.array([0, 0.05, 0.1, 0.4, 0.9, 0.5])

_DRAWS = 1999


class Pair(NamedTuple):
    joints: np.ndarray
    truth: list[Segment]
    takes: list[int]  # which two it was made of


def _plain(bench: Bench) -> Row:
    """The attention alone, with no tagger."""
    usual = SMALL if bench.preset == "cpu" else {"max_seconds": 70}
    return Row("sync", usual | bench.settings(Row("sync", {})))


def joining(bench: Bench) -> None:
    plain = _plain(bench)
    rows = {"joined takes": plain.but(**JOINED), "no clock": plain.but(**JOINED).but(clock=False)}
    rows["single takes"] = plain
    if bench.preset == "cpu":
        rows["the default preset"] = Row("sync", {"max_seconds": 70})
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
    joined = _plain(bench).but(**JOINED)
    rows = {"joined takes": joined, "3 layers": joined.but(layers=3)}
    rows |= {f"D = {frames}": joined.but(cross_window=frames) for frames in (5, 20)}
    rows |= {f"r = {frames}": joined.but(self_window=frames) for frames in (2, 20)}
    _print(bench, rows)


def learning(bench: Bench) -> None:
    """Whether a preset learns: its captions beside those of one epoch, and its losses."""
    plain = _plain(bench)
    runs = bench.print_scores({"trained": plain, "one epoch": plain.but(epochs=1)})
    lines = (runs["trained"][0] / "log.jsonl").read_text("utf-8").splitlines()
    first, *rest = map(json.loads, lines)
    names = "epoch", "loss", "words", "CIDEr"
    shown = [first, *(line for line in rest if "CIDEr" in line)]
    cells = [[f"{line[name]:.3g}" if name in line else "" for name in names] for line in shown]
    print_table(["Epoch", "Loss", "Its cross-entropy", "Validation CIDEr"], cells)


def _print(bench: Bench, rows: Mapping[str, Row]) -> None:
    if bench.folds:
        raise SystemExit("These tables use the data set's own splits. Leave out --folds.")
    runs, device = bench.print_scores(rows), resolve_device(bench.device)
    print()
    methods = {name: [load_run(run, device).method for run in own] for name, own in runs.items()}
    takes = single_takes(bench)
    pairs = [*joined_pairs(takes)]
    print_timings(methods, pairs)
    print()
    _print_counts(methods, [joints for _, joints in takes], [pair.joints for pair in pairs])


def single_takes(bench: Bench) -> list[tuple[str, np.ndarray]]:
    """The held-out takes of one known action, each with its verb."""
    clips = bench.dataset.split(bench.split)
    inputs = open_motions(Request(bench.dataset, clips, resolve_device("cpu")))
    words, takes = {stem(word): word for word in LASTING + BRIEF}, []
    for clip in inputs.clips:
        if clip.timings:
            parts = [(verb_of(tokenize(part.text)), part.start, part.end) for part in clip.timings]
        else:
            said = {verb_of(p) for text in clip.captions for p in split_phrases(tokenize(text))}
            parts = [(said.pop(), 0, 1e6)] if len(said) == 1 else []
        takes += [
            (words[verb], inputs.read(clip)[round(start * body.FPS) : round(end * body.FPS)])
            for verb, start, end in parts
            if verb in words
        ]
    return takes


def joined_pairs(takes: Sequence[tuple[str, np.ndarray]]) -> Iterator[Pair]:
    """Two different actions of unequal lengths. A lasting one is cut to 2 to 8 seconds."""
    showing = defaultdict(list)
    for index, (verb, _) in enumerate(takes):
        showing[verb].append(index)
    if len(showing) < 2:
        raise SystemExit(f"Timing needs held-out takes of two of: {', '.join(LASTING + BRIEF)}.")
    random = np.random.default_rng(0)
    for _ in range(min(PAIRS, 5 * len(takes))):
        verbs, chosen, pieces = random.choice(sorted(showing), 2, replace=False).tolist(), [], []
        for verb in verbs:
            chosen.append(showing[verb][random.integers(len(showing[verb]))])
            joints = takes[chosen[-1]][1]
            length = round(body.FPS * (random.uniform(2, 8) if verb in LASTING else 8))
            pieces.append(joints[max(len(joints) - length, 0) // 2 :][:length])
        seam, end = np.cumsum([len(piece) for piece in pieces]) / body.FPS
        truth = [Segment(0, seam, verbs[0]), Segment(seam, end, verbs[1])]
        yield Pair(body.placed(join(pieces)), truth, chosen)


def print_timings(methods: Mapping[str, Sequence[MotionMethod]], pairs: Sequence[Pair]) -> None:
    """Each model's scores, and its paired gains over the first model and over three controls.

    One can beat even spacing without looking at the motion. So the blind control puts each word at
    the share of the take where that model puts it on average, and another uses the `FIXED` shares.
    """
    # Pairs share takes, so it is the takes that are resampled (Owen's pigeonhole bootstrap).
    takes = np.array([pair.takes for pair in pairs])
    drawn = np.random.default_rng(0).exponential(size=(_DRAWS, takes.max() + 1))
    weights = drawn[:, takes].prod(axis=-1)
    weights /= weights.sum(axis=1, keepdims=True)

    def scores(seeds: Iterable[Sequence[TimedCaption]]) -> np.ndarray:
        found = (score_timings(own, [pair.truth for pair in pairs], body.FPS) for own in seeds)
        return 100 * np.array(
            [[own[name] for name in SCORES] for own in found]
        )  # seed, score, pair

    def means(own: np.ndarray) -> list[str]:
        return [f"{score:.1f}" for score in own.mean(axis=(0, 2))]

    def gains(own: np.ndarray, other: np.ndarray) -> Iterator[str]:
        for ours, theirs in zip(own.swapaxes(0, 1), other.swapaxes(0, 1), strict=True):
            gain = ours.mean(0) - theirs.mean(0)
            low, high = paired_interval(weights @ gain, [ours.mean(1), theirs.mean(1)])
            yield f"{gain.mean():+.1f} ({low:+.1f} to {high:+.1f})"

    timed = {
        name: [[_timed(method, pair) for pair in pairs] for method in seeds]
        for name, seeds in methods.items()
    }
    first, (captions, *_) = next(iter(timed.items()))
    controls = {
        "even spacing": scores([[evenly_spaced(own.tokens, own.length) for own in captions]]),
        "fixed shares": scores([_at_shares(captions, FIXED)]),
    }
    rows = [[name, *means(own)] for name, own in controls.items()]
    for name, seeds in timed.items():
        own, blind = scores(seeds), scores(map(_blind, seeds))
        rows += [[f"**{name}**", *means(own)], ["the same, blind", *means(blind)]]
        others = {"blind": blind} | controls
        rows += [[f"gain over {label}", *gains(own, other)] for label, other in others.items()]
        controls.setdefault(first, own)
    print_table([f"{len(pairs)} pairs of {len(np.unique(takes))} takes", *SCORES], rows)


def _print_counts(
    methods: Mapping[str, Sequence[MotionMethod]], *groups: Sequence[np.ndarray]
) -> None:
    def share(seeds: Sequence[MotionMethod], motions: Sequence[np.ndarray]) -> str:
        told = (story for method in seeds for story in method.tell(sorted(motions, key=len)))
        return f"{np.mean([len(story.segments) > 1 for story in told]):.0%}"

    rows = [[name, *(share(seeds, group) for group in groups)] for name, seeds in methods.items()]
    print_table(["Captions with a second action", "Of single takes", "Of pairs"], rows)


def _timed(method: MotionMethod, pair: Pair) -> TimedCaption:
    first, second = (segment.text for segment in pair.truth)
    phrases = method.time_phrases(pair.joints, [["a", "person", first], ["then", second]])
    tokens = [token for phrase in phrases for token in phrase.tokens]
    centres, edges = [token.centre for token in tokens], [0, *(phrase.end for phrase in phrases)]
    return TimedCaption([token.text for token in tokens], centres, edges, len(pair.joints))


def _blind(captions: Sequence[TimedCaption]) -> list[TimedCaption]:
    shares = [np.array([*own.centres, own.edges[1]]) / own.length for own in captions]
    return _at_shares(captions, np.mean(shares, axis=0))


def _at_shares(captions: Sequence[TimedCaption], shares: np.ndarray) -> list[TimedCaption]:
    centres, edges = shares[:-1], np.array([0, shares[-1], 1])
    return [replace(c, centres=centres * c.length, edges=edges * c.length) for c in captions]


TABLES = [joining, ablations, windows, learning]
