"""The best way through scores that have a row for each action and a column for each frame."""

from collections.abc import Sequence

import numpy as np


def best_path(scores: np.ndarray, change_cost: float) -> np.ndarray:
    """Viterbi: each frame's row (T,), when rows may come in any order but every change costs."""
    totals = np.zeros(len(scores))
    stayed = np.empty(scores.T.shape, bool)
    leaders = np.empty(len(stayed), int)
    for frame, frame_scores in enumerate(scores.T):
        leaders[frame] = totals.argmax()
        changed = totals[leaders[frame]] - change_cost
        stayed[frame] = totals >= changed
        totals = np.maximum(totals, changed) + frame_scores
    path = np.full(len(stayed), totals.argmax())
    for frame in range(len(path) - 1, 0, -1):
        path[frame - 1] = path[frame] if stayed[frame, path[frame]] else leaders[frame]
    return path


def best_spans(
    gains: Sequence[np.ndarray], shortest: int, *, gaps: bool = True
) -> list[tuple[float, float]]:
    """Forced alignment: a span for each row (T,), in the rows' order, so that they gain the most.

    Without `gaps`, the spans cover every frame.
    """
    finer = -(-shortest * len(gains) // len(gains[0]))  # more rows than the frames can hold
    size = finer * len(gains[0]) + 1
    best = np.zeros(size)  # of the rows so far, if they end by each frame
    best[1:] = 0 if gaps else -np.inf
    records = []  # two bits a cell: whether it is the best start so far, and the best end
    for row in gains:
        sums = np.concatenate([[0], row.repeat(finer).cumsum(dtype=float)])
        entries = np.maximum.accumulate(best - sums)
        exits = np.concatenate([np.full(shortest, -np.inf), entries[:-shortest] + sums[shortest:]])
        best = np.maximum.accumulate(exits) if gaps else exits
        records.append([np.packbits(peaks[1:] > peaks[:-1]) for peaks in (entries, best)])

    def last_record(bits: np.ndarray, limit: int) -> int:
        return np.unpackbits(bits, count=limit).tobytes().rfind(1) + 1 if limit else 0

    spans, start = [], size - 1
    for starts, ends in reversed(records):
        end = last_record(ends, start) if gaps else start
        start = last_record(starts, end - shortest)
        spans.append((start / finer, end / finer))
    return spans[::-1]
