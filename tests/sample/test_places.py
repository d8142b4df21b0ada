"""Every sample is at a place where the program can be, and under the name that it has there."""

import json

import pytest

from sample.sampling import (BURN, CPU, PROGRAMS, RATE, is_near, named, sample, sample_heavily,
                             stacks)
from support import stock
from support.collector import stat
from support.process import run

pytestmark = pytest.mark.bpf


def test_stacks_through_classes_generators_coroutines_and_c(plain, minor, script):
    program = script("""
        import time
        class Thing:
            def __init__(self):
                for _ in range(2000): pass
        def generate():
            for _ in range(10):
                yield Thing()
        async def inner(_):
            return list(generate())
        async def outer():
            await inner(0)
        def key(_):
            try: outer().send(None)
            except StopIteration: pass
        while time.thread_time() < 0.15:
            sorted([0], key=key)
    """)
    found = stacks(sample("stack", "--", plain, program))
    whole = (("<module>", 16), ("key", 13), ("outer", 11), ("inner", 9), ("generate", 7))
    inside = {stack[:-1] for stack in found if stack[-1] == (named(minor, "Thing.__init__"), 4)}
    assert inside == {whole}


def test_a_reused_address_never_gives_the_old_name(plain, minor, script):
    """Two kinds of code object, which differ in their line tables alone, take turns."""
    program = script("""
        import gc, json, time, types
        def template(blanks):
            source = "def spin():" + "\\n" * blanks + " for _ in range(200000): pass"
            return compile(source, "made", "exec").co_consts[0]
        templates = template(1), template(2)
        addresses = set(), set()
        def run(kind):
            lines = bytes(bytearray(templates[kind].co_linetable))
            codes = [templates[0].replace(co_linetable=lines) for _ in range(300)]
            code = max(codes, key=lambda code: id(code) in addresses[1 - kind])
            addresses[kind].add(id(code))
            types.FunctionType(code, globals())()
        for _ in range(20):
            gc.collect(0), run(0)
            gc.collect(0), run(1)
        print(json.dumps(len(addresses[0] & addresses[1])))
    """.replace("co_linetable", "co_lnotab" if minor == 9 else "co_linetable"))
    result = sample("stack", "--", plain, program)
    pairs = {(stack[0][1], stack[-1][1]) for stack in stacks(result)
             if stack[-1][0] == "spin" and stack[-1][1] > 1}
    assert pairs == {(14, 2), (15, 3)}
    assert json.loads(result.stdout) > 0, "addresses were not reused, so this proved nothing"


def test_more_code_objects_than_the_collector_keeps(python, script):
    program = script("""
        import time, types
        def link(rest): return rest[0](rest[1])
        def spin(_):
            end = time.thread_time() + 0.003
            while time.thread_time() < end: pass
        def chain(round):
            rest = spin, None
            for i in range(400):
                rest = types.FunctionType(link.__code__.replace(co_qualname=f"f{round}"), {}), rest
            link(rest)
        for round in range(200):
            chain(round)
    """)
    result = sample_heavily(999, python, program)
    rounds = [{name for name, _ in stack[3:-1]} for stack in stacks(result)
              if stack[-1][0] == "spin"]
    assert all(len(names) == 1 for names in rounds)
    assert len(set().union(*rounds)) * 400 > 65536
    assert result["lost_samples"] < result["samples"] / 10


def test_names_of_every_width_and_a_long_line_table(plain, minor, script):
    program = script(BURN + r"""
class Text(str): pass
for name in "plain", "café", "稀に", "🐍", "lone\udc80", "nul\0", Text("subclass"):
    type(burn)(burn.__code__.replace(co_qualname=name, co_filename=name), globals())(0.02)
long = "x = 0\n" * 10000 + "burn(0.02)\n"
exec(compile(long, "long", "exec"))
""".replace("co_qualname", "co_name" if minor < 11 else "co_qualname"))
    result = sample("stack", "--", plain, "-B", program)
    frames = {(frame["file"], frame["function"]) for frame in result["frames"]}
    names = "plain", "café", "稀に", "🐍", r"lone\udc80", r"nul\x00", "subclass"
    assert frames >= {(name, name) for name in names}
    assert {stack[1] for stack in stacks(result) if stack[-1][0] == "burn"} == {("<module>", 10001)}


@pytest.mark.parametrize("version", ["3.9", "3.10", "3.13"])
def test_a_line_table_that_is_too_large_leaves_the_function(plain, minor, script):
    program = script(BURN + """
table = burn.__code__.co_linetable
burn.__code__ = burn.__code__.replace(co_linetable=table * (2**21 // len(table) + 1))
burn(0.1)
""".replace("co_linetable", "co_lnotab" if minor == 9 else "co_linetable"))
    assert is_near(sample("line", "--", plain, program).rows(CPU, "function", "line")["burn", 0],
                   10**8)


def test_a_deep_stack_keeps_its_inner_frames(python, script):
    program = script(BURN + """
def down(depth): return down(depth - 1) if depth else burn(0.05)
down(510)
down(509)
""")
    found = [stack for stack in stacks(sample("stack", "--", python, program))
             if stack[-1][0] == "burn"]
    assert {(stack[0][0], len(stack)) for stack in found} == {
        ("[more frames]", 513), ("<module>", 512)}


