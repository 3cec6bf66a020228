"""Cross-validation folds that keep the clips of one source video together."""

from collections import Counter
from dataclasses import replace

from vidcap.corpus.dataset import Dataset
from vidcap.corpus.splits import HELD_OUT_SHARE
from vidcap.errors import UsageError
from vidcap.output.inputs import stable_hash


def folds(dataset: Dataset, count: int) -> list[Dataset]:
    """The data set `count` times, split anew so that every clip is a test clip exactly once.

    A tenth of each fold's other clips is for validation, and the rest are for training. The folds
    depend only on the clips and their groups, so every method and every seed gets the same ones.
    """
    groups = [clip.group or clip.id for clip in dataset.clips]
    sizes = Counter(groups)
    if count < 2:
        raise UsageError(f"--folds must be 2 or more, and not {count}.")
    # With two folds, each needs one group to train on and another to validate on.
    if len(sizes) < (needed := count if count > 2 else 4):
        raise UsageError(
            f"{count} folds need clips from {needed} source videos or groups, and "
            f"'{dataset.name}' has {len(sizes)}. Use fewer folds, or add clips."
        )
    views = []
    for number, held_out in enumerate(_deal(sizes, count)):
        splits = dict.fromkeys(held_out, "test")
        rest = {group: size for group, size in sizes.items() if group not in splits}
        splits |= dict.fromkeys(_for_validation(rest, number), "validate")
        pairs = zip(dataset.clips, groups, strict=True)
        clips = [replace(clip, split=splits.get(group, "train")) for clip, group in pairs]
        views.append(replace(dataset, clips=clips))
    return views


def _deal(sizes: dict[str, int], count: int) -> list[list[str]]:
    """Give each group, largest first, to the fold that has the fewest clips so far."""
    hands: list[list[str]] = [[] for _ in range(count)]
    totals = [0] * count
    for group in sorted(sizes, key=lambda group: (-sizes[group], stable_hash(group, "fold"))):
        smallest = totals.index(min(totals))
        hands[smallest].append(group)
        totals[smallest] += sizes[group]
    if min(len(sizes) - len(hand) for hand in hands) < 2:
        raise UsageError("One source video or group has most of the clips. Use more folds.")
    return hands


def _for_validation(sizes: dict[str, int], fold: int) -> list[str]:
    """The groups, in a fixed shuffled order, that fit into a tenth of the clips; at least one."""
    room = HELD_OUT_SHARE * sum(sizes.values())
    shuffled = sorted(sizes, key=lambda group: stable_hash(group, f"fold {fold}"))
    chosen = []
    for group in shuffled:
        if sizes[group] <= room:
            chosen.append(group)
            room -= sizes[group]
    return chosen or [min(shuffled, key=sizes.__getitem__)]
