"""Models without a network. The hub here is a server of the test's own."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from huggingface_hub import constants, hf_hub_download

from tests.faults import FullDisk
from vidcap import ModelError, StorageError
from vidcap.runtime.hub import OPEN_CLIP_WEIGHTS, fetch
from vidcap.runtime.model_names import REVISIONS

COMMIT = "a" * 40
FILES = {"config.json": b"{}", "preprocessor_config.json": b"{ }", "model.safetensors": bytes(9999)}


class Hub(BaseHTTPRequestHandler):
    """The model's owner says how it behaves: `http429/model`, `gated/model`, `silent/model`."""

    def do_GET(self):
        self.server.requests += 1
        path = self.path.partition("?")[0]
        if "/silent/" in path:
            return
        if "/http" in path:
            self.reply(int(path.partition("/http")[2][:3]))
        elif "/tree/" in path:
            tree = [{"type": "file", "path": f, "size": len(FILES[f]), "oid": "0"} for f in FILES]
            self.reply(200, json.dumps(tree).encode())
        elif path.startswith("/api/"):
            siblings = [{"rfilename": file} for file in FILES]
            self.reply(200, json.dumps({"id": "a/b", "sha": COMMIT, "siblings": siblings}).encode())
        elif "/gated/" in path:  # anyone may list its files
            self.reply(401, **{"X-Error-Code": "GatedRepo"})
        else:
            content = FILES[path.rpartition("/")[2]]
            tag = hashlib.sha256(content).hexdigest()
            revision = path.split("/")[-2].replace("main", COMMIT)
            self.reply(200, content, ETag=tag, **{"X-Repo-Commit": revision})

    do_HEAD = do_GET

    def reply(self, status, content=b"", **headers):
        self.send_response(status)
        for name, value in {"Content-Length": len(content), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(content)

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def own_hub(tmp_path, monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        server.requests = 0
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        files = address + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", files)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
        yield server
        server.shutdown()


def test_a_model_is_downloaded_once(own_hub):
    assert (fetch("some/model").path / "model.safetensors").read_bytes() == bytes(9999)
    own_hub.requests = 0
    assert fetch("some/model").revision == COMMIT
    assert own_hub.requests == 0


@pytest.mark.parametrize(
    ("name", "remedy"),
    [
        ("silent/model", "(?s)cannot be reached.*vidcap download"),
        ("http403/model", "no folder here.*refused it.*HTTP 403.*Check the name"),
        ("http429/model", "(?s)429 Too Many Requests.*later"),
        ("http503/model", "(?s)503 Service Unavailable.*later"),
        ("gated/model", "gated.*hf auth login"),
        ("runs/no/such", "no such file or folder"),
        ("not valid/model", "Cannot download not valid/model: Repo id"),
    ],
)
def test_each_failure_gets_its_remedy(name, remedy):
    with pytest.raises(ModelError, match=remedy):
        fetch(name)


def test_a_full_disk_is_named_and_the_next_try_ends():
    with pytest.raises(StorageError, match="disk is full"), FullDisk(5000):
        fetch("some/model")
    assert (fetch("some/model").path / "model.safetensors").read_bytes() == bytes(9999)


def test_a_failed_write_is_named(tmp_path):
    (tmp_path / "models--some--model").write_text("in the way")
    with pytest.raises(ModelError, match=r"Not a directory.*models--some--model"):
        fetch("some/model")


def test_a_cache_that_another_program_half_filled_is_completed():
    for name in ("config.json", "model.safetensors"):
        hf_hub_download("some/model", name)
    assert {file.name for file in fetch("some/model").path.iterdir()} == {*FILES}


def test_a_named_model_is_taken_at_its_pinned_commit(own_hub, monkeypatch):
    monkeypatch.setitem(REVISIONS, "some/model", "b" * 40)
    assert fetch("some/model").revision == "b" * 40


def test_weights_of_another_kind_are_named():
    with pytest.raises(ModelError, match="has no open_clip_model"):
        fetch("some/model", weights=OPEN_CLIP_WEIGHTS)


def test_offline_mode_says_what_to_run(monkeypatch, own_hub):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(ModelError, match=r"(?s)HF_HUB_OFFLINE.*vidcap download"):
        fetch("some/model")
    assert own_hub.requests == 0
