"""Programs that change the agent's hooks, which the result must admit."""

import json
import signal

import pytest

from agent.driving import doing, exact, ticks_in
from support import paths, stock
from support.collector import stat
from support.process import run

pytestmark = pytest.mark.bpf
COUNTING = "-e", "py_start,gc", "--by", "function"
CHANGES = [
    "sys.monitoring.free_tool_id(4)",
    "sys.monitoring.set_events(4, 0)",
    "sys.monitoring.register_callback(4, sys.monitoring.events.PY_START, None)",
    "gc.collect(), gc.callbacks.clear(), gc.collect(0)",
    "kept := gc.callbacks.pop(), gc.collect(0), gc.callbacks.append(kept)",
    "gc.freeze(), gc.callbacks.clear(), gc.collect(), gc.unfreeze()",
    "[sys.monitoring.use_tool_id(tool, 'own') for tool in (4, 3)], ticks(1), "
    "[sys.monitoring.free_tool_id(tool) for tool in (4, 3)]",
]


def is_admitted(result):
    causes = [warning for warning in result["warnings"] if "may be short" in warning]
    return not result["exact"] and ["changed or refused" in each for each in causes] == [True]


def test_each_change_is_admitted_and_the_next_run_is_exact(attachable, guest, attach):
    target = guest(attachable)
    before = target.do("hooks()")
    for change in CHANGES:
        collector = attach("-p", target.pid, *COUNTING)
        target.do(f"({change}, ticks(1))")
        assert is_admitted(collector.stop()), change
        assert target.do("hooks()") == before
    collector = attach("-p", target.pid, *COUNTING)
    target.do("ticks(3), gc.collect()")
    result = collector.stop()
    assert (ticks_in(result), result.counts["gc.2.collections"]) == (3, 1)


def test_other_tools_and_callbacks_are_no_disturbance(plain):
    exact(stat(*COUNTING, "--", plain, *doing("""
under_tools()
gc.callbacks.insert(0, max), gc.callbacks.pop(0), gc.collect()
gc.callbacks[:] = [gc.callbacks.pop()]
gc.callbacks = []
gc.collect(), gc.get_referrers(gc)
""")))


def test_a_program_that_asks_for_our_tool_id_gets_it(python, guest, attach):
    target = guest(python)
    before = target.do("hooks()")
    collector = attach("-p", target.pid, *COUNTING)
    target.do("ticks(3), globals().update(own=sys.monitoring, seen=[])")
    target.do("own.use_tool_id(4, 'own'), ticks(20), own.set_events(4, own.events.PY_START), "
              "own.register_callback(4, own.events.PY_START, lambda code, _: seen.append(code))")
    target.do("ticks(100), own.set_events(4, 0)")
    assert ticks_in(collector.stop()) == 123
    assert target.do("seen.count(tick.__code__), own.get_tool(4)") == [100, "own"]
    target.do("own.free_tool_id(4)")
    assert target.do("hooks()") == before


def test_leaving_in_the_middle_of_a_collection_skips_no_callback(python):
    assert run(python, "-c", """if True:
        import gc, vmtally
        gc.disable()
        seen = []
        vmtally.start("gc")
        gc.callbacks += [lambda *_: vmtally.stop(), lambda phase, _: seen.append(phase)]
        gc.collect(), gc.collect()
        print(*seen, len(gc.callbacks))
    """).stdout == "start stop start stop 2\n"


@pytest.mark.parametrize("lane", [(), ("--per-event",)], ids=str)
def test_it_is_admitted_after_a_sigkill(lane):
    program = doing("sys.monitoring.clear_tool_id(4); os.kill(os.getpid(), 9)")
    assert is_admitted(stat("-e", "py_start", *lane, "--", stock.find("3.15"), *program,
                            status=128 + signal.SIGKILL))


def test_an_audit_hook_that_refuses_is_no_lack_of_memory(guest, attach):
    target = guest(stock.find("3.14"))
    target.do("sys.addaudithook(lambda event, _: 1 / ('monitoring' not in event))")
    collector = attach("-p", target.pid, *COUNTING)
    target.do("ticks(1)")
    assert is_admitted(collector.stop())


def test_a_program_that_counts_itself_admits_it(tmp_path):
    run(stock.find("3.13"), *doing(CHANGES[1]), env={
        "PYTHONPATH": f"{paths.AGENT.parent}:{paths.TESTS}", "VMTALLY": "py_start",
        "VMTALLY_DIR": tmp_path})
    result, = tmp_path.iterdir()
    assert is_admitted(json.loads(result.read_text()))


REPLACES_THE_ALLOCATOR = """
import ctypes
allocator = (ctypes.c_void_p * 5)()
ctypes.pythonapi.PyMem_GetAllocator(2, allocator)
import vmtally
vmtally.start("allocs")
ctypes.pythonapi.PyMem_SetAllocator(2, allocator)
vmtally.stop()
print(vmtally.is_exact())
"""


def test_an_allocator_put_in_the_place_of_ours_is_admitted(python):
    assert run(python, "-c", REPLACES_THE_ALLOCATOR).stdout == "False\n"
    untouched = REPLACES_THE_ALLOCATOR.replace("PyMem_Set", "PyMem_Get")
    assert run(python, "-c", untouched).stdout == "True\n"
