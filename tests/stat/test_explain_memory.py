"""explain on programs whose memory grows at a known rate, or does not grow."""

import re
from pathlib import Path

import pytest

from support import stock
from support.collector import Result, vmtally, wait_until_counting
from support.paths import COLLECTOR

pytestmark = pytest.mark.bpf

LEAKS = Path(__file__).with_name("programs") / "leaks.py"


def growth(result):
    """In MB a second, by function."""
    return {one["function"]: float(re.search(r"by ~([\d.]+) MB a second", one["text"])[1])
            for one in result["findings"] if one["kind"] == "memory_growth"}


def test_leaks_are_found_in_ten_seconds_and_nothing_else_is(python, spawn, tmp_path):
    children = [spawn(host, LEAKS) for host in (python, stock.find("3.14"))]
    collectors = []
    for child in children:
        child.paused()
        collectors.append(spawn(COLLECTOR, "explain", "-p", child.pid, "-o", f"{child.pid}.json",
                                cwd=tmp_path))
        wait_until_counting(collectors[-1])
        child.resume()
    for child, collector in zip(children, collectors):
        collector.wait()
        path = tmp_path / f"{child.pid}.json"
        assert growth(Result(path)) == pytest.approx({"leak": 1, "remember": 2.1, "grow": 3},
                                                     rel=0.2)
        assert vmtally("explain", path).stdout.count("memory_growth") == 3


def test_samples_deep_in_recursion_leave_room_for_a_later_leak(script, tmp_path):
    vmtally("explain", "-o", tmp_path / "found.json", "--", stock.find("3.14"), script("""
        import random, sys, time
        sys.setrecursionlimit(10_000)
        random.seed(1)
        def down(depth):
            kept = depth > 2100 and bytes(20_000)
            if depth < 4000 and random.random() < 0.5: down(depth + 1)
            elif depth < 4000: down(depth + 1)
        def leak():
            kept = []
            for _ in range(300): kept.append(bytes(100_000)), time.sleep(0.01)
            return kept
        down(0)
        kept = leak()
    """))
    result = Result(tmp_path / "found.json")
    assert list(growth(result)) == ["leak"]
    folded = result.formatted("folded", "-e", "memory.allocated_bytes")
    assert re.search(r"^thread [^;]*;\(frames left out\)[^;]*;down ", folded, re.M)
