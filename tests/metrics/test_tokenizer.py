import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.metrics.reference import java_tokens, needs_java
from vidcap.metrics.tokenizer import detokenize, tokenize

WORDS = """man Dog café Zoë 猫 кошка हिन्दी man's isn't can't won't I'm they're DON'T cannot Gonna
t-shirt and/or 1/2 1,000 3:30 3.5 o'clock O'Neil dont a_b <unk> U.S. Mr. etc. e.g. St. 42 1990s 5th
3D 10-year-old $5 £5 50% #1 @bob AT&T it\u2019s dogs' y'all ma'am 24/7 2x4 20°C ½ 😀 &amp; & + / -
-- \u2014 … 3.mp3"""
OPENINGS = ["", "", "", '"', "(", "[", "\u201c"]
CLOSINGS = ["", "", "", ",", ";", ":", ".", "!", "?", '"', ")", "]", "\u201d", "...", "!!", ".,"]

pieces = st.tuples(*map(st.sampled_from, (OPENINGS, WORDS.split(), CLOSINGS))).map("".join)
sentences = st.lists(pieces, min_size=1, max_size=8).map(" ".join)
quick = settings(derandomize=True, database=None, deadline=None)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("A man's dog isn't here, I can't see!", "a man 's dog is n't here i ca n't see"),
        ("He cannot, gonna wanna", "he can not gon na wan na"),
        (
            "t-shirt and/or 1,000 3:30 o'clock end.next",
            "t-shirt and/or 1,000 3:30 o'clock end.next",
        ),
        ("Mr. R. of the U.S. etc. says no.", "mr. r. of the u.s. etc. says no"),
        ("No. 5 (red) wins?! $3", "no. 5 -lrb- red -rrb- wins ?! $ 3"),
        ("\u201cIt\u2019s\u201d \u2014 R&B &amp; cafe\u0301… 😀", "it 's r&b & café"),
        ("one\rtwo\u2028three\x0bfour\x00", "one two three four"),
        (" . ", ""),
    ],
)
def test_tokens(text, expected):
    assert tokenize(text) == expected.split()


@pytest.mark.parametrize(
    "text", ["a man's dog isn't (very) big", "y'all cannot pay $5 to AT&T", "'tis 50% off :)"]
)
def test_detokenize_writes_as_people_do(text):
    assert detokenize(tokenize(text)) == text


@settings(quick, max_examples=150)
@given(sentences)
def test_detokenize_keeps_the_tokens(text):
    tokens = [token for token in tokenize(text) if not token.endswith(".")]
    assert tokenize(detokenize(tokens)) == tokens


@settings(quick, max_examples=150)
@given(st.text(max_size=40))
def test_any_text_gives_tokens_without_spaces(text):
    assert all(token.split() == [token] for token in tokenize(text))


@needs_java
def test_agrees_with_java():
    texts = []

    # Gathered first, since Java takes a second to start.
    @settings(quick, max_examples=400)
    @given(sentences)
    def gather(text):
        texts.append(f"{text} end")

    gather()
    assert [tokenize(text) for text in texts] == java_tokens(texts)
