from itertools import pairwise

import av
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vidcap.output.subtitles import subtitles_of, to_srt, to_vtt
from vidcap.results import Caption, Segment


def read_back(path, text):
    """The cues as FFmpeg's own reader gives them to a player."""
    path.write_text(text, encoding="utf-8")
    with av.open(str(path)) as container:
        return [
            Segment(
                float(packet.pts * packet.time_base),
                float((packet.pts + packet.duration) * packet.time_base),
                cue.dialogue.decode(),
            )
            for packet in container.demux()
            if packet.size
            for cue in packet.decode()
        ]


@pytest.mark.parametrize(("name", "write"), [("a.srt", to_srt), ("a.vtt", to_vtt)])
def test_ffmpeg_reads_the_same_times_and_text(name, write, tmp_path):
    segments = [
        Segment(0, 1.5, "A man & his dog."),
        Segment(1.5, 59.999, "42"),
        Segment(3599.5, 37230.042, "Un café, 猫が走る"),
    ]
    assert read_back(tmp_path / name, write(segments)) == segments


def test_markup_stays_text(tmp_path):
    segments = [Segment(0, 1, "a <unk> b\n\n--> &amp; c")]
    assert read_back(tmp_path / "a.vtt", to_vtt(segments))[0].text == "a <unk> b --> &amp; c"
    shown = read_back(tmp_path / "a.srt", to_srt(segments))[0].text
    assert shown == "a \u2039unk\u203a b --\u203a &amp; c"
    assert "{" not in to_srt([Segment(0, 1, r"{\an8} up")])


def test_rounding_carries_and_empty_cues_are_dropped():
    segments = [Segment(0, 1, " "), Segment(59.9996, 59.9996, "late")]
    assert to_srt(segments) == "1\n00:01:00,000 --> 00:01:00,001\nlate\n\n"
    assert to_vtt([]) == "WEBVTT\n\n"


def captioned(segments, speech=None):
    return Caption("a", "a.mp4", "", segments[-1].end, "model", segments, speech=speech)


def test_a_description_is_told_apart_from_speech_and_does_not_linger():
    speech = (
        Segment(1, 1.2, "Hi."),
        Segment(20, 23, "Many people use only the keyboard to navigate websites."),
    )
    result = captioned((Segment(0, 60, "A man is typing."),), speech)
    assert to_vtt(subtitles_of(result)).split("\n\n")[1:-1] == [
        "00:00:00.000 --> 00:00:07.000 line:0\n[A man is typing.]",
        "00:00:01.000 --> 00:00:02.000\nHi.",
        "00:00:20.000 --> 00:00:23.235\nMany people use only the keyboard\nto navigate websites.",
    ]


@pytest.mark.parametrize("speech", [None, (Segment(50, 51, "Hi."),)])
def test_a_long_description_is_shown_in_turns(speech):
    text = "A man in a grey shirt sits at a desk, and types on a keyboard that stands beside a "
    text += "glass of water and a lamp. His mouse falls to the floor."
    cues = to_srt(subtitles_of(captioned((Segment(0, 60, text),), speech))).split("\n\n")[:-1]
    shown = [cue.split("\n")[2:] for cue in cues if "Hi." not in cue]
    assert all(len(lines) <= 2 and max(map(len, lines)) <= 42 for lines in shown)
    assert " ".join(line.strip("[]") for lines in shown for line in lines) == text


def test_a_doubtful_description_is_left_out_where_there_is_speech():
    segments = Segment(0, 5, "A tiger.", doubtful=True), Segment(5, 9, "A logo.", doubtful=False)
    spoken = captioned(segments, (Segment(1, 2, "Hi."),))
    assert [cue.text for cue in subtitles_of(spoken)] == ["Hi.", "[A logo.]"]
    assert [cue.text for cue in subtitles_of(captioned(segments))] == ["A tiger.", "A logo."]


def test_in_srt_a_description_takes_a_pause_or_stands_above_the_speech():
    segments = Segment(0, 10, "A desk."), Segment(10, 20, "A lamp.")
    speech = Segment(0, 3, "Hello."), Segment(9, 16.5, "Look here.")
    assert to_srt(subtitles_of(captioned(segments, speech))).split("\n\n")[:-1] == [
        "1\n00:00:00,000 --> 00:00:03,000\nHello.",
        "2\n00:00:03,000 --> 00:00:07,000\n[A desk.]",
        "3\n00:00:09,000 --> 00:00:16,500\n[A lamp.]\nLook here.",
    ]


spans = st.lists(st.tuples(st.floats(0, 20), st.floats(0, 9)), max_size=6).map(sorted)


@settings(max_examples=50, deadline=None)
@given(spans, spans)
def test_no_two_cues_of_an_srt_overlap_and_none_is_lost(seen, said):
    def texts(letter, spans):
        return tuple(Segment(a, a + b, f"{letter}{n}") for n, (a, b) in enumerate(spans))

    result = Caption("a", "a.mp4", "", 30, "model", texts("d", seen), speech=texts("s", said))
    written = to_srt(subtitles_of(result))
    times = [line.split(" --> ") for line in written.splitlines() if "-->" in line]
    assert all(start < end for start, end in times)
    assert all(first[1] <= second[0] for first, second in pairwise(times))
    assert all(written.count(part.text) == 1 for part in (*result.segments, *result.speech))


def test_speech_alone_gives_ordinary_subtitles():
    result = Caption("a", "a.mp4", "", 9, "whisper", (), speech=(Segment(1, 3, "Hi."),))
    assert to_vtt(subtitles_of(result)) == "WEBVTT\n\n00:00:01.000 --> 00:00:03.000\nHi.\n\n"


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ('A title card reads "Down by the old mill".',) * 2,  # a line, but for its brackets
        (
            'A slide titled "Salt and pepper" reads "Where they grow", "How they dry in the sun".',
            'A slide titled "Salt and pepper" reads "Where they grow".',
        ),
    ],
)
def test_beside_speech_a_sentence_takes_one_cue(text, shown):
    speech = (Segment(8, 9, "Hello."),)
    result = Caption("a", "a.mp4", "", 9, "m", (Segment(0, 9, text),), speech=speech)
    assert [cue.text for cue in subtitles_of(result)] == [f"[{shown}]", "Hello."]
