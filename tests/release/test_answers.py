"""Each release's JSON keeps its keys and their types. Wording may improve."""

import json
from pathlib import Path

import pytest

from tests.release.answers import answers, kind_of

HERE = Path(__file__).parent
PINNED = [
    pytest.param(path.parent.name, call, answer, id=f"{path.parent.name} {call}")
    for path in sorted(HERE.glob("*/keys.json"))
    for call, answer in json.loads(path.read_text()).items()
]


def assert_kept(old, new, where):
    if isinstance(old, dict):
        for key, value in old.items():
            assert key in new, f"{where} has lost {key}"
            assert_kept(value, new[key], f"{where}.{key}")
    elif isinstance(old, list):
        assert bool(new) >= bool(old), f"{where} is empty"
        for index, pair in enumerate(zip(old, new, strict=False)):
            assert_kept(*pair, f"{where}[{index}]")
    else:
        is_untold = where.endswith(".camera") and new is None  # as the changelog says
        assert kind_of(new) == old or is_untold, where


@pytest.mark.parametrize(("release", "call", "old"), PINNED)
def test_no_key_is_lost(release, call, old):
    assert_kept(old, answers(HERE.parent / "stored" / release, [call])[call], "JSON")
