"""Finding the canonical joints by what riggers call them."""

import re
from collections.abc import Mapping, Sequence
from itertools import product

from vidcap.motion.body import TRACKED
from vidcap.motion.files.take import with_ancestors

# Surest first: "shoulder" is the collarbone in a rig that also has an "arm", and so on.
_NAMES = {
    "shoulder": ("upperarm", "uparm", "humerus", "shldr", "shldrbend", "arm", "shoulder"),
    "elbow": ("elbow", "forearm", "forearmbend", "lowerarm", "lowarm", "loarm", "radius"),
    "wrist": ("wrist", "hand", "armpalm", "palm"),
    "hip": ("upperleg", "upleg", "thigh", "thighbend", "femur", "hip", "leg"),
    "knee": ("knee", "lowerleg", "lowleg", "loleg", "shin", "calf", "tibia", "leg"),
    "ankle": ("ankle", "foot", "legankle"),
}
_FILLERS = {"bind", "bone", "def", "jnt", "joint", "skin", "stretch"}
_CONTROLS = {"ik", "pole", "target", "control", "ctrl", "ctl", "effector", "platform"}
_LEG_WORDS = {
    "leg",
    "thigh",
    "femur",
    "knee",
    "shin",
    "calf",
    "tibia",
    "ankle",
    "foot",
    "paw",
    "arm",
}
_MOST_NAMESAKES = 6
_SIDES = {"l": "left", "left": "left", "r": "right", "right": "right"}


def find_by_name(names: Mapping[int, str], parents: Sequence[int | None]) -> dict[str, int]:
    """Those of TRACKED that the names tell, each with its key in `names`."""
    fitting = _candidates(names)
    found = {joint: indices[0] for joint, indices in fitting.items() if indices}
    # Controls such as pole targets are named after joints too, but they are not part of the limb.
    for start in range(1, len(TRACKED), 3):
        limb = TRACKED[start : start + 3]
        for root, hinge, end in product(*(fitting[joint][:_MOST_NAMESAKES] for joint in limb)):
            if root < hinge < end and {root, hinge} <= set(with_ancestors([end], parents)):
                found.update(zip(limb, (root, hinge, end), strict=True))
                break
    return found


def _candidates(names: Mapping[int, str]) -> dict[str, list[int]]:
    """For each of TRACKED, the joints whose names fit it, surest first."""
    spellings = {joint: _spellings(joint) for joint in TRACKED}
    # spelling: (fillers, words before it, index) of each name that ends so
    ranks: dict[str, list[tuple[int, int, int]]] = {
        spelling: [] for group in spellings.values() for spelling in group
    }
    for index, name in names.items():
        words = _words(_spelt_out(name))
        kept = [word for word in words if not word.isdigit() and word not in _FILLERS]
        # Exporters put anything in front ("Bip01 L Thigh"), so take the longest known ending.
        endings = ["".join(kept[start:]) for start in range(len(kept))]
        if ending := next((ending for ending in endings if ending in ranks), None):
            ranks[ending].append((len(words) - len(kept), endings.index(ending), index))
    return {
        joint: [index for spelling in group for *_, index in sorted(ranks[spelling])]
        for joint, group in spellings.items()
    }


def is_control(name: str) -> bool:
    """Whether this is a handle that the animator pulls, and no part of the body."""
    return not _CONTROLS.isdisjoint(_words(name))


def is_of_a_leg(name: str) -> bool:
    return not _LEG_WORDS.isdisjoint(_words(name))


def _spelt_out(name: str) -> str:
    """3ds Max's CAT numbers a limb's bones, and then their pieces: LArm21 begins the forearm."""
    return re.sub(
        r"(?<=[LR])(Arm|Leg)([12])(?=\d?(_\d+)?$)",
        lambda bone: ("Upper" if bone[2] == "1" else "Lower") + bone[1],
        name,
    )


def side_of(name: str) -> str | None:
    return next((_SIDES[word] for word in _words(name) if word in _SIDES), None)


def _words(name: str) -> list[str]:
    """The words after any namespace, in lower case: "rig:LUpperArm01" has l, upper, arm and 01."""
    words = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", name.rpartition(":")[2][-100:])
    return [word.lower() for word in words]


def _spellings(joint: str) -> list[str]:
    if joint == "head":
        return ["head"]
    side, part = joint.split("_")
    return [
        spelling
        for name in _NAMES[part]
        for mark in (side, side[0])
        for spelling in (mark + name, name + mark)
    ]
