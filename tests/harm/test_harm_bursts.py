"""The bursts of `explain` begin and end at any point of a program, which must not notice."""

import pytest

from support import stock
from support.collector import vmtally
from support.paths import COLLECTOR
from support.process import TIMEOUT, run

pytestmark = pytest.mark.bpf

# Unless they give an event, CPython inlines all calls of the first kind, and most of the second.
HELPERS = """
    import sys, threading, time
    from sys import monitoring
    sys.setrecursionlimit(1_000_000)
    def unpacking(n): return n and unpacking(*[n - 1])
    class Constructing:
        def __init__(self, n): n and Constructing(n - 1)
    def churn(): return [[] for _ in range(20)]  # from 3.14, this allocates only by resizing
    def await_burst():
        while not monitoring.get_events(4) & monitoring.events.CALL: churn()
"""


@pytest.fixture
def explain(python, script, tmp_path):
    """The output of a program. One that looks for no burst must give the same without us."""
    def output(host, text):
        command = python if host == "vm" else stock.find(host), script(HELPERS + text)
        found = vmtally("explain", "-o", tmp_path / "found.json", "--", *command).stdout
        assert "await_burst" in text or found == run(*command).stdout
        return found.split()
    return output


@pytest.mark.parametrize("host", ["vm", "3.13", "3.15", "3.14t"])
def test_deep_recursion_does_not_overflow_a_small_stack(explain, host):
    assert explain(host, """
    def descend():
        for _ in range(200): Constructing(20)
        while time.process_time() < 1.5:
            unpacking(3000), Constructing(3000)
        sys.stdout.write("done ")
    threading.stack_size(256 << 10)
    for _ in range(4): threading.Thread(target=descend).start()
    """) == ["done"] * 4


def test_a_burst_does_not_outlast_the_program(explain):
    assert explain("3.13", """
    import os
    class Last:
        def __del__(self, write=os.write): write(1, b"%d" % unpacking(100_000))
    last = Last()
    await_burst()
    """) == ["0"]


def test_a_full_c_stack_does_not_cost_the_program_a_tool_id(explain):
    assert explain("3.14", """
    def down():
        try: next(map(lambda _: down(), [0]))
        except RecursionError:
            for item in range(600_000): [[item], [item]] * 20
    down()
    monitoring.use_tool_id(4, "mine")
    print(monitoring.get_tool(4))
    """) == ["mine"]


def test_an_audit_hook_hears_of_no_burst(explain):
    """It could be interrupted while it holds a lock, and then wait for that."""
    assert explain("3.13", """
    await_burst()
    sys.addaudithook(lambda event, _: print(event))
    while monitoring.get_events(4) & monitoring.events.CALL: churn()
    """) == []


IN_AN_AUDIT_HOOK = """
    def hook(event, _):
        if event == "descend": unpacking(3000)
    def descend():
        while time.process_time() < 1.5:
            for _ in range(200): churn()
            sys.audit("descend")
        print("done")
    threading.stack_size(256 << 10)
    %s
    threading.Thread(target=descend).start()
"""


@pytest.mark.parametrize("host", stock.VERSIONS)
def test_deep_recursion_in_an_audit_hook(explain, host):
    first = "await_burst(), sys.addaudithook(hook=hook)"
    assert explain(host, IN_AN_AUDIT_HOOK % first) == ["done"]


def test_deep_recursion_in_an_audit_hook_that_was_there_before(script, spawn, tmp_path):
    python = stock.new_venv(stock.find("3.13"), tmp_path / "venv", preload=True)
    first = "from support.guest import pause; sys.addaudithook(hook), pause()"
    child = spawn(python, script(HELPERS + IN_AN_AUDIT_HOOK % first))
    child.paused()
    collector = spawn(COLLECTOR, "explain", "-d", TIMEOUT, "-p", child.pid)
    assert f"process {child.pid}" in collector.stderr.read()
    child.resume()
    assert child.stdout.read() == "done"


@pytest.mark.parametrize("host", stock.VERSIONS)
def test_a_profile_function_that_is_set_in_a_burst_has_a_call_for_each_return(explain, host):
    assert explain(host, """
    import profile
    profiler = profile.Profile()
    await_burst()
    print(len(profiler.runcall(churn)))
    """) == ["20"]


@pytest.mark.parametrize("start, stop", [
    ("sys.settrace(trace)", "sys.settrace(None)"),
    ("monitoring.set_events(0, monitoring.events.PY_START | monitoring.events.INSTRUCTION)", "")],
    ids=["settrace", "monitoring"])
def test_a_tracer_keeps_its_opcodes(explain, start, stop):
    assert explain("3.14", f"""
    def note(code, _): seen.append(code is churn.__code__)
    def trace(frame, *_):
        frame.f_trace_opcodes = True
        note(frame.f_code, 0)
        return trace
    monitoring.use_tool_id(0, "mine")
    monitoring.register_callback(0, monitoring.events.INSTRUCTION, note)
    counts, seen = set(), []
    while time.process_time() < 1:
        for _ in range(100): bytes(1000)
        {start}
        seen.clear()
        churn()
        {stop}
        counts.add(sum(seen))
    print(len(counts), min(counts) > 100)
    """) == ["1", "True"]
