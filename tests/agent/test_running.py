"""Processes that are running already: -p, -a, wake, and what is left after a detach."""

import json
import os
import shutil
import signal
import stat as modes
import sys
from pathlib import Path

import pytest

from agent.driving import GUEST, rare_in, ticks_in
from live.test_list import table
from support import paths, stock
from support.collector import stat, vmtally, wait_until_counting
from support.process import run, wait_until

pytestmark = pytest.mark.bpf
BY_FUNCTION = "-e", "py_start", "--by", "function"
EVERYTHING = "-e", "events,exceptions,rare,gc,allocs,imports,classes,regions", "--by", "function"
NOBODY = 65534


def refusal(*words, **options):
    done = vmtally(*words, status=1, **options)
    assert done.stdout == "" and done.stderr.count("\n") == 1, done.stderr
    return done.stderr


def test_attach_count_detach_and_again(attachable, guest, attach):
    target = guest(attachable)
    before = target.do("hooks()")
    for times in 300, 7:
        collector = attach("-p", target.pid, *EVERYTHING)
        target.do(f"ticks({times}), rare({times})")
        during = target.do("hooks()")
        result = collector.stop()
        assert (ticks_in(result), rare_in(result)) == (times, [times] * 4)
        kept = [key for key in before if during[key] == before[key] and key != "tracer"]
        assert kept == ["process", "gil"]  # 3.12 has no tracer
        assert target.do("hooks()") == before
        assert target.do("is_specialized()")
    assert target.finish() == target.stderr.rest() == ""


def kill_guard(collector):
    os.kill(int(Path(f"/proc/{collector.pid}/task/{collector.pid}/children").read_text()),
            signal.SIGKILL)


@pytest.mark.parametrize("whom", ["collector", "vmtally-guard too"])
def test_a_killed_collector_leaves_nothing(attachable, guest, attach, whom):
    target = guest(attachable)
    before = target.do("hooks()")
    collector = attach("-p", target.pid, *(EVERYTHING if whom != "collector" else ()))
    assert target.do("hooks()") != before
    if whom != "collector":
        kill_guard(collector)
    collector.close()
    wait_until(lambda: target.do("hooks()") == before, "the hooks have gone")
    assert target.do("is_specialized()")


def test_the_first_thread_to_notice_a_change_then_blocks(attachable, script, spawn, attach):
    """It notices as it allocates the buffer of its second read."""
    target = spawn(attachable, script("""
        import os, threading, time
        from agent.guest import hooks
        from support.guest import pause
        source, sink = os.pipe()
        def read(): os.read(source, 1), os.read(source, 1 << 20)
        threading.Thread(target=read, daemon=True).start()
        before = hooks()
        pause()
        pause(hooks() == before)
        os.write(sink, b"x"), time.sleep(0.2)
        for _ in range(10_000): bytes(200)
        pause(hooks() == before)
    """))
    target.paused()
    collector = attach("-p", target.pid, "-e", "memory")
    assert not target.step()
    kill_guard(collector)
    collector.close()
    assert target.step()


def test_a_process_that_sleeps_through_it_all(attachable, guest):
    target = guest(attachable)
    before = target.do("hooks()")
    for _ in range(3):
        result = stat("-p", target.pid, "-d", "0.01")
        assert (result["processes"], rare_in(result)) == (1, [0] * 4)
    assert target.do("hooks()") == before
    assert target.finish() == target.stderr.rest() == ""


def test_a_worker_answers_while_the_main_thread_waits(attachable, spawn, attach):
    target = spawn(attachable, "-c", "from agent.guest import *; in_threads(1, serve)")
    target.paused()
    collector = attach("-p", target.pid, *BY_FUNCTION)
    target.process.stdin.write(b"ticks(12)\n")
    target.paused()
    assert ticks_in(collector.stop()) == 12


def test_two_collectors_share_a_process(attachable, guest, attach):
    target = guest(attachable)
    first, second = (attach("-p", target.pid, *options) for options in (BY_FUNCTION, EVERYTHING))
    target.do("ticks(1)")
    assert ticks_in(first.stop()) == 1
    target.do("ticks(10)")
    assert ticks_in(second.stop()) == 11


def test_forked_workers_with_children(attachable, guest, attach):
    target = guest(attachable)
    target.do("(pipe := os.pipe()) and globals().update(pipe=pipe) or os.fork() or "
              "(os.read(pipe[0], 1), ticks(100), os._exit(0))")
    collector = attach("-p", target.pid, "--children", *BY_FUNCTION)
    target.do("os.write(pipe[1], b'x'), os.wait(), os.fork() and os.wait() or "
              "(ticks(10), os._exit(0)), ticks(1)")
    assert ticks_in(collector.stop()) == 111


