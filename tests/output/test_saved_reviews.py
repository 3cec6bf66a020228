"""What the review page saves gets into the results with no further step."""

import json
import shutil
from pathlib import Path

import pytest

import vidcap
from tests.output.writing import captioned, review, run
from vidcap.output.reader import read_results


def looks(result):
    return Path(result.path).read_text()


@pytest.fixture(params=["out.jsonl", "out.json"])
def results(request, sources, tmp_path):
    run(None, output := tmp_path / request.param, sources, sidecar=True, looks=looks)
    return output


def save(results, at, name="reviewed.jsonl", **changes):
    file = results.parent / name
    file.parent.mkdir(exist_ok=True)
    records = [r.unreviewed() if r.id in changes else r for r in read_results(results)]
    records = [r.changed(reviewed_at=at) if r.id in changes else r for r in records]
    file.write_text("".join(f"{json.dumps(record.fields)}\n" for record in records))
    review(file, **{clip: text for clip, text in changes.items() if text is not False})
    return file


def said(results):
    return {result.id: result.caption for result in vidcap.export(results)}


def test_a_repeated_job_takes_it_in_for_good(results, sources):
    file = save(results, 1, a="mine", c=None)
    assert said(results) == {"a": "mine", "sub/b": "this is sub/b"}
    sources[0] = "new", sources[0][1].rename(sources[0][1].with_stem("new"))
    assert run(None, results, sources, sidecar=True) == []
    texts = {file.stem: file.read_text() for file in results.parent.rglob("*.txt")}
    assert texts == {"new": "mine\n", "b": "this is sub/b\n"}
    before = results.read_bytes()
    run(None, results, sources, sidecar=True)
    assert results.read_bytes() == before
    file.unlink()
    assert said(results) == {"new": "mine", "sub/b": "this is sub/b"}


def test_the_latest_review_counts(results, sources):
    save(results, 1, a="first", c=None)
    run(None, results, sources)
    second = save(results, 2, "reviewed (1).jsonl", a="second", c=False)
    run(None, results, sources, sidecar=True)
    second.unlink()
    assert said(results) == {"a": "second", "sub/b": "this is sub/b", "c": "this is c"}
    assert sources[0][1].with_suffix(".txt").read_text() == "second\n"


@pytest.mark.parametrize(("at", "expected"), [(1, "typed"), (10**14, "on the page")])
def test_the_later_of_it_and_a_typed_caption_counts(at, expected, results, sources):
    save(results, at, a="on the page")
    results.write_text(results.read_text().replace('"caption": "this is a"', '"caption": "typed"'))
    for _ in range(3):
        assert said(results)["a"] == expected
        run(None, results, sources)


def test_it_outlives_a_change_of_flags(sources, tmp_path):
    run(None, results := tmp_path / "out.json", sources)
    file = save(results, 1, a="mine")
    run(None, results, sources, identity={"model": "other"}, force=True)
    file.unlink()
    assert said(results)["a"] == "mine"


def test_the_next_page_holds_it_so_that_the_next_save_loses_nothing(results):
    file = save(results, 1, "pages/reviewed.jsonl", a="my own words")
    vidcap.export(results, output=file.with_name("review.html"))
    assert "my own words" in file.with_name("review.html").read_text()


def test_it_is_not_given_to_another_models_results_or_to_another_video(results, sources):
    save(results, 1, a="mine")
    others = {"identity": {"model": "other"}}, {"make": lambda source: captioned(source, "other")}
    for number, flags in enumerate(others):
        run(None, other := results.with_name(f"{number}.jsonl"), sources, **flags)
        assert said(other)["a"] != "mine"
    sources[0][1].write_text("another video")
    run(None, results, sources, looks=looks)
    assert said(results)["a"] == "this is a"


def test_it_follows_a_rename_that_came_before_it_was_put_here(results, sources):
    file = save(results, 1, "downloads/reviewed.jsonl", a="mine")
    sources[0] = "new", sources[0][1].rename(sources[0][1].with_stem("new"))
    run(None, results, sources)
    file.rename(results.with_name(file.name))
    assert said(results)["new"] == "mine"


def test_rejecting_a_copy_never_costs_the_original(results, sources):
    def same(source):
        return captioned(source, "this is a")

    sources.append(("copy", Path(shutil.copy(sources[0][1], sources[0][1].with_stem("copy")))))
    run(None, results, sources, same)
    save(results, 1, copy=None)
    sources[0] = "new", sources[0][1].rename(sources[0][1].with_stem("new"))
    for _ in range(2):
        run(None, results, sources, same)
        assert said(results).keys() == {"new", "sub/b", "c"}


def test_a_damaged_one_is_named_and_stops_nothing(results, sources, caplog):
    results.with_name("reviewed.jsonl").write_text("[1, 2")
    assert run(None, results, sources) == []
    assert "reviewed.jsonl: is not valid JSON" in caplog.text
