import re
import subprocess
from shutil import which

import numpy as np
import pytest
import torch
from scipy.io import wavfile
from scipy.signal import resample_poly

from tests.video.sounds import tone, write_talkie
from vidcap.errors import InputError, UsageError
from vidcap.results import Segment
from vidcap.video.languages import chinese_script
from vidcap.video.models.voice import BLOCK, Voiced, VoiceDetector
from vidcap.video.options import Options
from vidcap.video.read.sound import RATE, SoundTrack
from vidcap.video.speech import Transcriber, _gaps

CPU = torch.device("cpu")


def loud_stretches(blocks, size):
    loud = [block.std() > 0.03 for block in blocks]
    return np.flatnonzero(np.diff([False, *loud, False])).reshape(-1, 2) * size


def pitch_of(samples):
    return int(round(np.abs(np.fft.rfft(samples)).argmax() * RATE / len(samples), -2))


class HearsTones:
    """Stands in for both models. Each second of a tone is a word, which is its pitch.

    Tones above 1000 Hz are French, and 1000 Hz is a word that might be either.
    """

    languages = ("en", "fr")

    def __init__(self, skips=lambda pitch, seconds: False):
        self.windows, self._skips = [], skips

    def find(self, blocks):
        return [Voiced(max(a - 3200, 0), b + 3200) for a, b in loud_stretches(blocks, BLOCK)]

    def glance(self, samples):
        french = {-1: 0.01, 0: 0.7, 1: 0.99}[np.sign(pitch_of(samples) - 1000)]
        return np.array([1 - french, french])

    def hear(self, samples):
        return type("Heard", (), {"samples": samples, "chances": self.glance(samples)})

    def words(self, heard, language, temperatures):
        samples, words = heard.samples, []
        self.windows.append((round(len(samples) / RATE), language))
        for a, b in loud_stretches(samples[: len(samples) // 160 * 160].reshape(-1, 160), 160):
            for start in range(a, b - RATE // 2, RATE):
                end = min(start + RATE, b)
                if not self._skips(pitch := pitch_of(samples[start:end]), len(samples) / RATE):
                    words.append(Segment(start / RATE, end / RATE, f" {pitch}.", language=language))
        return words


def transcribe(folder, pieces, model=None, muted=0, tags=(), **options):
    transcriber = Transcriber(Options(speech=True, **options), CPU)
    transcriber.whisper = transcriber._detector = model or HearsTones()
    seconds = max(pieces) + len(pieces[max(pieces)]) // RATE + 1
    return transcriber.transcribe(
        write_talkie(folder / "a.mkv", pieces, seconds, codec="pcm_s16le", muted=muted, tags=tags)
    )


def said(transcript):
    return [(round(cue.start), cue.text, cue.language) for cue in transcript.cues]


def test_words_keep_their_times_across_silences_and_windows(tmp_path):
    lengths = {4: 2, 50: 9, 60: 9, 70: 9, 100: 1}
    pieces = {start: tone(length, pitch=100 + 100 * length) for start, length in lengths.items()}
    transcript = transcribe(tmp_path, pieces, model := HearsTones(), language="en")
    wanted = [start + n for start, length in lengths.items() for n in range(length)]
    np.testing.assert_allclose([cue.start for cue in transcript.cues], wanted, atol=0.1)
    assert [seconds for seconds, _ in model.windows] == [21, 11]
    assert transcript.excerpt((0, 40)) == "300. 300."


def test_each_language_gets_a_window_of_its_own(tmp_path):
    pitches = {0: 400, 4: 1400, 8: 500}
    pieces = {start: tone(3, pitch=pitch) for start, pitch in pitches.items()}
    transcript = transcribe(tmp_path, pieces, model := HearsTones())
    assert said(transcript)[::3] == [(0, "400.", "en"), (4, "1400.", "fr"), (8, "500.", "en")]
    assert (model.windows, transcript.language) == ([(3, "fr"), (7, "en")], "en")


def test_an_unclear_word_keeps_the_language_around_it(tmp_path):
    pieces = {0: tone(3), 4: tone(1, pitch=1000), 6: tone(3)}
    assert {cue.language for cue in transcribe(tmp_path, pieces).cues} == {"en"}


@pytest.mark.parametrize("given", ["pt", "por", "pt-BR", "Portuguese"])
def test_a_given_language_is_not_detected(given, tmp_path):
    assert transcribe(tmp_path, {0: tone(1)}, language=given).language == "pt"


def test_what_whisper_skips_is_heard_again_alone(tmp_path):
    """First the second stretch is skipped, and then, when that is heard alone, its middle."""
    model = HearsTones(lambda pitch, seconds: seconds > {400: 30, 500: 8, 600: 6}[pitch])
    middle = np.r_[tone(1, pitch=500), tone(4, pitch=600), tone(1, pitch=500)]
    transcript = transcribe(tmp_path, {0: tone(2), 3: middle}, model)
    texts = [cue.text for cue in transcript.cues]
    assert texts == ["400."] * 2 + ["500."] + ["600."] * 4 + ["500."]
    assert not transcript.untranscribed


def test_a_long_number_is_no_sign_of_skipped_words():
    stretch = Voiced(0, 5 * RATE)
    assert _gaps(stretch, [Segment(0, 4.5, " now")]) == [Voiced(0, 4 * RATE)]
    assert not _gaps(stretch, [Segment(0, 4.5, " 555-0123")])


def test_a_voice_that_gives_no_words_is_listed(tmp_path, caplog):
    model = HearsTones(lambda pitch, _: pitch == 500)
    transcript = transcribe(tmp_path, {0: tone(1), 2: tone(6, pitch=500)}, model)
    assert said(transcript) == [(0, "400.", "en")]
    np.testing.assert_allclose(transcript.untranscribed, [(1.8, 8.2)], atol=0.1)
    assert "the voice at 2-8 s is too unclear" in caplog.text


def test_a_voice_is_found_behind_a_silent_track_and_the_other_is_mentioned(tmp_path, caplog):
    caplog.set_level("INFO", "vidcap")
    assert transcribe(tmp_path, {0: tone(1)}, muted=1, tags=("spa", "fre")).cues
    assert "sound tracks 1 (spa), 2 (fre). Transcribing 2" in caplog.text


@pytest.mark.parametrize(
    ("options", "tracks"),
    [
        ({}, [1, 2]),
        ({"language": "fr"}, [2]),
        ({"audio_track": "French"}, [2]),
        ({"audio_track": "2"}, [2]),
        ({"audio_track": 1, "language": "fr"}, [1]),
    ],
)
def test_a_track_is_chosen_by_its_number_or_its_tag(options, tracks, tmp_path, monkeypatch):
    tried, blocks = [], SoundTrack.blocks
    monkeypatch.setattr(SoundTrack, "blocks", lambda t, n: tried.append(t.number) or blocks(t, n))
    transcribe(tmp_path, {0: tone(1)}, muted=1, tags=("spa", "fra"), **options)
    assert list(dict.fromkeys(tried)) == tracks


def test_a_track_or_a_language_that_does_not_exist_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"no sound track 3\. Its tracks are 1 \(spa\), 2\."):
        transcribe(tmp_path, {0: tone(1)}, muted=1, tags=("spa",), audio_track=3)
    with pytest.raises(UsageError, match="counts from 1"):
        Transcriber(Options(speech=True, audio_track="0"), CPU)
    with pytest.raises(UsageError, match="Did you mean 'german'"):
        Transcriber(Options(speech=True, language="germn"), CPU)


@pytest.mark.parametrize(
    ("tag", "text"),
    [(None, "这个问题"), ("zh-CN", "这个问题"), ("zh-TW", "這個問題"), ("zh-Hans-HK", "这个问题")],
)
def test_chinese_is_written_in_one_script(tag, text):
    assert chinese_script(tag)("這個问题") == text


@pytest.fixture(scope="module")
def detector():
    return VoiceDetector()


def test_an_unsure_voice_is_kept_only_beside_a_sure_one(detector):
    chances = np.repeat(np.float32([0, 0.9, 0.3, 0.9, 0, 0.3, 0]), 40)
    assert np.ravel(list(detector._phrases(chances))).tolist() == [33, 80, 80, 166]


@pytest.mark.skipif(not which("espeak-ng"), reason="needs espeak-ng")
@pytest.mark.parametrize("other", ["opposite", "noise"])
def test_a_voice_is_heard_on_its_own_channel_if_the_mix_loses_it(other, detector, tmp_path):
    subprocess.run(["espeak-ng", "-w", tmp_path / "a.wav", "Good morning to you all"], check=True)
    rate, voice = wavfile.read(tmp_path / "a.wav")
    voice = resample_poly(voice / 2**17, RATE, rate)
    noise = np.random.default_rng(0).uniform(-0.9, 0.9, len(voice))
    pieces = {0: [-voice if other == "opposite" else noise, voice]}
    path = write_talkie(tmp_path / "a.mkv", pieces, 2, codec="pcm_s16le", layout="stereo")
    (stretch,) = detector.find(SoundTrack(path).blocks(BLOCK))
    assert stretch.seconds > 1 and stretch.row in ((1, 2) if other == "opposite" else (2,))


def test_whisper_is_not_even_loaded_for_hum_and_noise(detector, tmp_path):
    hum = tone(5, pitch=100) + np.random.default_rng(0).normal(0, 0.05, 5 * RATE)
    transcriber = Transcriber(Options(speech=True, speech_model="unused"), CPU)
    transcriber._detector = detector
    transcript = transcriber.transcribe(write_talkie(tmp_path / "a.mp4", {0: hum}, 5))
    assert (transcript.cues, transcript.language) == ((), None)


def test_real_speech_is_heard_word_for_word_and_on_time(real_data, hub, tmp_path):
    samples = np.hstack([*SoundTrack(real_data / "videos/explainer.mp4").blocks(512)])[-1]
    pieces = {5: samples[round(4.4 * RATE) : round(9.6 * RATE)], 20: samples[round(9.6 * RATE) :]}
    path = write_talkie(tmp_path / "a.mkv", pieces, 28)
    transcript = hub(lambda: Transcriber(Options(speech=True), CPU).transcribe(path))
    assert transcript.language == "en"
    assert re.sub("[.,]", "", transcript.excerpt((0, 15))).lower() == (
        "not being able to use your computer because your mouse doesn't work is frustrating"
    )
    later = [cue for cue in transcript.cues if cue.start > 15]
    assert later[0].text.startswith("Many people") and later[-1].text.endswith("circumstance.")
    times = transcript.cues[0].start, later[0].start, later[-1].end
    np.testing.assert_allclose(times, (5.5, 20.8, 26), atol=0.5)
