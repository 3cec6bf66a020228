"""A Blender add-on that turns `vidcap align --format segments` into timeline markers.

Install it, or run it from the Text Editor. Then select the take's armature, and choose
File > Import > vidcap Segments (.csv).
"""

import csv
from collections import defaultdict
from pathlib import PureWindowsPath

import bpy
from bpy_extras.io_utils import ImportHelper

bl_info = {"name": "vidcap segments", "blender": (3, 0, 0), "category": "Import-Export"}


class ImportSegments(bpy.types.Operator, ImportHelper):
    """Add a timeline marker at the start of each segment"""

    bl_idname = "import_anim.vidcap_segments"
    bl_label = "Import vidcap Segments"
    bl_options = {"UNDO"}  # noqa: RUF012 (Blender reads it from the class)

    filter_glob: bpy.props.StringProperty(default="*.csv", options={"HIDDEN"})
    take_id: bpy.props.StringProperty(
        name="Id", description="Which take of the table. By default, the selected armature's"
    )

    def execute(self, context):
        takes = defaultdict(list)
        with open(self.filepath, encoding="utf-8-sig", newline="") as file:  # noqa: PTH123
            for row in csv.DictReader(file):
                takes[row.get("id") if row.get("start_frame") else None].append(row)
        takes.pop(None, None)
        animation = context.object and context.object.animation_data
        action = animation.action if animation else None
        names = f"{context.object.name} {action.name}" if action else ""
        chosen = self.take_id or guess(takes, names)
        if chosen not in takes:
            ids = ", ".join([*takes][:10]) or "none, so make it with --format segments"
            self.report({"ERROR"}, f"Enter the take's id. The table has {ids}")
            return {"CANCELLED"}
        for row, frame in zip(
            takes[chosen], frames(takes[chosen], action, context.scene), strict=True
        ):
            doubt = "?" if row["doubtful"] == "true" else ""
            context.scene.timeline_markers.new((row["label"] or row["text"]) + doubt, frame=frame)
        return {"FINISHED"}


def guess(takes, names):
    """The only take, or the only one with the longest name that Blender's own names contain."""
    if len(takes) == 1:
        return next(iter(takes))
    fits = defaultdict(list)
    for take_id, (row, *_) in takes.items():
        own = row["take"], PureWindowsPath(row["file"]).stem
        fits[sum(len(name) for name in own if name in names)].append(take_id)
    best = fits[max(fits)] if fits else []
    return best[0] if len(best) == 1 else None


def frames(rows, action, scene):
    """The scene's frame for the start of each segment."""
    scene_fps = scene.render.fps / scene.render.fps_base
    if action is None:
        return [scene.frame_start + round(float(row["start"]) * scene_fps) for row in rows]
    if rows[0]["file"].lower().endswith((".glb", ".gltf", ".vrma")):  # timed from 0, not by keys
        return [round(float(row["start"]) * scene_fps) for row in rows]
    first, last = action.frame_range
    end = int(rows[-1]["end_frame"])
    retimed = scene_fps * float(rows[-1]["end"]) / end
    # An importer either keeps a take's frames or keeps its seconds. The action's length tells
    # which, unless the segments end early. By default, only BVH keeps its frames.
    steps = (1, retimed) if rows[0]["file"].lower().endswith(".bvh") else (retimed, 1)
    step = next((step for step in steps if abs(step * (end - 1) - (last - first)) < 2), steps[0])
    return [round(first + int(row["start_frame"]) * step) for row in rows]


def menu_entry(menu, _context):
    menu.layout.operator(ImportSegments.bl_idname, text="vidcap Segments (.csv)")


def register():
    bpy.utils.register_class(ImportSegments)
    bpy.types.TOPBAR_MT_file_import.append(menu_entry)


def unregister():
    bpy.types.TOPBAR_MT_file_import.remove(menu_entry)
    bpy.utils.unregister_class(ImportSegments)


if __name__ == "__main__":
    register()
