"""Caption files as people save them give exactly the captions that they hold."""

import csv
import io
import json
import os
import subprocess
import sys
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

import vidcap
from vidcap import InputError
from vidcap.corpus import caption_files, captions, rows
from vidcap.corpus.captions import read_references, read_rows
from vidcap.corpus.config import CaptionFormat, Columns

A, B, C = "a café, with one waiter", "the waiter waves", "two dogs run"
EXPECTED = {"a": [A, B], "b": [C]}
TABLE = f'file_name,caption\na.mp4,"{A}"\na.mp4,{B}\nb.mp4,{C}\n'
PAIRS = [("a", A), ("a", B), ("b", C)]


def records(id_key, text_key):
    return [{id_key: clip, text_key: text} for clip, text in PAIRS]


def chat(who, what, assistant, answer):
    turns = [("user", "Describe it."), (assistant, answer), ("user", "Sure?"), (assistant, "Yes.")]
    return [{who: speaker, what: words} for speaker, words in turns]


def zipped(name, text):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, text)
    return buffer.getvalue()


def saved(folder, name, content):
    if not isinstance(content, str | bytes):
        content = json.dumps(content)
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / name


FILES = {
    "plain.csv": TABLE,
    "bom.csv": TABLE.replace("\n", "\r\n").encode("utf-8-sig"),
    "old-mac.csv": TABLE.replace("\n", "\r"),
    "utf16.tsv": f"Video\tText\na\t{A}\na\t{B}\nb\t{C}\n".encode("utf-16"),
    "western.csv": TABLE.encode("cp1252"),
    "semicolons.csv": f"Caption;Notes;Clip ID\n{A};;a.MP4\n{B};ok;a.MP4\n;;\n{C};;b\n",
    "declared.csv": f"sep=|\nid|description\na|{A}\na|{B}\nb|{C}",
    "titled.csv": f"My clips, 2024,\n\n{TABLE}\n,\n",
    "wide.csv": f'id,caption 1,caption 2\na,"{A}",{B}\nb,{C},\n',
    "broken-lines.csv": TABLE.replace(", with", ",\nwith"),
    "unquoted.csv": TABLE.replace('"', ""),
    "headless.tsv": f"a\t{A}\na\t{B}\nb\t{C}\n",
    "msvd.txt": f"a {A}\na {B}\nb {C}\n",
    "by-id.json": EXPECTED,
    "lists.json": [{"id": f"{clip}.avi", "caption": texts} for clip, texts in EXPECTED.items()],
    "coco-results.json": records("image_id", "caption"),
    "coco.json": {
        "images": [{"id": "a"}, {"id": "b"}],
        "annotations": records("image_id", "caption"),
    },
    "msrvtt.json": {
        "videos": [{"video_id": clip, "start time": 9, "end time": 20} for clip in "ab"],
        "sentences": records("video_id", "caption"),
    },
    "metadata.jsonl": "\n".join(map(json.dumps, records("file_name", "text"))),
    "no-errors.json": [record | {"error": None} for record in records("id", "text")],
    "failures.json": [*records("id", "text"), {"id": "c", "error": "out of time"}],
    "padded.csv": f'id,caption,notes,\na,"{A}", good,\na,{B},,\nb,{C},,\n',
    "total.csv": f"{TABLE}Total,3\n\nNote:,checked by me\n",
    "counted.csv": f"{TABLE}Total (3),done\n",
    "subtotal.csv": TABLE.replace("b.mp4", "Subtotal,2 clips\nb.mp4") + "Zeilen,3\n,3\n",
    "signed.csv": f"{TABLE}Total,3\nChecked by,Ann\nExported on,2024-05-01\n",
    "note-on-top.csv": TABLE.replace("a.mp4", "Note:,checked\na.mp4", 1),
    "total.txt": f"a {A}\na {B}\nb {C}\nTotal 3\nNote: checked\n",
    "total-aside.csv": f'n,id,caption\n1,a,"{A}"\n2,a,{B}\n3,b,{C}\nTotal,,3\n',
    "llava.json": [
        {"id": n, "video": f"{clip}.mp4", "conversations": chat("from", "value", "gpt", text)}
        for n, (clip, text) in enumerate(PAIRS)
    ],
    "messages.jsonl": "\n".join(
        json.dumps(
            {"videos": [clip], "messages": chat("role", "content", "assistant", [{"text": text}])}
        )
        for clip, text in PAIRS
    ),
    "coloured.json": {"a": [f"\x1b[32m{A}\x1b[0m", f"{B}\0"], "b": C},
    "no-times.csv": f'id,caption,start,end\na,"{A}",NaN,NaN\na,{B},,\nb,{C},N/A,N/A',
    "numpy-cells.csv": f"id,caption\na,\"['{A}'\n '{B}']\"\nb,['{C}']\n",
    "tuple-cells.tsv": f"id\tcaption\na\t{(A, B)}\nb\t{(C,)}\n",
    "german.csv": TABLE.replace("file_name,caption", "Name der Datei,Beschreibung"),
    "fenced.csv": f"```csv\n{TABLE}```\n",
    "two-headers.csv": TABLE.replace("file_name,caption", "Daten,\nDatei,Beschreibung"),
    "french.tsv": f"Fichier\tLégende\na\t{A}\na\t{B}\nb\t{C}\n",
    "pandas.json": {"video": dict(enumerate("aab")), "caption": dict(enumerate([A, B, C]))},
    "pandas-indexed.json": {"caption": EXPECTED},
    "pandas-index.json": dict(enumerate(records("video_id", "text"))),
    "pandas-split.json": {"columns": ["id", "text"], "index": [0, 1, 2], "data": PAIRS},
    "columns.json": {"file_name": ["a.mp4", "a.mp4", "b.mp4"], "text": [A, B, C]},
    "plural-columns.json": {"videos": ["a", "b"], "captions": [[A, B], [C]]},
    "packed.zip": zipped("captions.csv", TABLE),
}


