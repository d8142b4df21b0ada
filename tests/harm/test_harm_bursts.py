"""The bursts of `explain` begin and end at any point of a program, which must not notice."""

import pytest

from support import stock
from support.collector import vmtally
from support.process import run

pytestmark = pytest.mark.bpf

# Unless they give an event, CPython inlines all calls of the first kind, and most of the second.
RECURSING = """
    import sys, threading, time
    def unpacking(n): return n and unpacking(*[n - 1])
    class Constructing:
        def __init__(self, n): n and Constructing(n - 1)
    def descend():
        for _ in range(200): Constructing(20)
        while time.process_time() < 1.5:
            unpacking(3000), Constructing(3000)
        print("done")
    sys.setrecursionlimit(10_000)
    threading.stack_size(256 << 10)
    threading.Thread(target=descend).start()
"""


@pytest.mark.parametrize("host", ["vm", "3.13", "3.14", "3.15"])
def test_deep_recursion_does_not_overflow_a_small_stack(host, python, script, tmp_path):
    command = python if host == "vm" else stock.find(host), script(RECURSING)
    assert run(*command).stdout == "done\n"
    assert vmtally("explain", "-o", tmp_path / "found.json", "--", *command).stdout == "done\n"
