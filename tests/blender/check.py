"""Check vidcap against real Blender, which must be on the PATH.

    python -m tests.blender.check [TAKE.bvh ...]

Blender exports the example motion, and any takes that you name, as binary FBX and as GLB. Each must
get the caption that it gets as BVH and as an array. Blender then imports the clips of --split, and
the segments as timeline markers.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import vidcap
from tests.tiny import EXAMPLES
from vidcap.motion import body
from vidcap.motion.files import read_motions
from vidcap.motion.files.bvh import parse_bvh
from vidcap.motion.files.export import to_bvh
from vidcap.motion.split import write_bvh
from vidcap.output.formats import csv_row, segment_rows
from vidcap.output.segments import COLUMNS

SUFFIXES = ".bvh", ".fbx", ".z-up.fbx", ".glb", ".npz"


def blender(step, folder):
    script = Path(__file__).with_name("inside.py")
    options = "--background", "--factory-startup", "--python-exit-code", "1", "--python", script
    done = subprocess.run(["blender", *options, "--", step, folder], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]


def write_takes(folder, others):
    (example,) = read_motions(EXAMPLES / "motion.npy")
    with (folder / "example.bvh").open("w") as file:
        write_bvh(to_bvh(example.recording, range(example.frame_count), example.fps), file)
    for path in others:
        shutil.copyfile(path, folder / Path(path).name)
    for path in folder.glob("*.bvh"):
        (motion,) = read_motions(path)
        joints = body.with_trunk(motion.recording.joints)
        np.savez(path.with_suffix(".npz"), joints=joints, fps=motion.fps)
    blender("export", folder)


def check_formats(folder, results):
    for path in sorted(folder.glob("*.bvh")):
        first, *others = (results[path.stem + suffix] for suffix in SUFFIXES)
        assert all(other.caption == first.caption for other in others), [first, *others]
        # A GLB's first key is at Blender's frame 1, and its times keep that delay.
        ends = np.array(
            [[s.end - r.segments[0].start for s in r.segments] for r in (first, *others)]
        )
        print(f"{path.stem}: '{first.caption}', boundaries within {np.ptp(ends, 0).max():.3f} s")
        assert np.ptp(ends, axis=0).max() <= 0.1 + 1e-6


def check_blender(folder, results):
    for suffix in (".bvh", ".fbx", ".glb"):
        library = [result for name, result in results.items() if Path(name).suffix == suffix]
        rows = "".join(segment_rows(r) for r in library if ".z-up" not in r.path)
        (folder / f"segments{suffix}.csv").write_text(csv_row(COLUMNS) + rows)
    blender("inspect", folder)
    found = json.loads((folder / "found.json").read_text())
    pelvis = parse_bvh((folder / "example.bvh").read_text()).positions([0])[:, 0]
    for suffix in (".bvh", ".fbx", ".glb"):
        segments = results[f"example{suffix}"].segments
        for segment, (name, place) in zip(segments, found[suffix], strict=True):
            assert name.rstrip("?") == (segment.label or segment.text)
            frame = segment.start_frame - segments[0].start_frame
            np.testing.assert_allclose(place, pelvis[frame], atol=0.04)
        print(f"{len(segments)} markers stand at their poses in the {suffix} import")
    clips = sorted((folder / "clips").glob("*.bvh"))
    for path in clips:
        clip, theirs = parse_bvh(path.read_text()), found[path.name]
        ours = clip.positions(map(clip.names.index, theirs))[1]
        np.testing.assert_allclose([*theirs.values()], ours, atol=1e-3 * np.ptp(ours))
    print(f"Blender puts the joints of {len(clips)} clips where vidcap does")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_takes(folder, sys.argv[1:])
        results = {Path(result.path).name: result for result in vidcap.align(folder)}
        vidcap.align([folder / f"example{s}" for s in SUFFIXES], split=folder / "clips")
        check_formats(folder, results)
        check_blender(folder, results)
