"""How well the starter finds actions: python -m benchmarks.motion.segments CMU [--bandai ARCHIVE]

CMU has no timed labels. So this takes the test clips whose captions and titles name one action
only, by themselves and joined in threes, where the joins give the true times.
"""

import re
import shutil
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.markdown import print_table
from benchmarks.motion import cmu
from vidcap.methods.actions.labels import ACTIONS
from vidcap.motion import body
from vidcap.motion.actions import STARTER, Action
from vidcap.motion.files import read_motions
from vidcap.motion.files.canonical import canonical
from vidcap.motion.joining import join
from vidcap.motion.story import DOUBTFUL_BELOW, Phrase
from vidcap.motion.tagger import ActionTagger

# Captions leave these out where they are there, so naming one is neither right nor wrong.
UNMENTIONED = {"move", "stand", "gesture", "step", "stand up", "t-pose", "guard"}
TRACKED = [15, 16, 18, 20, 17, 19, 21, 1, 4, 7, 2, 5, 8]  # of HumanML3D's joints
JITTER_METRES = 0.02
JOINED_FRAMES = 8 * body.FPS
BANDAI = {
    "walk": "walks",
    "run": "runs",
    "wave-left-hand": "waves the left hand",
    "wave-right-hand": "waves the right hand",
    "wave-both-hands": "waves both hands",
}

Segmenter = Callable[[np.ndarray], list[Phrase]]


class Truth(NamedTuple):
    label: str
    start: int
    end: int


def single_actions(takes: Sequence[cmu.Take]) -> Iterator[tuple[str, cmu.Take]]:
    actions = [action for action in ACTIONS if action.label not in UNMENTIONED]
    for take in takes:
        named = [a for a in actions if any(map(a.is_named, take.captions))]
        # "Walks backwards" names "walk" too.
        labels = {a.label for a in named} - {a.label for a in named if _covers(a, named)}
        if take.split == "test" and len(labels) == 1:
            yield labels.pop().removesuffix(" down"), take


def _covers(action: Action, named: list[Action]) -> bool:
    return any(o.label in action.includes and o.rank > action.rank for o in named)


def joined(
    clips: Sequence[tuple[str, np.ndarray]], count: int, size: int
) -> Iterator[tuple[np.ndarray, list[Truth]]]:
    """Takes of `size` different actions. Each kind of action is drawn equally often."""
    random, kinds = np.random.default_rng(0), defaultdict(list)
    for label, joints in clips:
        start = max(len(joints) - JOINED_FRAMES, 0) // 2
        kinds[label].append(joints[start : start + JOINED_FRAMES])
    for _ in range(count):
        labels = random.choice(sorted(kinds), size, replace=False).tolist()
        pieces = [kinds[label][random.integers(len(kinds[label]))] for label in labels]
        edges = np.cumsum([0, *map(len, pieces)]).tolist()
        yield body.placed(join(pieces)), [*map(Truth, labels, edges, edges[1:])]


def judge(cases: Sequence[tuple[list[Phrase], list[Truth]]]) -> list[str]:
    """The share of actions found, as a mean over kinds; and the share of named ones that are there.

    A segment is at an action's time if its middle lies within that action's clip.
    """
    found, right = defaultdict(list), defaultdict(list)
    for segments, truths in cases:
        named = [s for s in segments if _kind(s) not in UNMENTIONED]
        matches = np.array(
            [
                [_kind(s) == t.label and t.start <= (s.start + s.end) / 2 < t.end for t in truths]
                for s in named
            ]
        ).reshape(len(named), len(truths))
        for truth, is_found in zip(truths, matches.any(axis=0), strict=True):
            found[truth.label].append(is_found)
        for segment, is_right in zip(named, matches.any(axis=1), strict=True):
            right[(segment.confidence or 1) < DOUBTFUL_BELOW].append(is_right)
    shares = [np.mean([*map(np.mean, found.values())]), np.mean(right[False] + right[True])]
    shares += [np.mean(right[is_doubtful]) for is_doubtful in (False, True) if right[True]]
    return [f"{share:.0%}" for share in shares] + [""] * (4 - len(shares))


