import pytest

from vidcap.video.sentences import without_markdown, without_reasoning


@pytest.mark.parametrize(
    ("answer", "caption"),
    [
        ("<think>A dog?\nNo.</think>\n\nA cat sits.", "A cat sits."),
        ("A dog? No.</think>A cat sits.", "A cat sits."),
        ("<think>A dog? Or", ""),
        ("A cat sits.", "A cat sits."),
    ],
)
def test_reasoning_is_never_the_caption(answer, caption):
    assert without_reasoning(answer) == caption


@pytest.mark.parametrize(
    ("answer", "caption"),
    [
        ("## Caption\n\nA **black** cat\n_sits_ on a [mat](x).", "A black cat sits on a mat."),
        ("- a cat sits\n- a dog runs", "a cat sits. a dog runs."),
        ("```\nA cat sits\n```", "A cat sits"),
        ("# A cat sits", "A cat sits"),
        ("It reads 2 * 3 < my_var_name & <b>", "It reads 2 * 3 < my_var_name & <b>"),
        ("", ""),
    ],
)
def test_markdown_becomes_plain_words(answer, caption):
    assert without_markdown(answer) == caption
