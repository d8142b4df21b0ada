"""The collector's own speed: starting, stopping and adding up results."""

import os
import signal
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from . import report_scale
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


def report_figures() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        variants = report_scale.write_variants(report_scale.real_result(folder), folder)
        half, whole = (report_scale.measure(variants, count, folder / str(count))
                       for count in (RESULTS // 2, RESULTS))
    yield Figure(f"report of {RESULTS:,} results with pair tables, s", whole.wall, 10)
    yield Figure("its peak memory, MB", whole.peak_mb, 200)
    yield Figure("its CPU time over that for half as many", whole.cpu / half.cpu, 2.5)


def figures() -> Iterator[Figure]:
    for title, measure, limit in (
        ("added to `python3 -c pass` by `vmtally stat`, ms", start_up_cost, 50),
        ("from SIGINT to the results, ms", stop_delay, 200),
    ):
        times = [1000 * measure() for _ in range(SAMPLES)]
        yield Figure(f"{title} ({min(times):.0f} to {max(times):.0f})", statistics.median(times),
                     limit)
    yield from report_figures()


def require_privileges() -> None:
    if os.geteuid() != 0:
        raise BenchError("wall times attach the collector: run as root, or pass --no-wall")
