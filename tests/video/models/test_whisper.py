"""The guards around Whisper's decoding, which is scripted here."""

from types import SimpleNamespace

from vidcap.video.models.whisper import Whisper


def words(*tries, language="en", certainty=-0.2):
    """Each try is a list of tokens as bytes. A token lasts one second."""
    vocabulary = sorted({token for tokens in tries for token in tokens})
    answers = iter(tries)

    def decode(*_):
        tokens = [vocabulary.index(token) for token in next(answers)]
        return tokens, list(range(len(tokens) + 1)), certainty

    def spell(tokens):
        return b"".join(vocabulary[token] for token in tokens).decode(errors="replace")

    whisper = Whisper.__new__(Whisper)
    whisper._languages, whisper._decode = {language: 0}, decode
    heard = SimpleNamespace(samples=[])
    whisper.hear = lambda samples: heard
    whisper._processor = SimpleNamespace(tokenizer=SimpleNamespace(decode=spell))
    return [(word.text, word.start, word.end) for word in whisper.words(heard, language)]


def test_tokens_join_into_words_that_end_before_their_punctuation():
    tokens = [b" It", b" doesn", b"'t", b".", b" 1000000"]
    assert words(tokens) == [(" It", 0, 1), (" doesn't.", 1, 3), (" 1000000", 4, 5)]


def test_a_character_of_several_tokens_stays_whole():
    cat, runs, stop = "猫".encode(), "走".encode(), "。".encode()
    assert words([cat[:2], cat[2:], runs, stop], language="ja") == [("猫", 0, 2), ("走。", 2, 3)]


def test_a_loop_is_decoded_again_but_emphasis_is_not():
    assert words([b" Go", b" on"] * 4, [b" Go"]) == [(" Go", 0, 1)]
    assert len(words([b" no"] * 3)) == 3


def test_a_window_that_fills_the_decoder_is_taken_up_at_its_last_word():
    full = [f" {number}".encode() for number in range(440)]
    found = words(full, [b" 439", b" end"])
    assert found[-3:] == [(" 438", 438, 439), (" 439", 439, 440), (" end", 440, 441)]


def test_guesses_and_drones_are_dropped():
    assert words([b" Thank", b" you"], certainty=-1.5) == []
    assert words([b" M", b"mmmmmm", b" Hello"]) == [(" Hello", 2, 3)]
