"""Attaches and detaches, again and again, to a program that checks all that those could disturb.

One cycle in ten is a collector's. The others place a probe and run `vmtally wake`, which wakes the
agent with the same code, but does not have to load a collector's BPF programs first.
"""

import json
import os
import re
import select
import subprocess
import time
from collections import Counter
from pathlib import Path

from .common import Bench, require
from .tracer import Tracer

VERSIONS = "3.12", "3.13", "3.14", "3.14t"
CYCLES = 10_000
CYCLES_A_PROCESS = 50  # only the first loads the agent
COLLECTOR_EVERY = 10
HANG_SECONDS = 60
PROGRAM = Path(__file__).parents[2] / "tests/agent/streams.py"


def progress(program: subprocess.Popen[bytes]) -> dict[str, int]:
    assert program.stdin and program.stdout
    program.stdin.write(b"\n")
    require(select.select([program.stdout], [], [], HANG_SECONDS)[0], "the program hangs")
    line = program.stdout.readline()
    if not line.startswith(b"{"):
        require(False, f"the program found a fault: {line + program.stdout.read(4096)!r}")
    counts: dict[str, int] = json.loads(line)
    return counts


def collect(bench: Bench, pid: int) -> Counter[str]:
    done = subprocess.run([bench.collector, "stat", "-o", bench.output, "-p", str(pid), "-e",
                           "py_start", "-d", "0.02"], stderr=subprocess.PIPE, text=True)
    require(done.returncode == 0, f"the collector failed: {done.stderr}")
    result = json.loads(bench.output.read_text())
    return Counter(collectors=1, exact=int(result["exact"]),
                   counted=int(result["counts"]["event.py_start"] > 0))


def wake(bench: Bench, pid: int) -> None:
    """It says "blocked" unless the agent has answered within a second."""
    for _ in range(HANG_SECONDS):
        done = subprocess.run([bench.collector, "wake", str(pid)], capture_output=True, text=True)
        require(done.returncode == 0, f"waking failed: {done.stderr}")
        if "blocked" not in done.stderr:
            return
    require(False, "the agent does not answer")


def cycle(bench: Bench, pid: int, totals: Counter[str]) -> None:
    tracer = None
    for number in range(CYCLES_A_PROCESS):
        totals["attaches"] += 1
        if number % COLLECTOR_EVERY == 0:
            totals += collect(bench, pid)
            continue
        wake(bench, pid)
        tracer = tracer or Tracer(Path(re.findall(
            r"/.*/vmtally\.so$", Path(f"/proc/{pid}/maps").read_text(), re.M)[0]), "py_start")
        link = tracer.attach(pid)
        wake(bench, pid)
        os.close(link)
    wake(bench, pid)


def run(version: str, bench: Bench) -> str:
    python, began = bench.stock_python(version), time.monotonic()
    totals: Counter[str] = Counter()
    while totals["attaches"] < CYCLES:
        with subprocess.Popen([python, PROGRAM], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                              stderr=subprocess.STDOUT, bufsize=0) as program:
            try:
                progress(program)
                cycle(bench, program.pid, totals)
                totals.update(progress(program))
            finally:
                program.kill()
                print(program.stdout and program.stdout.read().decode(), end="")
        if totals["attaches"] % 500 == 0:
            print(f"{version}, {time.monotonic() - began:.0f} s: {dict(totals)}", flush=True)
    return f"{totals['attaches']} attaches"
