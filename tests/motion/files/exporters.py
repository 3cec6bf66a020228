"""A parsed BVH take written again as FBX, glTF and C3D, with the habits of real exporters."""

import base64
import io
import json
import pickle
import struct

import numpy as np

from vidcap.motion.rotations import axis_angle_to_matrix

_FBX_TICKS = 46186158000  # in a second
Z_UP = np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]])  # from Y up


def _oriented(take, root_turn):
    """Each joint's local rotations (frames, 3, 3), translations, and rest rotation and translation.

    Every bone gets axes of its own, as in a real rig, which leaves the positions as they are.
    """
    axes = axis_angle_to_matrix(np.random.default_rng(0).normal(size=(len(take.names), 3)))
    for joint, parent in enumerate(take.parents):
        above = root_turn if parent is None else axes[parent].T
        local, rest = take.local(joint, np.arange(take.frame_count)), take.local(joint, None)[0]
        turns, moves = above @ local[:, :3, :3] @ axes[joint], local[:, :3, 3] @ above.T
        yield turns, moves, above @ axes[joint], above @ rest[:3, 3]


def _xyz_degrees(m):
    x, z = np.arctan2(m[..., 2, 1], m[..., 2, 2]), np.arctan2(m[..., 1, 0], m[..., 0, 0])
    return np.degrees(np.stack([x, -np.arcsin(m[..., 2, 0].clip(-1, 1)), z], axis=-1))


def _quaternions(m):
    """The eigenvector method, which has no special cases."""
    (a, b, c), (d, e, f), (g, h, i) = np.moveaxis(m, (-2, -1), (0, 1))
    rows = [
        [a - e - i, d + b, g + c, h - f],
        [d + b, e - a - i, h + f, c - g],
        [g + c, h + f, i - a - e, d - b],
        [h - f, c - g, d - b, a + e + i],
    ]
    return np.linalg.eigh(np.moveaxis(np.array(rows), (0, 1), (-2, -1)))[1][..., -1]


def fbx(takes, *, prefixes=("",), z_up=False, kind="LimbNode", root_scale=1, inherit=1):
    """Text FBX 7.4 with pre-rotations. `takes` maps names to takes of one rig, or to None.

    Each prefix gives one character, 200 units beside the last.
    """
    rig = next(take for take in takes.values() if take)
    root_turn = Z_UP if z_up else np.eye(3)
    objects, links, ids = [], [], iter(range(1000, 10**6))

    def add(kind, name, subtype, body="", parent=None, to=""):
        number = next(ids)
        objects.append(f'{kind}: {number}, "{name}", "{subtype}" {{\n{body}\n}}')
        if parent is not None:
            link(number, parent, to)
        return number

    def link(child, parent, to=""):
        links.append(f'C: "OP",{child},{parent}, "{to}"' if to else f'C: "OO",{child},{parent}')

    def listed(values):
        return ",".join(map(str, values))

    def properties(**values):
        rows = [
            f'P: "{name.replace("_", " ")}", "{"Vector3D" if np.ndim(value) else "KTime"}", "", "",'
            + listed(np.atleast_1d(value))
            for name, value in values.items()
        ]
        return "Properties70: {\n" + "\n".join(rows) + "\n}"

    characters = []
    for number, prefix in enumerate(prefixes):
        place = properties(Lcl_Translation=[200 * number, 0, 0], Lcl_Scaling=[root_scale] * 3)
        models = {None: add("Model", f"Model::{prefix}Armature", "Null", place, 0)}
        for joint, (_, _, turn, move) in enumerate(_oriented(rig, root_turn)):
            body = properties(
                RotationActive=1,
                InheritType=inherit if joint else 1,
                PreRotation=_xyz_degrees(turn),
                Lcl_Translation=move,
            )
            name = f"Model::{prefix}{rig.names[joint]}"
            models[joint] = add("Model", name, kind, body, models[rig.parents[joint]])
            add("NodeAttribute", "NodeAttribute::", kind, "", models[joint])
        characters.append(models)

    for name, take in takes.items():
        times = 1 + np.arange(take.frame_count if take else 2) / rig.fps  # not from zero
        ticks = np.round(times * _FBX_TICKS).astype(int)
        span = properties(LocalStart=ticks[0], LocalStop=ticks[-1])
        stack = add("AnimationStack", f"AnimStack::{name}", "", span)
        layer = add("AnimationLayer", "AnimLayer::Base", "", "", stack)
        for models in characters if take else ():
            for joint, (turns, moves, rest, _) in enumerate(_oriented(take, root_turn)):
                channels = {"Rotation": _xyz_degrees(rest.T @ turns), "Translation": moves}
                for channel, values in [*channels.items()][: 1 if joint else 2]:
                    node = add("AnimationCurveNode", "AnimCurveNode::", "", "", layer)
                    link(node, models[joint], f"Lcl {channel}")
                    for axis, keys in zip("XYZ", values.T.round(5), strict=True):
                        body = (
                            f"KeyTime: *{len(keys)} {{ a: {listed(ticks)} }}\n"
                            f"KeyValueFloat: *{len(keys)} {{ a: {listed(keys)} }}\n"
                            "KeyAttrFlags: *1 { a: 260 }\nKeyAttrDataFloat: *4 { a: 0,0,0,0 }\n"
                            f"KeyAttrRefCount: *1 {{ a: {len(keys)} }}"
                        )
                        add("AnimationCurve", "AnimCurve::", "", body, node, f"d|{axis}")

    settings = properties(
        UpAxis=2 if z_up else 1,
        FrontAxis=1 if z_up else 2,
        FrontAxisSign=-1 if z_up else 1,
        CoordAxis=0,
        TimeMode=14,
        CustomFrameRate=rig.fps,
    )
    sections = {
        "FBXHeaderExtension": "FBXVersion: 7400",
        "GlobalSettings": settings,
        "Objects": "\n".join(objects),
        "Connections": "\n".join(links),
    }
    body = "".join(f"{name}: {{\n{text}\n}}\n" for name, text in sections.items())
    return f"; FBX 7.4.0 project file\n{body}".encode()


