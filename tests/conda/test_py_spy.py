"""Time by function agrees with py-spy's, in one run of one program."""

import math
from collections import Counter

import pytest

from sample.sampling import CPU
from support import stock
from support.paths import BUILD

pytestmark = pytest.mark.bpf
RATE = 499
PROGRAM = """
    import sys, time
    def in_python():
        for _ in range(300_000): pass
    def in_c():
        sum(range(300_000))
    def seldom():
        for _ in range(100_000): pass
    print(flush=True), sys.stdin.readline()
    while time.thread_time() < 4:
        in_python(), in_c(), seldom()
"""


def shares(counts):
    names = "in_python", "in_c", "seldom"
    total = sum(counts[name] for name in names)
    return total, {name: counts[name] / total for name in names}


@pytest.mark.parametrize("version", ["3.12", "3.13", "3.14"])
def test_both_split_the_time_alike(version, spawn, attach, script, tmp_path):
    target = spawn(stock.find(version).path, script(PROGRAM))
    target.stdout.read()
    collector = attach("-e", "time", "--rate", RATE, "--by", "function", "-p", target.pid)
    spy = spawn(BUILD / "conda/extensions/bin/py-spy", "record", "--nonblocking", "-r", 199, "-f",
                "raw", "-o", tmp_path / "folded", "-p", target.pid)
    spy.stdout.read()
    target.finish()
    spy.finish(status=None)
    counts = Counter()
    for line in (tmp_path / "folded").read_text().splitlines():
        stack, _, count = line.rpartition(" ")
        counts[stack.rpartition(";")[2].partition(" ")[0]] += int(count)
    samples, theirs = shares(counts)
    _, ours = shares(collector.result().rows(CPU, "function"))
    print(samples, theirs, ours)
    assert samples > 400
    assert ours == pytest.approx(theirs, abs=5 * math.sqrt(0.25 / 400 + 0.25 / (4 * RATE)))
