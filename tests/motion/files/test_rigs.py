# ruff: noqa: E501
import re

import numpy as np
import pytest

from tests.motion.files.exporters import glb, gltf
from tests.motion.motions import RIG, TRACKED_NAMES, angles, bvh, tracked
from vidcap.errors import InputError
from vidcap.motion.body import TRACKED
from vidcap.motion.files import JointMap, read_motions
from vidcap.motion.files.bvh import parse_bvh
from vidcap.motion.files.names import find_by_name

DEGREES = angles(24)
LIMBS = tracked(parse_bvh(bvh(DEGREES)))[:, 1:]
NAMINGS = {
    "Mixamo": "x:{side}Shoulder x:{side}Arm x:{side}ForeArm x:{side}Hand x:{side}UpLeg x:{side}Leg x:{side}Foot",
    "3ds Max": "{side}Collar {side}Shoulder {side}Elbow {side}Wrist {side}Hip {side}Knee {side}Ankle",
    "Poser": "{s}Collar {s}Shldr {s}ForeArm {s}Hand {s}Thigh {s}Shin {s}Foot",
    "CMU": "{s}clavicle {s}humerus {s}radius {s}wrist {s}femur {s}tibia {s}foot",
    "Bandai": "Shoulder_{S} UpperArm_{S} LowerArm_{S} Hand_{S} UpperLeg_{S} LowerLeg_{S} Foot_{S}",
    "Kinect": "Hand{side} Shoulder{side} Elbow{side} Wrist{side} Hip{side} Knee{side} Ankle{side}",
    "Unreal": "ik_hand_{s} upperarm_{s} lowerarm_{s} hand_{s} thigh_{s} calf_{s} foot_{s} upperarm_twist_01_{s}",
    "Rigify": "DEF-shoulder.{S} DEF-upper_arm.{S} DEF-forearm.{S} DEF-hand.{S} DEF-thigh.{S} DEF-shin.{S} DEF-foot.{S} DEF-shin.{S}.001 hand_ik.{S}",
    "MakeHuman": "shoulder01.{S} upperarm01.{S} lowerarm01.{S} wrist.{S} upperleg01.{S} lowerleg01.{S} foot.{S} upperarm02.{S}",
    "old MakeHuman": "Shoulder_{S} UpArm_{S} LoArm_{S} Hand_{S} UpLeg_{S} LoLeg_{S} Foot_{S} Hip_{S}",
    "Character Creator": "CC_Base_{S}_Clavicle CC_Base_{S}_Upperarm CC_Base_{S}_Forearm CC_Base_{S}_Hand CC_Base_{S}_Thigh CC_Base_{S}_Calf CC_Base_{S}_Foot CC_Base_{S}_ElbowShareBone CC_Base_{S}_KneeShareBone",
    "VRoid": "J_Bip_{S}_Shoulder J_Bip_{S}_UpperArm J_Bip_{S}_LowerArm J_Bip_{S}_Hand J_Bip_{S}_UpperLeg J_Bip_{S}_LowerLeg J_Bip_{S}_Foot",
    "CAT": "CATRig{S}ArmCollarbone CATRig{S}Arm1 CATRig{S}Arm2 CATRig{S}ArmPalm CATRig{S}Leg1 CATRig{S}Leg2 CATRig{S}LegAnkle CATRig{S}ArmDigit21",
    "CAT in pieces": "CATRig{S}ArmCollarbone_1 CATRig{S}Arm11_02 CATRig{S}Arm21_04 CATRig{S}ArmPalm_06 CATRig{S}Leg1_07 CATRig{S}Leg2_08 CATRig{S}LegAnkle_09 CATRig{S}Arm12_03 CATRig{S}Arm22_05",
    "Sketchfab": "{side}Shoulder_08 {side}Arm_09 {side}ForeArm_010 {side}Hand_011 {side}UpLeg_055 {side}Leg_056 {side}Foot_057",
}  # fmt: skip


def nameless(text):
    numbers = iter(range(10_000))
    return re.sub(r"(ROOT|JOINT) .*", lambda match: f"{match[1]} b{next(numbers)}", text)


def extended(*joints, rig=RIG):
    """The rig with more joints (name, parent's name, offset), which do not turn."""
    rig = list(rig)
    for name, parent, offset in joints:
        rig.append((name, [joint[0] for joint in rig].index(parent), offset))
    return rig


def with_twist_bones():
    """Each bone of each limb is cut in two."""
    rig = list(RIG)
    for index, (name, parent, offset) in enumerate(RIG):
        if name.endswith(("ForeArm", "Hand", "tLeg", "Foot")):
            half = tuple(np.divide(offset, 2))
            rig[index] = name, len(rig), half
            rig.append((f"{name}Twist", parent, half))
    return rig


