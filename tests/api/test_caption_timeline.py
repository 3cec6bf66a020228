"""`caption` with a timeline, speech and the camera, around a model that names what it is shown."""

import json

import av
import pytest

import vidcap
from tests.video.scenes.test_camera import filmed
from tests.video.slides import slide
from tests.video.sounds import damage_sound, tone, write_talkie
from tests.video.videos import scene, write_video
from vidcap.results import Segment
from vidcap.runtime.model_names import ALIASES, ENTAILMENT
from vidcap.video.describer import Description, Shown, Unanswered
from vidcap.video.read.frames import sample_frames
from vidcap.video.speech import Transcriber, Transcript

SAID = (Segment(1, 2, "Hello there."), Segment(25, 27, "Goodbye now."))


class NamesTimes:
    batch_size, workers = 1, 1
    unreadable = unanswered = ()

    def read(self, path, span=None):
        if span and round(span[0]) in self.unreadable:
            raise ValueError("no picture")
        return Shown(sample_frames(path, 1, span=span))

    def describe(self, clips):
        second = round(clips[0].frames.times[0])
        if second in self.unanswered:
            raise Unanswered("the server is down.")
        return [Description(f"Seen near second {second}. {clips[0].speech}".strip())]


@pytest.fixture(autouse=True)
def model(monkeypatch):
    model = NamesTimes()
    monkeypatch.setattr("vidcap.api.caption.load_describer", lambda *_: model)
    return model


@pytest.fixture
def film(tmp_path):
    slides = [scene(seed, 1)[0] for seed in range(3) for _ in range(24)]
    return write_video(tmp_path / "film.mp4", slides, fps=2)


@pytest.fixture
def speaks(monkeypatch):
    monkeypatch.setattr(Transcriber, "transcribe", lambda *_: Transcript(SAID, "en"))


def test_an_unreadable_part_is_listed_and_fails_the_command(model, film, cli):
    model.unreadable = (12,)
    (result,) = vidcap.caption(film, timeline=True, device="cpu")
    assert [(part.start, part.end) for part in result.segments] == [(0, 12), (24, 36)]
    assert result.undecoded == ((12, 24),) and cli("caption", film, "--timeline").exit_code == 1
    model.unreadable = (0, 12, 24)
    assert "no picture" in vidcap.caption(film, timeline=True, device="cpu")[0].error


def test_lost_frames_are_not_captioned_as_the_picture_before_them(film):
    with av.open(str(film)) as container:
        packets = [(p.pos, p.size) for p in container.demux() if p.size]
    content = bytearray(film.read_bytes())
    for start, size in packets[24:48]:
        content[start : start + size] = bytes(size)
    film.write_bytes(content)
    (result,) = vidcap.caption(film, timeline=True, device="cpu")
    assert result.undecoded == ((11.5, 24),)
    assert [(part.start, part.end) for part in result.segments] == [(0, 11.5), (24, 36)]


def test_slides_give_their_text_and_their_headings_whatever_the_model_says(tmp_path):
    slides = [slide("The menu", "Sales and support"), slide("The echo test", "Measures the delay")]
    path = write_video(tmp_path / "a.mp4", [own for own in slides for _ in range(8)], fps=2)
    (result,) = vidcap.caption(path, timeline=True, ocr=True, prefix="Mine:", device="cpu")
    assert [(part.heading, part.on_screen, part.description) for part in result.segments] == [
        ("The menu", ("The menu", "Sales and support"), "Seen near second 2."),
        ("The echo test", ("The echo test", "Measures the delay"), "Seen near second 6."),
    ]
    assert result.on_screen == tuple(line for part in result.segments for line in part.on_screen)


def test_a_model_that_quotes_screens_is_not_shown_them(model, tmp_path):
    model.quotes_screens, model.unreadable = True, (0,)
    path = write_video(tmp_path / "a.mp4", [slide("The menu", "Sales and support")] * 4, fps=2)
    (result,) = vidcap.caption(path, timeline=True, device="cpu")
    assert result.caption == 'A slide titled "The menu" reads "Sales and support".'


