"""Attaches to one busy program again and again: it must stay right, small and fast."""

import itertools
import json
import subprocess
import time
from pathlib import Path

from .common import Bench, number_in, require

CYCLES = 300
WARM_UP = 30  # by then each mode has run, and the code has the tables that monitoring leaves
KILL_EVERY = 7
GROWTH_LIMIT_KB = 1024
SLOWDOWN_LIMIT = 1.1

MODES: list[list[str]] = [
    [],
    ["-e", "vm", "--children"],
    ["-e", "events", "--by", "function"],
    ["-e", "all", "--children", "--by", "line,detail"],
    ["-e", "py_yield,raise", "--per-event"],
    ["-e", "py_start,spec", "--regions"],
]


def measure(server: subprocess.Popen[bytes], when: str) -> tuple[int, float]:
    """Its resident kilobytes, and its best time for one job."""
    assert server.stdin and server.stdout
    server.stdin.write(b".")
    line = server.stdout.readline()
    require(line, "the program has ended")
    rounds, seconds = json.loads(line)
    resident = number_in(Path(f"/proc/{server.pid}/status"), "VmRSS")
    print(f"{when}: {rounds} rounds right, {resident} KB, {seconds * 1e3:.3f} ms a job", flush=True)
    return resident, seconds


def cycle(bench: Bench, pid: int, numbers: range) -> None:
    for number, mode in zip(numbers, itertools.cycle(MODES)):
        collector = bench.attach("-p", str(pid), *mode)
        time.sleep(0.05)
        if number % KILL_EVERY == 0:
            collector.kill()
            collector.communicate()
        else:
            bench.stop(collector)


def run(bench: Bench) -> str:
    command = [bench.python, "-Wignore", str(Path(__file__).with_name("server.py"))]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          bufsize=0) as server:
        _, time_before = measure(server, "before")
        cycle(bench, server.pid, range(WARM_UP))
        memory_warm, _ = measure(server, f"after {WARM_UP} cycles")
        cycle(bench, server.pid, range(WARM_UP, CYCLES))
        memory_after, time_after = measure(server, f"after {CYCLES} cycles")
    require(server.returncode == 0, "the program failed")
    require(memory_after - memory_warm < GROWTH_LIMIT_KB, "the program has grown")
    require(time_after < time_before * SLOWDOWN_LIMIT, "the program has slowed")
    return f"{memory_after - memory_warm:+} KB, x{time_after / time_before:.2f}"
