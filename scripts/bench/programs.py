"""Programs that answer line by line, and tools that are attached to them."""

import ctypes
import os
import signal
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from .modes import COLLECTOR, ENVIRONMENT, BenchError, Command


class Program:
    """It answers each line of its input with a line, and ends with its input."""

    def __init__(self, *command: str | Path) -> None:
        self.process = subprocess.Popen(command, env=ENVIRONMENT, stdin=subprocess.PIPE,
                                        stdout=subprocess.PIPE, text=True)

    def read(self) -> str:
        assert self.process.stdout
        if not (line := self.process.stdout.readline()):
            raise BenchError(f"{self.process.args!r} ended early")
        return str(line)

    def tell(self, line: object = "") -> None:
        print(line, file=self.process.stdin, flush=True)

    def ask(self) -> str:
        self.tell()
        return self.read()


@contextmanager
def programs() -> Iterator[Callable[..., Program]]:
    """Gives a function that starts a program, which ends with the block."""
    def start(*command: str | Path) -> Program:
        program = Program(*command)
        stack.enter_context(program.process)
        return program
    with ExitStack() as stack:
        yield start


def cpu_seconds(pid: int) -> float:
    clock = ctypes.c_int()
    if ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock)):
        raise BenchError(f"process {pid} ended early")
    return time.clock_gettime(clock.value)


@dataclass
class Usage:
    """A tool's own. It is filled in when the tool has ended."""

    share: float = 0      # of a CPU, while it was attached
    megabytes: float = 0  # resident, at its peak
    written: int = 0      # bytes


@contextmanager
def attached(command: Command | None, seen: str) -> Iterator[Usage]:
    """Runs a tool until the block ends. What it writes must name `seen`."""
    usage = Usage()
    if not command:
        yield usage
        return
    with tempfile.TemporaryDirectory() as folder:
        with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL,
                              stderr=subprocess.PIPE, text=True) as tool:
            assert tool.stderr
            try:
                if command[0] == COLLECTOR and not any("counting" in line for line in tool.stderr):
                    raise BenchError("the collector could not attach")
                time.sleep(0.2 if command[0] == COLLECTOR else 1)
                start, used = time.monotonic(), cpu_seconds(tool.pid)
                yield usage
                usage.share = (cpu_seconds(tool.pid) - used) / (time.monotonic() - start)
            finally:
                os.kill(tool.pid, signal.SIGINT)
                tool.stderr.read()
                usage.megabytes = os.wait4(tool.pid, 0)[2].ru_maxrss * 1024 / 10**6
        outputs = [path.read_bytes() for path in Path(folder).iterdir()]
        usage.written = sum(map(len, outputs))
        if not any(seen.encode() in output for output in outputs):
            raise BenchError(f"{' '.join(map(str, command))} wrote nothing of {seen}")


def spread(values: Sequence[float], form: str) -> str:
    return f"{statistics.median(values):{form}} ({min(values):{form}} to {max(values):{form}})"