@pytest.mark.parametrize("name", FILES)
def test_every_shape_gives_the_same_captions(name, tmp_path):
    assert read_references(saved(tmp_path, name, FILES[name])) == EXPECTED


@pytest.mark.parametrize(
    "files",
    [
        {"a.txt": f"{A}\n\n{B}\n", "b.txt": C},
        {"metadata.csv": TABLE},
        {"videos.txt": "a.mp4\r\na.mp4\r\nb.mp4\r\n\r\n", "prompt.txt": f"{A}\n{B}\n{C}"},
        {"videos.txt": "a\na\nc\nb", "captions.txt": f"{A}\n{B}\n\n{C}"},
    ],
)
def test_a_folder_of_captions(files, tmp_path):
    for name, content in files.items():
        saved(tmp_path, name, content)
    assert read_references(tmp_path) == EXPECTED


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("empty.csv", "", "holds no captions"),
        ("names.csv", "one,two,three\nx,a cat sits,y", "columns"),
        ("two-kinds.csv", "id,caption,description\na,a cat,a dog", "columns"),
        ("quote.csv", 'id,caption\na.mp4,"a cat\nb.mp4,a dog', "line 2: has a quote"),
        ("comma.csv", "id,caption,notes\na,he runs, then sits,", "line 2: .*put quotes"),
        ("russian.csv", "id,caption\na,собака бежит".encode("cp1251"), "`encoding`"),
        ("listing.csv", "id,name\n1,dog.mp4", "file names where captions"),
        ("ragged.json", {"id": ["a", "b"], "caption": ["a cat"]}, "different lengths"),
        ("rows.csv", "id,name,caption\n1,3.mp4,a cat\n2,1.mp4,a dog", "id 1 and .* '3.mp4'"),
        ("cut.json", '[{"id": "a", "caption": "a c', "line 1, column"),
        ("deep.json", "[" * 100_000, "nested beyond the limit"),
        ("nested.json", '{"id": "a", "captions": [' * 17 + '"a dog"' + "]}" * 17, "of 32 levels"),
        ("long.csv", "id,caption\na," + "word " * 3000, "10,000"),
        ("book.xlsx", zipped("[Content_Types].xml", ""), "Save the sheet as CSV"),
        ("film.srt", "1\n00:00:01,000 --> 00:00:02,000\nhello", "subtitles"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 16 else "",
)
def test_what_cannot_be_read_surely_is_refused_by_cause(name, content, cause, tmp_path):
    with pytest.raises(InputError, match=f"{name}: .*{cause}"):
        read_references(saved(tmp_path, name, content))


@pytest.mark.parametrize(
    "content",
    [
        "id,start,end,caption\na/x,0,9,a cat\na/x,9,20,a dog\nb/x,9,20,a hen\nb/x,20,30,a pig",
        {"x": {"timestamps": [[0, 9], [0, 9], [9, 20]], "sentences": ["a cat", "a dog", "a hen"]}},
    ],
    ids=["namesakes", "equal times"],
)
def test_a_timed_file_is_paired_with_itself(content, tmp_path):
    path = saved(tmp_path, "captions", content)
    paired = captions.read_predictions(path, captions.read_clips(path))
    assert {clip: [text] for clip, text in paired} == read_references(path)