def gltf(takes, *, skinned=True, interpolation="LINEAR", short_rotations=False, first=0):
    """A glTF document and its buffer, in metres, with children listed before their parents."""
    rig, blob, views, accessors = next(iter(takes.values())), bytearray(), [], []
    last = len(rig.names) - 1

    def store(values, is_short=False):
        data = np.round(values * 32767).astype("<i2") if is_short else values.astype("<f4")
        views.append({"buffer": 0, "byteOffset": len(blob), "byteLength": data.nbytes})
        blob.extend(data.tobytes())
        accessors.append(
            {
                "bufferView": len(views) - 1,
                "componentType": 5122 if is_short else 5126,
                "normalized": is_short,
                "count": len(values),
                "type": f"VEC{values.shape[1]}" if values.ndim > 1 else "SCALAR",
            }
        )
        return len(accessors) - 1

    nodes = [
        {
            "name": rig.names[joint],
            "rotation": _quaternions(turn).tolist(),
            "translation": move.tolist(),
            "children": [last - i for i, parent in enumerate(rig.parents) if parent == joint],
        }
        for joint, (_, _, turn, move) in enumerate(_oriented(rig, np.eye(3)))
    ][::-1]
    to_metres = np.diag([0.01, 0.01, 0.01, 1]).ravel().tolist()
    nodes.append({"name": "Armature", "matrix": to_metres, "children": [last]})

    animations = []
    for name, take in takes.items():
        times, channels, samplers = store((first + np.arange(take.frame_count)) / take.fps), [], []
        for joint, (turns, moves, _, _) in enumerate(_oriented(take, np.eye(3))):
            for path, values in (("rotation", _quaternions(turns)), ("translation", moves)):
                if interpolation == "CUBICSPLINE":
                    values = np.stack([0 * values, values, 0 * values], 1).reshape(
                        -1, len(values.T)
                    )
                output = store(values, short_rotations and path == "rotation")
                target = {"node": last - joint, "path": path}
                channels.append({"sampler": len(samplers), "target": target})
                samplers.append({"input": times, "output": output, "interpolation": interpolation})
        animations.append({"name": name, "channels": channels, "samplers": samplers})
    document = {
        "asset": {"version": "2.0"},
        "nodes": nodes,
        "skins": [{"joints": [*range(last + 1)]}] if skinned else [],
        "animations": animations,
        "accessors": accessors,
        "bufferViews": views,
        "buffers": [{"byteLength": len(blob)}],
    }
    return document, bytes(blob)


def glb(document, blob):
    text = json.dumps(document).encode()
    text += b" " * (-len(text) % 4)
    chunks = struct.pack("<I4s", len(text), b"JSON") + text
    chunks += struct.pack("<I4s", len(blob), b"BIN\0") + blob
    return struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks


def gltf_text(document, blob, uri=None):
    uri = uri or "data:application/octet-stream;base64," + base64.b64encode(blob).decode()
    return json.dumps(document | {"buffers": [{"byteLength": len(blob), "uri": uri}]}).encode()


