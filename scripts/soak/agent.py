"""As cycles.py, for the agent in stock CPython, with collectors killed at any moment."""

import itertools
import json
import random
import subprocess
import time
from pathlib import Path

from .common import Bench, require
from .cycles import GROWTH_LIMIT_KB, SLOWDOWN_LIMIT, measure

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


def soak(bench: Bench, python: Path) -> str:
    command = [str(python), "-Wignore", str(Path(__file__).with_name("server.py"))]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          bufsize=0) as server:
        _, time_before = measure(server, "before")
        cycle(bench, server.pid, range(WARM_UP))
        require_no_hooks(server)
        memory_warm, _ = measure(server, f"after {WARM_UP} cycles")
        cycle(bench, server.pid, range(WARM_UP, CYCLES))
        require_no_hooks(server)
        memory_after, time_after = measure(server, f"after {CYCLES} cycles")
    require(server.returncode == 0, "the program failed")
    require(memory_after - memory_warm < GROWTH_LIMIT_KB, "the program has grown")
    require(time_after < time_before * SLOWDOWN_LIMIT, "the program has slowed")
    return f"{memory_after - memory_warm:+} KB, x{time_after / time_before:.2f}"


def run(version: str, bench: Bench) -> str:
    return soak(bench, bench.stock_python(version))
