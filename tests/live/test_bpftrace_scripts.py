"""The ready bpftrace scripts."""

import os
import re

import pytest
from support import bpftrace
from support.paths import ROOT
from support.process import run

pytestmark = pytest.mark.bpf

SCRIPTS = ROOT / "scripts/bpftrace"
PAGE = (ROOT / "docs/one-liners.md").read_text()

GUEST = """\
import builtins, gc, math, time
class A: pass
class B(A): pass
def fail(depth):
    return fail(depth - 1) if depth else {}[0]
def add(x):
    return x + x
def mix(a, b):
    return a - b
def collect():
    gc.collect(1)
def naps():
    for _ in range(2): yield time.sleep(0.02)
gc.disable()
for _ in range(30):
    try: fail(2)
    except KeyError: A().__class__ = B
for value in [1, 1.5] * 5:
    for _ in range(100): add(value)
for number in range(-4, 7):
    try: math.sqrt(number)
    except ValueError: collect()
mix(1, 1.5); mix(1, 1.5); list(naps())
B.__bases__ = (A,)
builtins.spam = add.__defaults__ = ()
"""

# Each script with its parameters, and entries that its maps must have. JSON joins keys by commas.
CASES = {
    "exceptions.bt": {"@by_line": {"g.py,5,KeyError": 30, "g.py,21,ValueError": 4}},
    "calls.bt": {"@calls": {"g.py,fail": 90, "g.py,add": 1000}},
    "c-calls.bt": {"@returned": {"sqrt": 7}, "@raised": {"sqrt": 4}},
    "hot-lines.bt fail": {"@lines": {"g.py,5": 90}},
    "gc-pauses.bt": {"@interrupted": {"collect,generation 1": 4}},
    "class-changes.bt": {"@set_class": {"g.py,17,B": 30}, "@set_bases": {"g.py,24,B": 1}},
    "monkey-patches.bt": {"@builtins": {"g.py,25,spam": 1}, "@functions": {"g.py,25,add": 1}},
    "deopts.bt": {"@deopts": {"g.py,7,BINARY_OP_ADD_INT": 5, "g.py,7,BINARY_OP_ADD_FLOAT": 4}},
    "specialize-failures.bt": {"@failures": {"g.py,9,BINARY_OP.subtract_different_types": 1}},
}


@pytest.fixture
def trace(python, script):
    """trace("NAME.bt PARAMETER", source) runs a script on a program whose file is "g.py"."""
    def go(words, source=GUEST):
        name, *parameters = words.split()
        program = script(f"exec(compile({source!r}, 'g.py', 'exec'))")
        # bpftrace has a buffer for each processor, so only one keeps lines in their order.
        done = run("taskset", "-c", min(os.sched_getaffinity(0)), SCRIPTS / name, "-f", "json",
                   "-c", f"{python} -S {program}", python, *parameters)
        return bpftrace.Output(done.stdout)
    return go


@pytest.mark.parametrize("words", CASES)
def test_counts(trace, words):
    maps = trace(words).maps
    for name, expected in CASES[words].items():
        assert {key: maps[name].get(key) for key in expected} == expected


def test_latency_follows_recursion_and_exceptions(trace):
    maps = trace("call-latency.bt fail").maps
    assert maps["@runs"] == sum(bucket["count"] for bucket in maps["@microseconds"]) == 90


def test_latency_times_each_run_of_a_generator(trace):
    maps = trace("call-latency.bt naps").maps
    assert maps["@runs"] == 3
    assert sum(bucket["count"] for bucket in maps["@microseconds"] if bucket["max"] >= 20000) >= 2


def test_gil_waits_name_the_waiter_and_the_holder(trace):
    maps = trace("gil-waits.bt", """if True:
        import threading, time
        def spin():
            while not done: pass
        def nap():
            for _ in range(10): time.sleep(0.01)
        done = False
        threading.Thread(target=spin, name="hog").start()
        nap()
        done = True
    """).maps
    assert maps["@nanoseconds_behind"]["nap,hog"] >= 5_000_000


def test_slow_imports_include_their_own_imports(trace, script, tmp_path):
    script("import time; time.sleep(0.2)", "inner.py")
    script("import inner, no_such_module", "outer.py")
    source = f"import sys; sys.path.append({str(tmp_path)!r}); import outer"
    lines = [line.split() for line in trace("slow-imports.bt 200", source).lines]
    assert all(int(words[0]) >= 200 for words in lines)
    assert [words[3:] for words in lines if words[4] in ("inner", "outer")] == [
        ["2", "inner"], ["1", "outer", "(failed)"]]


def test_a_script_attaches_to_a_running_process(shared_python, spawn, attach_bpftrace):
    child = spawn(shared_python, "-c", f"from support.guest import pause; pause()\n{GUEST}pause()")
    child.paused()
    program = (SCRIPTS / "class-changes.bt").read_text().replace("$1", str(shared_python.probes))
    tracer = attach_bpftrace(program.partition("\n")[2], child.pid, strlen=64)
    child.step()
    assert tracer.stop().maps["@set_class"] == {"<string>,18,B": 30}


def test_a_signal_that_misses_its_wait_ends_bpftrace(python, idle, attach_bpftrace, monkeypatch):
    """strace holds it in the write of its first line, which is when the signal comes."""
    hold = "strace", "-D", "-o", "/dev/null", "-ewrite", "-einject=write:delay_exit=200000"
    monkeypatch.setattr(bpftrace, "COMMAND", hold + bpftrace.COMMAND)
    tracer = attach_bpftrace("interval:ms:1 { @ran = 1; }", idle(python).pid)
    assert tracer.stop().maps == {"@ran": 1}


def test_every_script_is_tested_and_listed():
    names = {path.name for path in SCRIPTS.iterdir()}
    assert names == {words.split()[0] for words in CASES} | {
        "call-latency.bt", "gil-waits.bt", "slow-imports.bt"}
    assert names == set(re.findall(r"^\| `(.*\.bt)`", PAGE, re.M))
