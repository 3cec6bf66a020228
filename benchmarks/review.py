"""The review page with 5,000 clips: its size, and the CPU time of Chromium's main thread.

python -m benchmarks.review FOLDER_OF_CLIPS
"""

import shutil
import sys
import tempfile
from functools import cache
from pathlib import Path
from unittest.mock import patch

from playwright.sync_api import sync_playwright

import vidcap
from tests.video.test_review import FLAGS, write_results
from vidcap.video import review

CLIPS, DIFFERENT = 5000, 40


def write_page(folder: Path, work: Path) -> Path:
    videos = sorted(folder.glob("*.mp4"))[:DIFFERENT]
    clips = [(f"{n}.mp4", f"Take {n} of a person who walks.", n / CLIPS) for n in range(CLIPS)]
    for number in range(CLIPS):
        (work / f"{number}.mp4").symlink_to(videos[number % len(videos)].resolve())
    strip = cache(review._strip)  # reading the same frames again would measure nothing
    with patch.object(review, "_strip", lambda video, **size: strip(video.resolve(), **size)):
        vidcap.export(write_results(work, clips), output=work / "review.html")
    return work / "review.html"


def main(path: Path) -> None:
    print(f"The page: {path.stat().st_size / 1e6:.0f} MB")
    with sync_playwright() as driver:
        page = driver.chromium.launch(
            executable_path=shutil.which("chromium"), args=FLAGS
        ).new_page()
        page.set_default_timeout(0)
        tools = page.context.new_cdp_session(page)
        tools.send("Performance.enable", {"timeDomain": "threadTicks"})
        spent = 0.0
        for name, act in {
            "Opening it": lambda: (page.goto(path.as_uri()), page.wait_for_selector("article")),
            "Rejecting a clip": lambda: page.keyboard.press("x"),
            "The next 50 clips": lambda: page.click("#next"),
            "A search": lambda: page.fill("#search", "take 49"),
        }.items():
            act()
            metrics = {
                m["name"]: m["value"] for m in tools.send("Performance.getMetrics")["metrics"]
            }
            print(f"{name}: {metrics['TaskDuration'] - spent:.2f} s")
            spent = metrics["TaskDuration"]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(write_page(Path(sys.argv[1]), Path(scratch)))
