"""Text files as people save them are read exactly, or refused."""

import os

import pytest

from vidcap import InputError
from vidcap.runtime.text import decode, read_bytes

ROWS = "a.mp4,a dog runs\n" * 5000
TEXTS = {
    "one row": "a,un garçon au café\n",
    "an apostrophe": "a.mp4,a man\u2019s dog\n",
    "quotes": "a,„groß“ and “Rex”…\n",
    "declaration": "a,coding: utf-16 é\n",
    "one accent in a long file": f"{ROWS}b,a café\n{ROWS}",
}
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("name", TEXTS)
def test_text_is_read_back_and_only_a_guess_is_announced(name, encoding, tmp_path, caplog):
    assert decode(TEXTS[name].replace("\n", "\r\n").encode(encoding), tmp_path) == TEXTS[name]
    assert ("Windows-1252" in caplog.text) == (encoding == "cp1252")


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("text", ["café", "a,£5 ½ 20°\n", "a,ÉÀ ÇA\n", "Hüfte\n" + "0.1 " * 5000])
def test_too_few_letters_to_tell_by_are_never_misread(text, encoding, tmp_path):
    try:
        assert decode(text.encode(encoding), tmp_path) == text
    except InputError as error:
        assert encoding in ("cp1252", "utf-16-le", "utf-16-be") and "as UTF-8" in str(error)


@pytest.mark.parametrize(
    "data",
    [
        f"{ROWS}a,собака бежит\n{ROWS}".encode("cp1251"),
        "a.mp4,собака бежит по пляжу\n".encode("cp1251"),
        "a,一个男人在沙滩骑马".encode("gbk"),
        "a,café\n".encode() + "b,café\n".encode("cp1252"),
        "a,café".encode("utf-16")[:-1],
        b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR",
    ],
    ids=["one line of cp1251", "cp1251", "gbk", "two encodings", "cut short", "picture"],
)
def test_what_would_be_misread_is_refused(data, tmp_path):
    with pytest.raises(InputError, match="is not a text file"):
        decode(data, tmp_path)


@pytest.mark.parametrize("saved_as", ["cp1251", "utf-16"])
def test_a_named_encoding_holds_unless_the_file_marks_another(saved_as, tmp_path):
    assert decode("собака".encode(saved_as), tmp_path, "cp1251") == "собака"


def test_a_file_or_a_pipe_past_the_limit_is_refused(tmp_path):
    (path := tmp_path / "a.txt").write_bytes(b"12345")
    assert read_bytes(path, 5) == b"12345"
    reader, writer = os.pipe()
    os.write(writer, b"12345")
    for source in (path, tmp_path / f"/dev/fd/{reader}"):
        with pytest.raises(InputError, match="over the limit"):
            read_bytes(source, 4)
    os.close(reader)
    os.close(writer)
