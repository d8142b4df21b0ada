"""Threads, subinterpreters and several consumers at once."""

import socket

import pytest

from support.collector import stat
from support.paths import STOCK_PYTHON
from support.process import TIMEOUT, run

pytestmark = pytest.mark.bpf

UNIT = """
class Before: pass
class After: pass
def unit():
    Before().__class__ = After
    match None:
        case {}: pass
def work(units):
    for _ in range(units):
        unit()
"""
IN_PARALLEL = f"""
import _interpreters, sys, threading
from support.guest import pause
UNIT = {UNIT!r}
if sys.argv[1] == "threads":
    exec(UNIT)
    jobs = [lambda: work(100_000)] * 4
else:
    interpreters = [_interpreters.create("isolated") for _ in range(4)]
    assert _interpreters.get_config(interpreters[0]).gil == "own"
    for each in interpreters:
        _interpreters.run_string(each, UNIT)
    jobs = [lambda each=each: _interpreters.run_string(each, "work(100_000)")
            for each in interpreters]
sys.setswitchinterval(0.0001)
pause()
threads = [threading.Thread(target=job) for job in jobs]
for thread in threads: thread.start()
for thread in threads: thread.join()
if sys.argv[1] != "threads":
    for each in interpreters[:2]:
        _interpreters.destroy(each)
pause()
"""


@pytest.mark.parametrize("started", ["by-us", "earlier"])
@pytest.mark.parametrize("workers", ["threads", "interpreters"])
def test_parallel_work_loses_no_counts(python, script, spawn, attach, workers, started):
    options = "-e", "opcode.MATCH_MAPPING,py_start,set_class", "--by", "function"
    command = python, script(IN_PARALLEL), workers
    if started == "by-us":
        result = stat(*options, "--", *command)
    else:
        child = spawn(*command)
        child.paused()
        collector = attach("-p", child.pid, *options)
        child.step()
        result = collector.stop()
        child.finish()
    assert result.counts["opcode.MATCH_MAPPING"] == 400_000
    assert result.rows("event.py_start", "function")["unit"] == 400_000
    assert result.rows("rare.set_class", "function")["unit"] == 400_000
    assert result["exact"]


TAKING_TURNS = """
import _interpreters, ctypes, sys, threading
from support.guest import pause
threading.Thread(daemon=True, target=_interpreters.run_string, args=(_interpreters.create(), f'''
import gc, os
while os.write({sys.argv[1]}, b".") and os.read({sys.argv[1]}, 1):
    gc.collect()
''')).start()
switches = (ctypes.c_bool * 4).in_dll(ctypes.pythonapi, "_PyVmtally_on")
while True:
    pause(any(switches))
"""


@pytest.fixture
def taking_turns(python, script, spawn, cleanup):
    """A process whose main interpreter pauses, and a function that runs its other one once."""
    ours, theirs = map(cleanup.enter_context, socket.socketpair())
    ours.settimeout(TIMEOUT)
    child = spawn(python, script(TAKING_TURNS), theirs.fileno(), pass_fds=[theirs.fileno()])

    def run_other():
        ours.send(b".")
        ours.recv(1)
    child.paused()
    ours.recv(1)
    return child, run_other


def test_an_interpreter_that_slept_through_a_detach_is_counted_again(taking_turns, attach):
    child, run_other = taking_turns
    for _ in range(2):
        collector = attach("-p", child.pid, "-e", "gc")
        run_other()
        assert child.step() is True
        assert collector.stop().counts["gc.2.collections"] == 1
        assert child.step() is False


def test_an_interpreter_that_slept_through_an_attach_switches_off(taking_turns, attach):
    child, run_other = taking_turns
    collector = attach("-p", child.pid, "-e", "vm")
    run_other()
    assert collector.stop().counts["gc.2.collections"] == 1
    assert child.step() is False


def test_a_function_that_has_run_can_still_be_sent_to_a_subinterpreter(python, script):
    """On stock, any change of the monitoring version makes run_func() refuse it."""
    program = script("""
        import _interpreters
        def greet():
            print("hello", flush=True)
        greet()
        _interpreters.run_func(_interpreters.create(), greet)
    """)
    assert stat("-e", "events", "--", python, program).stdout == run(STOCK_PYTHON, program).stdout


def test_consumers_never_reset_each_other(python, script, spawn, attach, tmp_path):
    """Every turn does a different power of ten, so each total shows which turns it has."""
    child = spawn(python, script(UNIT + """
import opcode, sys, vmtally
from support.guest import pause
def by_module():
    return vmtally.counts().get("opcode.MATCH_MAPPING", 0)
def by_getdxp():
    return sys.getdxp()[-1][opcode.opmap["MATCH_MAPPING"]]
pause()
vmtally.start("opcodes"); sys._stats_on(); sys.getdxp()
work(1)
pause()
sys._stats_clear()
work(10)
sys._stats_dump()
pause(by_module())
vmtally.clear()
work(100)
pause(by_getdxp())
sys._stats_off()
work(1000)
vmtally.stop()
work(10_000)
pause([by_module(), by_getdxp()])
"""), env={"VMTALLY_DIR": tmp_path})
    child.paused()
    first = attach("-p", child.pid, "-e", "vm")
    child.step()
    second = attach("-p", child.pid, "-e", "opcodes")
    assert child.step() == 11
    dump, = tmp_path.glob("*.txt")
    assert "opcode[MATCH_MAPPING].execution_count : 10\n" in dump.read_text()
    assert child.step() == 111
    assert first.stop().counts["opcode.MATCH_MAPPING"] == 111
    assert child.step() == [1100, 11_000]
    assert second.stop().counts["opcode.MATCH_MAPPING"] == 11_110


def test_a_result_warns_of_events_that_someone_else_switched_on(python, script, spawn, attach):
    child = spawn(python, script("""
        import vmtally
        from support.guest import pause
        pause()
        pause()
        vmtally.start("line")
        vmtally.stop()
        pause()
    """))
    child.paused()
    undisturbed, disturbed = (attach("-p", child.pid, "-e", "spec") for _ in range(2))
    child.step()
    assert undisturbed.stop()["warnings"] == []
    child.step()
    assert "line" in " ".join(disturbed.stop()["warnings"])