@pytest.mark.parametrize("end", ["1,200.5", "1.200,5", "1\xa0200,5", "20:00.5", "\uff11200.5"])
def test_a_time_is_read_as_spreadsheets_show_it(end, tmp_path):
    (row,) = read_rows(saved(tmp_path, "a.csv", f'id,start,end,caption\na,0,"{end}",{A}'))
    assert row.span == (0, 1200.5)


def test_data_toml_settles_columns_and_encoding(tmp_path):
    path = saved(tmp_path, "a.csv", "one,two,three\nx,собака бежит,y".encode("cp1251"))
    form = CaptionFormat(columns=Columns(id="three", caption="two"), encoding="cp1251")
    assert [row[:2] for row in read_rows(path, form)] == [("y", "собака бежит")]


def test_an_archive_past_the_limit_is_not_unpacked(tmp_path, monkeypatch):
    monkeypatch.setattr(caption_files, "MAX_UNPACKED_BYTES", 2**20)
    with pytest.raises(InputError, match="unpacks to more than the limit of 1 MiB"):
        read_references(saved(tmp_path, "a.zip", zipped("a.csv", " " * 2**21)))


def test_other_scripts_survive_the_c_locale(tmp_path):
    references = saved(tmp_path, "a.csv", "id,caption\né,ένας σκύλος τρέχει\n猫,猫 が 寝る\n")
    command = [
        sys.executable,
        "-m",
        "vidcap",
        "evaluate",
        "--no-meteor",
        "--predictions",
        references,
    ]
    command += ["--references", references, "--save-predictions", tmp_path / "saved.csv"]
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    subprocess.run(command, env=os.environ | locale, check=True, capture_output=True)
    assert read_references(tmp_path / "saved.csv") == read_references(references)


words = st.text("abcé猫ж,;|\"'#=-1", min_size=1, max_size=6)
tables = st.dictionaries(
    st.from_regex(r"[a-zé][a-z0-9 _,;-]{0,6}[a-z0-9]", fullmatch=True),
    st.lists(
        st.lists(words, max_size=4).map(lambda w: " ".join(["a", *w])), min_size=1, max_size=3
    ),
    min_size=1,
    max_size=4,
)