def test_the_opcode_is_one_that_the_line_has(plain, minor, script):
    """Calls and returns are what makes a frame of 3.11 or 3.12 point into caches."""
    program = script("""
        import dis, json, sys, time
        class Thing:
            @property
            def size(self): return 1.5
        def callee(x): return [x] * 50
        def hot(thing, times):
            for _ in range(times):
                x = thing.size
                callee(x * x)
        def opcodes():
            code, lines = hot.__code__, {}
            for each in dis.get_instructions(code):
                if sys.version_info < (3, 11):
                    name, line = each.opname, each.starts_line or line
                else:
                    name = dis._all_opname[code._co_code_adaptive[each.offset]]
                    line = each.positions.lineno
                lines.setdefault(line, []).extend([name, each.opname])
            return lines
        thing = Thing()
        while time.thread_time() < 0.3:
            hot(thing, 100000)
        print(json.dumps(opcodes()))
    """)
    result = sample("line,detail", "--", plain, program)
    possible = json.loads(result.stdout)
    found = {(line, opcode): time for (function, line, opcode), time
             in result.rows(CPU, "function", "line", "detail").items() if function == "hot"}
    assert {key for key in found if key[1] not in possible[str(key[0])]} == set()
    assert (9, "CALL_FUNCTION" if minor < 11 else "CALL_PY_EXACT_ARGS") in found
    assert (8, "LOAD_ATTR" + ("_PROPERTY" if minor > 11 else "_ADAPTIVE" * (minor == 11))) in found


@pytest.mark.parametrize("version", ["3.9", "3.10"])
def test_an_instruction_with_a_long_argument(plain, script):
    source = "import time\n" + "".join(f"x{number} = 0\n" for number in range(300))
    program = script(source + "while time.thread_time() < 0.15: big = [0] * 99999; del big")
    found = sample("detail", "--", plain, program).rows(CPU, "detail")
    assert found["DELETE_NAME"] > 1e7 > found.get("EXTENDED_ARG", 0)


@pytest.mark.parametrize("version, start", [
    ("3.10", "from _xxsubinterpreters import *; run_string(create(), source)"),
    ("3.14", "from concurrent import interpreters; interpreters.create().exec(source)")],
    ids=["3.10", "3.14"])
def test_a_thread_in_a_subinterpreter(plain, start, script):
    program = script(f"source = {BURN + 'burn(0.1)'!r}; {start}")
    assert is_near(sample("function", "--", plain, program).rows(CPU, "function")["burn"], 10**8)


@pytest.mark.parametrize("version", ["3.9", "3.11", "3.13"])
def test_a_thread_of_c_that_enters_python_now_and_then(plain, script, tmp_path):
    run("cc", "-shared", "-fPIC", "-o", tmp_path / "caller.so", PROGRAMS / "caller.c")
    program = script(BURN + f"""
import ctypes
ctypes.CDLL("{tmp_path}/caller.so").call_from_a_thread(ctypes.CFUNCTYPE(None)(lambda: burn(0.01)))
""")
    result = sample("thread,function", "--", plain, program)
    times = result.rows(CPU, "tid", "function")
    [tid] = [tid for tid, function in times if function == "burn"]
    assert is_near(times[tid, "burn"], 10**8) and is_near(times[tid, None], 10**8)


@pytest.mark.parametrize("version", ["3.10", "3.11", "3.13"])
def test_many_threads_that_end(plain, script):
    program = script(BURN + """
import threading
for _ in range(3):
    gate = threading.Barrier(100)
    threads = [threading.Thread(target=lambda: (gate.wait(), burn(0.001))) for _ in range(100)]
    for thread in threads: thread.start()
    for thread in threads: thread.join()
""")
    threads = sample("thread,function", "--", plain, program).rows(CPU, "function", "tid")
    assert is_near(sum(time for (name, _), time in threads.items() if name == "burn"), 3.2e8)
    assert sum(name == "burn" for name, _ in threads) > 250


@pytest.mark.parametrize("version", stock.VERSIONS)
def test_a_thread_has_one_row_for_its_time_and_its_counts(plain, script):
    """The kernel knows no more than 15 bytes of a name, and before 3.14 none."""
    names = [f"a name that is too long for the kernel {number}" for number in range(2)]
    program = script(BURN + f"""
import threading
threads = [threading.Thread(target=burn, args=[0.1], name=name) for name in {names}]
for thread in threads: thread.start()
for thread in threads: thread.join()
""")
    result = stat("-e", "time,py_start", "--rate", RATE, "--by", "thread", "--", plain, program)
    rows = [row for row in result["rows"] if row["key"].get("tid")]
    assert sorted(row["key"]["thread"] for row in rows) == ["MainThread", *names]
    assert all(row["counts"][CPU] and row["counts"]["event.py_start"] for row in rows)


def test_threads_that_are_not_counted_have_their_names(plain, script, spawn, attach):
    target = spawn(plain, script(BURN + """
import threading
from support.guest import pause
def work(): burn(0.05), done.wait(), time.sleep(1000)
pause()
done = threading.Barrier(3)
for name in "a name that is too long for the kernel", "other":
    threading.Thread(target=work, name=name, daemon=True).start()
done.wait(), pause()
"""))
    target.paused()
    collector = attach("-e", "time", "--rate", RATE, "--by", "thread,function", "-p", target.pid)
    target.step()
    times = collector.stop().rows(CPU, "function", "thread")
    assert {name for function, name in times if function == "burn"} == {
        "a name that is too long for the kernel", "other"}
