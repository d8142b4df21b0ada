"""A program's memory is its own: counting takes little, gives way, and gives it back."""

import json
import signal

import pytest

from support.collector import stat

pytestmark = pytest.mark.bpf

LIMITS = pytest.mark.parametrize("limit", ["RLIMIT_AS", "RLIMIT_DATA"])
LACKED = "lacked the memory"


@pytest.mark.parametrize("words", ["-e rare", "-e all --by region,line,detail"])
def test_a_limit_that_is_set_after_start_up_is_not_used_up(words, python, script):
    program = script("""
        import resource, vmtally
        class A: pass
        resource.setrlimit(resource.RLIMIT_AS, (128 << 20,) * 2)
        with vmtally.region("work"):
            print(len(bytearray(64 << 20)))
            for _ in range(300): A().__class__ = A
    """)
    result = stat(*words.split(), "--", python, program)
    assert int(result.stdout) == 64 << 20
    assert result["exact"] and result.counts["rare.set_class"] == 300


@pytest.mark.parametrize("selected, megabytes", [("rare,exceptions,gc", 1), ("vm", 2)])
def test_a_small_program_gives_up_little_address_space(selected, megabytes, python, script, spawn,
                                                       attach):
    child = spawn(python, script("""
        from support import guest, large
        while True: guest.pause(large.kilobytes("VmSize"))
    """))
    child.paused()
    alone = child.step()
    collector = attach("-p", child.pid, "-e", selected)
    assert child.step() - alone <= megabytes << 10
    assert collector.stop()["exact"]


NEAR_THE_LIMIT = """
    import sys, vmtally
    from support import guest, large
    limit, room, needed, when = sys.argv[1:]
    many = large.functions(50_000)
    if when == "after the attach":
        guest.pause()
    large.leave_room(limit, int(room))
    if when == "before the attach":
        guest.pause()
    with vmtally.region("work"):
        large.call_each(many)
    guest.pause(len(bytearray(int(needed) << 20)) >> 20)
"""


@LIMITS
@pytest.mark.parametrize("when", ["before the attach", "after the attach"])
def test_events_give_way_near_a_limit_and_say_so(limit, when, python, script, spawn, attach):
    child = spawn(python, script(NEAR_THE_LIMIT), limit, 4, 2, when)
    child.paused()
    collector = attach("-p", child.pid, "-e", "events")
    assert child.step() == 2
    result = collector.stop()
    assert not result["exact"] and any(LACKED in line for line in result["warnings"])
    child.finish()


@pytest.mark.parametrize("words", ["-e all --by region,line,detail", "-e py_return --by function",
                                   "-e all --by thread,stack"])
def test_counting_that_fills_the_room_leaves_some_for_the_program(words, python, script, spawn,
                                                                  attach):
    child = spawn(python, script(NEAR_THE_LIMIT), "RLIMIT_AS", 18, 14, "after the attach")
    child.paused()
    collector = attach("-p", child.pid, *words.split())
    assert child.step() == 14
    result = collector.stop()
    assert not result["exact"] and any(LACKED in line for line in result["warnings"])
    child.finish()


# The functions are thrown away, so that all that stays of a run is what counting holds.
COME_AND_GO = """
    import vmtally
    from support import guest, large
    def fill():
        for number in range(3000):
            with vmtally.region(f"{number:0500}"):
                large.call_each(large.functions(3, f"{number:04000}"))
    def memory():
        guest.pause([large.kilobytes("RssAnon"), large.kilobytes("VmSize")])
    def hot():
        pass
    fill()
    memory()
    memory()
    fill()
    memory()
    memory()
    with vmtally.region("later"):
        for _ in range(1000): hot()
    memory()
"""


@pytest.mark.parametrize("words, ending", [
    ("-e line --by line", signal.SIGINT),
    ("-e call --by function,detail", signal.SIGKILL),
    ("-e vm --by region", signal.SIGINT),
    ("-e bytecodes --by thread,stack", signal.SIGINT),
])
def test_memory_comes_back_while_another_collector_stays(words, ending, python, script, spawn,
                                                         attach):
    child = spawn(python, script(COME_AND_GO))
    child.paused()
    monitor = attach("-p", child.pid)
    before = child.step()
    visitor = attach("-p", child.pid, *words.split())
    during = child.step()
    visitor.signal(ending)
    visitor.wait(status=None)
    after = child.step()
    assert during[0] - before[0] > 1024, "the visitor was to take some memory"
    assert after[0] - before[0] < 512 and after[1] - before[1] < 512

    later = attach("-p", child.pid, "-e", "py_start", "--by", "region,line")
    child.step()
    assert later.stop().rows("event.py_start", "region", "function")["later", "hot"] == 1000
    assert monitor.stop()["exact"]


FORK = """
    import json, os, resource, vmtally
    from support import large
    def in_child(): pass
    many = large.functions(20_000)
    for number in range(100):
        with vmtally.region(str(number)):
            large.call_each(many[number::100])
    if (pid := os.fork()) == 0:
        with vmtally.region("child"):
            in_child()
        faults = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
        print(json.dumps([os.getpid(), faults, large.kilobytes("Private_Dirty", "smaps_rollup")]),
              flush=True)
        os._exit(0)
    os.waitpid(pid, 0)
"""


@pytest.mark.parametrize("words", ["-e events --by process,line",
                                   "-e vm,py_start --by process,region,function"])
def test_a_forked_child_starts_empty(words, python, script):
    program = script(FORK)
    _, least_faults, least_kilobytes = json.loads(stat("-e", "rare", "--", python, program).stdout)
    result = stat(*words.split(), "--", python, program)
    pid, faults, kilobytes = json.loads(result.stdout)
    # A child may need a table of pairs and a region's copy of it, at 128 pages each.
    assert faults - least_faults < 320 and kilobytes - least_kilobytes < 320 * 4
    starts = result.rows("event.py_start", "pid", "function")
    assert starts[pid, "in_child"] == 1 and (pid, "f0") not in starts
    assert result["exact"]