def text_of(rig, degrees=DEGREES):
    return bvh(np.pad(degrees, ((0, 0), (0, len(rig) - len(RIG)), (0, 0))), rig=rig)


EXTRAS = [
    *[(f"Tail{n}", f"Tail{n - 1}" if n else "Hips", (0, -8, -20)) for n in range(4)],
    ("Sword", "RightHand", (0, 0, 12)),
    ("IkRoot", "Hips", (0, -92, 0)),
    *(
        joint
        for side, x in (("Left", 1), ("Right", -1))
        for joint in (
            (f"{side}Toe", f"{side}Foot", (0, -6, 14)),
            (f"{side}Finger", f"{side}Hand", (9 * x, 0, 0)),
            (f"{side}Tip", f"{side}Finger", (4 * x, 0, 0)),
            (f"{side}Thumb", f"{side}Hand", (3 * x, 0, 3)),
            (f"{side}Roll", f"{side}Arm", (13 * x, 0, 0)),
            (f"{side}Target", "IkRoot", (9 * x, 8, 0)),
            (f"{side}Hair0", "Head", (8 * x, 10, -8)),
            *[(f"{side}Hair{n + 1}", f"{side}Hair{n}", (0, -12, 0)) for n in range(6)],
        )
    ),
]


@pytest.mark.parametrize("naming", NAMINGS)
def test_rigs_are_known_by_their_names(naming):
    left, right = (
        NAMINGS[naming].format(side=side, S=side[0], s=side[0].lower()).split()
        for side in ("Left", "Right")
    )
    names = ["Head", *left, *right]
    found = find_by_name(dict(enumerate(names)), [None] * len(names))
    expected = ["Head", *left[1:4], *right[1:4], *left[4:7], *right[4:7]]
    assert [names[found[joint]] for joint in TRACKED] == expected


@pytest.mark.parametrize(
    "rig",
    [RIG, with_twist_bones(), extended(*EXTRAS), extended(*EXTRAS, rig=with_twist_bones())],
    ids=["plain", "twist bones", "tail, hair, fingers and targets", "all of those"],
)
def test_without_names_the_limbs_are_found_by_structure(read_all, rig):
    (motion,) = read_all(nameless(text_of(rig)))
    np.testing.assert_allclose(motion.recording.joints[:, 1:], LIMBS, atol=1e-3)
    assert "by the rig's structure: head = b" in motion.recording.choice


@pytest.mark.parametrize("toes", [14, -14])
def test_with_straight_knees_the_toes_tell_left_from_right(read_all, toes):
    rig = extended(*[(f"{side}Toe", f"{side}Foot", (0, -6, toes)) for side in ("Left", "Right")])
    left_wrist = read_all(nameless(text_of(rig, 0 * DEGREES)))[0].recording.joints[0, 3]
    assert np.sign(left_wrist[0]) == np.sign(toes)


def test_a_collarbone_called_shoulder_is_not_taken_for_an_arm_of_unknown_name(read_all):
    (motion,) = read_all(bvh(DEGREES).replace("tArm", "tBicep"))
    assert "left_shoulder = LeftBicep" in motion.recording.choice


def test_pole_targets_are_not_taken_for_knees(read_all):
    poles = extended(("Knee.L", "Hips", (9, -44, 40)), ("Knee.R", "Hips", (-9, -44, 40)))
    (motion,) = read_all(text_of(poles))
    np.testing.assert_allclose(motion.recording.joints[:, 1:], LIMBS, atol=1e-3)


def test_someone_who_lies_throughout_is_not_stood_up(read_all):
    lying = 0.2 * DEGREES
    lying[:, 0] = [-90, 0, 0]
    (motion,) = read_all(bvh(lying).replace(" 92.00000 ", " 12.00000 "))
    assert motion.joints[:, 1, 1].max() < 0.4


def test_a_rig_without_a_head_takes_the_nearest_joint_or_the_line_of_its_trunk(read_all):
    assert "head = Neck" in read_all(bvh(DEGREES).replace("Head", "Neck"))[0].recording.choice
    stump = [*RIG[:2], ("Stump", 1, (0, 5, 0)), *RIG[3:]]
    (motion,) = read_all(bvh(DEGREES, rig=stump))
    pelvis, neck, head = motion.joints[0, :3]
    np.testing.assert_allclose((head - neck) / 0.17, (neck - pelvis) / 0.5, atol=1e-4)


