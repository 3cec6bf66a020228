"""Reading and aligning a minute of motion with the model loaded, beside that minute."""

from pathlib import Path

import numpy as np

from benchmarks.speed.measure import Row, best_seconds
from vidcap.api.align import Aligner
from vidcap.demo import puppet
from vidcap.demo.motion import EXAMPLE
from vidcap.motion.options import AlignOptions
from vidcap.output.inputs import Source

SECONDS = 60


def run(data: Path, work: Path) -> list[Row]:
    actions, path = [*EXAMPLE] * 5, work / "minute.npy"
    np.save(path, puppet.perform(actions, [SECONDS * puppet.FPS // len(actions)] * len(actions)))
    aligner, results = Aligner(AlignOptions(fps=puppet.FPS)), []
    seconds = best_seconds(lambda: results.extend(aligner.align_files([Source("minute", path)])))
    middles = (np.arange(len(actions)) + 0.5) * SECONDS / len(actions)
    said = [next(s.label for s in results[0].result.segments if s.end > at) for at in middles]
    verbs = [action.split()[0].removesuffix("s") for action in actions]
    right = sum(verb in (label or "") for verb, label in zip(verbs, said, strict=True))
    check = f"{right} of {len(actions)} actions right"
    return [Row("`align`, a minute of motion", "the motion's length", seconds, SECONDS, 200, check)]
