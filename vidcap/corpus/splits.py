"""The three splits: their many spellings, and how clips without one get one."""

from collections.abc import Collection, Mapping

from vidcap.errors import UsageError, suggest
from vidcap.output.inputs import stable_hash

SPLITS = ("train", "validate", "test")
HELD_OUT_SHARE = 0.1  # for each split that a data set does not name

_SPELLINGS = {
    **dict.fromkeys(("train", "training", "restval"), "train"),
    **dict.fromkeys(("validate", "validation", "valid", "val", "dev"), "validate"),
    **dict.fromkeys(("test", "testing"), "test"),
}


def split_named(name: str) -> str | None:
    return _SPELLINGS.get(name.strip().lower())


def require_split(name: str) -> str:
    if split := split_named(name):
        return split
    raise UsageError(f"There is no split '{name}'. {suggest(name, SPLITS)}")


def hash_groups(groups: Mapping[str, str], held_out: Collection[str]) -> dict[str, str]:
    """The split of each clip, with each of the clips' `groups` whole.

    With too few groups for that, only validation may share one with training: a test never does.
    """
    keys = list(dict.fromkeys(groups.values()))
    is_short = len(keys) <= len(held_out) and len(keys) < len(groups)
    whole = [split for split in held_out if not (is_short and split == "validate")]
    drawn = hash_splits(
        keys, dict.fromkeys(whole if keys[1:] or not is_short else (), HELD_OUT_SHARE)
    )
    splits = {clip: drawn[group] for clip, group in groups.items()}
    if is_short:
        training = [clip for clip in groups if splits[clip] == "train"]
        splits |= hash_splits(training, {"validate": HELD_OUT_SHARE})
    return splits


def hash_splits(ids: Collection[str], held_out: Mapping[str, float]) -> dict[str, str]:
    """Give each split in `held_out` its share of the ids, and the rest to training.

    An id's split depends only on that id, so adding clips moves none of the others. There is one
    exception: if chance leaves a split of a small set empty, it takes a clip from the largest.
    """
    places = {clip: stable_hash(clip, "split") / 2**64 for clip in ids}
    splits = dict.fromkeys(ids, "train")
    low = 0.0
    for split, share in held_out.items():
        splits.update({clip: split for clip in ids if low <= places[clip] < low + share})
        low += share
    for split in ("train", *held_out):
        members = {name: [clip for clip in ids if splits[clip] == name] for name in SPLITS}
        largest = max(members.values(), key=len)
        if not members[split] and len(largest) > 1:
            splits[min(largest, key=places.__getitem__)] = split
    return splits