@pytest.mark.parametrize("pose", [DEGREES, 0 * DEGREES], ids=["moving", "in a T-pose"])
def test_a_cartoon_with_short_legs_is_a_person(read_all, pose):
    rig = [(n, p, (0, -14, 0) if n.endswith(("tLeg", "Foot")) else o) for n, p, o in RIG]
    cartoon, person = (read_all(bvh(pose, rig=either))[0].joints for either in (rig, RIG))
    np.testing.assert_allclose(cartoon - cartoon[:, :1], person - person[:, :1], atol=1e-4)


def test_a_rig_with_no_limbs_is_refused(read_all):
    snake = [(f"Bone{n}", n - 1 if n else None, (0, 0, 9)) for n in range(len(RIG))]
    with pytest.raises(InputError, match=r"found no arms and legs .*--joint-map"):
        read_all(bvh(DEGREES, rig=snake))


CARTOON = [(n, p, (0, -14, 0) if n.endswith(("tLeg", "Foot")) else o) for n, p, o in RIG]


def limb_pair(name, parent, root, bones):
    """Two mirrored chains of three joints."""
    return [
        (f"{side}{name}{n}", f"{side}{name}{n - 1}" if n else parent, (sign * x, y, z))
        for side, sign in (("Left", 1), ("Right", -1))
        for n, (x, y, z) in enumerate([root, *bones])
    ]


@pytest.mark.parametrize("hidden", [False, True], ids=["named", "limbs without names"])
def test_all_takes_of_a_rig_share_its_joints_and_none_is_a_control(read_all, hidden):
    rig = extended(*limb_pair("IK", "Hips", (9, -3, 30), [(0, -30, 0), (0, -25, 9)]), rig=CARTOON)
    crawl = 0.2 * DEGREES
    crawl[:, 0, 0], crawl[:, [7, 14], 0], crawl[:, [4, 11], 1] = 90, -90, [-90, 90]
    texts = [text_of(rig, degrees) for degrees in (DEGREES, crawl)]
    if hidden:
        texts = [text.replace("Arm", "Aa").replace("Leg", "Bb") for text in texts]
    takes = dict(zip(("walk", "crawl"), map(parse_bvh, texts), strict=True))
    walk, crawl = read_all(glb(*gltf(takes)))
    assert walk.recording.choice == crawl.recording.choice
    assert "IK" not in walk.recording.choice
    assert f"left_knee = Left{'Bb' if hidden else 'Leg'}," in walk.recording.choice


def test_a_whole_joint_map_is_final(read_all):
    stilts = [(n, p, (0, -400, 0) if n.endswith("Foot") else o) for n, p, o in RIG]
    text = bvh(DEGREES, rig=stilts)
    with pytest.raises(InputError, match="not a person's skeleton"):
        read_all(text)
    (motion,) = read_all(text, joint_map=JointMap(dict(zip(TRACKED, TRACKED_NAMES, strict=True))))
    np.testing.assert_allclose(motion.recording.joints, tracked(parse_bvh(text)))


@pytest.mark.parametrize("rename", [str, nameless])
def test_a_creature_on_six_legs_is_refused(read_all, rename):
    legs = [(0, -40, 0), (0, -40, 0)]
    more = limb_pair("MidLeg", "Hips", (9, -3, -40), legs)
    more += limb_pair("HindLeg", "Hips", (9, -3, -80), legs)
    with pytest.raises(InputError, match=r"on (six|four) legs"):
        read_all(rename(text_of(extended(*more))))


def test_a_long_coat_is_no_pair_of_legs(read_all):
    cloth = [(0, -40, 0), (0, -40, 0)]
    more = [limb_pair(f"Coat{n}", "Hips", (9, -3, z), cloth) for n, z in (("A", 25), ("B", -25))]
    (motion,) = read_all(text_of(extended(*more[0], *more[1])))
    np.testing.assert_allclose(motion.recording.joints[:, 1:], LIMBS, atol=1e-3)


def test_real_rigs_give_the_same_limbs_without_their_names(real_data, read_all):
    paths = sorted((real_data / "motion/other-rigs").glob("*.bvh"))
    assert len(paths) == 8
    for path in paths:
        if path.stem == "elephant":
            for text in (path.read_text(), nameless(path.read_text())):
                with pytest.raises(InputError, match=r"on four legs|no arms and legs"):
                    read_all(text)
            continue
        named, shaped = read_motions(path)[0], read_all(nameless(path.read_text()))[0]
        limbs = named.recording.joints[:, 1:]
        np.testing.assert_allclose(
            shaped.recording.joints[:, 1:], limbs, atol=1e-3 * np.ptp(limbs[0]), err_msg=path.name
        )
