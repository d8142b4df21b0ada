"""Programs that measure their own waits by the kernel's accounts, for the tests to compare with."""

import json
import os

import pytest

from support.collector import stat

WAIT, COUNT = "wait.ns", "wait.count"
# A hypervisor that takes the CPU in the middle of a switch moves that time from one wait to the one
# before. Some milliseconds move so at about one switch in 3,000.
MOVED_NS = 30_000_000
# Without BPF, only a thread that shares the collector's CPU shows when it fell asleep. Other
# work must not keep the collector from that CPU for the whole of a wait.
ON_ONE_CPU = "nice", "-n", -20, "taskset", "-c", max(os.sched_getaffinity(0))

# `with measured(name):` adds to `truth[name]` the thread's wall time, its CPU time, its time in the
# run queue and its switches.
MEASURED = """
import atexit, contextlib, json, os, resource, threading, time
truth = {}
def reading(accounts):
    while True:  # until all are of one moment
        queued = int(os.pread(accounts, 100, 0).split()[1])
        switches = resource.getrusage(resource.RUSAGE_THREAD)
        clocks = time.monotonic_ns(), time.thread_time_ns()
        if queued == int(os.pread(accounts, 100, 0).split()[1]):
            return *clocks, queued, switches.ru_nvcsw + switches.ru_nivcsw
@contextlib.contextmanager
def measured(name):
    accounts = os.open("/proc/thread-self/schedstat", os.O_RDONLY)
    before = reading(accounts)
    yield
    after = reading(accounts)
    sums = truth.setdefault(name, dict.fromkeys(["wall", "cpu", "queued", "switches"], 0))
    for key, first, last in zip(sums, before, after):
        sums[key] += last - first
    os.close(accounts)
atexit.register(lambda: print(json.dumps(truth)))
"""


def watch(keys, *command, sets="waits", **options):
    """The result, and what the program has measured."""
    result = stat("-e", sets, "--by", keys, "--", *command, **options)
    assert result["exact"], result["warnings"]
    return result, json.loads(result.stdout)


def asleep(truth):
    return truth["wall"] - truth["cpu"] - truth["queued"]


def about_asleep(truth):
    """A sleep lasts longer than it was meant to if the machine stalls."""
    return pytest.approx(asleep(truth), abs=MOVED_NS)


def reasons(result, function, counter=WAIT):
    """{detail: amount} of the waits whose innermost frame is that function's."""
    return {detail: amount for (name, detail), amount
            in result.rows(counter, "function", "detail").items() if name == function}
