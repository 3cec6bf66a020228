"""The puppet's motions on the canonical skeleton."""

from vidcap.demo import puppet
from vidcap.motion.files.canonical import canonical

TRACKED = [15, 16, 18, 20, 17, 19, 21, 1, 4, 7, 2, 5, 8]  # of HumanML3D's joints


def performed(actions):
    """`actions` gives each action's frames, at the puppet's 20 a second."""
    joints = puppet.perform([*actions], [*actions.values()])
    return canonical(joints[:, TRACKED].astype(float), puppet.FPS)