@given(tables, st.sampled_from(",;\t"), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_whatever_a_spreadsheet_writes_is_read_back(tmp_path_factory, table, delimiter, encoding):
    writer = csv.writer(text := io.StringIO(), delimiter=delimiter)
    writer.writerows([("caption", "id"), *((t, clip) for clip in table for t in table[clip])])
    path = saved(tmp_path_factory.getbasetemp(), "a.csv", text.getvalue().encode(encoding))
    assert read_references(path) == table


@given(
    st.sampled_from(sorted(FILES)), st.integers(0, 200), st.integers(0, 9), st.binary(max_size=4)
)
def test_a_damaged_file_is_read_or_refused(tmp_path_factory, name, place, lost, gained):
    path = saved(tmp_path_factory.getbasetemp(), name, FILES[name])
    path.write_bytes((content := path.read_bytes())[:place] + gained + content[place + lost :])
    try:
        assert all(clip and all(texts) for clip, texts in read_references(path).items())
    except InputError as error:
        assert error.path == str(path)


@pytest.mark.parametrize(
    ("name", "split", "clips", "first"),
    [
        ("msvd/descriptions_val.txt", None, 100, "bQJQGoJF7_k_162_169"),
        ("msvd/video_corpus_val.csv", None, 100, "buJ5HDCinrM_150_166"),
        ("msvd/msvd_val_cocofmt.json", None, 100, "1200"),
        ("msvd/testing_label.json", None, 100, "5YJaS2Eswg0_22_26"),
        ("msrvtt/train_val_annotation.zip", "validate", 497, "video6513"),
        ("youcook2/youcookii_annotations_trainval.json", "train", 10_337, "GLd3aX16zBg#0"),
    ],
)
def test_the_public_annotations(real_data, name, split, clips, first):
    references = read_references(real_data / "annotations" / name, split)
    assert len(references) == clips
    assert " " in references[first][0]


def test_predictions_take_the_ids_of_the_references(tmp_path):
    references = saved(tmp_path, "refs.json", {"cat": "a cat", "farm/hen": "a hen", "1": "a dog"})
    given = ["zoo/cat.mp4", "hen", "cats/1", "dogs/1"]
    path = saved(tmp_path, "predictions.json", dict.fromkeys(given, "an animal"))
    paired = captions.read_predictions(path, captions.read_clips(references))
    assert [clip for clip, _ in paired] == ["cat", "farm/hen", "cats/1", "dogs/1"]


def test_a_total_is_named_and_a_clip_called_total_is_kept(tmp_path, caplog):
    caplog.set_level("INFO", "vidcap")
    table = "id,caption\ncat,a cat sits\ntotal,a sum on a board\nnote,she writes\nTotal,3"
    assert list(read_references(saved(tmp_path, "a.csv", table))) == ["cat", "total", "note"]
    assert "1 row of totals, notes or headers, such as 'Total, 3'" in caplog.text
    for rest, kept in (("Note,checked", []), ("hen,a hen pecks", ["hen"])):
        path = saved(tmp_path, "b.csv", f"id,caption\ncat,a cat sits\nTotal,1\n{rest}")
        assert list(read_references(path)) == ["cat", *kept]


@pytest.mark.parametrize("doubtful", ["references", "predictions"])
def test_a_row_like_a_note_is_a_clip_if_the_other_file_says_so(doubtful, tmp_path):
    table = f"id,caption\nclip1,{B}\nsource,{C}\nTotal,2\nComment,checked by me"
    files = dict.fromkeys(("references", "predictions"), ("a.json", {"clip1": B, "source": C}))
    files[doubtful] = "a.csv", table
    paths = {side: saved(tmp_path, *file) for side, file in files.items()}
    scored = vidcap.evaluate(**paths, meteor=False)
    assert (scored.count, round(scored.scores["BLEU-1"])) == (2, 100)


@pytest.mark.parametrize("last", ["Note:,captions were written in March", "Source: our lab,"])
def test_a_note_below_clips_with_plain_names_is_not_scored(last, tmp_path):
    table = f"id,caption\ncat,{B}\nsource,{C}\n"
    predictions, references = (
        saved(tmp_path, "p.csv", table),
        saved(tmp_path, "r.csv", table + last),
    )
    scored = vidcap.evaluate(predictions=predictions, references=references, meteor=False)
    assert (scored.count, round(scored.scores["BLEU-1"])) == (2, 100)


def test_a_clip_named_like_a_note_does_not_vanish_when_it_has_no_prediction(tmp_path):
    references = saved(tmp_path, "r.csv", f"id,caption\ncat,{B}\nnote,{C}")
    scoring = {"references": references, "meteor": False}
    with pytest.raises(InputError, match=r"'note'.* a clip or a note"):
        vidcap.evaluate(predictions=saved(tmp_path, "p.json", {"cat": B}), **scoring)
    empty = saved(tmp_path, "p.json", {"cat": B, "note": ""})
    assert vidcap.evaluate(predictions=empty, **scoring).count == 2


def test_pandas_json_with_unknown_columns_is_refused_by_their_names(tmp_path):
    table = {"foo": {"0": "a", "1": "b"}, "bar": {"0": B, "1": C}}
    with pytest.raises(InputError, match="among 'foo', 'bar'"):
        read_references(saved(tmp_path, "a.json", table))


def test_a_row_that_both_files_leave_in_doubt_is_refused(tmp_path):
    references, predictions = (
        saved(tmp_path, f"{n}.csv", f"id,caption\nclip1,{B}\nsource,{text}\nNote:,{text}")
        for n, text in enumerate((B, C))
    )
    with pytest.raises(InputError, match=r"'source'.* a clip or a note"):
        vidcap.evaluate(predictions=predictions, references=references, meteor=False)
    references.write_text(references.read_text().replace("source", "source.mp4"))
    assert vidcap.evaluate(predictions=predictions, references=references, meteor=False).count == 2


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.zip", zipped("a.csv", "a,a dog\n" * 101)),
        ("a.json", [{"id": "a", "caption": "a dog"}] * 101),
    ],
    ids=["table", "JSON"],
)
def test_rows_past_the_limit_are_refused(name, content, tmp_path, monkeypatch):
    monkeypatch.setattr(rows, "MAX_ROWS", 100)
    with pytest.raises(InputError, match="more rows than the limit of 100"):
        read_references(saved(tmp_path, name, content))


def test_a_list_of_prompts_goes_with_its_list_of_videos(tmp_path):
    saved(tmp_path, "videos.txt", "a.mp4\nb.mp4")
    assert read_references(saved(tmp_path, "prompt.txt", f"{A}\n{C}")) == {"a": [A], "b": [C]}
    with_ids = saved(tmp_path, "captions.txt", f"b {C}\na {A}")
    assert read_references(with_ids) == {"a": [A], "b": [C]}
    with pytest.raises(InputError, match="has 3 captions for the 2 lines of videos"):
        read_references(saved(tmp_path, "prompt.txt", f"{A}\n{B}\n{C}"))


