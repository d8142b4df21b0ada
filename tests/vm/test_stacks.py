"""Rows by stack and by thread. The agent runs these tests too."""

import json

import pytest
import workloads

from support.collector import stat
from vm.references import EVENTS, count_window, on_stock
from vm.stacks import LEFT_OUT, stack_rows, walked

pytestmark = pytest.mark.bpf

CONTEXTS = "vm.guests.contexts"
DEPTH_LIMIT = 1024


def compare_with_a_walk(python, modules, events):
    seen = on_stock("walk", modules, events, reference=python.reference)
    result, answers = count_window(python, modules, "-e", ",".join(events), "--by", "stack")
    assert answers == seen["answers"] and not any(result["unattributed"].values())
    for event in events:
        assert stack_rows(result, f"event.{event}", under="window") == walked(seen, event), event
    return seen


@pytest.mark.parametrize("workload", workloads.REPEATABLE)
def test_a_workloads_stacks_equal_what_a_tool_walks(python, workload):
    events = "py_start", "py_resume", "py_throw", "raise"
    assert walked(compare_with_a_walk(python, f"workloads.{workload}", events), "py_start")


@pytest.mark.parametrize("events",
                         [EVENTS, ("py_start",), ("py_return",), ("raise", "exception_handled")],
                         ids=["all", "py_start", "py_return", "exceptions"])
def test_frames_that_resume_or_follow_each_other(python, events):
    seen = compare_with_a_walk(python, CONTEXTS, events)
    assert all(walked(seen, event) for event in events if event != "c_raise")


def test_a_rare_event_has_its_callers(python, script):
    result = stat("-e", "set_class", "--by", "stack,detail", "--", python, script("""
        class A: pass
        def change(): A().__class__ = A
        def twice():
            change()
            change(); change()
        twice()
        for _ in range(5): change()
    """))
    assert {stack: count for (detail, stack), count
            in stack_rows(result, "rare.set_class", "detail").items() if detail == "A"} == {
        (("<module>", 6), ("twice", 4), ("change", 2)): 1,
        (("<module>", 6), ("twice", 5), ("change", 2)): 2,
        (("<module>", 7), ("change", 2)): 5}


def test_frames_that_were_running_at_the_attach_and_after_a_detach(python, script, spawn, attach):
    child = spawn(python, script("""
        from support.guest import pause
        def leaf(): pass
        def work():
            pause()
            for _ in range(100): leaf()
            pause()
            for _ in range(1000): leaf()
        def generator():
            yield work()
        next(generator())
        next(generator())
    """))
    child.paused()
    for line in 10, 11:
        collector = attach("-p", child.pid, "-e", "py_start", "--by", "stack")
        child.step()
        stack = ("<module>", line), ("generator", 9), ("work", 5), ("leaf", 2)
        assert stack_rows(collector.stop(), "event.py_start")[stack] == 100
        if line == 10:
            child.step()


@pytest.mark.parametrize("event", ["py_start", "py_unwind"])
def test_past_the_depth_limit_the_middle_is_left_out(python, script, event):
    result = stat("-e", event, "--by", "stack", "--", python, script("""
        import sys
        def leaf(): raise KeyError
        def down(depth): down(depth - 1) if depth > 1 else leaf()
        sys.setrecursionlimit(100_000)
        try: down(50_000)
        except KeyError: pass
    """))
    whole = [(("<module>", 5), *[("down", 3)] * depth) for depth in range(1, DEPTH_LIMIT)]
    expected = dict.fromkeys(whole, 1) | {
        (*whole[-1], LEFT_OUT, ("down", 3)): 50_000 - len(whole),
        (*whole[-1], LEFT_OUT, ("leaf", 2)): 1}
    rows = stack_rows(result, f"event.{event}")
    assert {stack: count for stack, count in rows.items()
            if stack[0] == ("<module>", 5) and len(stack) > 1} == expected
    assert result["exact"] and any("too deep" in warning for warning in result["warnings"])


