"""Damaged files give a motion or an InputError. VIDCAP_FUZZ_ROUNDS sets how many of each kind."""

import contextlib
import io
import os
import pickle
import random

import numpy as np
import pytest

from tests.motion.files.exporters import fbx, glb, gltf, joblib_dump, markers, write_c3d
from tests.motion.motions import angles, bvh, stroll
from vidcap.errors import InputError
from vidcap.motion.files.bvh import parse_bvh
from vidcap.motion.files.export import to_bvh
from vidcap.motion.split import write_bvh

ROUNDS = int(os.environ.get("VIDCAP_FUZZ_ROUNDS", "8"))
TEXT = bvh(angles(4))
TAKE = parse_bvh(TEXT)
POSES = {"poses": np.zeros((4, 72), "f4"), "trans": np.ones((4, 3), "f4"), "fps": np.array(30)}


def saved(save, *arrays, **named):
    file = io.BytesIO()
    save(file, *arrays, **named)
    return file.getvalue()


ORIGINALS = {
    "bvh": lambda _: TEXT.encode(),
    "nameless bvh": lambda _: TEXT.replace("Left", "A").replace("Arm", "B").encode(),
    "fbx": lambda _: fbx({"a": TAKE}),
    "glb": lambda _: glb(*gltf({"a": TAKE})),
    "c3d": lambda folder: write_c3d(folder / "a.c3d", markers(TAKE), 30).read_bytes(),
    "npy": lambda _: saved(np.save, stroll()[:4]),
    "npz": lambda _: saved(np.savez, **POSES),
    "pkl": lambda _: pickle.dumps(POSES),
    "joblib": lambda _: joblib_dump({0: POSES}),
}


def damaged(content, dice):
    """Most changes keep the length, and put digits in the place of digits, to get past parsing."""
    content = bytearray(content)
    for _ in range(dice.choice([1, 1, 3, 10])):
        at = dice.randrange(len(content))
        if dice.random() < 0.1:
            del content[at + 1 : at + dice.choice([3, 100, 10**6])]
        else:
            content[at] = dice.choice(
                b"0199-e" if chr(content[at]).isdigit() else b"\0\x7f\xff{} 9"
            )
    return bytes(content)


@pytest.mark.parametrize("kind", ORIGINALS)
def test_damage_gives_a_motion_or_a_refusal(read_all, tmp_path, kind):
    original, dice = ORIGINALS[kind](tmp_path), random.Random(0)
    assert read_all(original)[0].frame_count == 4
    for _ in range(ROUNDS):
        with contextlib.suppress(InputError):
            for motion in read_all(damaged(original, dice)):
                assert np.isfinite(motion.joints).all()
                clip = io.StringIO()
                write_bvh(to_bvh(motion.recording, range(1), motion.fps), clip)
                assert np.isfinite(parse_bvh(clip.getvalue()).values).all()
