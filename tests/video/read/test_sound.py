import tracemalloc

import numpy as np
import pytest

from tests.video.sounds import damage_sound, tone, write_talkie
from tests.video.videos import write_video
from vidcap.errors import InputError
from vidcap.video.read.sound import RATE, SoundTrack, sound_tracks


def assert_loud(track, spans):
    loud = [block[0].std() > 0.03 for block in track.blocks(RATE // 20)]
    edges = np.flatnonzero(np.diff([False, *loud, False])) / 20
    np.testing.assert_allclose(edges.reshape(-1, 2), spans, atol=0.16)


@pytest.mark.parametrize(
    ("name", "codec", "rate", "start"),
    [
        ("a.mp4", "aac", 44100, 0),
        ("a.mkv", "libopus", 48000, 0),
        ("a.mov", "pcm_s16le", 8000, 0),
        ("a.ts", "mp2", 48000, 100),
    ],
)
def test_sound_that_starts_late_keeps_its_time(name, codec, rate, start, tmp_path):
    pieces = {start + 3: tone(2, rate)}
    path = write_talkie(tmp_path / name, pieces, 6, codec=codec, rate=rate, start=start)
    assert_loud(SoundTrack(path), [(3, 5)])


def test_sound_before_the_first_picture_is_cut(tmp_path):
    path = write_talkie(tmp_path / "a.mkv", {0: tone(3)}, 4, start=2)
    assert_loud(SoundTrack(path), [(0, 1)])


def test_a_long_pause_keeps_its_length_and_takes_no_memory(tmp_path):
    path = write_talkie(tmp_path / "a.mkv", {0: tone(1), 298: tone(1)}, 300, codec="pcm_s16le")
    tracemalloc.start()
    assert_loud(SoundTrack(path), [(0, 1), (298, 299)])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 300 * RATE * 4 / 10


@pytest.mark.parametrize(("layout", "channels"), [("stereo", 2), ("5.1", 6), ("7.1", 8)])
def test_each_channel_is_given_beside_the_mix(layout, channels, tmp_path):
    gains = np.eye(channels)[channels // 2]  # of 5.1, the one that a usual downmix leaves out
    pieces = {0: np.outer(gains, tone(1))}
    path = write_talkie(tmp_path / "a.mov", pieces, 1, codec="pcm_s16le", layout=layout)
    assert (next(SoundTrack(path).blocks(RATE)).std(1) > 0.03).tolist() == [1, *gains]


def test_stereo_comes_at_the_rate_asked_for_and_on_the_same_clock(tmp_path):
    path = write_talkie(tmp_path / "a.mkv", {1: tone(1)}, 2, codec="pcm_s16le")
    left, right = np.hstack(list(SoundTrack(path).stereo(48_000)))
    assert (left == right).all() and abs(np.flatnonzero(left)[0] - 48_000) < 100


def test_joined_broadcasts_of_different_rates_follow_each_other(tmp_path):
    halves = [
        write_talkie(
            tmp_path / "a.ts", {0: np.r_[tone(1, rate), np.zeros(2 * rate)]}, 3, rate=rate
        ).read_bytes()
        for rate in (48000, 32000)
    ]
    (tmp_path / "both.ts").write_bytes(b"".join(halves))
    assert_loud(SoundTrack(tmp_path / "both.ts"), [(0, 1), (3.1, 4.1)])


def test_no_track_gives_no_sound(tmp_path):
    assert not sound_tracks(write_video(tmp_path / "a.mp4", 3))


def test_damage_becomes_silence_unless_nothing_is_left(tmp_path):
    path = write_talkie(tmp_path / "a.mkv", {0: tone(4)}, 4)
    track = SoundTrack(damage_sound(path, tmp_path / "b.mkv", lambda second: 1 < second < 3))
    assert_loud(track, [(0, 1), (3, 4)])
    assert track.is_damaged
    with pytest.raises(InputError, match=r"c\.mkv: has a sound track that is too damaged"):
        list(SoundTrack(damage_sound(path, tmp_path / "c.mkv", lambda _: True)).blocks(512))