def test_past_the_size_limit_functions_keep_their_counts(python, script):
    """Two million calls, and each has a stack of its own."""
    result = stat("-e", "py_start", "--by", "stack", "--", python, "-S", script("""
        def tree(depth):
            if depth:
                tree(depth - 1)
                tree(depth - 1)
        tree(20)
    """))
    frames = [result["frames"][frame] for frame, _ in result["stacks"]]
    assert sum(row["counts"]["event.py_start"] for row in result["rows"]
               if frames[row["key"]["stack"]]["function"] == "tree") == 2**21 - 1
    assert len(result["rows"]) > 300_000 and LEFT_OUT[0] in {each["function"] for each in frames}
    assert result["exact"] and any("too many" in warning for warning in result["warnings"])


def test_a_forked_child_has_its_own_counts_under_its_parents_frames(python, script):
    result = stat("-e", "py_start", "--by", "process,thread,stack", "--", python, script("""
        import os
        def leaf(): pass
        def work(times):
            for _ in range(times): leaf()
        def main():
            for times in 3, 5:
                work(times)
                if times == 3 and (pid := os.fork()):
                    print(os.getpid(), pid)
                    return os.waitpid(pid, 0)
        main()
    """))
    parent, child = map(int, result.stdout.split())
    stack = ("<module>", 11), ("main", 7), ("work", 4), ("leaf", 2)
    rows = stack_rows(result, "event.py_start", "pid", "tid")
    assert {key: count for key, count in rows.items() if key[2] == stack} == {
        (parent, parent, stack): 3, (child, child, stack): 5}


THREADS = """
    import _thread, json, sys, threading
    class A: pass
    def leaf(): A().__class__ = A
    def work(times):
        tids[times] = threading.get_native_id()
        barrier.wait()
        for _ in range(times): leaf()
        barrier.wait()
    def renamed(times):
        threading.current_thread().name = "später"
        work(times)
    sys.setswitchinterval(1e-5)
    tids, barrier = {}, threading.Barrier(5)
    threading.Thread(target=work, args=[10_001]).start()
    threading.Thread(target=work, args=[10_002], name="second").start()
    threading.Thread(target=renamed, args=[10_003]).start()
    _thread.start_new_thread(work, (10_004,))
    work(10_000)
    print(json.dumps(list(tids.items())))
"""


@pytest.mark.parametrize("counter, keys", [("rare.set_class", "thread"),
                                           ("event.py_start", "thread,function"),
                                           ("event.py_start", "thread,stack")])
def test_threads_have_their_ids_and_names(python, script, counter, keys):
    result = stat("-e", counter, "--by", keys, "--", python, script(THREADS))
    names = ["MainThread", "Thread-1 (work)", "second", "später", ""]
    expected = {(tid, names[times - 10_000]): times for times, tid in json.loads(result.stdout)}
    assert {(row["key"]["tid"], row["key"].get("thread", "")): row["counts"][counter]
            for row in result["rows"] if row["counts"][counter] >= 10_000} == expected
    assert len(expected) == 5 and not any(result["unattributed"].values())


def test_charge_to_gives_a_librarys_event_to_its_caller(python, script):
    program = script("""
        import json
        for _ in range(7):
            try: json.loads("{")
            except ValueError: pass
    """)
    result = stat("-e", "py_unwind", "--charge-to", program, "--by", "line,detail",
                  "--", python, program)
    # raw_decode(), decode() and loads().
    assert result.rows("event.py_unwind", "file", "line", "detail")[
        str(program), 3, "JSONDecodeError"] == 3 * 7


def test_another_collector_keeps_its_rows_by_line(python, script, spawn, attach):
    child = spawn(python, script("""
        from support.guest import pause
        def leaf(): pass
        while True:
            pause()
            for _ in range(100): leaf()
    """))
    child.paused()
    by_line = attach("-p", child.pid, "-e", "py_start", "--by", "line")
    child.step()
    by_stack = attach("-p", child.pid, "-e", "py_start", "--by", "stack,thread")
    child.step()
    assert stack_rows(by_stack.stop(), "event.py_start")[("<module>", 5), ("leaf", 2)] == 100
    child.step()
    assert by_line.stop().rows("event.py_start", "function", "line")["leaf", 2] == 300
