"""The starter on labs that it never saw: python -m benchmarks.motion.other_labs CMU

It reads the archives in CMU/../other-labs. With --tune, it scores the performers on whom settings
are chosen, and otherwise all the others, and the game takes that were held out.
"""

import argparse
import csv
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from benchmarks.markdown import print_table
from benchmarks.motion import cmu, starter
from vidcap.api.search_motion import search_takes
from vidcap.errors import InputError
from vidcap.motion.actions import STARTER
from vidcap.motion.files import read_motions
from vidcap.motion.story import DOUBTFUL_BELOW, Story
from vidcap.motion.tagger import ActionTagger
from vidcap.motion.words import AT_REST
from vidcap.output.inputs import Source

TUNE = {"bd", "bk", "s1", "s2", "s3", "s4"}
# The labels that name each action of these sets. The other actions have none.
HDM05 = {
    "depositFloorR": {"pick up"},
    "grabHighR": {"raise arms"},
    "hopBothLegs1hops": {"jump"},
    "jogLeftCircle4StepsRstart": {"run"},
    "kickLFront1Reps": {"kick"},
    "lieDownFloor": {"lie down", "lie"},
    "sneak2StepsLStart": {"walk"},
    "squat1Reps": {"squat"},
    "throwBasketball": {"throw"},
}
UTD_MHAD = {
    "baseball swing": {"swing"},
    "basketball shoot": {"throw"},
    "boxing": {"punch"},
    "catch": {"catch"},
    "clap": {"clap"},
    "jog in place": {"run"},
    "lunge": {"lunge"},
    "pick up and throw": {"pick up", "throw"},
    "push": {"push"},
    "sit to stand": {"stand up"},
    "squat": {"squat"},
    "stand to sit": {"sit down"},
    "tennis swing": {"swing"},
    "throw": {"throw"},
    "walk in place": {"walk"},
    "wave": {"wave"},
}
ALSO = {"flinch": {"stumble"}, "gesture": {"stand"}}  # of the game takes
# Three for each of HDM05's actions, model-written from its name.
QUERIES = {
    "depositFloorR": "puts something on the floor|someone sets an object down|picks something up",
    "elbowToKnee1RepsLelbowStart": "elbow to knee|touches a knee with an elbow|lifts the knees",
    "grabHighR": "grabs something high up|reaches for a high shelf|raises the right arm",
    "hopBothLegs1hops": "hops on both legs|someone jumps|a small hop",
    "jogLeftCircle4StepsRstart": "jogs in a circle|someone runs|jogging to the left",
    "kickLFront1Reps": "a front kick|someone kicks with the left leg|kicking",
    "lieDownFloor": "lies down on the floor|someone lying on the ground|gets down and lies flat",
    "rotateArmsBothBackward1Reps": "rotates both arms backwards|arm circles|windmills the arms",
    "sneak2StepsLStart": "someone sneaks|creeps forward|tiptoeing",
    "squat1Reps": "does a squat|someone crouches down|a deep knee bend",
    "throwBasketball": "throws a basketball|shoots a ball|someone throws something",
}


class Case(NamedTuple):
    action: str
    labels: set[str]
    story: Story

    def is_named(self, least: float = DOUBTFUL_BELOW) -> bool:
        return any(p.label in self.labels and p.confidence >= least for p in self.story.caption)


def takes_of(arguments: argparse.Namespace, name: str) -> Iterator[tuple[str, Source]]:
    folder = cmu.unpacked(arguments, f"../other-labs/{name}")
    for row in csv.DictReader((folder / "labels.csv").read_text("utf-8").splitlines()):
        if (row["performer"] in TUNE) == arguments.tune:
            yield row["action"], Source(row["file_name"], folder / row["file_name"])


def told(tagger: ActionTagger, source: Source, layout: str | None) -> Story:
    try:
        return tagger.tell([read_motions(source.path, layout=layout)[0].joints])[0]
    except InputError as error:
        print(f"Counted as not named: {error}")
        return Story([], [], confidence=0)


def naming(name: str, cases: list[Case]) -> list[str]:
    commonest = Counter(label for case in cases for label in case.labels).most_common(1)[0][1]
    said = [sum(p.label not in AT_REST for p in case.story.caption) for case in cases]
    shares = np.mean([(case.is_named(), case.is_named(0)) for case in cases], axis=0)
    percents = [f"{share:.0%}" for share in (*shares, commonest / len(cases))]
    return [f"{name}, {len(cases)} takes", *percents, f"{np.mean(said):.1f}"]


def calibration(cases: list[Case]) -> Iterator[list[str]]:
    for low, high in (0, 0.5), (0.5, 0.75), (0.75, 1):
        own = [case.is_named(0) for case in cases if low < case.story.confidence <= high]
        yield [f"{low} to {high}", f"{np.mean(own):.0%} of {len(own)}"]


def finding(arguments: argparse.Namespace) -> Iterator[list[str]]:
    takes = list(takes_of(arguments, "hdm05"))
    actions, sources = {s.id: action for action, s in takes}, [source for _, source in takes]

    def finds(query: str, action: str) -> bool:
        matches, _ = search_takes(query, sources, top=1, cache=arguments.work / "search")
        return bool(matches) and actions[matches[0].id] == action

    by_words = {q: finds(q, action) for action, own in QUERIES.items() for q in own.split("|")}
    missed = "; ".join(query for query, is_found in by_words.items() if not is_found)
    yield [f"{len(by_words)} queries in words", f"{np.mean([*by_words.values()]):.0%}", missed]
    by_take = [finds(str(source.path), action) for action, source in takes[::3]]
    yield [f"{len(by_take)} takes as queries", f"{np.mean(by_take):.0%}", ""]


def main() -> None:
    parser = cmu.parser(__doc__)
    parser.add_argument("--tune", action="store_true")
    arguments, tagger = parser.parse_args(), ActionTagger.load(STARTER)
    sets = {}
    for name, labels, layout in ("hdm05", HDM05, None), ("utd-mhad", UTD_MHAD, "kinect"):
        sets[name] = [
            Case(action, labels[action], told(tagger, source, layout))
            for action, source in takes_of(arguments, name)
            if action in labels
        ]
    if not arguments.tune:
        sets["games"] = [
            Case(name, {label, *ALSO.get(label, ())}, *tagger.tell([joints]))
            for name, label, joints in starter.game_takes(arguments, "test")
        ]
    header = ["Takes", "Named", 'Also with "perhaps"', "One label for all", "Actions a caption"]
    print_table(header, map(naming, sets, sets.values()))
    every = [case for cases in sets.values() for case in cases]
    print()
    print_table(["The caption's confidence", "Named"], calibration(every))
    print()
    rows = []
    for action in dict.fromkeys(case.action for case in every):
        own = [case for case in every if case.action == action]
        usual = Counter(case.story.text for case in own).most_common(1)[0][0]
        rows.append([action, f"{sum(case.is_named() for case in own)} of {len(own)}", usual])
    print_table(["Action", "Named", "The commonest caption"], rows)
    print()
    print_table(["Search in HDM05", "The first result is right", "Missed"], finding(arguments))


if __name__ == "__main__":
    main()
