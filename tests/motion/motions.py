"""Small motion files, written the way that exporters write them."""

from itertools import permutations

import numpy as np

from vidcap.demo import puppet

ORDERS = ["".join(order) for order in permutations("XYZ")]

# name, parent, offset in centimetres
RIG = [
    ("Hips", None, (0, 92, 0)),
    ("Spine", 0, (0, 25, 0)),
    ("Head", 1, (0, 40, 0)),
    *(
        joint
        for side, sign, at in (("Left", 1, 3), ("Right", -1, 10))
        for joint in (
            (f"{side}Shoulder", 1, (4 * sign, 22, 0)),
            (f"{side}Arm", at, (13 * sign, 0, 0)),
            (f"{side}ForeArm", at + 1, (27 * sign, 0, 0)),
            (f"{side}Hand", at + 2, (25 * sign, 0, 0)),
            (f"{side}UpLeg", 0, (9 * sign, -3, 0)),
            (f"{side}Leg", at + 4, (0, -41, 0)),
            (f"{side}Foot", at + 5, (0, -41, 0)),
        )
    ),
]
TRACKED_NAMES = [
    "Head",
    *(side + part for side in ("Left", "Right") for part in ("Arm", "ForeArm", "Hand")),
    *(side + part for side in ("Left", "Right") for part in ("UpLeg", "Leg", "Foot")),
]
SMPL_TRACKED = [15, 16, 18, 20, 17, 19, 21, 1, 4, 7, 2, 5, 8]


def tracked(take):
    """The canonical joints of a take of RIG: (frames, 13, 3)."""
    return take.positions(map(take.names.index, TRACKED_NAMES))


def as_kit(joints):
    """KIT-ML's order and its left-handed axes, in which the joints called left lie at -X."""
    kit = np.zeros((len(joints), 21, 3))
    kit[:, [4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 16, 17, 18]] = joints[:, SMPL_TRACKED] * [-1, 1, 1]
    return kit


def stroll():
    """Six seconds at 20 fps, (120, 22, 3)."""
    return puppet.perform(["turns left", "waves the right hand"], [60, 60])


def angles(frames, seed=0):
    """Smooth degrees (frames, joints, 3) about X, Y and Z, with the knees bent as a person's."""
    random = np.random.default_rng(seed)
    phase = random.uniform(0, 6, (len(RIG), 3))
    degrees = 15 * np.sin(np.arange(frames)[:, None, None] / 8 + phase)
    degrees[:, [8, 15], 0] += 30
    return degrees


def bvh(degrees, *, order="ZXY", six_channels=False, frame_time="0.033333", rig=RIG):
    """The text of a BVH file whose root moves 3 cm along Z a frame."""

    def block(index):
        name, parent, offset = rig[index]
        moves = ["Xposition", "Yposition", "Zposition"] if six_channels or parent is None else []
        channels = [*moves, *(f"{axis}rotation" for axis in order)]
        children = [line for i, joint in enumerate(rig) if joint[1] == index for line in block(i)]
        return [
            f"{'ROOT' if parent is None else 'JOINT'} {name}",
            "{",
            "\tOFFSET {} {} {}".format(*offset),
            f"\tCHANNELS {len(channels)} {' '.join(channels)}",
            *(f"\t{line}" for line in children or ["End Site", "{", "\tOFFSET 0 5 0", "}"]),
            "}",
        ]

    def depth_first(index):
        return [index, *(k for i, j in enumerate(rig) if j[1] == index for k in depth_first(i))]

    lines = [
        "HIERARCHY",
        *block(0),
        "MOTION",
        f"Frames: {len(degrees)}",
        f"Frame Time: {frame_time}",
    ]
    for frame, pose in enumerate(degrees):
        values = []
        for index in depth_first(0):
            if index == 0:
                values += [0, 92, 3 * frame]
            elif six_channels:
                values += rig[index][2]
            values += [pose[index]["XYZ".index(axis)] for axis in order]
        lines.append(" ".join(f"{value:.5f}" for value in values))
    return "\n".join(lines) + "\n"


def world_positions(degrees, order):
    """Where RIG's joints are, by plain matrix products: (frames, joints, 3)."""

    def rotation(axis, angle):
        c, s = np.cos(np.radians(angle)), np.sin(np.radians(angle))
        return {
            "X": [[1, 0, 0], [0, c, -s], [0, s, c]],
            "Y": [[c, 0, s], [0, 1, 0], [-s, 0, c]],
            "Z": [[c, -s, 0], [s, c, 0], [0, 0, 1]],
        }[axis]

    positions = np.zeros((len(degrees), len(RIG), 3))
    for frame, pose in enumerate(degrees):
        turns = {None: np.eye(3)}
        for index, (_, parent, offset) in enumerate(RIG):
            origin = [0, 0, 3 * frame] if parent is None else positions[frame, parent]
            positions[frame, index] = origin + turns[parent] @ offset
            own = [rotation(axis, pose[index]["XYZ".index(axis)]) for axis in order]
            turns[index] = np.linalg.multi_dot([turns[parent], *own])
    return positions
