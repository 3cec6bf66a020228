"""The default captioner with its real weights, and when grounding is on."""

import numpy as np
import pytest
from torch.testing import assert_close

import vidcap
from vidcap.api.describers import is_grounded
from vidcap.video.grounding.vocabulary import load_vectors
from vidcap.video.options import Options


def test_the_default_model_says_what_real_videos_show(hub, real_data):
    captioner = vidcap.Captioner(device="cpu")
    grounding = hub(captioner.load).grounding
    videos = real_data / "msvd-clips/5YJaS2Eswg0_22_26.avi", real_data / "videos/screen.mp4"
    girl, screen, blank = captioner.stream([*videos, np.zeros((3, 48, 64, 3), np.uint8)])
    # From one frame alone, SmolVLM takes the girl for a woman who runs.
    assert "girl" in girl.caption and "jumping rope" in girl.caption
    assert "jumping rope" in girl.tags and girl.confidence > 0.4
    assert "terminal" in screen.caption and screen.tags == ("terminal",) and not screen.doubtful
    assert (blank.caption, blank.tags) == ("A blank black screen.", ("blank",))

    fresh = grounding.texts.embed(grounding.vocabulary.texts()[::150])
    agreement = (fresh * load_vectors()[0][::150]).sum(1)
    assert_close(agreement, agreement.new_ones(len(fresh)), atol=0.02, rtol=0)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, True),
        ({"model": "HuggingFaceTB/SmolVLM2-500M-Video-Instruct", "detail": True}, True),
        ({"ground": False}, False),
        ({"prompt": "How many?"}, False),
        ({"model": "./folder"}, False),
        ({"server": "http://localhost/v1"}, False),
        ({"server": "http://localhost/v1", "ground": True}, True),
    ],
)
def test_when_grounding_is_on(options, expected):
    assert is_grounded(Options(**options)) == expected
