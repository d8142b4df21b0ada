"""New objects and allocated bytes, against arithmetic and tracemalloc."""

import json
from collections import Counter

import pytest

from support.collector import stat
from support.process import run_json
from vm.stacks import stack_rows

pytestmark = pytest.mark.bpf


def count(python, program, by="line,detail"):
    result = stat("-e", "allocs", "--by", by, "--", python, program)
    assert result["exact"], result["warnings"]
    return result


def at(result, counter, program, *keys):
    return {key[1:] if len(keys) > 1 else key[1]: count
            for key, count in result.rows(counter, "file", *keys).items() if key[0] == str(program)}


def test_objects_by_line_and_type_with_those_from_freelists(python, script):
    program = script("""
        import itertools
        class Point: pass
        def work(x):
            for _ in itertools.repeat(None, 5000):
                Point()
                [x]
                (x, x)
                {}
                -x
        work(1.5)
    """)
    result = count(python, program)
    if "alloc.objects" in result["unavailable"]:
        assert result["interpreters"][0]["version"].startswith("3.12")
        assert result.counts["alloc.bytes"] > 0
        return
    objects = at(result, "alloc.objects", program, "line", "detail")
    assert {key: count for key, count in objects.items() if count > 100} == {
        (5, "Point"): 5000, (6, "list"): 5000, (7, "tuple"): 5000, (8, "dict"): 5000,
        (9, "float"): 5000}


KEEPS = """
    import itertools, json, sys, tracemalloc
    kept = [None] * (size := 900)
    def work(slots):
        for slot in slots[:250]: kept[slot] = bytes(1000)
        for slot in slots[250:500]: kept[slot] = "x" * size
        for slot in slots[500:]: kept[slot] = bytearray(70000)
    slots = list(range(900))
    tracemalloc.start()
    work(slots)
    lines = tracemalloc.take_snapshot().statistics("lineno")
    tracemalloc.stop()
    print(json.dumps({each.traceback[0].lineno: each.size for each in lines
                      if each.traceback[0].filename == __file__}))
    for _ in itertools.repeat(None, 700): bytes(1000)
"""


def test_bytes_equal_tracemallocs_and_each_works_beside_the_other(python, script):
    program = script(KEEPS)
    alone = run_json(python.reference, program)
    result = count(python, program, "line")
    beside = json.loads(result.stdout)
    ours = at(result, "alloc.bytes", program, "line")
    for line, least in (4, 250_000), (5, 225_000), (6, 28_000_000):
        assert beside[str(line)] == pytest.approx(alone[str(line)], abs=200)
        # tracemalloc tells what is still there, and the slice and its iterator are not.
        assert 0 <= ours[line] - alone[str(line)] < 4000 and ours[line] > least
    size = run_json(python.reference, "-c", "print(bytes(1000).__sizeof__())")
    assert ours[14] == pytest.approx(700 * size, abs=200)


def test_stacks_through_generators_and_a_tracers_own_frames(python, script):
    program = script("""
        import sys
        def make(): return bytes(100_000)
        def produce():
            while True: yield make()
        def first(): next(source)
        def second(): next(source)
        def tracer(frame, event, _):
            if frame.f_code.co_name == "traced": make()
        def traced(): pass
        source = produce()
        for _ in range(30): first(); second(); second()
        sys.settrace(tracer)
        for _ in range(7): first(); traced()
        sys.settrace(None)
    """)
    lines = count(python, program, "stack").formatted("folded", "-e", "alloc.bytes").splitlines()
    sizes = {}
    for stack, _, size in (line.rpartition(" ") for line in lines):
        names = " ".join(frame.split()[0] for frame in stack.split(";"))
        sizes[names] = sizes.get(names, 0) + int(size)
    assert {names: size // 100_000 for names, size in sizes.items() if names.endswith("make")} == {
        "<module> first produce make": 37, "<module> second produce make": 60,
        "<module> traced tracer make": 7}


def test_a_tracers_stacks_deep_in_a_program(python, script):
    """The tracer's frames lie where the program's have just been, and run the same code."""
    program = script("""
        import sys
        def make(depth): return make(depth - 1) if depth else bytes(100_000)
        def tracer(frame, event, _):
            if frame.f_code.co_name in ("first", "second") and event != "line": make(3)
            return tracer
        def first(): make(3)
        def second(): yield make(3); make(3); raise KeyError
        def down(depth):
            if depth: return down(depth - 1)
            for _ in range(300):
                first(); make(5)
                try: list(second())
                except KeyError: pass
        sys.settrace(tracer)
        down(800)
        sys.settrace(None)
    """)
    sizes = Counter()
    for stack, size in stack_rows(count(python, program, "stack"), "alloc.bytes").items():
        names = [name for name, _ in stack]
        if names[-1] == "make" and size > 10_000_000 and names.count("down") == 801:
            sizes[" ".join(names[802:])] += size
    assert {names: size // 100_000 // 300 for names, size in sizes.items()} == {
        "make " * 5 + "make": 1, "first make make make make": 1, "second make make make make": 2,
        "first tracer make make make make": 2, "second tracer make make make make": 5}


def test_threads_lose_nothing(python, script):
    program = script("""
        import itertools, threading
        def work():
            for _ in itertools.repeat(None, 50_000):
                bytes(100)
        threads = [threading.Thread(target=work) for _ in range(4)]
        for thread in threads: thread.start()
        for thread in threads: thread.join()
    """)
    size = run_json(python.reference, "-c", "import sys; print(sys.getsizeof(bytes(100)))")
    counted = at(count(python, program, "line"), "alloc.bytes", program, "line")[4]
    assert counted == pytest.approx(200_000 * size, abs=2000)


def test_a_resized_object_is_not_new(python, script):
    program = script("""
        def work(file, letter):
            for _ in range(1000):
                tuple(x for x in range(200))
                text = letter * 50; text += letter
                os.pread(file, 5000, 0)
        import os
        work(os.open(__file__, os.O_RDONLY), "x")
    """)
    result = count(python, program)
    if "alloc.objects" not in result["unavailable"]:
        objects = at(result, "alloc.objects", program, "line", "detail")
        assert (objects[3, "tuple"], objects[5, "bytes"]) == (1000, 1000)
        assert 1000 <= objects[4, "str"] < 1010  # it is copied until the line has specialized
    assert at(result, "alloc.bytes", program, "line")[3] > 1000 * 200 * 8
