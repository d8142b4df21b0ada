"""Processes at the edge of a target: without a first thread, orphaned, or moved between cgroups."""

import os
import signal

import pytest
from support.collector import wait_until_counting
from support.paths import COLLECTOR
from support.process import wait_until
from watching import LANES, PROGRAMS, SET_CLASS, exact, inner_pid, raised_semaphores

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
    assert (result.counts[SET_CLASS], result["exact"]) == (21, False)
    assert any("lost its first thread" in warning for warning in result["warnings"])


def test_trace_follows_a_process_without_its_first_thread(python, puppet, spawn):
    target = puppet(python)
    target.do("exit_first_thread()")
    collector = spawn(COLLECTOR, "trace", "-p", target.pid, "-e", "set_class")
    wait_until_counting(collector)
    target.do("set_class(12)")
    collector.signal(signal.SIGINT)
    assert collector.stdout.rest().count(SET_CLASS) == 12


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
