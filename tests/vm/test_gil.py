"""Waits for the GIL and holds of it. Only bounds that hold at any load are checked."""

import json

import pytest

from support.collector import stat

pytestmark = pytest.mark.bpf

MILLISECOND = 1_000_000

# A function called through PyDLL keeps the GIL. The waiter wakes while the hog sleeps so.
HOG = """
    import ctypes, json, os, sys, threading, time
    sys.setswitchinterval(100)
    libc = ctypes.PyDLL(None)
    wake, turn = os.pipe(), threading.Semaphore(0)
    def hog():
        for _ in range(5):
            turn.acquire()
            time.sleep(0.05)
            libc.write(wake[1], b"x", 1); libc.usleep(300_000)
    def waiter():
        for _ in range(5):
            turn.release()
            os.read(wake[0], 1)
    began = time.monotonic_ns()
    threads = [threading.Thread(target=each, name=each.__name__) for each in (hog, waiter)]
    for thread in threads: thread.start()
    for thread in threads: thread.join()
    print(json.dumps(time.monotonic_ns() - began))
"""


def test_who_waited_where_for_how_long_and_for_whom(python, script):
    result = stat("-e", "gil", "--by", "thread,line,detail", "--", python, script(HOG))
    elapsed, place = json.loads(result.stdout), ("waiter", 13, "hog")

    def rows(counter):
        return result.rows(counter, "thread", "line", "detail")

    assert result["exact"]
    assert rows("gil.waits")[place] == rows("gil.waits_under_1s")[place] == 5
    assert 5 * 100 * MILLISECOND < rows("gil.wait_ns")[place] < elapsed
    held = result.rows("gil.hold_ns", "thread")
    assert 5 * 300 * MILLISECOND <= held["hog"] and held["hog"] + held["waiter"] < elapsed
    assert result.counts["gil.waits"] == sum(
        count for name, count in result.counts.items() if name.startswith("gil.waits_"))
    assert "gil.forced_switches" not in result.counts


def test_each_turn_of_two_busy_threads_is_a_forced_switch_and_a_wait(python, script):
    result = stat("-e", "gil", "--by", "function", "--", python, script("""
        import sys, threading
        sys.setswitchinterval(0.001)
        last, turns = None, 0
        def spin(me):
            global last, turns
            while turns < 200:
                if last != me: last, turns = me, turns + 1
        threads = [threading.Thread(target=spin, args=[name]) for name in "ab"]
        for thread in threads: thread.start()
        for thread in threads: thread.join()
    """))
    forced = result.rows("gil.forced_switches", "function")["spin"]
    assert forced >= 198 and result.rows("gil.waits", "function")["spin"] >= 198
    assert result.counts["gil.waits"] >= result.counts["gil.forced_switches"] - 2


def test_a_thread_that_is_alone_never_waits(python, script):
    result = stat("-e", "gil", "--", python, "-c", "import time\nfor _ in range(50): time.sleep(0)")
    assert list(result.counts) == ["gil.hold_ns"]


def test_a_hold_that_never_ends_is_counted_from_the_attach(python, script, spawn):
    child = spawn(python, script("print('null', flush=True)\nwhile True: pass"))
    child.stdout.read()
    result = stat("-e", "gil", "-p", child.pid, "-d", "0.5")
    assert 0 < result.counts["gil.hold_ns"] < 1.1e9 * result["seconds"]


def test_the_last_hold_counts_at_os_exit(python):
    result = stat("-e", "gil", "--", python, "-c",
                  "import ctypes, os; ctypes.PyDLL(None).usleep(300_000); os._exit(0)")
    assert result.counts["gil.hold_ns"] >= 300 * MILLISECOND
