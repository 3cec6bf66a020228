"""The program that samples one FBX file's skeleton with ufbx, in a process of its own.

It reads the file from stdin. To stdout it writes a line of JSON, and then float32 poses: for each
take, for each joint, ten numbers a frame. It imports neither vidcap nor NumPy,
so that it starts in a few hundredths of a second.

ufbx 0.0.5 hands out a scene's elements without counting the references, so Python crashes when it
frees one. Every element is therefore kept, and the process ends without cleaning up.
"""

import gc
import json
import os
import sys
from array import array
from typing import Any, NoReturn

_AXES = ("x", "-x", "y", "-y", "z", "-z", None)  # in the order of ufbx.CoordinateAxis
_MAX_MEMORY_BYTES = 4 << 30
_kept: list[Any] = []


def _main(max_joints: int, max_poses: int) -> NoReturn:
    import ufbx

    try:
        scene = ufbx.load_memory(
            sys.stdin.buffer.read(),
            file_format=ufbx.FileFormat.FBX,
            ignore_geometry=True,
            ignore_embedded=True,
            # Maya's joints do not inherit scale. This restates them as an ordinary hierarchy.
            inherit_mode_handling=ufbx.InheritModeHandling.COMPENSATE,
        )
    except (ufbx.UfbxError, MemoryError) as error:
        _refuse(f"is a damaged or cut-off FBX file ({str(error)[:80]}). Export it again.")
    _kept.extend([scene, *scene.elements])
    nodes, stacks = _keep(scene.nodes), _keep(scene.anim_stacks)
    joints = _skeleton(nodes)
    if len(joints) > max_joints:
        _refuse(f"has more than {max_joints:,} joints, which is the limit.")

    fps = scene.settings.frames_per_second
    fps = fps if 0 < fps < 1e6 else 30.0
    takes, ids = [], {joint.element_id for joint in joints}
    for stack in stacks:
        # Exporters add takes that are empty, or that move only a camera.
        driven = [
            prop
            for layer in _keep(stack.layers)
            for prop in _keep(layer.anim_props)
            if prop.prop_name.startswith("Lcl ") and prop.element.element_id in ids
        ]
        if not driven:
            continue
        start, end, first = stack.time_begin, stack.time_end, 0
        if end <= start:  # no time span, so a viewer plays from 0 to the last key
            start, end = _span_of_keys(driven)
            first = max(0, round(start * fps))
        takes.append((stack, start, first, round((end - start) * fps) + 1))
    if (total := sum(frames for *_, frames in takes)) * len(joints) > max_poses:
        _refuse(
            f"holds {total:,} frames of {len(joints)} joints, and the limit is {max_poses:,} "
            "frames times joints. Split it."
        )

    places = {joint.typed_id: place for place, joint in enumerate(joints)}
    _say(
        names=[joint.name for joint in joints],
        parents=[joint.parent and places[joint.parent.typed_id] for joint in joints],
        scenery=[place for place, joint in enumerate(joints) if not joint.bone],
        rest=[_numbers(joint.local_transform) for joint in joints],
        takes=[[stack.name, first, frames] for stack, _, first, frames in takes],
        fps=fps,
        up=_AXES[scene.settings.axes.up],
    )
    for stack, start, _, frames in takes:
        animation, times = stack.anim, [start + frame / fps for frame in range(frames)]
        for joint in joints:
            poses = array("f")
            for time in times:
                poses.extend(_numbers(ufbx.evaluate_transform(animation, joint, time)))
            sys.stdout.buffer.write(poses)
    _end()


def _span_of_keys(props: list[Any]) -> tuple[float, float]:
    values = _keep(prop.anim_value for prop in props)
    curves = [curve for value in values for curve in _keep(value.curves) if curve]
    keyed = [curve for curve in curves if len(curve.keyframes)]
    start = min((curve.min_time for curve in keyed), default=0.0)
    return start, max((curve.max_time for curve in keyed), default=0.0)


def _skeleton(nodes: list[Any]) -> list[Any]:
    """The bones and what they hang from. Without skin, some exporters write bones as empties."""
    bones = [node for node in nodes if node.bone]
    wanted = set()
    for node in bones or [node for node in nodes if not (node.camera or node.light)]:
        while node and node.typed_id not in wanted:
            wanted.add(node.typed_id)
            node = node.parent
    return [node for node in nodes if node.typed_id in wanted]  # ufbx lists parents first


def _keep(elements: Any) -> list[Any]:
    _kept.append(list(elements))
    return _kept[-1]


def _numbers(transform: Any) -> tuple[float, ...]:
    return transform.translation + transform.rotation + transform.scale


def _say(**fields: Any) -> None:
    sys.stdout.buffer.write(json.dumps(fields).encode() + b"\n")


def _refuse(cause: str) -> NoReturn:
    _say(error=cause)
    _end()


def _end() -> NoReturn:
    sys.stdout.buffer.flush()
    os._exit(0)


if __name__ == "__main__":
    gc.disable()
    if sys.platform == "linux":  # a small file can unpack to any size
        import resource

        most = resource.getrlimit(resource.RLIMIT_AS)[1]
        limit = _MAX_MEMORY_BYTES if most < 0 else min(most, _MAX_MEMORY_BYTES)
        resource.setrlimit(resource.RLIMIT_AS, (limit, most))
    _main(int(sys.argv[1]), int(sys.argv[2]))
