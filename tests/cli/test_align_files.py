"""What `align` reads and writes, whatever its model says."""

import csv
import io
import json
from dataclasses import replace

import numpy as np
import pytest

import vidcap
from tests.motion.files.exporters import fbx, glb, gltf, markers, write_c3d
from tests.motion.motions import angles, bvh
from tests.tiny import EXAMPLES
from vidcap.motion.align import MotionCaptioner
from vidcap.motion.body import with_trunk
from vidcap.motion.files import read_motions
from vidcap.motion.files.bvh import parse_bvh
from vidcap.motion.files.export import to_bvh
from vidcap.motion.split import write_bvh
from vidcap.output.formats import as_text, segment_rows

MOTION = EXAMPLES / "motion.npy"


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    """The example motion in four formats."""
    folder, (motion,) = tmp_path_factory.mktemp("library"), read_motions(MOTION)
    take = to_bvh(motion.recording, range(motion.frame_count), motion.fps)
    with (folder / "a.bvh").open("w") as file:
        write_bvh(take, file)
    (folder / "b.FBX").write_bytes(fbx({"mixamo.com": take}, z_up=True))
    (folder / "c.glb").write_bytes(glb(*gltf({"Action": take})))
    np.save(folder / "d.npy", np.load(MOTION))
    return folder


def test_one_take_gets_one_answer_in_every_format(library):
    first, *others = vidcap.align([library, np.load(MOTION)])
    assert [(r.id, r.take) for r in others] == [
        ("b", "mixamo.com"),
        ("c", "Action"),
        ("d", None),
        ("array", None),
    ]
    for other in others:
        assert other.caption == first.caption
        ends = [segment.end for segment in first.segments]
        assert [segment.end for segment in other.segments] == pytest.approx(ends, abs=0.101)


def test_arrays_fail_one_by_one():
    good, bad = vidcap.align([np.load(MOTION)[:40], np.zeros((9, 17, 3))], fps=40)
    assert (good.id, good.segments[-1].end) == ("array-0", 1)
    assert bad.error.startswith("array-1: has 17 joints")
    with pytest.raises(vidcap.UsageError, match="asarray"):
        vidcap.align(np.load(MOTION).tolist())


def test_the_segments_table_and_the_clips_agree(cli, library, tmp_path):
    result = cli("align", library, "--format", "segments", "--split", tmp_path)
    rows = list(csv.DictReader(io.StringIO(result.stdout)))
    clips = [read_motions(path)[0] for path in sorted(tmp_path.iterdir())]
    assert len(rows) > 4 and [clip.frame_count for clip in clips] == [
        int(r["frames"]) for r in rows
    ]
    first, (expected,) = rows[0], vidcap.align(library / "a.bvh")
    segment = expected.segments[0]
    assert (first["file"], first["text"]) == (str(library / "a.bvh"), segment.text)
    assert float(first["end"]) == int(first["end_frame"]) / 20 == segment.end
    assert result.stderr.count("took these joints by their names") == 1  # once for the one rig


def test_an_earlier_runs_clips_are_not_split_again(cli, tmp_path):
    np.save(tmp_path / "a.npy", np.load(MOTION)[:30])
    for flags in ([], ["--force"]):
        result = cli("align", tmp_path, "--split", tmp_path / "clips", "--format", "json", *flags)
        assert [found["id"] for found in json.loads(result.stdout)] == ["a"]


def test_the_layout_flag_reaches_the_reader(cli, tmp_path):
    order = [0, 2, 5, 8, 1, 4, 7, 6, 12, 15, 15, 16, 18, 20, 17, 19, 21]
    np.save(tmp_path / "a.npy", np.load(MOTION)[:, order])
    result = cli("align", tmp_path / "a.npy", "--layout", "h36m", "--fps", 20)
    assert result.stdout == cli("align", MOTION).stdout


def test_your_own_words_are_timed(cli):
    result = cli("align", MOTION, "--text", "someone walks, then waves", "--format", "json")
    (found,) = json.loads(result.stdout)
    starts = {word["word"]: word["start"] for word in found["words"]}
    assert "someone" in starts and starts["walks"] < 3 < starts["waves"]
    assert cli("align", MOTION, "--text", " ").exit_code == 2


def test_output_shows_labels_doubt_and_words_that_are_not_shown():
    segment = vidcap.MotionSegment(0, 1, 0, 20, "he sits", "sit", 0.25, True)
    word = vidcap.Word("sits", 0, 1, 0.5, shown=False)
    result = vidcap.Alignment(
        "a", "a", "he sits", 20, "", True, (word, replace(word, shown=True)), (segment,)
    )
    _, _, timed, _, absent, shown = as_text(result, with_id=False).splitlines()
    assert timed.endswith("he sits  (sit, confidence 0.25, doubtful)")
    assert absent.endswith("sits  (not shown by the motion)") and shown.endswith("sits")
    assert segment_rows(result) == "a,sit,he sits,0,1,0,20,20,0.25,true,a,\n"


def test_a_trials_segments_start_when_the_person_comes_into_view(tmp_path):
    tracks = markers(parse_bvh(bvh(angles(90))))
    tracks["LANK"][:30] = np.nan
    (result,) = vidcap.align(write_c3d(tmp_path / "trial.c3d", tracks, 30))
    first, last = result.segments[0], result.segments[-1]
    assert (first.start, first.start_frame, last.end, last.end_frame) == (1, 30, 3, 90)
    assert min(word.start for word in result.words) >= 1


@pytest.mark.parametrize(("error", "message"), [(MemoryError, "memory"), (KeyError, "KeyError")])
def test_no_error_in_one_input_ends_the_batch(cli, tmp_path, monkeypatch, error, message):
    align = MotionCaptioner.align

    def fail_on_b(captioner, source, *rest):
        if source.id == "b":
            raise error
        return align(captioner, source, *rest)

    monkeypatch.setattr(MotionCaptioner, "align", fail_on_b)
    (tmp_path / "a.fbx").write_bytes(b"Kaydara FBX Binary  \0")
    for name in "bc":
        np.save(tmp_path / f"{name}.npy", np.load(MOTION)[:30])
    result = cli("align", tmp_path, "--format", "json")
    a, b, c = json.loads(result.stdout)
    assert result.exit_code == 1 and "a.fbx: is a damaged" in a["error"]
    assert "b.npy" in b["error"] and message in b["error"] and c["caption"]


def test_captions_results_are_not_overwritten(cli, tmp_path):
    record = {"id": "motion", "path": "motion.mp4", "caption": "a dog", "model": "m"}
    (tmp_path / "all.json").write_text(json.dumps([record]))
    assert cli("align", MOTION, "--output", tmp_path / "all.json").exit_code == 2
    assert json.loads((tmp_path / "all.json").read_text()) == [record]


def test_real_fbx_takes_and_a_short_loop_in_place_are_named_rightly(real_data):
    paths = [real_data / f"motion/fbx/{name}.fbx" for name in ("16_07", "09_04")]
    stride = with_trunk(read_motions(paths[1])[0].recording.joints)[2:21]  # 0.8 s
    stride -= np.linspace(0, stride[-1, :1] - stride[0, :1], len(stride))
    results = vidcap.align([*paths, stride], fps=24)
    jump, run, loop = ({segment.label for segment in result.segments} for result in results)
    assert "jump" in jump and run == loop == {"run"}
