import pytest

from vidcap.cli.console import parse_changes
from vidcap.methods.table import METHODS, method_class


@pytest.mark.parametrize("method", METHODS)
def test_every_setting_is_described_and_its_default_can_be_set(cli, method):
    lines = cli("settings", method).stdout.splitlines()
    kind = method_class(method).settings_type
    places = [n for n, line in enumerate(lines) if line.partition("=")[0] in kind.model_fields]
    assert len(places) == len(kind.model_fields)
    assert [lines[n] for n in places if not lines[n + 1].strip()] == []
    changes = parse_changes([lines[n].partition("  (")[0] for n in places])
    base = {"base": "mopvc"} if method == "mams" else {}  # or it refuses MoP-VC's settings
    assert kind.from_preset("cpu", changes | base) == kind.from_preset("cpu", base)


def test_other_presets_are_shown_where_they_differ(cli):
    lines = cli("settings", "sync").stdout.splitlines()
    assert "self_window=10  (paper-kit: 5)" in lines and "heads=4" in lines