def markers(take, cmu=False):
    """Skin markers on a take of tests.motion.motions.RIG, in millimetres with Z up."""
    found = {}
    for side, sign in (("Left", 1), ("Right", -1)):
        places = {
            "FHD": ("Head", (6, 3, 8)),
            "BHD": ("Head", (6, 3, -8)),
            "SHO": (f"{side}Arm", (0, 2, 0)),
            "ELB": (f"{side}ForeArm", (0, 2, 0)),
            "WRA": (f"{side}Hand", (0, 0, 3)),
            "WRB": (f"{side}Hand", (0, 0, -3)),
            "FWT" if cmu else "ASI": ("Hips", (12, 5, 5)),
            "BWT" if cmu else "PSI": ("Hips", (5, 5, -11)),
            "KNE": (f"{side}Leg", (5, 0, 0)),
            "ANK": (f"{side}Foot", (4, 0, 0)),
        }
        for name, (joint, (x, y, z)) in places.items():
            world = take.world([take.names.index(joint)], np.arange(take.frame_count))[:, 0]
            found[side[0] + name] = 10 * (world @ [sign * x, y, z, 1])[:, :3] @ Z_UP.T
    return found


def write_c3d(path, tracks, fps):
    """With ezc3d, so that the writer and vidcap's reader share no code."""
    import ezc3d

    file = ezc3d.c3d()
    file["parameters"]["POINT"]["RATE"]["value"] = [fps]
    file["parameters"]["POINT"]["LABELS"]["value"] = [*tracks]
    points = np.array([*tracks.values()]).transpose(2, 0, 1)
    file["data"]["points"] = np.concatenate([points, np.ones_like(points[:1])])
    file.write(str(path))
    return path


def joblib_dump(people):
    """{number: {name: array}} as joblib writes it: each array's bytes follow its description."""

    def pushed(value):
        """Opcodes that leave the value on the stack. Each value's memo replaces the last's."""
        return pickle.dumps(value, 3)[2:-1]

    file = io.BytesIO()
    file.write(b"\x80\x03ccollections\ndefaultdict\ncbuiltins\ndict\n\x85R")
    for number, arrays in people.items():
        file.write(pushed(np.int64(number)) + b"}")
        for name, array in arrays.items():
            state = {"shape": array.shape, "order": "C", "dtype": array.dtype}
            file.write(pushed(name) + b"cjoblib.numpy_pickle\nNumpyArrayWrapper\n)\x81")
            file.write(pushed(state | {"numpy_array_alignment_bytes": 16}) + b"b")
            file.write(b"\x03\xff\xff\xff" + array.tobytes() + b"s")
        file.write(b"s")
    return file.getvalue() + b"."


def acclaim(rig, degrees):
    """The ASF and AMC of a rig whose joints turn by `degrees` about X, then Y, then Z.

    A bone runs from a joint to its first child, with axes of its own. Fixed bones reach the rest.
    """
    from scipy.spatial.transform import Rotation

    random, blocks, links, tracks = np.random.default_rng(0), [], [], {}

    def bone(name, parent, reach, angles=None):
        axis, length = random.uniform(-90, 90, 3), np.linalg.norm(reach)
        block = f"name {name}\ndirection {words(reach / (length or 1))}\nlength {length}\n"
        block += f"axis {words(axis)} XYZ\n"
        if angles is not None:
            block += "dof rx ry rz\nlimits (-180 180)\n(-180 180)\n(-180 180)\n"
            own, turn = (Rotation.from_euler("xyz", a, degrees=True) for a in (axis, angles))
            tracks[name] = (own.inv() * turn * own).as_euler("xyz", degrees=True)
        blocks.append(f"begin\nid {len(blocks) + 1}\n{block}end\n")
        links.append(f"{parent} {name}\n")

    def words(values):
        return " ".join(map(str, values))

    reaches = {0: np.zeros(3)}
    for index, (name, parent, offset) in [*enumerate(rig)][1:]:
        above = rig[parent][0] if parent else "root"
        if (rest := offset - reaches[parent]).any():
            bone(f"to{index}", above, rest)
            above = f"to{index}"
        reaches[index] = np.array(next((j[2] for j in rig if j[1] == index), (0, 5, 0)), float)
        bone(name, above, reaches[index], degrees[:, index])
    asf = ":units\n angle deg\n:root\norder TX TY TZ RX RY RZ\naxis XYZ\nposition 0 0 0\n"
    asf += (
        f"orientation 0 0 0\n:bonedata\n{''.join(blocks)}:hierarchy\nbegin\n{''.join(links)}end\n"
    )
    amc = "#!OML:ASF C:\\take.ASF\n:FULLY-SPECIFIED\n:DEGREES\n"
    for frame, pose in enumerate(degrees):
        amc += f"{frame + 1}\nroot 0 92 {3 * frame} {words(pose[0])}\n"
        amc += "".join(f"{name} {words(track[frame])}\n" for name, track in tracks.items())
    return asf, amc
