"""The manual agrees with the code."""

import dataclasses
import inspect
import re
import shlex
from pathlib import Path

import pytest
import typer

import vidcap
from tests.tiny import LEARNS, SETTINGS
from vidcap.cli.app import app
from vidcap.corpus.config import DatasetConfig
from vidcap.methods.baseline.bases import BASES

ROOT = Path(__file__).parents[2]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("vidcap/**/*.md")]
COMMANDS = typer.main.get_command(app).commands
every_page = pytest.mark.parametrize("page", sorted(PAGES), ids=lambda p: str(p.relative_to(ROOT)))


def blocks(page, languages):
    return re.findall(rf"^ *```(?:{languages})\n(.*?)^ *```", page.read_text(), re.M | re.S)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def quoted(name):
    """The words that a page of docs/ sets as code, or has as keys in its JSON."""
    text = (ROOT / "docs" / name).read_text("utf-8")
    return set(re.findall(r"\w+", " ".join(re.findall(r"`+([^`]+)`+", text))))


def flags_of(command):
    return {flag for p in command.params for flag in (*p.opts, *p.secondary_opts)}


def test_help_explains_every_flag():
    """It is their reference, and the manual does not repeat it."""
    parameters = [(name, p) for name, command in COMMANDS.items() for p in command.params]
    assert [(name, p.name) for name, p in parameters if not (p.help or p.hidden)] == []


def test_every_public_name_is_documented():
    assert set(vidcap.__all__) <= quoted("python.md")
    assert all(getattr(vidcap, name).__doc__ for name in vidcap.__all__)


@pytest.mark.parametrize("name", sorted(COMMANDS.keys() & set(vidcap.__all__)))
def test_a_function_takes_its_commands_flags_but_for_those_listed(name):
    page = (ROOT / "docs" / "python.md").read_text("utf-8")
    (row,) = re.findall(rf"^\| `{name}` \|.*", page, re.M)
    lacking, instead = (set(re.findall("`(.+?)`", cell)) for cell in row.split("|")[3:5])
    flags = {p.opts[0] for p in COMMANDS[name].params if p.param_type_name == "option"}
    parameters = inspect.signature(getattr(vidcap, name)).parameters.values()
    keywords = {f"--{p.name.replace('_', '-')}" for p in parameters if p.kind is p.KEYWORD_ONLY}
    assert flags - keywords == lacking
    assert keywords - flags == {f"--{word}" for word in instead}


@pytest.mark.parametrize(
    ("page", "results"),
    [
        ("formats.md", "Caption Segment"),
        ("motion-files.md", "Alignment MotionSegment Word"),
        ("search.md", "Match"),
        ("scores.md", "Evaluation"),
        ("python.md", "Failure Difference Extraction Training"),
    ],
)
def test_every_key_of_a_result_is_documented(page, results):
    keys = {f.name for name in results.split() for f in dataclasses.fields(getattr(vidcap, name))}
    assert keys - {"watched_camera"} <= quoted(page)  # that one is not in the JSON


def test_every_key_of_a_data_set_is_documented():
    assert DatasetConfig.model_fields.keys() <= quoted("data.md")


@every_page
def test_links_lead_somewhere(page):
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", page.read_text()):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert not broken


@every_page
def test_examples_use_commands_and_flags_that_exist(page):
    script = "".join(blocks(page, "sh|console")).replace("\\\n", " ")
    script += "\n".join(re.findall(r"`(vidcap [a-z][^`]*)`", page.read_text()))
    for line in re.findall(r"^ *(?:\$ )?(?:\w+=\S+ )*vidcap (\w[^|>\n]*)", script, re.M):
        name, *words = shlex.split(line, comments=True)
        used = {word.partition("=")[0] for word in words if re.match(r"--?[a-z]", word)}
        assert used <= flags_of(COMMANDS[name]) | {"--help", "--debug"}, line


def test_the_captioner_in_the_architecture_learns(features, tmp_path, monkeypatch):
    example = {}
    exec(blocks(ROOT / "docs" / "architecture.md", "python")[0], example)
    monkeypatch.setitem(BASES, "mine", example["MyBase"])
    settings = SETTINGS["mams"] | LEARNS | {"base": "mine"}
    run = vidcap.train(method="mams", data=features, out=tmp_path / "run", settings=settings).run
    assert vidcap.evaluate(run, meteor=False).scores["BLEU-4"] > 90
