"""The review page, in a real browser."""

import re
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

import vidcap
from tests.video.videos import write_video
from vidcap.output.formats import as_json
from vidcap.output.records import ResultRecord
from vidcap.results import Caption, Segment

MARKUP = '</script><img src=x onerror="document.title=1"> & <!-- $clips'
QUIET = ("gpu", "quic", "background-networking", "component-update", "sync")
FLAGS = ["--no-first-run", *(f"--disable-{name}" for name in QUIET)]


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=FLAGS)


def write_results(folder, clips):
    """`clips` are (file, caption, confidence)."""
    lines = []
    for file, text, confidence in clips:
        sure = {"confidence": confidence, "doubtful": confidence < 0.5}
        result = Caption(
            Path(file).stem, str(folder / file), text, 2, "m", (Segment(0, 2, text),), **sure
        )
        lines.append(as_json(ResultRecord.of(result, {"model": "m"}, folder, digest=file).fields))
    (folder / "results.jsonl").write_text("\n".join(lines))
    return folder / "results.jsonl"


@pytest.fixture
def review(browser, tmp_path):
    """`review(results)` opens their page. It may raise no error, and ask nothing of a network."""
    page, faults = browser.new_page(), []
    page.set_default_timeout(60_000)
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda r: r.url.startswith("http") and faults.append(r.url))

    def show(results):
        vidcap.export(results, output=tmp_path / "review.html")
        page.goto((tmp_path / "review.html").as_uri())
        page.wait_for_selector("article")
        return page

    yield show
    page.close()
    assert not faults


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def captions(page):
    return [box.input_value() for box in page.locator("textarea").all()]


def test_a_review_by_keyboard_outlives_a_reload_and_is_saved_for_export(review, tmp_path):
    clips = [("a.mp4", "A cat.", 1.0), ("b.mp4", MARKUP, 0.2), ("c.mp4", "A fox.", 0.4)]
    results = write_results(tmp_path, [*clips, ("d.mp4", "An owl.", 0.6)])
    vidcap.export(results, output=tmp_path / "table.csv")
    page = review(results)
    assert captions(page) == [MARKUP, "A fox.", "An owl.", "A cat."]
    press(page, "Enter", "ControlOrMeta+a")
    page.keyboard.type("ax <b>é</b>")
    press(page, "Enter", "x", "a", "x", "u")
    page.reload()
    page.wait_for_selector("article")
    assert page.locator(".state").all_inner_texts() == ["corrected", "rejected", "accepted", ""]
    assert page.locator(".original").first.inner_text() == MARKUP
    assert (page.title(), page.locator("b").count()) == ("Review captions", 0)

    with page.expect_download() as download:
        press(page, "ControlOrMeta+s")
    download.value.save_as(saved := tmp_path / download.value.suggested_filename)
    kept = [(result.id, result.caption, result.confidence) for result in vidcap.export(saved)]
    assert kept == [("a", "A cat.", 1), ("b", "ax <b>é</b>", 1), ("d", "An owl.", 1)]
    assert '"confidence": 1.0' in saved.read_text()
    vidcap.export(saved, output=tmp_path / "table.csv")  # is still known as these results' own

    write_results(tmp_path, [(file, "A later job's.", sure) for file, _, sure in clips])
    assert captions(review(results))[0] == "ax <b>é</b>"
    saved.write_text(saved.read_text().replace("ax <b>", "A colleague's <b>"))
    assert captions(review(saved))[0] == "A colleague's <b>é</b>"


def test_storage_is_not_touched_until_the_browser_has_answered(review, tmp_path):
    page = review(write_results(tmp_path, [("a.mp4", "A cat.", 0.9)]))
    page.add_init_script("""
        window.uses = 0;
        indexedDB.databases = () => new Promise((_, refuse) => { window.answer = refuse; });
        Storage.prototype.getItem = () => { uses += 1; return null; };
    """)
    page.reload()
    assert (page.evaluate("uses"), captions(page)) == (0, [])
    page.evaluate("answer()")
    assert (page.evaluate("uses"), captions(page)) == (1, ["A cat."])


def test_an_unsaved_edit_outlives_a_page_made_from_an_earlier_save(review, tmp_path):
    page = review(write_results(tmp_path, [("a.mp4", "A cat.", 0.9)]))
    press(page, "x")
    with page.expect_download() as download:
        press(page, "ControlOrMeta+s")
    download.value.save_as(saved := tmp_path / "reviewed.jsonl")
    press(page, "a")
    assert review(saved).inner_text(".state") == "accepted"


def test_a_clip_plays_where_it_can_and_shows_its_frames_anyway(review, tmp_path):
    write_video(tmp_path / "take #1 100%.mp4", 10)
    write_video(tmp_path / "old.avi", 10, codec="mpeg4")
    page = review(write_results(tmp_path, [("take #1 100%.mp4", "A", 0.1), ("old.avi", "B", 0.2)]))
    press(page, "Space")
    expect(page.locator("video")).to_have_js_property("videoWidth", 160, timeout=60_000)
    press(page, "j", "Space")
    expect(page.locator(".current .fault")).to_contain_text("cannot play", timeout=60_000)
    expect(page.locator(".current img")).to_have_js_property("naturalWidth", 640)
    assert page.locator("video").count() == 0


def test_a_long_list_is_shown_in_pages_and_can_be_filtered(review, tmp_path):
    page = review(
        write_results(tmp_path, [(f"{n}.mp4", f"Take {n}.", n / 120) for n in range(120)])
    )
    page.click("#next")
    press(page, "k")
    assert page.locator("article").count() == 50
    assert page.inner_text(".current h2") == "49"
    page.select_option("#filter", "doubtful")
    assert page.inner_text("#range").endswith("of 60")
    page.fill("#search", "9. take")
    assert captions(page) == [f"Take {n}." for n in range(9, 60, 10)]


def test_a_page_far_from_its_clips_holds_no_login_name_and_still_plays(
    review, tmp_path, tmp_path_factory, monkeypatch
):
    monkeypatch.setattr("vidcap.output.paths._user", lambda: "ann lee")
    (folder := tmp_path_factory.mktemp("home") / "ann lee").mkdir()
    write_video(folder / "a.mp4")
    page = review(write_results(folder, [("a.mp4", "A cat.", 1.0)]))
    assert not re.search("ann( |%20)lee", (tmp_path / "review.html").read_text())
    answers = iter(["nobody", "ann lee"])
    page.on("dialog", lambda dialog: dialog.accept(next(answers)))
    press(page, " ")
    expect(page.locator(".fault")).to_contain_text("no longer where it was")
    press(page, " ")
    expect(page.locator("video")).not_to_have_js_property("videoWidth", 0)
