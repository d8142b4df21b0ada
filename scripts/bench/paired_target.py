"""usage: paired_target.py CPU PEER PROGRAM

PROGRAM is a workload, `docutils`, or the folder of a pyperformance benchmark. It warms up on that
CPU and prints its PID. Its input then gives a number of seconds: it repeats its work for so long,
prints the CPU time and the time stopped of one repeat, and goes on until its input ends.
"""

import functools
import importlib
import os
import runpy
import select
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

Work = Callable[[], object]
WARMING_SECONDS = 0.15


def load_benchmark(folder: str) -> Work:
    """Takes the first function that it gives to pyperf, which would run it in other processes."""
    pyperf: Any = importlib.import_module("pyperf")
    found: list[Work] = []

    def take(_: object, name: str, work: Any, *arguments: object, **options: object) -> None:
        found.append(functools.partial(work, *arguments))

    def take_looped(_: object, name: str, work: Any, *arguments: object, **options: object) -> None:
        found.append(functools.partial(work, 1, *arguments))

    pyperf.Runner.bench_func, pyperf.Runner.bench_time_func = take, take_looped
    sys.argv[1:] = []
    runpy.run_path(f"{folder}/run_benchmark.py", run_name="__main__")
    return found[0]


def load_docutils() -> Work:
    core, rst = map(importlib.import_module, ("docutils.core", "docutils.parsers.rst.states"))
    return lambda: core.publish_string(rst.__doc__, writer="html5",
                                       settings_overrides={"report_level": 5})


def load(program: str) -> Work:
    sys.path += os.environ["PACKAGES"].split(":")
    if "/" in program:
        return load_benchmark(program)
    if program == "docutils":
        return load_docutils()
    return functools.partial(importlib.import_module("workloads").load(program), 1)


def clocks() -> tuple[float, float]:
    """CPU time, and the time for which this thread has neither run nor waited for a CPU."""
    waited = int(Path("/proc/thread-self/schedstat").read_text().split()[1]) / 10**9
    return time.process_time(), time.monotonic() - waited - time.thread_time()


def repeat(work: Work, seconds: float) -> int:
    end, repeats = time.monotonic() + seconds, 0
    while not repeats or time.monotonic() < end:
        work()
        repeats += 1
    return repeats


def main(cpu: str, peer: str, program: str) -> None:
    os.sched_setaffinity(0, {int(cpu)})
    work = load(program)
    importlib.import_module("driver").PEERS[peer]()
    repeat(work, WARMING_SECONDS)
    print(os.getpid(), flush=True)
    seconds = float(sys.stdin.readline())
    before, repeats = clocks(), repeat(work, seconds)
    print(*((now - then) / repeats for now, then in zip(clocks(), before)), flush=True)
    while not select.select([sys.stdin], [], [], 0)[0]:
        work()


if __name__ == "__main__":
    main(*sys.argv[1:])
