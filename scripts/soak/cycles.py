"""Attaches to one busy program again and again: it must stay right, small and fast."""

import itertools
import json
import os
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


def start(python: str | Path) -> subprocess.Popen[bytes]:
    return subprocess.Popen([python, "-Wignore", Path(__file__).with_name("server.py")],
                            stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)


def best_times(*servers: subprocess.Popen[bytes]) -> list[float]:
    """For one job, which they time at once."""
    times = []
    for server in servers:
        assert server.stdin
        server.stdin.write(b".")
    for server in servers:
        line = server.stdout.readline() if server.stdout else b""
        require(line, "the program has ended")
        rounds, seconds = json.loads(line)
        print(f"{server.pid}: {rounds} rounds right, {seconds * 1e3:.3f} ms a job", flush=True)
        times.append(seconds)
    return times


def resident_kb(server: subprocess.Popen[bytes]) -> int:
    best_times(server)  # so it is between jobs
    return number_in(Path(f"/proc/{server.pid}/status"), "VmRSS")


def judge(server: subprocess.Popen[bytes], python: str | Path, warm_kb: int) -> str:
    """Beside a new copy on one CPU, since a machine's own speed drifts by more than the limit."""
    growth_kb = resident_kb(server) - warm_kb
    with start(python) as fresh:
        best_times(fresh)
        for each in server, fresh:
            os.sched_setaffinity(each.pid, [max(os.sched_getaffinity(0))])
        ours, its = best_times(server, fresh)
    require(growth_kb < GROWTH_LIMIT_KB, "the program has grown")
    require(ours < its * SLOWDOWN_LIMIT, "the program has slowed")
    return f"{growth_kb:+} KB, x{ours / its:.2f}"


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
    with start(bench.python) as server:
        best_times(server)
        cycle(bench, server.pid, range(WARM_UP))
        warm_kb = resident_kb(server)
        cycle(bench, server.pid, range(WARM_UP, CYCLES))
        figures = judge(server, bench.python, warm_kb)
    require(server.returncode == 0, "the program failed")
    return figures