@pytest.mark.parametrize(
    "text",
    [
        "## Scene\nA man rides. He waves.\n## Camera\n- It pans **left**.",
        "A man rides. He waves.\n\nIt pans left.\n",
        "A man rides. He waves. It\npans left.",
    ],
)
def test_a_caption_in_several_lines_is_joined(text, tmp_path, caplog):
    saved(tmp_path, "a.txt", text)
    assert [row.text for row in read_rows(tmp_path)] == ["A man rides. He waves. It pans left."]
    assert len(read_rows(tmp_path, CaptionFormat(caption_per="line"))) == 2
    assert not caplog.text


def test_spaced_lines_are_warned_of_and_joined_by_a_setting(tmp_path, caplog):
    saved(tmp_path, "a.txt", "A man rides.\n\nIt pans left.\n")
    (row,) = read_rows(tmp_path, CaptionFormat(caption_per="file"))
    assert row.text == "A man rides. It pans left." and not caplog.text
    assert len(read_rows(tmp_path)) == 2 and 'caption_per = "file"' in caplog.text


def test_the_last_line_of_an_id_counts_in_vidcaps_own_output(tmp_path):
    own = {"path": "a.mp4", "model": "tiny", "settings": {}}
    lines = [own | record | {"version": n} for n, record in enumerate(records("id", "caption"), 1)]
    path = saved(tmp_path, "out.jsonl", "\n".join(map(json.dumps, lines)))
    assert captions.read_predictions(path) == [("a", B), ("b", C)]


def test_a_reviewed_or_killed_job_gives_the_captions_that_stand(tmp_path):
    own = {"path": "a.mp4", "model": "tiny", "settings": {}, "version": 1, "source": {}}
    lines = [
        {"id": "a", "caption": A, "original": B} | own,
        {"id": "b", "caption": C, "rejected": True} | own,
    ]
    path = saved(tmp_path, "out.jsonl", "\n".join(map(json.dumps, lines)) + '\n{"id": "c", "c\0\0')
    assert read_references(path) == {"a": [A]}
    assert captions.read_predictions(path) == [("a", B)]  # the model's own words
    both = captions.read_clips(saved(tmp_path, "references.json", {"a": [A], "b": [A]}))
    assert captions.read_predictions(path, both) == [("a", B), ("b", C)]


@pytest.mark.parametrize("key", ["pred", "generated_text", "model_output"])
def test_the_truth_beside_a_prediction_is_never_scored_as_one(key, tmp_path):
    path = saved(tmp_path, "both.json", [{"video_id": "a", "caption": A, key: B}])
    with pytest.raises(InputError, match=f"'caption', '{key}'"):
        captions.read_predictions(path)
    assert read_references(path) == {"a": [A]}


def test_a_file_name_beside_a_row_number_pairs_the_captions(tmp_path):
    numbered = saved(tmp_path, "a.csv", f"id,name,caption\n1,dog.mp4,{C}\n2,cafe.mp4,{A}")
    named = saved(tmp_path, "b.csv", f"file_name,text\ncafe.mp4,{A}\ndog.mp4,{C}")
    reordered = saved(tmp_path, "c.csv", f"id,name,caption\n1,cafe.mp4,{A}\n2,dog.mp4,{C}")
    for ours, theirs in ((numbered, named), (named, numbered), (reordered, numbered)):
        paired = captions.read_predictions(ours, captions.read_clips(theirs))
        assert {clip: [text] for clip, text in paired} == read_references(theirs)


def test_a_name_in_a_plain_list_may_have_spaces(tmp_path):
    text = f'my dog.mp4 {C}\nmy old cafe.MOV {A}\n"a waiter" {B}'
    expected = {"my dog": [C], "my old cafe": [A], "a waiter": [B]}
    assert read_references(saved(tmp_path, "a.txt", text)) == expected


def test_the_clips_of_caption_split_know_their_source(tmp_path):
    details = {"source_video": "f.mp4", "source_start": 1.5, "motion": 0.1, "duplicate_of": "0.mp4"}
    record = {"id": "1", "path": "1.mp4", "caption": C, "model": "tiny", "settings": {}}
    table = f"file_name,text,speech,{','.join(details)}\n1.mp4,{C},hi,f.mp4,1.5,0.1,0.mp4"
    for name, content in (("metadata.csv", table), ("a.json", [record | {"details": details}])):
        (row,) = read_rows(saved(tmp_path, name, content))
        assert (row.text, row.group, row.span) == (C, "f.mp4", None)
