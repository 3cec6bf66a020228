"""Tagging a file's takes for search."""

from collections.abc import Mapping

import numpy as np

from vidcap.motion import words
from vidcap.motion.align import in_view
from vidcap.motion.body import FPS
from vidcap.motion.claims import FACTS
from vidcap.motion.facts import facts
from vidcap.motion.files import Motion
from vidcap.motion.measures import Measures
from vidcap.motion.search import TakeIndex, segment_type
from vidcap.motion.tagger import ActionTagger

_RESTING_WEIGHT = 0.1


def indexed(tagger: ActionTagger, file: tuple[str, str], takes: Mapping[int, Motion]) -> TakeIndex:
    rows, texts = [], list[str]()
    for number, whole in takes.items():
        motion, first_frame = in_view(whole)
        (chances, states), body = tagger.tag(motion.joints), Measures(motion.joints)
        stretches = tagger.stretches(chances)
        for clause in words.narrate(tagger.actions, stretches, body):
            stretch, label = clause.stretch, tagger.actions[clause.stretch.action].label
            part, true = (
                slice(stretch.start, stretch.end),
                facts(body, label, stretch.start, stretch.end),
            )
            times = np.minimum(np.array([part.start, part.stop]) / FPS, motion.duration)
            weight = (
                len(stretch) / len(chances) * (_RESTING_WEIGHT if label in words.AT_REST else 1)
            )
            shown = [fact in true for fact in FACTS], chances[part].mean(0), states[part].mean(0)
            rows.append(
                (0, number, *(times + first_frame / motion.fps), weight, len(texts), *shown)
            )
            texts.append(" ".join(clause.words[clause.lead :]))
    kind = segment_type(len(tagger.actions), tagger.shape.width)
    return TakeIndex([file], texts, np.array(rows, kind))
