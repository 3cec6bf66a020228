import re

import numpy as np
import pytest
import torch

from tests.video.sounds import tone, write_talkie
from vidcap.errors import ModelError, UsageError
from vidcap.results import Segment
from vidcap.runtime.model_names import WHISPER
from vidcap.video.read.sound import RATE, SoundTrack
from vidcap.video.speech import Transcriber

CPU = torch.device("cpu")


def loud_stretches(blocks, size):
    loud = [block.std() > 0.03 for block in blocks]
    return np.flatnonzero(np.diff([False, *loud, False])).reshape(-1, 2) * size


class HearsTones:
    """Stands in for both models: each tone is a voice, and its word is its pitch."""

    def __init__(self, languages=({"en": 1.0},) * 9):
        self.windows, self._languages = [], iter(languages)

    def find(self, blocks, longest_seconds):
        return [range(max(a - 3200, 0), b + 3200) for a, b in loud_stretches(blocks, 512)]

    def hear(self, samples):
        return samples

    def languages(self, samples):
        return next(self._languages)

    def words(self, samples, language):
        self.windows.append((len(samples) / RATE, language))
        words = []
        for a, b in loud_stretches(samples[: len(samples) // 160 * 160].reshape(-1, 160), 160):
            pitch = np.abs(np.fft.rfft(samples[a:b])).argmax() * RATE / (b - a)
            words.append(Segment(a / RATE, b / RATE, f" {round(pitch, -2):.0f}."))
        return words


def transcribe(path, pieces, seconds, model, language=None, muted=0):
    transcriber = Transcriber("unused", CPU, language)
    transcriber.whisper = transcriber._detector = model
    return transcriber.transcribe(
        write_talkie(path / "a.mkv", pieces, seconds, codec="pcm_s16le", muted=muted)
    )


def test_words_keep_their_times_across_silences_and_windows(tmp_path):
    lengths = {4: 2, 50: 20, 75: 12, 100: 1}
    pieces = {start: tone(length, pitch=200 + 100 * length) for start, length in lengths.items()}
    transcript = transcribe(tmp_path, pieces, 102, model := HearsTones())
    assert [cue.text for cue in transcript.cues] == ["400.", "2200.", "1400.", "300."]
    spans = [(cue.start, cue.end) for cue in transcript.cues]
    np.testing.assert_allclose(spans, [(4, 6), (50, 70), (75, 87), (100, 101)], atol=0.1)
    assert [round(seconds) for seconds, _ in model.windows] == [23, 14]
    assert transcript.excerpt((60, 80)) == "2200. 1400."


def test_only_a_clear_passage_changes_the_language(tmp_path):
    pieces = {start: tone(16) for start in (0, 20, 40)}
    chances = [{"de": 0.6, "nl": 0.4}, {"de": 0.4, "nl": 0.6}, {"de": 0.01, "fr": 0.99}]
    assert transcribe(tmp_path, pieces, 60, model := HearsTones(chances)).language == "de"
    assert [language for _, language in model.windows] == ["de", "de", "fr"]


@pytest.mark.parametrize("given", ["pt", "pt-BR", "Portuguese"])
def test_a_given_language_is_not_detected(given, tmp_path):
    assert transcribe(tmp_path, {0: tone(1)}, 2, HearsTones([]), given).language == "pt"


def test_a_cue_that_repeats_at_once_is_cut_short(tmp_path):
    pieces = {start: tone(0.4) for start in (0, 1, 2, 3, 4, 9)}
    cues = transcribe(tmp_path, pieces, 10, HearsTones()).cues
    assert [round(cue.start) for cue in cues] == [0, 1, 9]


def test_a_voice_is_found_behind_a_silent_track(tmp_path):
    (cue,) = transcribe(tmp_path, {0: tone(1)}, 2, HearsTones(), muted=1).cues
    assert cue.text == "400."


def test_a_voice_that_gives_no_words_is_reported(tmp_path, caplog):
    model = HearsTones()
    model.words = lambda *_: []
    assert transcribe(tmp_path, {2: tone(6)}, 9, model).cues == ()
    assert "the voice at 2-8 s is too unclear" in caplog.text


def test_an_unknown_language_or_another_kind_of_model_is_refused(tiny_encoder):
    with pytest.raises(UsageError, match="Did you mean 'german'"):
        Transcriber(WHISPER, CPU, "germn")
    with pytest.raises(ModelError, match="another kind of model"):
        Transcriber(str(tiny_encoder), CPU).whisper  # noqa: B018


def test_whisper_is_not_even_loaded_for_hum_and_noise(tmp_path):
    hum = tone(5, pitch=100) + np.random.default_rng(0).normal(0, 0.05, 5 * RATE)
    transcript = Transcriber("unused", CPU).transcribe(
        write_talkie(tmp_path / "a.mp4", {0: hum}, 5)
    )
    assert (transcript.cues, transcript.language) == ((), None)


def test_real_speech_is_heard_word_for_word_and_on_time(real_data, hub, tmp_path):
    samples = np.concatenate([*SoundTrack(real_data / "videos/explainer.mp4").blocks(512)])
    pieces = {5: samples[round(4.4 * RATE) : round(9.6 * RATE)], 60: samples[round(9.6 * RATE) :]}
    path = write_talkie(tmp_path / "a.mkv", pieces, 68)
    transcript = hub(lambda: Transcriber(WHISPER, CPU).transcribe(path))
    assert transcript.language == "en"
    assert re.sub("[.,]", "", transcript.excerpt((0, 30))).lower() == (
        "not being able to use your computer because your mouse doesn't work is frustrating"
    )
    later = [cue for cue in transcript.cues if cue.start > 30]
    assert later[0].text.startswith("Many people") and later[-1].text.endswith("circumstance.")
    times = transcript.cues[0].start, later[0].start, later[-1].end
    np.testing.assert_allclose(times, (5.5, 60.8, 66), atol=0.5)
