"""`search`, with a tiny SigLIP whose text half is replaced by pictures of the colours named."""

import json
import shutil

import numpy as np
import pytest
import torch

import vidcap
from tests.video.models.test_encoders import save_two_towers
from tests.video.videos import BLUE, GREEN, RED, write_video
from vidcap.output.subtitles import subtitles_of, to_srt
from vidcap.results import Caption, Segment
from vidcap.video.models.encoder import FrameEncoder
from vidcap.video.models.encoders import load_encoder
from vidcap.video.search.query import least_score

COLOURS = {"red": RED, "green": GREEN, "blue": BLUE}


def picture(colour):
    return np.full((32, 32, 3), COLOURS[colour], np.uint8)


def film(path, **seconds):
    path.parent.mkdir(exist_ok=True)
    colours = [name.rstrip("_") for name, count in seconds.items() for _ in range(4 * count)]
    return write_video(path, [*map(picture, colours)], fps=4)


@pytest.fixture(scope="module")
def siglip(tmp_path_factory):
    save_two_towers(folder := tmp_path_factory.mktemp("siglip"), "siglip")
    frames = load_encoder(str(folder), torch.device("cpu"))
    features = frames.encode([frames.prepare(picture(colour)) for colour in COLOURS], 0)[:, 0]
    units = torch.nn.functional.normalize(torch.from_numpy(features).float())
    # Real texts fit their pictures with cosines of about 0.15.
    return folder, dict(zip(COLOURS, 0.15 * units, strict=True))


@pytest.fixture
def find(siglip, monkeypatch, tmp_path):
    """`find(query, folder)` gives ids and spans. `find.encoded` counts the frames of that call."""
    folder, vectors = siglip

    class Colours:
        def embed(self, texts):
            find.embedded += len(texts)
            return torch.stack([vectors.get(text, find.ordinary) for text in texts])

    def counted(self, pixels, grid, encode=FrameEncoder.encode):
        find.encoded += len(pixels)
        return encode(self, pixels, grid)

    def find(query, videos="videos", **options):
        find.encoded = find.embedded = 0
        found = vidcap.search(query, videos, encoder=folder, device="cpu", **options)
        return [(match.id, match.start, match.end) for match in found]

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("vidcap.api.search_pictures._text_encoder", lambda *_: Colours())
    monkeypatch.setattr(FrameEncoder, "encode", counted)
    film(tmp_path / "videos/a.mp4", red=2)
    film(tmp_path / "videos/b.mp4", blue=3, red=1)
    find.encoded = find.embedded = 0
    find.ordinary = torch.zeros_like(vectors["red"])
    return find


def test_videos_come_best_first_with_their_best_moment(find):
    assert find("red") == [("a", 0, 2), ("b", 3, 4)]
    assert find("blue", top=1) == [("b", 0, 3)]


def test_a_video_that_fits_every_sentence_loses_its_advantage(find, siglip, tmp_path):
    vectors = siglip[1]
    film(tmp_path / "videos/b.mp4", blue=2)
    vectors["purple"] = 0.6 * vectors["red"] + 0.4 * vectors["blue"]
    assert find("purple")[0][0] == "a"
    find.ordinary = vectors["red"]
    assert find("purple")[0][0] == "a" and find.embedded == 1  # the cache has the old one
    next(tmp_path.rglob("ordinary.json")).write_text("{cut short")
    assert find("purple")[0][0] == "b"


def test_a_clip_gets_a_frame_every_few_seconds(find, tmp_path):
    film(tmp_path / "videos/c.mp4", red=6, green=2, blue=16)
    assert find("green", top=1) == [("c", 6, 8)]


def test_a_short_shot_of_a_long_video_is_found(find, tmp_path, monkeypatch):
    film(tmp_path / "videos/long.mp4", red=27, green=2, blue=11)
    found = find("green")
    assert found[0] == ("long", 27, 29) and len(found) == 3
    next(tmp_path.rglob("moments.npz")).write_bytes(b"PK\3\4 cut short")
    monkeypatch.delattr("vidcap.video.scenes.events.find_events")
    assert find("green") == found and find.encoded == 0