def test_the_programs_own_signals_and_pending_calls_survive(attachable, script, spawn):
    target = spawn(attachable, script("""
        import _testcapi, os, select, signal, threading
        from support.guest import pause
        signals = calls = sent = 0
        def on_signal(*_):
            global signals
            signals += 1
        def on_call():
            global calls
            calls += 1
        signal.signal(signal.SIGUSR1, on_signal)
        print(flush=True)
        while not select.select([0], [], [], 0)[0]:
            sent += 1
            signal.raise_signal(signal.SIGUSR1)
            assert _testcapi._pending_threadfunc(on_call)
            while calls < sent:
                pass
        print(signals == calls == sent)
    """))
    target.stdout.read()
    for _ in range(3):
        assert stat("-p", target.pid, *EVERYTHING, "-d", "0.05").counts["event.line"]
    assert target.finish() == "True\n"


@pytest.mark.parametrize("made", ["before", "meanwhile", "just before its end"])
def test_subinterpreters_without_the_agent_are_told_of(guest, attach, made):
    target = guest(stock.find("3.14"))
    target.do("globals().update(interpreters=__import__('_interpreters'))")
    if made == "before":
        target.do("interpreters.create()")
    collector = attach("-p", target.pid, "-e", "set_class")
    target.do("None" if made == "before" else "interpreters.destroy(interpreters.create())")
    if made == "just before its end":
        target.finish()
    result = collector.stop() if made != "just before its end" else collector.result()
    assert not result["exact"]
    assert ["had subinterpreters" in warning for warning in result["warnings"]] == [True]
    if made == "meanwhile":
        target.do("None")
        collector = attach("-p", target.pid, *BY_FUNCTION)
        target.do("ticks(3)")
        assert ticks_in(collector.stop()) == 3


def test_a_subinterpreter_without_the_agent_marks_every_later_interval(guest, spawn):
    target = guest(stock.find("3.14"))
    target.do("globals().update(interpreters=__import__('_interpreters'))")
    collector = spawn(paths.COLLECTOR, "stat", "-p", target.pid, "-e", "set_class", "-I", 50,
                      "-f", "json")
    wait_until_counting(collector)
    target.order("interpreters.run_string(interpreters.create(), 'import os; os.read(0, 1)')")
    results = map(json.loads, iter(collector.stdout.read, None))
    first = next(result for result in results if not result["exact"])
    for result in (first, next(results), next(results), next(results)):
        assert "had subinterpreters" in " ".join(result["warnings"])


def test_other_tools_work_beside_it(attachable, guest, attach):
    """A debugger's trace function, cProfile and a coverage tool that disables each line."""
    target = guest(attachable)
    alone = target.do("under_tools()")
    assert all(alone)
    collector = attach("-p", target.pid, *EVERYTHING)
    assert target.do("under_tools()") == alone
    assert ticks_in(collector.stop()) == 30
    assert target.do("under_tools()") == alone


def test_a_stopped_process_stays_stopped(attachable, guest, attach):
    target = guest(attachable)
    target.suspend()
    collector = attach("-p", target.pid, *BY_FUNCTION)
    wait_until(lambda: target._state() == b"T", "it is stopped")
    target.signal(signal.SIGCONT)
    target.do("ticks(3)")
    assert ticks_in(collector.stop()) == 3


@pytest.mark.parametrize("trap", [
    "sys.addaudithook(lambda event, words: event == 'import' and words[0] == '_vmtally_attach' "
    "and interrupt())",
    "sys.getfilesystemencoding = lambda: interrupt() or 'utf-8'",
], ids=["as the library is loaded", "before that"])
def test_an_exception_from_a_signal_handler_is_not_lost_in_the_loader(trap, unprepared, script,
                                                                      spawn):
    target = spawn(unprepared, script(f"""
        import _thread, sys, time
        def interrupt(once=[]):
            if not once:
                once.append(1)
                _thread.interrupt_main()
        {trap}
        try:
            print(flush=True)
            while True:
                time.sleep(0.01)
        except KeyboardInterrupt:
            print("interrupted")
    """))
    target.stdout.read()
    vmtally("wake", target.pid, status=None)
    assert (target.finish(), target.stderr.rest()) == ("interrupted\n", "")


