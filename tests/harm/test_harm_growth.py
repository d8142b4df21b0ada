"""The cost of one hit does not grow with the program. valgrind counts the machine instructions."""

import json
import re

import pytest

from support.collector import vmtally
from support.process import run

# A child that dies by a signal makes valgrind write the count so far under its PID.
MEASURE = """
    import os, sys
    def mark():
        if (pid := os.fork()) == 0:
            os.kill(os.getpid(), 15)
        os.waitpid(pid, 0)
        return pid
    def measure(size, function, *arguments):
        before = mark()
        function(*arguments)
        print([size, before, mark()], flush=True)
"""

LONG_FUNCTION = MEASURE + """
    class Thing: pass
    def call(): pass
    def fail(): raise KeyError
    thing = Thing()
    for size in 400, 1600:
        exec("def long():\\n" + f"    {sys.argv[1]}\\n" * size)
        measure(size, long)
"""

MANY_FUNCTIONS = MEASURE + """
    from support import large
    for size in 500, 10_000:
        many = large.functions(size)
        for _ in range(3): large.call_each(many)
        measure(size, large.call_each, many)
"""


@pytest.fixture
def valgrind(tmp_path):
    return ("valgrind", "-q", "--tool=cachegrind", "--cache-sim=no",
            f"--cachegrind-out-file={tmp_path}/%p.out")


def costs(done, folder):
    """The instructions for each unit of size, at each size that the program measured."""
    def total(pid):
        return int(re.search(r"^summary: (\d+)", (folder / f"{pid}.out").read_text(), re.M)[1])
    marks = [json.loads(line) for line in done.stdout.splitlines()]
    return [(total(after) - total(before)) / size for size, before, after in marks]


def count(valgrind, python, selected, by, *arguments):
    return run(*valgrind, python, "-S", f"-Xvmtally={selected}", f"-Xvmtally_by={by}", *arguments)


@pytest.mark.parametrize("selected, statement", [
    ("line", "x = 1"),
    ("call,branch,instruction", "thing and abs(1)"),
    ("exceptions", "try: fail()\n    except KeyError: pass"),
    ("rare", "thing.__class__ = Thing"),
], ids=["line", "other events", "exceptions", "rare"])
def test_a_line_of_a_long_function_costs_no_more(selected, statement, valgrind, python, script,
                                                 tmp_path):
    done = count(valgrind, python, selected, "line", script(LONG_FUNCTION), statement)
    short, long = costs(done, tmp_path)
    assert long < 1.3 * short


@pytest.mark.bpf
@pytest.mark.parametrize("words, statement", [("-e line", "x = 1"),
                                              ("-e py_start --stack=1", "call()")])
def test_a_traced_line_of_a_long_function_costs_no_more(words, statement, valgrind, python, script,
                                                        tmp_path):
    # Under valgrind the interpreter prepares each hit, and then leaves the probe out.
    done = vmtally("trace", *words.split(), "--python", python, "--", *valgrind, python, "-S",
                   script(LONG_FUNCTION), statement, status=None)
    short, long = costs(done, tmp_path)
    assert short > 500, "the probe was to be attached"
    assert long < 1.3 * short


@pytest.mark.parametrize("by", ["function", "line", "stack"])
def test_a_call_among_many_hot_functions_costs_no_more(by, valgrind, python, script, tmp_path):
    few, many = costs(count(valgrind, python, "events", by, script(MANY_FUNCTIONS)), tmp_path)
    assert many < 1.2 * few


DEEP = MEASURE + """
    import vmtally
    class Thing: pass
    def tracer(frame, event, _):
        return [frame.f_lineno] and tracer
    def leaf(): Thing().__class__ = Thing
    def calls(times):
        for _ in range(times): leaf()
    def down(depth):
        if depth: return down(depth - 1)
        calls(100)
        measure(100, calls, 100)
    def delegate(depth):
        yield from delegate(depth - 1) if depth else [1]
    def cancel(depth):
        next(generator := delegate(depth))
        try: generator.throw(KeyError)
        except KeyError: pass
    def cancel_and_measure(depth):
        cancel(depth)
        measure(depth, cancel, depth)
    for selected, trace, case in (("rare", None, down), ("allocs", tracer, down),
                                  ("exceptions,allocs", None, cancel_and_measure)):
        vmtally.start(selected)
        sys.settrace(trace)
        case(600), case(50), case(600)
        vmtally.stop()
"""


def test_a_hit_deep_in_the_stack_costs_no_more(valgrind, python, script, tmp_path):
    """A rare event, what a tracer allocates, and each generator that throw() passes through."""
    measured = costs(run(*valgrind, python, "-Xvmtally=regions", "-Xvmtally_by=stack",
                         script(DEEP)), tmp_path)
    growth = [deep / shallow for shallow, deep in zip(measured[1::3], measured[2::3])]
    assert len(growth) == 3 and max(growth) < 1.3, growth


def test_samples_of_memory_cost_no_more_a_level_in_deeper_recursion(valgrind, python, script,
                                                                    tmp_path):
    deep, deeper = costs(count(valgrind, python, "memory", "stack", script(MEASURE + """
    sys.setrecursionlimit(100_000)
    def down(depth, kept=None): return depth and down(depth - 1, bytes(400))
    for size in 10_000, 40_000: measure(size, down, size)
    """)), tmp_path)
    assert deeper < 1.5 * deep
