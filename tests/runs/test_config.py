"""`train --config`."""

import pytest

import vidcap
from tests.tiny import SETTINGS, assert_same_weights, flags, save_encoder
from vidcap.methods.common.settings import PRESETS
from vidcap.methods.table import METHODS, method_class
from vidcap.runs.config import Config
from vidcap.runs.record import Record


@pytest.fixture
def first(features, tmp_path):
    settings = SETTINGS["mams"] | {"epochs": 1, "thresholds": None}
    return vidcap.train(method="mams", data=features, seed=3, settings=settings, out=tmp_path / "a")


def test_a_runs_own_file_repeats_it(cli, first, tmp_path):
    done = cli("train", "--config", first.run / "config.toml", "--out", tmp_path / "b")
    assert done.exit_code == 0 and "warning" not in done.stderr
    assert_same_weights(first.run, tmp_path / "b")
    assert Record.read(tmp_path / "b") == Record.read(first.run)


def test_arguments_overrule_the_file(first, tmp_path):
    done = vidcap.train(config=first.run, seed=0, settings={"beam": 2}, out=tmp_path / "b")
    record = Record.read(done.run)
    assert record.seed == 0
    assert record.settings == Record.read(first.run).settings | {"beam": 2, "consensus": 0}
    with pytest.raises(vidcap.UsageError, match="would be overruled"):
        vidcap.train(config=first.run, preset="paper", out=tmp_path / "c")


def test_the_encoder_and_the_frames_overrule_the_data_set(cli, own_videos, tmp_path):
    other, run = save_encoder(tmp_path / "other", seed=1), tmp_path / "run"
    given = "--data", own_videos, *flags(SETTINGS["baseline"] | {"epochs": 1}), "--out", run
    assert cli("train", *given, "--encoder", other, "--frames", 3, "--folds", 2).exit_code == 0
    inputs = Record.read(run / "fold-2").inputs
    assert (inputs["settings"]["encoder"], inputs["used_frames"]) == (str(other), [0, 1, 2])
    assert (Config.read(run).encoder, Config.read(run).frames) == (str(other), 3)
    assert cli("train", "--out", run, "--resume").exit_code == 0
    assert "--frames 3, not 2" in cli("train", *given, "--frames", 2, "--resume").stderr


def test_changed_data_is_remarked(first, features, tmp_path, caplog):
    captions = features.with_name("captions.json")
    captions.write_text(captions.read_text().replace("slowly", "gently"))
    vidcap.train(config=first.run, out=tmp_path / "b")
    assert "will differ from that one" in caplog.text


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("method", METHODS)
def test_every_setting_survives_the_file(method, preset, tmp_path):
    kind = method_class(method).settings_type
    settings = kind.from_preset(preset, {})
    Config(vidcap_version="0.2.0", settings=settings.model_dump(mode="json")).write(tmp_path)
    assert Config.read(tmp_path).to_settings(kind) == settings


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_written_by_hand(tmp_path, encoding):
    path = tmp_path / "mine.toml"
    text = "# café\ndata = 'set/data.toml'\npreset = 'paper'\n[settings]\nlearning-rate = 1e-4\n"
    path.write_text(text, encoding, newline="\r\n")
    data = str(tmp_path / "set" / "data.toml")
    assert Config.read(path) == Config(data=data, preset="paper", settings={"learning_rate": 1e-4})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("method = mams", "is not valid TOML"),
        ("methd = 'mams'", "Did you mean 'method'"),
        ("epochs = 3", r"go under \[settings\]"),
        ("seed = true", "has a bad 'seed'"),
    ],
)
def test_a_bad_file_is_named(tmp_path, text, cause):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(vidcap.InputError, match=rf"mine\.toml: .*{cause}"):
        vidcap.train(config=tmp_path / "mine.toml")
