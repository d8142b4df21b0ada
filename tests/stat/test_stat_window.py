"""The edges of the window: a process is counted from its start, or the result says otherwise."""

import json
import signal

import pytest

from support.collector import wait_until_counting
from support.paths import COLLECTOR
from support.process import TIMEOUT
from watching import block_address, semaphore_addresses

pytestmark = pytest.mark.bpf

LATE = "without switching on"

# Nothing here lets the interpreter poll: PyDLL keeps the GIL, and there is no loop or Python call.
NO_POLLS = """
    import ctypes, functools, gc, itertools, os, sys, threading, time
    from support.guest import pause
    libc = ctypes.PyDLL(None)
    tell = functools.partial(libc.write, 1, b"null\\n", 5)
    wait = functools.partial(libc.read, 0, ctypes.create_string_buffer(1), 1)
    class Thing: pass
    thing = Thing()
    gc.disable()
"""
BURN = ("next(itertools.dropwhile((time.process_time() + 0.2).__gt__, "
        "iter(time.process_time, None)))")


@pytest.fixture
def start(python, script, spawn):
    """start(lines...) runs them after NO_POLLS, up to their first pause."""
    def run(*lines):
        child = spawn(python, script(NO_POLLS + "".join(f"    {line}\n" for line in lines)))
        child.paused()
        return child
    return run


def is_late(result):
    late = any(LATE in warning for warning in result["warnings"])
    assert result["exact"] != late, result["warnings"]
    return late


@pytest.mark.parametrize("lane", [(), ("--per-event",)], ids=["batched", "per-event"])
@pytest.mark.parametrize("counter, body", [
    ("exception.origin", ["try: int('x')", "except ValueError: pass"]),
    ("rare.set_class", ["thing.__class__ = Thing"]),
    ("event.py_throw", ["try: (_ for _ in ()).throw(KeyError)", "except KeyError: pass"]),
], ids=["raise", "rare event", "throw"])
def test_a_slow_loop_is_counted_from_its_first_event(counter, body, lane, start, attach):
    child = start("for _ in range(7):", "  tell(); wait()", *(f"  {line}" for line in body),
                  "pause()")
    collector = attach("-p", child.pid, "-e", counter, *lane)
    for _ in range(7):
        child.step()
    result = collector.stop()
    assert result.counts[counter] == 7 and not is_late(result)


def test_a_slow_loop_is_counted_from_its_first_collection(start, attach):
    child = start("tell(); wait()", "gc.collect()", "pause()")
    collector = attach("-p", child.pid)
    child.step()
    assert collector.stop().counts["gc.2.collections"] == 1


def test_a_worker_is_counted_from_the_instruction_that_wakes_it(start, attach):
    child = start("def handle(): pass", "tell()", "for _ in sys.stdin.buffer:", "  handle()")
    collector = attach("-p", child.pid, "-e", "py_start,call", "--by", "function,detail")
    child.process.stdin.write(b"\n" * 1000)
    child.finish()
    result = collector.result()
    assert result.rows("event.py_start", "function")["handle"] == 1000
    assert result.rows("event.call", "detail")["handle"] == 1000


def test_an_interpreter_that_switches_on_tells_the_others(start, attach):
    other = ("import ctypes; libc = ctypes.PyDLL(None); byte = ctypes.create_string_buffer(1)\n"
             "def handle(): pass\n"
             "libc.write(1, b'null\\n', 5); libc.read(%d, byte, 1)\n"
             "handle(); handle(); handle()")
    child = start(
        "import _interpreters", "reading, writing = os.pipe()",
        "thread = threading.Thread(target=_interpreters.exec,",
        f"                          args=[_interpreters.create(), {other!r} % reading])",
        "thread.start(); os.read(0, 1); os.write(writing, b'.'); thread.join(); pause()")
    collector = attach("-p", child.pid, "-e", "py_start", "--by", "function")
    child.step()
    assert collector.stop().rows("event.py_start", "function")["handle"] == 3


@pytest.mark.parametrize("then", ["pause()", "tell(); wait()", "tell(); libc.kill(os.getpid(), 9)",
                                  "libc.execl(b'/bin/echo', b'echo', b'null', None)"],
                         ids=["switches on", "never does", "is killed", "execs"])
def test_a_process_that_works_uncounted_makes_the_result_inexact(then, start, attach):
    child = start("tell(); wait()", BURN, then)
    collector = attach("-p", child.pid, "-e", "objects")
    child.resume()
    assert child.stdout.read() == "null"
    assert is_late(collector.stop() if then.endswith("()") else collector.result())


@pytest.mark.parametrize("lane", [(), ("--per-event",)], ids=["batched", "per-event"])
def test_so_do_a_few_calls_after_a_wait_that_kept_the_gil(lane, start, attach):
    child = start("def handle(): pass", "tell(); wait()", "handle(); handle()", "pause()")
    collector = attach("-p", child.pid, "-e", "py_start", *lane)
    child.step()
    assert is_late(collector.stop())