def test_an_interrupt_inside_an_audit_hook_is_not_lost(script):
    python = stock.find("3.13")
    done = run(python, script("""
        import signal, sys, vmtally
        def hook(event, arguments):
            if event == "sys.monitoring.register_callback" and arguments[0] is not None:
                signal.raise_signal(signal.SIGINT)
        sys.addaudithook(hook)
        try:
            vmtally.start("py_start")
            print("lost")
        except KeyboardInterrupt:
            print("interrupted")
    """), env={"PYTHONPATH": paths.AGENT.parent})
    assert done.stdout == "interrupted\n"


@pytest.mark.parametrize("command", [("stat", "-p"), ("trace", "-p"), ("wake",), ("list", "-p")])
def test_refusals_give_the_remedy(guest, command):
    for python, env, remedy in (
            (stock.find("3.13"), {}, "vmtally preload"),
            (stock.find("3.14"), {"PYTHON_DISABLE_REMOTE_DEBUG": 1}, "remote debugging")):
        target = guest(python, env=env)
        assert remedy in refusal(*command, target.pid)
        assert not target.do("has_agent()")
        done = vmtally("doctor", "-p", target.pid, status=1)
        assert remedy in done.stdout


def test_a_process_that_a_debugger_holds(attachable, guest, spawn, attach):
    target = guest(attachable)
    debugger = spawn(sys.executable, "-c", "import ctypes, sys\n"
                     f"print(ctypes.CDLL(None).ptrace(0x4206, {target.pid}, 0, 0), flush=True)\n"
                     "sys.stdin.read()")
    assert debugger.stdout.read() == "0"
    collector = attach("-p", target.pid, *BY_FUNCTION)
    target.do("ticks(3)")
    assert ticks_in(collector.stop()) == 3


SECCOMP = """
    import ctypes, os, struct, sys
    from agent.guest import serve, ticks
    steps = [(0x20, 0, 0, 0), (0x15, 0, 1, int(sys.argv[1])), (6, 0, 0, 0x80000000),
             (6, 0, 0, 0x7fff0000)]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *each) for each in steps))
    libc = ctypes.CDLL(None)
    assert libc.prctl(22, 2, struct.pack("HP", len(steps), ctypes.addressof(code)), 0, 0) == 0
    serve()
"""


def test_a_sandbox_that_would_kill_is_not_entered(script, guest, attach):
    python, program = stock.find("3.14"), script(SECCOMP)
    numbers = {name: run("cc", "-E", "-P", "-", input=f"#include <sys/syscall.h>\nSYS_{name}"
                         ).stdout.split()[-1] for name in ("mprotect", "mount")}
    target = guest(python, program, program=numbers["mprotect"])
    assert "seccomp" in refusal("stat", "-p", target.pid)
    assert target.do("1 + 1") == 2
    target = guest(python, program, program=numbers["mount"])
    collector = attach("-p", target.pid, *BY_FUNCTION)
    target.do("ticks(4)")
    assert ticks_in(collector.stop()) == 4


def test_no_free_tool_id(attachable, guest, attach):
    target = guest(attachable)
    target.do("[sys.monitoring.use_tool_id(tool, 'theirs') for tool in (3, 4)]")
    collector = attach("-p", target.pid, *EVERYTHING)
    target.do("rare(5)")
    result = collector.stop()
    assert result.counts["rare.set_class"] == 5 and not result.counts.get("event.line")
    assert any("tool id" in warning for warning in result["warnings"]), result["warnings"]
    assert target.do("hooks()['tools']") == [None, None, None, "theirs", "theirs", None]


def test_another_user_in_a_container(guest, attach, public_folder):
    """Its /run is read-only, its /tmp is its own, and it cannot see our files."""
    prefix = stock.find("3.14").path.resolve().parents[1]
    shutil.copy(GUEST, public_folder)
    holder = guest(
        "unshare", "--mount", "--pid", "--fork", "--mount-proc", "sh", "-ec", f"""
        mount -t tmpfs none /mnt; mkdir /mnt/python; mount --bind {prefix} /mnt/python
        cp "$0" /mnt; cd /; mount -t tmpfs none {paths.AGENT.parent}
        mount -t tmpfs -o ro none /run; mount -t tmpfs none /tmp
        exec setpriv --reuid={NOBODY} --regid={NOBODY} --clear-groups \\
            /mnt/python/bin/python3 /mnt/guest.py""")
    pid = int(Path(f"/proc/{holder.pid}/task/{holder.pid}/children").read_text())
    collector = attach("-p", pid, *BY_FUNCTION)
    assert holder.do("os.getpid(), os.getuid(), ticks(9)") == [1, NOBODY, None]
    assert ticks_in(collector.stop()) == 9
    left = list(Path(f"/proc/{pid}/root/tmp").rglob("*"))
    assert len(left) == 3
    assert all(each.stat().st_uid == 0 and not each.stat().st_mode & (modes.S_IWGRP | modes.S_IWOTH)
               for each in left)


