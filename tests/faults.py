"""Real kills and a full disk, in a forked process: starting Python anew would take seconds."""

import multiprocessing
import os
import random
import resource
import signal
import time

from vidcap.errors import VidcapError


def start(work):
    """Run `work` in a child. Its exit code is the command line's."""

    def run():
        try:
            work()
        except (VidcapError, KeyboardInterrupt) as error:
            os._exit(error.exit_code)

    child = multiprocessing.get_context("fork").Process(target=run)
    child.start()
    return child


def wait_for(condition, child):
    deadline = time.monotonic() + 120
    while child.is_alive() and not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def kill_until_done(work, progress):
    """Kill `work` at a random moment after each bit of progress. Returns the number of kills."""
    moments, kills = random.Random(0), 0
    while True:
        before, child = progress(), start(work)
        if kills < 4:
            wait_for(lambda before=before: progress() != before, child)
            time.sleep(moments.uniform(0, 0.05))
            child.kill()
        child.join()
        if child.exitcode != -signal.SIGKILL:
            assert child.exitcode == 0
            return kills
        kills += 1


class FullDisk:
    """Within this, the system refuses to let any file grow beyond `limit` bytes."""

    def __init__(self, limit):
        self.limit, self.before = limit, resource.getrlimit(resource.RLIMIT_FSIZE)

    def __enter__(self):
        resource.setrlimit(resource.RLIMIT_FSIZE, (self.limit, self.before[1]))

    def __exit__(self, *_):
        resource.setrlimit(resource.RLIMIT_FSIZE, self.before)