def test_a_part_that_the_model_failed_on_fails_the_video_so_that_it_is_tried_again(model, film):
    model.unanswered = (18,)
    assert "server is down" in vidcap.caption(film, timeline=True, device="cpu")[0].error


def test_keys_appear_only_when_asked_for(cli, film):
    (plain,) = json.loads(cli("caption", film, "--format", "json").stdout)
    assert not plain.keys() & {"speech", "language", "camera", "on_screen", "undecoded"}
    (silent,) = json.loads(cli("caption", film, "--speech", "--format", "json").stdout)
    assert silent["speech"] == [] and "language" not in silent


def test_only_a_detailed_description_is_told_what_is_said_during_it(film, speaks):
    (brief,) = vidcap.caption(film, speech=True, device="cpu")
    assert (brief.speech, brief.language, "Hello" in brief.caption) == (SAID, "en", False)
    (result,) = vidcap.caption(film, speech=True, detail=True, timeline=True, device="cpu")
    told = [part.text.partition(". ")[2] for part in result.segments]
    assert told == ["Hello there.", "", "Goodbye now."]


def test_a_video_whose_sound_is_lost_is_still_captioned(tmp_path, caplog):
    path = write_talkie(tmp_path / "a.mkv", {0: tone(1)}, 2)
    damaged = damage_sound(path, tmp_path / "b.mkv", lambda _: True)
    (result,) = vidcap.caption(damaged, speech=True, device="cpu")
    assert result.caption and result.speech is None
    assert "b.mkv: has a sound track that is too damaged" in caplog.text
    assert "too damaged" in vidcap.caption(damaged, speech_only=True, device="cpu")[0].error


def test_speech_alone_loads_no_captioner(film, speaks, monkeypatch):
    monkeypatch.setattr("vidcap.api.caption.load_describer", None)
    (result,) = vidcap.caption(film, speech_only=True, device="cpu")
    assert (result.caption, result.segments, result.speech) == ("", (), SAID)
    assert (result.duration, result.language) == (36, "en")


def test_chapters_bring_the_timeline_and_the_speech_with_them(cli, film, speaks):
    result = cli("caption", film, "--format", "chapters")
    assert result.stdout == "0:00 Hello there\n0:12 Seen near second 18\n0:25 Goodbye now\n"
    cli("caption", film.parent, "--format", "chapters", "--prefix", "My film.", "--sidecar")
    assert film.with_suffix(".chapters.txt").read_text() == result.stdout
    assert film.with_suffix(".txt").read_text().startswith("My film. Seen")


def test_the_camera_is_named_in_keys_and_in_words(tmp_path):
    dark = [picture // 4 for picture in filmed(seed=1)]
    path = write_video(tmp_path / "a.mp4", filmed(right=0.2) + dark, fps=8)
    (result,) = vidcap.caption(path, camera=True, timeline=True, device="cpu")
    assert [(part.camera, part.text) for part in result.segments] == [
        ("pan right", "Seen near second 1. The camera pans right."),
        ("static", "Seen near second 3. The camera is static."),
    ]
    assert result.camera == "pan right"
    short = [vidcap.caption(path, camera=True, max_words=n, device="cpu")[0] for n in (7, 4)]
    assert [one.caption for one in short] == [
        "Seen near second. The camera pans right.",
        "Seen near second 2.",
    ]


def test_a_camera_that_never_changes_is_named_once_for_the_whole_video(film):
    (result,) = vidcap.caption(film, camera=True, timeline=True, device="cpu")
    assert result.caption.endswith("second 18. Seen near second 30. The camera is static.")
    assert result.caption.count("camera") == 1


def test_download_fetches_the_models_of_the_options(cli, monkeypatch):
    fetched = []
    monkeypatch.setattr("vidcap.runtime.hub.fetch", lambda name, **_: fetched.append(name))
    assert cli("download", "--timeline", "--speech-model", "my/whisper", "--search").exit_code == 0
    assert fetched == [ENTAILMENT, "my/whisper", ALIASES["siglip2"]]


def test_a_language_needs_speech(cli, film):
    result = cli("caption", film, "--language", "de")
    assert result.exit_code == 2 and "Add --speech" in result.stderr
