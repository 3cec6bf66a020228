"""The taught scorer, on clips where the useful frames are known."""

from pathlib import Path

import numpy as np
import torch

from vidcap.corpus.dataset import Clip
from vidcap.methods.common.method import Inputs
from vidcap.methods.mams.routes import lottery
from vidcap.methods.mams.teacher import TaughtScorer


def test_it_prefers_true_frames_to_blank_repeated_and_unrelated_ones():
    random = np.random.default_rng(0)
    topics, blank = random.normal(size=(20, 48)), random.normal(size=48)
    clips, features, sources = [], {}, {}
    for number in range(240):
        name, (topic, *others) = str(number), random.choice(20, 3, replace=False)
        shown = topics[[topic] * 3 + others] + 0.5 * random.normal(size=(5, 48))
        sources[name] = random.permutation([0, 1, 2, 0, 0, 3, 4, 5])
        features[name] = np.vstack([shown, blank])[sources[name], None].astype(np.float16)
        split = "train" if number < 200 else "test"
        clips.append(Clip(name, Path(name), (f"a thing{topic} moves",), split))
    inputs = Inputs(clips, lambda clip: features[clip.id], {})

    scorer = TaughtScorer.fit(inputs)
    right = [
        set(sources[clip.id][np.argsort(-scorer(features[clip.id]))[:3]]) == {0, 1, 2}
        for clip in inputs.split("test")
    ]
    assert np.mean(right) > 0.9  # by chance, 0.05


def test_the_even_control_spreads_its_frames():
    priorities = lottery("even", 12, (4,), np.random.default_rng(0))[1:]
    assert sorted(np.argsort(-priorities)[:4]) == [1, 4, 7, 10]


def test_the_first_frames_show_every_shot_that_matters():
    shots = [0, 0, 0, 0, 1, 1, 1, 2, 2, 2, 2, 2]
    features = np.eye(3, dtype=np.float16)[shots][:, None]
    log_f = np.log(np.array([0.15, 0.12, 0.001])[shots])
    order = TaughtScorer(torch.zeros(3), None).covering_order(features, log_f)
    assert [shots[frame] for frame in order[:3]] == [0, 1, 2]
    assert sorted(order) == list(range(len(shots)))
