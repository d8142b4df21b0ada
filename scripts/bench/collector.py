"""The collector's own speed: starting, stopping and adding up results."""

import json
import os
import signal
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from .modes import COLLECTOR, ENVIRONMENT, PROBED, BenchError, Command, run

SAMPLES = 9
RESULTS = 2000


@dataclass(frozen=True)
class Figure:
    title: str
    value: float
    limit: float


def seconds_for(command: Command) -> float:
    start = time.perf_counter()
    run(command)
    return time.perf_counter() - start


def start_up_cost() -> float:
    command: Command = [PROBED, "-c", "pass"]
    return seconds_for([COLLECTOR, "stat", "--", *command]) - seconds_for(command)


def stop_delay() -> float:
    """From SIGINT to the first line of the results, with a busy target."""
    pipe = subprocess.PIPE
    spin = "print(flush=True)\nwhile True: pass"
    with subprocess.Popen([PROBED, "-c", spin], env=ENVIRONMENT, stdout=pipe) as target:
        try:
            assert target.stdout
            target.stdout.readline()
            command: Command = [COLLECTOR, "stat", "-e", "events,rare", "-p", str(target.pid)]
            with subprocess.Popen(command, stdout=pipe, stderr=pipe, text=True) as collector:
                assert collector.stdout and collector.stderr
                if not any(line.startswith("vmtally: counting") for line in collector.stderr):
                    raise BenchError("the collector could not attach")
                time.sleep(0.1)
                start = time.perf_counter()
                collector.send_signal(signal.SIGINT)
                if not collector.stdout.readline():
                    raise BenchError("the collector printed no results")
                delay = time.perf_counter() - start
                collector.communicate()
                return delay
        finally:
            target.kill()


def report_cost(result: Path, copies: int) -> tuple[float, float]:
    """Seconds and peak megabytes for adding up so many copies of a result."""
    folder = result.with_name(str(copies))
    folder.mkdir()
    for index in range(copies):
        (folder / f"{index}.json").hardlink_to(result)
    # GNU time is small. A child of this process would start with our own peak.
    usage = result.with_name("usage")
    run(["time", "-f", "%e %M", "-o", usage, COLLECTOR, "report", "-f", "json", folder])
    seconds, kilobytes = map(float, usage.read_text().split())
    return seconds, kilobytes / 1000


def report_figures() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        everything = "import workloads as w\nfor name in w.ALL: w.load(name)(1)"
        run([PROBED, "-Xvmtally=vm", "-c", everything], VMTALLY_DIR=folder)
        result, = Path(folder).iterdir()
        pairs = sum(name.startswith("pair.") for name in json.loads(result.read_text())["counts"])
        half, _ = report_cost(result, RESULTS // 2)
        seconds, megabytes = report_cost(result, RESULTS)
    title = f"report of {RESULTS:,} results with {pairs:,} pairs each"
    yield Figure(f"{title}, s", seconds, 10)
    yield Figure(f"{title}, MB", megabytes, 200)
    yield Figure("its time over that for half as many", seconds / half, 2.5)


def figures() -> Iterator[Figure]:
    for title, measure, limit in (
        ("added to `python3 -c pass` by `vmtally stat`, ms", start_up_cost, 300),
        ("from SIGINT to the results, ms", stop_delay, 200),
    ):
        yield Figure(title, 1000 * statistics.median(measure() for _ in range(SAMPLES)), limit)
    yield from report_figures()


def require_privileges() -> None:
    if os.geteuid() != 0:
        raise BenchError("wall times attach the collector: run as root, or pass --no-wall")
