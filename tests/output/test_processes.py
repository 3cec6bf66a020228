"""Two processes, set up as torchrun does it, share a job over gloo on loopback."""

import os
import signal
import socket
import sys
from functools import partial

import accelerate  # noqa: F401 (imported once, and not by each child)
import pytest

from tests.faults import start
from tests.output.writing import captioned, lines_of, run
from vidcap.errors import UsageError
from vidcap.runtime.cluster import gather


def launch(output, clips, fatal=None):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def work(rank):
        def make(source):
            if source[0] == fatal:
                os.kill(os.getpid(), signal.SIGKILL)
            return captioned(source, f"by {rank}")

        os.environ.update(RANK=rank, LOCAL_RANK=rank, WORLD_SIZE="2", LOCAL_WORLD_SIZE="2")
        os.environ.update(MASTER_ADDR="127.0.0.1", MASTER_PORT=str(port))
        os.environ["GLOO_SOCKET_IFNAME"] = "lo0" if sys.platform == "darwin" else "lo"
        run(None, output, clips, make, gather=gather)

    children = [start(partial(work, rank)) for rank in "01"]
    for child in children:
        child.join()
    return [child.exitcode for child in children]


def test_a_job_whose_process_was_killed_is_finished_by_both(tmp_path):
    output, clips = tmp_path / "out.jsonl", [(str(n), tmp_path / f"{n}.mp4") for n in range(10)]
    for clip, path in clips:
        path.write_text(clip)
    assert launch(output, clips, fatal="3")[1] == -signal.SIGKILL
    assert len(lines_of(output)) == 6
    assert launch(output, clips) == [0, 0]
    lines = lines_of(output)
    assert sorted(line["id"] for line in lines) == [clip for clip, _ in clips]
    assert sorted(line["caption"] for line in lines[6:]) == ["by 0", "by 0", "by 1", "by 1"]


@pytest.mark.parametrize("name", [None, "out.csv"])
def test_only_json_lines_can_be_shared(name, sources, tmp_path, monkeypatch):
    for variable, value in {"WORLD_SIZE": "2", "LOCAL_RANK": "0"}.items():
        monkeypatch.setenv(variable, value)
    with pytest.raises(UsageError, match=r"need --output FILE\.jsonl"):
        run(None, name and tmp_path / name, sources, gather=gather)
