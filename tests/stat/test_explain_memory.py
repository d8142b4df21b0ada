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