def _kind(segment: Phrase) -> str:
    """Captions seldom tell sitting down from being seated, so those are one kind here."""
    return re.sub(" (left|right|down)$", "", segment.label or "")


def main_action(segments: list[Phrase]) -> str:
    """The label that lasts longest, with standing and the like only where there is no other."""
    frames: dict[str, float] = defaultdict(float)
    for segment in segments:
        frames[_kind(segment)] += segment.end - segment.start
    return max(frames, key=lambda label: (label not in UNMENTIONED, frames[label]))


def evenly_spaced(segments: list[Phrase]) -> list[Phrase]:
    step = segments[-1].end / len(segments)
    return [Phrase([], k * step, (k + 1) * step, s.label) for k, s in enumerate(segments)]


def robustness(segment: Segmenter, takes: Sequence[tuple[str, cmu.Take]]) -> Iterator[list[str]]:
    random = np.random.default_rng(0)

    def kept(change: Callable[[np.ndarray], np.ndarray], kinds: Sequence[str] = ()) -> str:
        same = []
        for label, take in takes:
            if label in kinds or not kinds:
                recorded = np.load(take.path).astype(float)
                before, after = (
                    main_action(segment(canonical(joints[:, TRACKED], cmu.FPS)))
                    for joints in (recorded, change(recorded))
                )
                same.append(before == after)
        return f"{np.mean(same):.0%} of {len(same)}"

    in_place = kept(lambda joints: joints - joints[:, :1] * [1, 0, 1], ("walk", "run"))
    yield ["Walks and runs that keep their action with the root's travel removed", in_place]
    shaken = kept(lambda joints: joints + random.normal(0, JITTER_METRES, joints.shape))
    yield ["Clips that keep their action under 2 cm of jitter on every axis", shaken]


def other_lab(segment: Segmenter, archive: Path, work: Path) -> Iterator[list[str]]:
    if not (work / "bandai-namco").exists():
        shutil.unpack_archive(archive, work, filter="data")
    for name, words in BANDAI.items():
        right = []
        for path in sorted((work / "bandai-namco").glob(f"dataset-2_{name}_*.bvh")):
            segments = segment(read_motions(path)[0].joints)
            is_said = any(words in " ".join(s.words) for s in segments)
            right.append(is_said and main_action(segments) == name.partition("-")[0])
        yield [
            f'Bandai Namco clips rightly called "{words}"',
            f"{np.mean(right):.0%} of {len(right)}",
        ]


def main() -> None:
    parser = cmu.parser(__doc__)
    parser.add_argument("--bandai", type=Path, help="bandai-namco-bvh.tar.xz")
    arguments = parser.parse_args()
    method = ActionTagger.load(STARTER)

    def segment(joints: np.ndarray) -> list[Phrase]:
        return method.tell([joints])[0].segments

    captioned, titled = (cmu.read_takes(arguments, name) for name in ("cmu-ml", "cmu-titles"))
    takes = list(single_actions(captioned + titled))
    clips = [(label, take.joints()) for label, take in takes]
    alone = [(segment(joints), [Truth(label, 0, len(joints))]) for label, joints in clips]
    threes = [(segment(joints), truths) for joints, truths in joined(clips, 150, 3)]
    walks = [([Phrase([], 0, truth.end, "walk")], [truth]) for _, (truth,) in alone]
    rows = {
        f"{len(clips)} takes of one action, of {len(dict(clips))} kinds": alone,
        'The same, always called "walk"': walks,
        f"{len(threes)} takes joined from three of those": threes,
        "The same labels, evenly spaced": [(evenly_spaced(s), truths) for s, truths in threes],
    }
    header = ["Takes", "Found", "Precision", "of sure segments", "of doubtful segments"]
    print_table(header, ([name, *judge(cases)] for name, cases in rows.items()))
    print()
    checks = [*robustness(segment, takes)]
    checks += other_lab(segment, arguments.bandai, arguments.work) if arguments.bandai else []
    print_table(["Check", "Share"], checks)


if __name__ == "__main__":
    main()
