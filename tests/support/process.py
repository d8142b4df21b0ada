"""Running programs in a known environment, with a deadline on every wait."""

import contextlib
import json
import os
import select
import signal
import subprocess
import time
from pathlib import Path

from support.paths import TESTS

TIMEOUT = float(os.environ.get("VMTALLY_TEST_TIMEOUT", 120))


def environment(extra=None):
    """The caller's environment, less whatever would change what an interpreter or vmtally does."""
    kept = {
        name: value for name, value in os.environ.items()
        if not name.startswith(("PYTHON", "VMTALLY", "PYTEST", "SUDO_"))
    }
    fixed = {
        "PYTHONHASHSEED": "0",
        "PYTHONDONTWRITEBYTECODE": "1",
        "PYTHONPATH": str(TESTS),
        "LC_ALL": "C.UTF-8",
    }
    return kept | fixed | {name: str(value) for name, value in (extra or {}).items()}


def run(*command, status=0, env=None, **options):
    """Runs a command to its end and checks its exit status, unless `status` is None."""
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    options.setdefault("timeout", TIMEOUT)
    done = subprocess.run(
        [str(word) for word in command], env=environment(env), capture_output=True,
        encoding="utf-8", errors="surrogateescape", **options)
    assert status in (None, done.returncode), (
        f"{done.args} exited with {done.returncode}\n{done.stdout[-4000:]}\n{done.stderr[-4000:]}")
    return done


def run_json(*command, **options):
    """Runs a command and parses the last line that it prints."""
    return json.loads(run(*command, **options).stdout.splitlines()[-1])


def wait_until(condition, what):
    deadline = time.monotonic() + TIMEOUT
    while not (result := condition()):
        assert time.monotonic() < deadline, f"timed out waiting until {what}"
        time.sleep(0.005)
    return result


class Lines:
    """Reads a pipe line by line, and fails instead of hanging."""

    def __init__(self, pipe):
        self._pipe = pipe
        self._pending = b""
        self.seen = []

    def read(self):
        """The next line without its newline, or None at the end."""
        while b"\n" not in self._pending:
            ready, _, _ = select.select([self._pipe], [], [], TIMEOUT)
            assert ready, f"timed out waiting for a line after {self.seen[-20:]}"
            chunk = os.read(self._pipe.fileno(), 1 << 16)
            if not chunk and not self._pending:
                return None
            self._pending += chunk or b"\n"
        line, _, self._pending = self._pending.partition(b"\n")
        self.seen.append(line.decode(errors="surrogateescape"))
        return self.seen[-1]

    def rest(self):
        return "".join(line + "\n" for line in iter(self.read, None))


class Child:
    """A process on pipes, in a process group of its own that close() kills.

    A program that calls support.guest.pause() is stepped with paused(), resume() and step().
    """

    def __init__(self, *command, env=None, **options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        self.process = subprocess.Popen(
            [str(word) for word in command], env=environment(env), bufsize=0,
            start_new_session=True, **pipes | options)
        self.pid = self.process.pid
        self.stdout = Lines(self.process.stdout)
        self.stderr = Lines(self.process.stderr)

    def paused(self):
        """Waits until the program is blocked in pause(value), and returns the value."""
        line = self.stdout.read()
        assert line is not None, f"{self.process.args} ended early:\n{self.stderr.rest()}"
        wait_until(lambda: self._state() in b"SZ", "the program blocks")
        return json.loads(line)

    def _state(self):
        return Path(f"/proc/{self.pid}/stat").read_bytes().rpartition(b")")[2].split()[0]

    def resume(self):
        self.process.stdin.write(b"\n")

    def step(self):
        """Lets the program run to its next pause(value), and returns the value."""
        self.resume()
        return self.paused()

    def signal(self, number):
        self.process.send_signal(number)

    def suspend(self):
        self.signal(signal.SIGSTOP)
        wait_until(lambda: self._state() == b"T", "the program stops")

    def wait(self, status=0):
        """Waits for the exit and checks its status, unless `status` is None."""
        actual = self.process.wait(TIMEOUT)
        assert status in (None, actual), (
            f"{self.process.args} exited with {actual}\n{self.stderr.rest()}")
        return actual

    def finish(self, status=0):
        """Lets the program pass every further pause, and returns the rest of its stdout."""
        self.process.stdin.close()
        output = self.stdout.rest()
        self.wait(status)
        return output

    def close(self):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.pid, signal.SIGKILL)
        with self.process:
            pass

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()
