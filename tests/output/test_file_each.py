"""Sidecars and subtitles: which are kept, renewed or moved."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import vidcap
from tests.output.writing import captioned, copies, review, run, takes
from vidcap.errors import UsageError
from vidcap.runtime import fingerprint


def test_sidecars_resume_and_keep_what_people_wrote(sources, caplog):
    mine = sources[0][1].with_suffix(".txt")
    mine.write_text("typed by hand")
    assert run(None, None, sources, sidecar=True) == ["sub/b", "c"]
    assert "--force" in caplog.text
    assert sources[1][1].with_suffix(".txt").read_text() == "this is sub/b\n"
    assert run("json", None, sources, sidecar=True) == ["a", "sub/b", "c"]
    assert mine.read_text() == "typed by hand"
    run(None, None, sources, sidecar=True, force=True)
    assert mine.read_text() == "this is a\n"


@pytest.mark.parametrize("suffix", [".txt", ".srt"])
def test_a_changed_video_gets_new_words_unless_a_person_wrote_the_old(suffix, sources, caplog):
    def job(text):
        form = "srt" if suffix == ".srt" else None
        return run(form, None, sources, lambda source: captioned(source, text), sidecar=not form)

    first, edited, own = (path.with_suffix(suffix) for _, path in sources)
    own.write_text("typed")
    job("old")
    edited.write_text("corrected")
    assert job("never") == []
    for _, path in sources:
        path.write_text("another cut")
    assert job("new") == ["a"] and "new" in first.read_text()
    assert (edited.read_text(), own.read_text()) == ("corrected", "typed")
    assert f"{sources[1][1]} has changed since a person edited {edited}" in caplog.text
    assert job("never") == [] and not copies(first.parent)


def test_a_copied_library_keeps_its_sidecars_and_is_read_once(sources, tmp_path, monkeypatch):
    monkeypatch.setattr(fingerprint, "_SETTLED_SECONDS", -1)
    run(None, None, sources, sidecar=True)
    copy = shutil.copytree(tmp_path / "in", tmp_path / "copy")
    moved = [(clip, copy / f"{clip}.mp4") for clip, _ in sources]
    assert run(None, None, moved, sidecar=True) == []
    with monkeypatch.context() as patch:
        patch.setattr(fingerprint, "digest", None)
        assert run(None, None, moved, sidecar=True) == []
    notes = copy / ".vidcap-made"
    assert str(tmp_path) not in notes.read_text()
    notes.write_bytes(notes.read_bytes() + b'\n[1]\n\xff{"name": "a.t')
    moved[0][1].write_text("another cut")
    assert run(None, None, moved, sidecar=True) == ["a"]


def test_a_video_that_changes_while_it_is_captioned_is_done_again(sources):
    run(None, None, sources, lambda s: (s.path.write_text("grown"), captioned(s))[1], sidecar=True)
    assert len(run(None, None, sources, sidecar=True)) == 3
    assert run(None, None, sources, sidecar=True) == []


def test_subtitles_are_not_taken_for_those_of_another_video_of_their_name(sources, tmp_path):
    subs, other = tmp_path / "subs", [("a", tmp_path / "a.mp4")]
    other[0][1].write_text("another video")
    run("srt", subs, sources)
    with pytest.raises(UsageError, match=r"a\.srt: was made from .*in.a\.mp4"):
        run("srt", subs, other, several=True)
    sources[0][1].unlink()
    assert run("srt", subs, other, lambda s: captioned(s, "new"), several=True) == ["a"]
    assert "new" in (subs / "a.srt").read_text() and "this is a" in copies(subs)["1/a.srt"]


def test_export_renews_a_changed_videos_sidecar_and_never_goes_back(sources, tmp_path):
    old, new, sidecar = tmp_path / "old.jsonl", tmp_path / "new.jsonl", tmp_path / "in" / "a.txt"
    run(None, old, sources)
    vidcap.export(old, sidecar=True)
    sources[0][1].write_text("another cut")
    run(None, new, sources, lambda source: captioned(source, "new"))
    vidcap.export(new, sidecar=True)
    for flags in ({"sidecar": True}, {"format": "srt"}, {"format": "video_path"}):
        with pytest.raises(vidcap.InputError, match="an earlier version of 1 clip, such as a"):
            vidcap.export(old, **flags)
    assert sidecar.read_text() == "new\n"


@pytest.mark.parametrize("name", ["z", "new/a"])
@pytest.mark.parametrize("is_seen_between", [True, False])
def test_a_sidecar_that_moved_with_its_video_is_renewed(name, is_seen_between, sources, tmp_path):
    run(None, None, sources, sidecar=True)
    (tmp_path / "in" / "new").mkdir()
    for suffix in (".txt", ".mp4"):
        moved = (tmp_path / "in" / f"a{suffix}").rename(tmp_path / "in" / f"{name}{suffix}")
    if is_seen_between:
        assert run(None, None, [(name, moved)], sidecar=True) == []
    moved.write_text("another cut")
    assert run(None, None, [(name, moved)], sidecar=True) == [name]
    assert moved.with_suffix(".txt").read_text() == f"this is {name}\n"


def test_pairs_may_swap_names_and_a_caption_may_be_copied_by_hand(sources, caplog):
    run(None, None, sources, sidecar=True)
    (_, a), (_, b), (_, c) = sources
    for first, second in ((a, c), (a.with_suffix(".txt"), c.with_suffix(".txt"))):
        contents = first.read_text(), second.read_text()
        second.write_text(contents[0]), first.write_text(contents[1])
    assert run(None, None, sources, sidecar=True) == [] and "edited" not in caplog.text
    b.with_suffix(".txt").write_text("this is a\n")
    a.unlink()
    assert run(None, None, sources[1:], sidecar=True) == []
    assert f"1 .txt file already there, such as {b.with_suffix('.txt')}" in caplog.text


def test_a_sidecar_whose_note_met_a_full_disk_is_made_again(sources, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(vidcap.StorageError):
        patch.setattr("vidcap.output.provenance.NOTES", "/dev/full")
        patch.setattr("vidcap.output.provenance._read", lambda _: [])
        run(None, None, sources, sidecar=True)
    assert len(run(None, None, sources, sidecar=True)) == 3


def test_a_file_with_a_gap_is_tried_again(sources):
    def with_gap(source):
        return replace(captioned(source), undecoded=((0.5, 1.0),))

    for make, done in ((with_gap, 3), (with_gap, 3), (captioned, 3), (captioned, 0)):
        assert len(run("srt", None, sources, make)) == done


@pytest.mark.parametrize("has_results", [False, True])
def test_an_edited_sidecar_follows_its_renamed_video(has_results, sources, tmp_path):
    output, (_, old) = tmp_path / "out.jsonl" if has_results else None, sources[0]
    run(None, output, sources, sidecar=True)
    old.with_suffix(".txt").write_text("mine")
    copy = Path(shutil.copy(old, old.with_stem("copy")))
    run(None, output, [*sources, ("copy", copy)], sidecar=True)
    assert old.with_suffix(".txt").read_text() == "mine"
    new = old.rename(sources[1][1].with_stem("new"))
    for _ in range(2):
        run(None, output, [("sub/new", new), *sources[1:]], sidecar=True)
        assert new.with_suffix(".txt").read_text() == "mine"
        assert not old.with_suffix(".txt").exists()


def test_edited_sidecars_follow_a_renumbering(tmp_path):
    clips = [(str(number), tmp_path / f"{number}.mp4") for number in range(4)]
    for clip, path in clips[:3]:
        path.write_text(f"video {clip}")
    run(None, None, clips[:3], sidecar=True)
    for clip in "01":
        (tmp_path / f"{clip}.txt").write_text(f"mine of {clip}")
    for number in (2, 1, 0):
        clips[number][1].rename(clips[number + 1][1])
    clips[0][1].write_text("a new video")
    assert run(None, None, clips, sidecar=True) == ["0", "3"]
    texts = [path.with_suffix(".txt").read_text() for _, path in clips]
    assert texts == ["this is 0\n", "mine of 0", "mine of 1", "this is 3\n"]


def test_an_exported_correction_counts_as_a_persons(sources, tmp_path):
    run(None, output := tmp_path / "out.jsonl", sources)
    review(output, a="mine")
    vidcap.export(output, sidecar=True)
    sources[0][1].write_text("another cut")
    assert run(None, None, sources, sidecar=True) == []


def test_sidecars_follow_the_results_file_with_no_model(sources, tmp_path):
    output, beside = tmp_path / "out.jsonl", [path.with_suffix(".txt") for _, path in sources]
    run(None, output, sources)
    assert run(None, output, sources, sidecar=True) == []
    review(output, a="mine", c=None)
    sources[1][1].write_text("another cut")
    run(None, output, sources, lambda source: captioned(source, "new"), sidecar=True)
    assert [file.exists() and file.read_text() for file in beside] == ["mine\n", "new\n", False]
    run(None, output, sources, sidecar=True, force=True)
    assert beside[0].read_text() == "mine\n"


def test_subtitles_go_beside_each_input_or_under_a_folder(sources, tmp_path, capsys):
    cue = "1\n00:00:00,000 --> 00:00:02,000\nthis is {}\n\n"
    run("srt", None, sources[:1])
    assert capsys.readouterr().out == cue.format("a")
    run("srt", tmp_path / "subs", sources)
    assert (tmp_path / "subs" / "sub" / "b.srt").read_text() == cue.format("sub/b")
    (tmp_path / "in" / "c.srt").write_text("the film's own")
    assert run("srt", None, sources) == ["a", "sub/b"]
    assert (tmp_path / "in" / "a.srt").read_text() == cue.format("a")
    assert (tmp_path / "in" / "c.srt").read_text() == "the film's own"


def test_clips_of_one_name_and_motions_of_one_file_get_a_file_each(tmp_path):
    run("vtt", None, [(name, tmp_path / name) for name in ("a.mp4", "a.avi")])
    source = ("results", tmp_path / "results.npy")
    for content in ("walks runs sits", "walks runs"):
        source[1].write_text(content)
        run("vtt", None, [source], takes)
    names = sorted(path.name for path in tmp_path.glob("*.vtt"))
    assert names == ["a.avi.vtt", "a.mp4.vtt", "results#0.vtt", "results#1.vtt"]


def test_a_folder_of_pictures_gets_a_sidecar_of_its_whole_name(tmp_path, monkeypatch):
    for name in ("take.1", "take.2"):
        (tmp_path / name).mkdir()
    monkeypatch.chdir(tmp_path / "take.2")
    run(None, None, [("take.1", tmp_path / "take.1"), ("take.2", Path())], sidecar=True)
    assert sorted(path.name for path in tmp_path.glob("*.txt")) == ["take.1.txt", "take.2.txt"]