def test_so_does_a_subinterpreter_that_is_in_a_call_to_c(start, attach):
    other = ("import ctypes, itertools, operator; libc = ctypes.PyDLL(None)\n"
             "byte = ctypes.create_string_buffer(1)\n"
             "list(itertools.starmap(operator.call, [(libc.write, 1, b'null\\n', 5),\n"
             "    (libc.read, %d, byte, 1), (list, range(1000, 2000))]))")
    child = start(
        "import _interpreters", "reading, writing = os.pipe()",
        "thread = threading.Thread(target=_interpreters.exec,",
        f"                          args=[_interpreters.create(), {other!r} % reading])",
        "thread.start(); os.read(0, 1); os.write(writing, b'.'); thread.join(); pause()")
    collector = attach("-p", child.pid, "-e", "objects")
    child.step()
    assert is_late(collector.stop())


def test_so_does_a_thread_that_has_ended_by_then(start, attach):
    child = start(f"def work(): tell(); wait(); {BURN}",
                  "import _thread; sys.setswitchinterval(1000)",
                  "_thread.start_joinable_thread(work).join(); pause()")
    collector = attach("-p", child.pid, "-e", "objects")
    child.step()
    assert is_late(collector.stop())


def test_counting_begins_once_a_busy_process_has_switched_on(python, script, spawn, attach):
    """It works in C until the probes are there and for 20 ms more, and then polls."""
    child = spawn(python, script(NO_POLLS + """
    pause()
    raised = ctypes.c_uint16.from_address(int(input()))
    def handle(): pass
    tell(); any(iter(functools.partial(getattr, raised, "value"), None))
    next(itertools.dropwhile((time.process_time() + 0.02).__gt__, iter(time.process_time, None)))
    pause(); handle(); handle(); pause()
    """))
    child.paused()
    child.resume()
    child.process.stdin.write(b"%d\n" % dict(semaphore_addresses(child.pid, python))["flush"])
    assert child.stdout.read() == "null"
    collector = attach("-p", child.pid, "-e", "py_start", "--by", "function")
    assert block_address(child.pid, python)
    child.paused()
    child.step()
    result = collector.stop()
    assert result.rows("event.py_start", "function")["handle"] == 2 and not is_late(result)


@pytest.mark.parametrize("steps", [0, 1], ids=["stays idle", "works once it is on"])
@pytest.mark.parametrize("ending", [None, signal.SIGKILL], ids=["lives", "is killed"])
def test_a_process_that_was_idle_meanwhile_is_exact(steps, ending, start, attach):
    child = start(BURN, "pause()", BURN, "pause()")
    collector = attach("-p", child.pid, "-e", "objects")
    for _ in range(steps):
        child.step()
    if ending:
        child.signal(ending)
    assert not is_late(collector.result() if ending else collector.stop())


@pytest.mark.parametrize("earlier, late", [("objects", False), ("rare", True)])
def test_a_process_may_be_on_already_for_another_collector(earlier, late, start, attach):
    child = start("pause()", "tell(); wait()", BURN, "tell(); wait()")
    attach("-p", child.pid, "-e", earlier)
    child.step()
    collector = attach("-p", child.pid, "-e", "objects")
    child.step()
    assert is_late(collector.stop()) == late


@pytest.mark.parametrize("earlier, late", [("py_start", False), ("raise", True)])
def test_so_may_its_probes(earlier, late, start, attach):
    child = start("pause()", "tell(); wait()", BURN, "tell(); wait()")
    attach("-p", child.pid, "-e", earlier, "--per-event")
    child.step()
    collector = attach("-p", child.pid, "-e", "py_start", "--per-event")
    child.step()
    assert is_late(collector.stop()) == late


def test_intervals_are_exact_again_once_it_is_on(start, spawn):
    child = start("tell(); wait()", BURN, "pause()")
    collector = spawn(COLLECTOR, "stat", "-p", child.pid, "-I", 20, "-d", TIMEOUT, "-f", "json")
    wait_until_counting(collector)
    child.step()
    verdicts = (is_late(json.loads(line)) for line in iter(collector.stdout.read, None))
    assert any(verdicts) and not all(verdicts)


IN_A_COLLECTION = [
    "class Slow:",
    "  def __del__(self): pause()",
    "def collect_slowly():",
    "  slow = Slow(); slow.cycle = slow; del slow; gc.collect()",
]


def collections_and_pauses(result):
    pauses = sum(count for name, count in result.counts.items() if name.startswith("gc.2.pauses_"))
    return result.counts["gc.2.collections"], pauses


def test_the_window_ends_during_a_collection(start, attach):
    child = start(*IN_A_COLLECTION, "pause(); gc.collect(); gc.collect(); collect_slowly()")
    collector = attach("-p", child.pid, "-e", "gc")
    child.step()
    assert collections_and_pauses(collector.stop()) == (2, 2)


@pytest.mark.parametrize("earlier, expected", [
    ("stat -e rare", 2), ("trace -e gc_pause", 2), ("stat -e gc", 3)])
def test_the_window_starts_during_a_collection(earlier, expected, start, spawn, attach):
    child = start(*IN_A_COLLECTION,
                  "pause(); collect_slowly(); gc.collect(); gc.collect(); pause()")
    wait_until_counting(spawn(COLLECTOR, *earlier.split(), "-p", child.pid))
    child.step()
    collector = attach("-p", child.pid, "-e", "gc")
    child.step()
    assert collections_and_pauses(collector.stop()) == (expected, expected)
