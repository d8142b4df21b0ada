"""Forks at awkward moments."""

import pytest

from agent.driving import exact, ticks_in
from support.collector import stat
from support.process import run

# Freed memory is overwritten at once.
POISON = {"MALLOC_PERTURB_": "165", "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"}


def test_a_thread_that_an_earlier_fork_hook_starts_is_kept(python, script):
    program = script("""
        import os, threading, vmtally
        begun, forked = threading.Event(), threading.Event()
        def work():
            with vmtally.region("early"):
                begun.set()
            forked.wait()
            with vmtally.region("late"):
                pass
        worker = threading.Thread(target=work)
        os.register_at_fork(after_in_child=lambda: (worker.start(), begun.wait()))
        vmtally.start("gc")
        if not os.fork():
            forked.set()
            worker.join()
            os._exit(0)
        print(os.wait()[1])
    """)
    assert run(python, program, env=POISON).stdout == "0\n"


@pytest.mark.bpf
def test_a_child_that_is_forked_during_the_attach_is_counted(unprepared, guest, attach, script):
    """The one that is kept is the last to be forked before its parent has the agent."""
    target = guest(unprepared, program=script("""
        from agent.guest import *
        def fork():
            reader, writer = os.pipe()
            if not (child := os.fork()):
                ticks(os.read(reader, 1)[0])
                os._exit(0)
            os.close(reader)
            return child, writer
        def end(child, times=0):
            os.write(child[1], bytes([times]))
            os.close(child[1])
            os.waitpid(child[0], 0)
        kept = fork()
        os.write(1, b"null\\n")
        while (newest := fork()) and not has_agent():
            end(kept)
            kept = newest
        end(newest)
        os.write(1, b"null\\n")
        os.read(0, 4096)
        end(kept, 100)
        serve()
    """))
    collector = attach("-p", target.pid, "--children", "-e", "py_start", "--by", "function")
    target.paused()
    target.do("go")
    assert ticks_in(collector.stop()) == 100


@pytest.mark.bpf
def test_a_request_that_a_slow_fork_erases_is_missed_and_named(unprepared, spawn, attach, script):
    target = spawn(unprepared, script("""
        import ctypes, itertools, operator
        from support.guest import pause
        libc = ctypes.PyDLL(None)
        list(itertools.starmap(operator.call, [
            (libc.PyOS_BeforeFork,), (libc.write, 1, b"null\\n", 5),
            (libc.read, 0, ctypes.create_string_buffer(1), 1), (libc.PyOS_AfterFork_Child,)]))
        pause()
    """))
    target.paused()
    collector = attach("-p", target.pid, "-e", "py_start")
    target.step()
    result = collector.stop()
    assert not result["exact"] and "failed to load" in result["warnings"][0]


@pytest.mark.bpf
def test_a_childs_calls_go_to_its_own_rows(python, script):
    """There are more functions than the agent keeps at hand."""
    program = script("""
        import os
        from support import large
        many = large.functions(1000)
        def call(times):
            for function in many:
                for _ in range(times):
                    function(1)
        call(3)
        if not os.fork():
            many.reverse()
            call(4)
            os._exit(0)
        assert os.wait()[1] == 0
    """)
    rows = exact(stat("-e", "py_start", "--by", "function", "--", python, program)).rows(
        "event.py_start", "function")
    assert {rows[f"f{number}"] for number in range(1000)} == {7}