def test_a_folder_that_another_user_has_made_first_is_not_used(guest, attach):
    python = stock.find("3.14")
    box = guest("unshare", "--mount", "sh", "-ec",
                f'mount -t tmpfs -o mode=1777 none /run; exec {python} "$0"')
    first, second = (guest("nsenter", "-m", "-t", box.pid, python) for _ in range(2))
    stat("-p", first.pid, "-d", "0.01")
    folder, = Path(f"/proc/{box.pid}/root/run").iterdir()
    (folder / "vmtally-attach.py").write_text("print('replaced')")
    os.chown(folder, NOBODY, NOBODY)
    collector = attach("-p", second.pid, *BY_FUNCTION)
    assert second.do("ticks(2)") is None
    assert ticks_in(collector.stop()) == 2


def test_wake_serves_bpftrace(attachable, guest, attach_bpftrace):
    target = guest(attachable)
    before = target.do("hooks()")
    vmtally("wake", target.pid)
    assert target.do("has_agent()")
    tracer = attach_bpftrace(
        f"usdt:{paths.AGENT}:vmtally:set_class {{ @[str(arg4), str(arg1)] = count(); }}",
        target.pid)
    vmtally("wake", target.pid)
    target.do("rare(25)")
    assert tracer.stop().maps == {"@": {"New,rare": 25}}
    vmtally("wake", target.pid)
    assert target.do("hooks()") == before


def test_list_and_doctor_say_what_a_process_gives(attachable, guest):
    target = guest(attachable)
    had_agent = target.do("has_agent()")
    names = vmtally("list", "-p", target.pid, "-e", "all").stdout.split()
    assert {name.partition(".")[0] for name in names} == {
        "event", "exception", "rare", "gc", "alloc", "import", "class", "region"} - (
        set() if target.do("sys.version_info >= (3, 13)") else {"class"})
    text = vmtally("list", "-p", target.pid).stdout
    sets = table(text, "Sets")
    assert "patched" in text
    assert [sets[name].split("  ")[0] for name in ("events", "time", "gc", "vm", "pairs")] == [
        "yes", "yes", "in part", "in part", "no"]
    line = vmtally("doctor", "-p", target.pid, status=None).stdout.splitlines()[-1]
    assert line.startswith("ok") and "agent" in line and "patched" in line
    assert target.do("has_agent()") == had_agent


BUSY_BETWEEN_PAUSES = """
    import time
    from support.guest import pause
    while True:
        pause()
        end = time.process_time() + 0.2
        while time.process_time() < end: pass
        try: int("x")
        except ValueError: pass
"""


def test_probes_may_be_on_already_for_another_collector(attachable, script, spawn, attach):
    child = spawn(attachable, script(BUSY_BETWEEN_PAUSES))
    child.paused()
    collectors = []
    for _ in range(2):
        collectors.append(attach("-p", child.pid, "-e", "raise", "--per-event"))
        child.step()
    results = [collector.stop() for collector in collectors]
    assert [(result.counts["event.raise"], result["warnings"]) for result in results] == [
        (2, []), (1, [])]


@pytest.mark.parametrize("first, is_left_out", [
    ("pass", False),
    ("os.fork() and os._exit(os.wait()[1])", False),
    ("os.execl(sys.executable, sys.executable, '-S', '-c', '')", True),
], ids=["itself", "its fork", "but an exec is"])
def test_a_change_to_its_mappings_is_no_new_program(first, is_left_out, attachable, script, spawn,
                                                    attach):
    """As when the set `memory` hooks malloc(). It ends before the collector can look at it."""
    child = spawn(attachable, script(f"""
        import ctypes, os, sys
        from support.guest import pause
        pause()
        {first}
        data = ctypes.addressof(ctypes.c_char.in_dll(ctypes.pythonapi, "PyType_Type"))
        page = ctypes.c_void_p(data - data % os.sysconf("SC_PAGE_SIZE"))
        for advice in 16, 17:  # MADV_DONTDUMP splits the mapping, and MADV_DODUMP joins it again
            assert ctypes.CDLL(None).madvise(page, 1, advice) == 0
    """))
    child.paused()
    collector = attach("-p", child.pid, "--children", "-e", "py_start")
    child.finish()
    warnings = collector.result()["warnings"]
    assert any("without vmtally's agent" in warning for warning in warnings) == is_left_out