def test_a_long_video_gives_each_place_that_fits_and_a_floor_leaves_none(find, siglip, tmp_path):
    path = film(tmp_path / "long.mp4", green=12, red=20, green_=3)
    (match,) = vidcap.search("green", path, encoder=siglip[0], device="cpu")
    assert sorted(moment.start // 12 for moment in (match, *match.moments)) == [0, 2]
    assert find("green", path, min_score=0.2) == []


def test_subtitles_that_are_descriptions_do_not_pass_for_speech(find, siglip, tmp_path):
    result = Caption("a", "", "", 2, "m", (Segment(0, 1, "A blue ball."), Segment(1, 2, "A wall.")))
    (tmp_path / "videos/a.srt").write_text(to_srt(subtitles_of(result)))
    found = vidcap.search("ball", "videos", encoder=siglip[0], device="cpu", min_score=0.07)
    assert [(m.id, m.matched, m.text, m.end) for m in found] == [
        ("a", "picture", "A blue ball.", 1)
    ]


def test_unknown_words_must_fit_better_than_those_of_any_language():
    known = [*map(least_score, ("a dog on a beach", "Feuerwerk", "медведь", "烟花", "tv"))]
    unknown = [*map(least_score, ("asdfgh", "a zigitag", "3i7f k5!d55u", "?"))]
    assert {*known} == {0.07} and {*unknown} == {0.1}


def test_words_and_pictures_are_searched_together(find, siglip, tmp_path):
    (tmp_path / "videos/a.srt").write_text("1\n00:00:01,000 --> 00:00:02,000\nBlue\n")
    np.save(tmp_path / "videos/features.npy", np.zeros(3))
    found = vidcap.search("blue", "videos", encoder=siglip[0], device="cpu")
    kinds = {(m.id, m.matched) for match in found for m in (match, *(match.moments or ()))}
    assert {("a", "speech"), ("b", "picture")} <= kinds
    assert find("red", exclude="a.*") == [("b", 3, 4)]


def test_only_new_content_is_read(find, tmp_path):
    find("red")
    assert find.encoded == 8
    (tmp_path / "videos/a.mp4").rename(tmp_path / "videos/moved.mp4")
    assert find("red")[0] == ("moved", 0, 2) and find.encoded == 0
    film(tmp_path / "videos/b.mp4", green=1)
    assert find("green")[0] == ("b", 0, 1) and find.encoded == 4


def test_folders_share_a_cache_and_are_searched_apart(find, tmp_path):
    film(tmp_path / "other/a.mp4", green=3)
    find("red")
    assert find("red", "other") == [("a", 0, 3)]
    assert find("red")[0] == ("a", 0, 2) and find.encoded == 0


def test_what_extract_has_cached_is_used(find, siglip):
    vidcap.extract(["./videos"], encoder=str(siglip[0]), frames=4, grid=0, device="cpu")
    assert find("blue")[0] == ("b", 0, 3) and find.encoded == 0


def test_a_stopped_search_keeps_its_work(find, monkeypatch):
    def stop_at_the_second(self, pixels, grid, encode=FrameEncoder.encode):
        if find.encoded:
            raise KeyboardInterrupt
        return encode(self, pixels, grid)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(FrameEncoder, "encode", stop_at_the_second)
        patch.setattr(FrameEncoder, "batch_size", 4)
        find("red")
    assert len(find("red")) == 2 and find.encoded == 4


def test_an_unreadable_shot_is_left_out_and_tried_again(find, tmp_path, monkeypatch):
    from vidcap.features.extract import prepare

    def fail_on_green(path, span, *others):
        if span and span[0] == 27:
            raise vidcap.InputError(path, "is damaged.")
        return prepare(path, span, *others)

    path = film(tmp_path / "long.mp4", red=27, green=2, blue=9)
    with monkeypatch.context() as patch:
        patch.setattr("vidcap.features.extract.prepare", fail_on_green)
        assert find("blue", path) == [("long", 29, 38)]
    assert find("green", path) == [("long", 27, 29)] and find.encoded == 4


def test_the_command_names_a_broken_file_and_lists_the_others(find, cli, siglip, tmp_path):
    (tmp_path / "videos/broken.mp4").write_text("not a video")
    shutil.copy(tmp_path / "videos/a.mp4", tmp_path / "videos/copy.mp4")
    command = "search", "red", "videos", "--encoder", siglip[0]
    result = cli(*command, "--format", "json")
    assert result.exit_code == 1 and "broken.mp4: is text" in result.stderr
    matches = json.loads(result.stdout)
    assert [match["id"] for match in matches] == ["a", "copy", "b"]
    assert list(matches[0]) == ["id", "path", "score", "start", "end", "matched"]
    result = cli(*command, "--top", 1, "--max-failures", 1)
    line = f"{matches[0]['score']:6.3f}  [00:00.00 --> 00:02.00]  videos/a.mp4\n"
    assert (result.exit_code, result.stdout) == (0, line)


def test_bad_input_is_refused_before_any_work(cli, tmp_path, tiny_encoder):
    assert "query is empty" in cli("search", " ", tmp_path).stderr
    assert f"{tmp_path}: holds no" in cli("search", "a dog", tmp_path).stderr
    video, cache = film(tmp_path / "a.mp4", red=1), tmp_path / "cache"
    result = cli("search", "a dog", video, "--encoder", tiny_encoder, "--cache", cache)
    assert result.exit_code == 1 and "text encoder" in result.stderr and not cache.exists()


def test_siglip_2_finds_a_real_clip_in_two_languages(real_data, hub, tmp_path):
    videos = [real_data / "videos" / name for name in ("rabbit.mp4", "camera-trap.mp4")]
    for query, wanted in (("a cartoon rabbit", "rabbit"), ("Affen am Wasser", "camera-trap")):
        found = hub(lambda query=query: vidcap.search(query, videos, cache=tmp_path))
        assert found[0].id == wanted
    assert vidcap.search("asdfgh", videos, cache=tmp_path) == []
