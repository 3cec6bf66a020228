"""benchmarks/papers at a tiny size. All its rows are checked, and one table is trained."""

from pathlib import Path

import pytest

from benchmarks.papers import __main__ as papers
from benchmarks.papers.bench import Bench
from tests.tiny import SETTINGS, flags
from vidcap.methods.table import method_class


class Checked(Exception):
    pass


@pytest.mark.parametrize("preset", ["cpu", "paper"])
@pytest.mark.parametrize("paper", papers.PAPERS)
def test_every_row_is_valid_and_differs_from_the_others(paper, preset, job, tmp_path, monkeypatch):
    def check(bench, rows, *_, **__):
        settings = [
            method_class(row.method).settings_type.from_preset(preset, bench.settings(row))
            for row in rows.values()
        ]
        assert len({*map(repr, settings)}) == len(rows) > 1
        raise Checked

    monkeypatch.setattr(Bench, "print_scores", check)
    data = job("sync" if paper == "sync" else "baseline")["data"]
    page = (Path(__file__).parents[2] / "docs" / "papers.md").read_text("utf-8")
    for name in (table.__name__ for table in papers.PAPERS[paper] if table.__name__ != "pools"):
        assert f"`{paper} {name}`" in page
        with pytest.raises(Checked):
            papers.main([paper, name, f"--data={data}", f"--work={tmp_path}", f"--preset={preset}"])


def test_a_table_is_made_once(features, tmp_path, capsys, monkeypatch):
    words = ["mopvc", "cost", "pools", f"--data={features}", f"--work={tmp_path}", "--seeds=1"]
    words += flags(SETTINGS["mopvc"] | {"epochs": 1})
    papers.main(words)
    first = capsys.readouterr().out
    assert "| mopvc " in first and "Parameters" in first and "| adverb | 1.0 |" in first
    monkeypatch.setattr(Bench, "trained", lambda *_: pytest.fail("it trained again"))
    papers.main(words)
    assert capsys.readouterr().out == first
