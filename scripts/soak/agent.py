"""As cycles.py, for the agent in stock CPython, with collectors killed at any moment."""

import itertools
import json
import random
import subprocess
import time

from .common import Bench, require
from .cycles import best_times, judge, resident_kb, start

VERSIONS = "3.12", "3.14"
CYCLES = 1000
WARM_UP = 50
MODES: list[list[str]] = [
    [],
    ["-e", "events", "--by", "function"],
    ["-e", "all", "--children", "--by", "line,detail"],
    ["-e", "py_yield,raise", "--per-event"],
    ["-e", "py_start,gc", "--regions"],
]
# Of every seven collectors, two stop as they should, and the rest are killed.
ENDINGS = ["stop", "kill", "kill early", "stop", "kill early", "kill late", "kill"]


def cycle(bench: Bench, pid: int, numbers: range) -> None:
    """"Early" is at any point of attaching, and "late" at any point of detaching."""
    chance, start_seconds = random.Random(numbers.start), 0.1
    for _, mode, ending in zip(numbers, itertools.cycle(MODES), itertools.cycle(ENDINGS)):
        began = time.monotonic()
        if ending == "kill early":
            collector = subprocess.Popen(
                [bench.collector, "stat", "-o", bench.output, "-p", str(pid), *mode],
                stderr=subprocess.PIPE, text=True)
            time.sleep(start_seconds * chance.uniform(0.5, 1.1))
        else:
            collector = bench.attach("-p", str(pid), *mode)
            start_seconds = time.monotonic() - began
            time.sleep(0.02)
        if ending == "stop":
            bench.stop(collector)
            continue
        if ending == "kill late":
            collector.terminate()
            time.sleep(chance.uniform(0, 0.1))
        collector.kill()
        collector.communicate()


def require_no_hooks(server: subprocess.Popen[bytes]) -> None:
    assert server.stdin and server.stdout
    time.sleep(3)  # the last collector's cleanup process looks twice
    server.stdin.write(b"?")
    hooks = json.loads(server.stdout.readline())
    require(not hooks, f"hooks are left: {hooks}")


def run(version: str, bench: Bench) -> str:
    python = bench.stock_python(version)
    with start(python) as server:
        best_times(server)
        cycle(bench, server.pid, range(WARM_UP))
        require_no_hooks(server)
        warm_kb = resident_kb(server)
        cycle(bench, server.pid, range(WARM_UP, CYCLES))
        require_no_hooks(server)
        figures = judge(server, python, warm_kb)
    require(server.returncode == 0, "the program failed")
    return figures
