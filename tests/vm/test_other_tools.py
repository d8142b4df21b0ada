"""Debuggers, profilers and coverage tools see the same with us attached as on stock.

The exceptions are these. Attached or not:

- In stock CPython a second tool drops the first one's INSTRUCTION events, and enables its disabled
  lines again. In the patched VM it does not, since attaching would do the same to a debugger.
- _interpreters.run_func() refuses only functions that a tool is monitoring.

While we are attached:

- Our branch and line keep loops over generators unspecialized, which changes a tool's
  STOP_ITERATION, RAISE and INSTRUCTION events as another tool would.
- A tool gets the events of the GeneratorExit that our py_unwind causes.
- It gets two events that CPython drops by accident: the INSTRUCTION in the pass in which it
  disables that LINE, and the LINE when throw() reaches a `yield from` that has resumed before.

So a tool that disables its events is not compared on STOP_ITERATION, nor on INSTRUCTION beside
LINE.
"""

import functools

import pytest

from support.paths import STOCK_PYTHON
from support.process import Child
from vm.references import GUESTS

TOOLS = ("settrace", "settrace-opcodes", "setprofile", "every-event", "disable-lines",
         "disable-all", "lines-alone", "local", "local-disable")
TURNS = 5


@functools.cache
def turns_on_stock(tool):
    with Child(STOCK_PYTHON, GUESTS / "tools.py", tool) as child:
        turns = [child.paused(), *(child.step() for _ in range(TURNS - 1))]
    _, first, second, restarted, _ = (len(turn["seen"]) for turn in turns)
    assert first and restarted and (second < first / 2) == ("disable" in tool)
    return turns


@pytest.mark.bpf
@pytest.mark.parametrize("selection", ["events", "all"])
@pytest.mark.parametrize("first_turn", [1, 2], ids=["before-the-tool", "after-the-tool"])
@pytest.mark.parametrize("tool", TOOLS)
def test_a_tool_sees_the_same(python, spawn, attach, tool, first_turn, selection):
    expected = turns_on_stock(tool)
    child = spawn(python, GUESTS / "tools.py", tool)
    assert child.paused() == expected[0]
    for turn in range(1, TURNS):
        if turn == first_turn:
            collector = attach("-p", child.pid, "-e", selection, "--by", "function")
        if turn == TURNS - 1:
            result = collector.stop()
        assert child.step() == expected[turn], f"turn {turn}"
    # Nor does what the tool disables, or its own code, change our counts.
    starts = result.rows("event.py_start", "function")
    assert starts["Gauge.read"] == 40 * (TURNS - 1 - first_turn)
    assert result.rows("event.line", "function")["Gauge.read"] == 3 * starts["Gauge.read"]
    assert "note" not in starts


@pytest.mark.bpf
def test_every_tool_id_stays_free(python, script, spawn, attach):
    child = spawn(python, script("""
        import os, signal, sys
        from support.guest import pause
        pause()
        for tool in range(6):
            sys.monitoring.use_tool_id(tool, "mine")
        with open("/proc/self/status") as status:
            pause([line for line in status if line.startswith(("Threads", "SigCgt"))])
    """))
    child.paused()
    with open(f"/proc/{child.pid}/status") as status:
        before = [line for line in status if line.startswith(("Threads", "SigCgt"))]
    collector = attach("-p", child.pid, "-e", "all")
    assert child.step() == before
    assert collector.stop().counts["event.c_return"] >= 6
