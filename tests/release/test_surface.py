"""A program written against any release keeps working: names may be added, and none may change."""

import json
from pathlib import Path

import pytest

from tests.release.surface import surface

PINNED = sorted(Path(__file__).parent.glob("*/surface.json"))


@pytest.fixture(params=PINNED, ids=lambda path: path.parent.name)
def released(request):
    # The one default that has changed, as the changelog says.
    return json.loads(request.param.read_text().replace("SmolVLM2-256M", "SmolVLM2-500M"))


def test_every_command_and_flag_is_kept(released):
    commands = surface()["commands"]
    for command, flags in released["commands"].items():
        for flag, old in flags.items():
            new, where = commands[command][flag], f"{command} {flag}"
            assert (new["takes_value"], new["default"]) == (old["takes_value"], old["default"]), (
                where
            )
            assert new["several"] >= old["several"] and new["required"] <= old["required"], where
        added = commands[command].keys() - flags.keys()
        assert not [flag for flag in added if commands[command][flag]["required"]]


def is_kept(old, new):
    """A parameter that had no default may gain one."""
    return old.items() <= new.items()


def test_every_exported_name_and_signature_is_kept(released):
    api = surface()["api"]
    for name, old in released["api"].items():
        new = api[name]
        for key in ("bases", "members", "fields"):
            assert set(old.get(key, ())) <= set(new.get(key, ())), name
        was, now = old.get("parameters", []), new.get("parameters", [])
        positional = [parameter for parameter in was if parameter["kind"] != "KEYWORD_ONLY"]
        assert len(now) >= len(positional) and all(map(is_kept, positional, now)), name
        assert all(any(is_kept(old, new) for new in now) for old in was), name
        assert all("default" in parameter for parameter in now if parameter not in was), name
