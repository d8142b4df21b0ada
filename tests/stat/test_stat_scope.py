"""Processes at the edge of a target: without a first thread, orphaned, or moved between cgroups."""

import os
import signal

import pytest
from support.collector import stat, vmtally, wait_until_counting
from support.paths import COLLECTOR
from support.process import run, wait_until
from watching import (LANES, PROGRAMS, SET_CLASS, WITH_WORK, exact, inner_pid, raised_semaphores,
                      setting_class, suspended, warned)

pytestmark = pytest.mark.bpf


@LANES
@pytest.mark.parametrize("whom", ["-p {}", "-p {} --children", "-a"])
def test_a_process_whose_first_thread_has_exited(python, puppet, attach, box, whom, lane):
    target = box(puppet, python)
    target.do("set_class(1000) or exit_first_thread()")
    collector = box(attach, *whom.format(inner_pid(target.pid)).split(), "-e", "set_class", *lane)
    target.do("set_class(12)")
    assert exact(collector.stop()) == 12


@LANES
def test_a_first_thread_that_exits_meanwhile(python, puppet, attach, lane):
    target, bystander = puppet(python), puppet(python)
    collector = attach("-p", target.pid, "-e", "set_class,py_start", *lane)
    probes = raised_semaphores(target.pid, python)
    target.do("set_class(1) or exit_first_thread()")
    wait_until(lambda: raised_semaphores(bystander.pid, python) == probes, "they are placed again")
    wait_until(lambda: target.do("is_instrumented()"), "the target has seen them")
    bystander.do("set_class(1000)")
    target.do("set_class(20)")
    result = collector.stop()
    assert result.counts[SET_CLASS] == 21 and warned(result, "lost its first thread")


def test_trace_follows_a_process_without_its_first_thread(python, puppet, spawn):
    target = puppet(python)
    target.do("exit_first_thread()")
    collector = spawn(COLLECTOR, "trace", "-p", target.pid, "-e", "set_class")
    wait_until_counting(collector)
    target.do("set_class(12)")
    collector.signal(signal.SIGINT)
    assert collector.stdout.rest().count(SET_CLASS) == 12


def test_trace_says_when_a_thread_has_called_exec(python, puppet, spawn):
    target = puppet(python)
    collector = spawn(COLLECTOR, "trace", "-p", target.pid, "-e", "set_class")
    wait_until_counting(collector)
    target.order("(thread := __import__('threading').Thread(target=os.execv, "
                 "args=(sys.executable, sys.orig_argv))).start() or thread.join()")
    target.paused()
    assert "called exec from a thread" in collector.stderr.read()
    wait_until(lambda: "set_class" in raised_semaphores(target.pid, python), "it is traced again")


@pytest.mark.parametrize("leads", ["session", "group"])
def test_children_include_those_orphaned_before_the_run(python, spawn, attach, script, leads):
    """A shell with job control would make the sibling, as the rest of a pipeline."""
    family = spawn(python, script(f"""
        import os, signal, sys
        sys.path.insert(0, {str(PROGRAMS)!r})
        from work import in_child, set_class

        def work_when_told(times):
            os.write(1, b"ready\\n")
            os.read(0, 1)
            set_class(times)
            os.write(1, b"done\\n")
            signal.pause()

        def root():
            os.setsid() if {leads == "session"} else os.setpgid(0, 0)
            os.waitpid(in_child(in_child, work_when_told, 20), 0)
            os.write(1, b"%d\\n" % os.getpid())
            signal.pause()

        def sibling(group):
            while os.getpgid(group) != group:
                os.sched_yield()
            {"os.setpgid(0, group)" if leads == "group" else "pass"}
            work_when_told(1000)

        in_child(sibling, in_child(root))
        signal.pause()
    """))
    root = int(min(family.stdout.read() for _ in range(3)))
    try:
        collector = attach("-p", root, "--children")
        family.process.stdin.write(b"..")
        assert [family.stdout.read(), family.stdout.read()] == ["done", "done"]
        assert exact(collector.stop()) == 20
    finally:
        os.killpg(root, signal.SIGKILL)


def move(target, folder):
    (folder / "cgroup.procs").write_text(str(target.pid))


@LANES
def test_a_move_out_of_the_cgroup_is_noticed(new_cgroup, python, puppet, attach, box, lane):
    (web, _), (inner, _), (jobs, _) = map(new_cgroup, ("web", "web/inner", "jobs"))
    target = box(puppet, python)
    move(target, web)
    within, out = (box(attach, "--cgroup", web, "-e", "set_class", *lane) for _ in range(2))
    target.do("set_class(1)")
    move(target, inner)
    target.do("set_class(20)")
    assert exact(within.stop()) == 21
    with suspended(out):
        move(target, jobs)
        target.do("set_class(1000)")
        target.finish()
    assert warned(out.stop(), "moved out of the cgroup")


def test_what_runs_after_a_move_out_is_not_counted(new_cgroup, python, puppet, attach, box):
    (web, _), (jobs, _) = map(new_cgroup, ("web", "jobs"))
    target = box(puppet, python)
    move(target, web)
    collector = box(attach, "--cgroup", web, "-e", "set_class")
    target.do("set_class(1)")
    move(target, jobs)
    target.do("os.execv(sys.executable, sys.orig_argv)")
    target.do("set_class(1000)")
    assert collector.stop().counts[SET_CLASS] == 1


@pytest.mark.parametrize("known", [True, False], ids=["known", "unknown"])
def test_a_move_into_the_cgroup_is_noticed(new_cgroup, python, new_python, puppet, attach, box,
                                           known):
    web, _ = new_cgroup("web")
    move(box(puppet, python), web)
    collector = box(attach, "--cgroup", web, "-e", "set_class")
    target = box(puppet, python if known else new_python())
    target.do("set_class(1000)")
    move(target, web)
    result = collector.stop()
    assert result.counts[SET_CLASS] == 0 and warned(result, "start was missed")


@pytest.mark.parametrize("kind", ["known", "unknown", "known by its probes alone"])
def test_so_is_one_that_is_killed_before_the_collector_looks(kind, new_cgroup, python, new_python,
                                                             puppet, attach, box):
    web, _ = new_cgroup("web")
    move(box(puppet, python), web)
    other = new_python()
    if kind == "known by its probes alone":
        other = other.probes.rename(other.probes.with_name("server"))
    collector = box(attach, "--cgroup", web, "-e", "set_class",
                    *["--python", other] * (kind != "unknown"))
    target = box(puppet, other)
    with suspended(collector):
        move(target, web)
        target.do("set_class(1000)")
        target.close()
    assert warned(collector.stop(), "start was missed")


def test_another_program_may_come_and_go(new_cgroup, python, puppet, attach, box):
    web, _ = new_cgroup("web")
    move(box(puppet, python), web)
    collector = box(attach, "--cgroup", web, "-e", "set_class")
    with suspended(collector):
        box(run, "sh", "-c", 'echo 0 >"$0/cgroup.procs"', web)
    assert exact(collector.stop()) == 0


BARE_CLONE = """
    import ctypes, os, signal, sys, work
    clone = {"x86_64": 56, "aarch64": 220}[os.uname().machine]
    work.set_class(1000)
    reading, writing = os.pipe()
    child = ctypes.PyDLL(None).syscall(clone, *map(ctypes.c_long, (signal.SIGCHLD, 0, 0, 0, 0)))
    if not child:
        exec(sys.argv[1])
    os.close(writing)
    os.read(reading, 1)
"""


@pytest.mark.parametrize("then", [
    "os.kill(os.getpid(), 9)", "ctypes.PyDLL(None)._exit(0)",
    "os.closerange(0, 100); signal.alarm(1); signal.pause()"], ids=["killed", "exits", "sleeps"])
def test_a_bare_clone_that_never_flushes_is_noticed(then, python, script):
    result = stat("-e", "set_class", "--", python, script(BARE_CLONE),
                  f"work.set_class(5); {then}", env=WITH_WORK)
    assert warned(result, "start was missed")


def test_a_bare_clone_that_only_starts_a_program_is_exact(python, script):
    then = "libc = ctypes.PyDLL(None); libc.execl(b'/bin/sh', b'sh', b'-c', b'echo >&9', None)"
    result = stat("-e", "set_class", "--", python, script(BARE_CLONE),
                  f"os.dup2(writing, 9); {then}", env=WITH_WORK)
    assert exact(result) == 1000


def test_intervals_give_a_bare_clone_time_to_start_a_program(python, script, tmp_path):
    program = script("    import time; began = time.monotonic()" + BARE_CLONE +
                     "    print(time.monotonic() - began)")
    then = "time.sleep(0.1); ctypes.PyDLL(None).execl(b'/bin/sh', b'sh', b'-c', b'echo >&9', None)"
    output = tmp_path / "out.jsonl"
    done = vmtally("stat", "-e", "set_class", "-I", 10, "-o", output, "--", python, program,
                   f"os.dup2(writing, 9); {then}", env=WITH_WORK)
    was_held_up = float(done.stdout) >= 1
    assert was_held_up or "start was missed" not in output.read_text()


def test_an_interval_reports_a_bare_clone_that_stays(python, script, spawn, tmp_path):
    output = tmp_path / "out.jsonl"
    spawn(COLLECTOR, "stat", "-e", "set_class", "-I", 100, "-o", output, "--", python,
          script(BARE_CLONE), "os.read(0, 1); os._exit(0)", env=WITH_WORK)
    wait_until(lambda: output.exists() and "start was missed" in output.read_text(), "it is told")


def test_a_cgroup_that_has_gone_keeps_its_name(new_cgroup, python, attach, box):
    web, name = new_cgroup("web")
    collector = box(attach, "-a", "--python", python, "-e", "set_class", "--by", "cgroup")
    with suspended(collector):
        (web / "job").mkdir()
        box(run, "sh", "-c", 'echo 0 >"$0/job/cgroup.procs" && exec "$@"', web,
            *setting_class(python, 3), env=WITH_WORK)
        (web / "job").rmdir()
    assert collector.stop().rows(SET_CLASS, "cgroup") == {f"{name}/job": 3}


@pytest.mark.parametrize("seen_by", ["flush", "hit", "announcement"])
def test_what_came_before_a_move_in_is_not_counted(new_cgroup, python, puppet, attach, box,
                                                   seen_by):
    """BPF sees the process before the collector does."""
    web, _ = new_cgroup("web")
    lane = ["--per-event"] * (seen_by == "hit")
    collector = box(attach, "--cgroup", web, "--python", python, "-e", "set_class,gc", *lane)
    target = box(puppet, python)
    target.do("[__import__('gc').collect() for _ in range(5)] and set_class(1000)")
    with suspended(collector):
        move(target, web)
        if seen_by == "announcement":
            attach("-p", target.pid, "-e", "py_start")
        if seen_by == "flush":
            target.do("__import__('time').sleep(1.1) or call(10_000)")
        target.do("set_class(1)")
    result = collector.stop()
    assert warned(result, "start was missed")
    assert result.counts[SET_CLASS] <= 1 and "gc.2.collections" not in result.counts
