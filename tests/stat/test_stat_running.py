"""stat -p: processes that were running before the collector."""

import json
import resource
import signal

import pytest
from support.collector import stat, wait_until_counting
from support.paths import COLLECTOR
from support.process import wait_until
from watching import (LANES, SET_CLASS, exact, inner_pid, only_child, raised_semaphores,
                      status_field)

pytestmark = pytest.mark.bpf


@LANES
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_blocked_process_counts_from_waking_until_it_is_idle(python, puppet, attach, lane, stop):
    target = puppet(python)
    target.do("set_class(1000)")
    collector = attach("-p", target.pid, "-e", "set_class", *lane)
    target.do("set_class(77)")
    assert exact(collector.stop(stop)) == 77


def test_a_process_that_never_wakes_counts_nothing(python, puppet):
    result = stat("-p", puppet(python).pid, "-d", 0.05)
    assert (exact(result), result["processes"]) == (0, 1)
    assert result["selected"] == ["rare", "exceptions", "gc"]
    assert result["seconds"] >= 0.05


def test_a_stopped_process_is_read_and_stays_stopped(python, puppet, attach):
    target = puppet(python)
    target.suspend()
    collector = attach("-p", target.pid)
    target.signal(signal.SIGCONT)
    target.do("set_class(15)")
    target.suspend()
    assert exact(collector.stop()) == 15
    assert status_field(target.pid, "State")[0] == "T"


@LANES
def test_the_run_ends_with_its_last_process(python, new_python, puppet, attach, lane):
    first, second = puppet(python), puppet(new_python())
    collector = attach("-p", f"{first.pid},{second.pid}", "-e", "set_class", "--by", "process",
                       *lane)
    first.do("set_class(1)")
    first.finish()
    second.do("set_class(20)")
    second.signal(signal.SIGKILL)
    result = collector.result()
    assert exact(result) == 21
    assert result.rows(SET_CLASS, "pid") == {first.pid: 1, second.pid: 20}
    assert len(result["interpreters"]) == 2


def test_other_threads_and_a_later_exec_are_counted(python, puppet, attach):
    target = puppet(python)
    collector = attach("-p", target.pid)
    target.do("__import__('concurrent.futures').futures.ThreadPoolExecutor()"
              ".submit(set_class, 5).result()")
    target.do("os.execv(sys.executable, sys.orig_argv)")
    target.do("set_class(6)")
    result = collector.stop()
    assert (exact(result), result["processes"]) == (11, 1)


def test_an_exec_from_a_thread_is_attached_again_and_reported(python, puppet, attach):
    target = puppet(python)
    collector = attach("-p", target.pid, "-e", "set_class,py_start")
    target.do("set_class(5) or __import__('_thread').start_new_thread("
              "os.execv, (sys.executable, sys.orig_argv)) and signal.pause()")
    wait_until(lambda: target.do("is_instrumented()"), "the new program is attached")
    target.do("set_class(6)")
    result = collector.stop()
    assert (result.counts[SET_CLASS], result["exact"]) == (11, False)


def test_a_second_collector_survives_the_first(python, puppet, attach):
    target = puppet(python)
    options = "-p", target.pid, "-e", "set_class,py_start"
    first = attach(*options)
    target.do("set_class(100)")
    second = attach(*options)
    target.do("set_class(20)")
    first.signal(signal.SIGKILL)
    first.wait(-signal.SIGKILL)
    assert target.do("set_class(3) or is_instrumented()")
    assert {"want_rare", "want_py_start"} <= raised_semaphores(target.pid, python)
    assert exact(second.stop()) == 23

    assert not {"want_rare", "want_py_start"} & raised_semaphores(target.pid, python)
    assert not target.do("is_instrumented()")
    assert "RESUME_CHECK" in target.do("[i.opname for i in dis.get_instructions(leaf, adaptive=1)]")


def test_a_second_collector_that_is_never_noticed_sees_a_kill(python, puppet, attach):
    target = puppet(python)
    first = attach("-p", target.pid)
    target.do("set_class(100)")
    second = attach("-p", target.pid)
    target.order("set_class(9) or os.kill(os.getpid(), 9)")
    assert (exact(first.result()), exact(second.result())) == (109, 9)


def test_another_collectors_earlier_misses_do_not_skew_hits(python, puppet, attach):
    """Hits are executions less misses, and the first collector counts only the misses."""
    target = puppet(python)
    target.do("globals().update(things=[type('T', (), {'x': 1})() for _ in range(4)])")
    attach("-p", target.pid, "-e", "miss.*")
    target.do("sum(thing.x for thing in things * 50000)")
    second = attach("-p", target.pid, "-e", "spec")
    target.do("sum(thing.x for thing in things[:1] * 5000)")
    assert 4900 < second.stop().counts["spec.LOAD_ATTR.hit"] < 5200


def test_finer_rows_for_another_collector_are_regrouped(python, puppet, attach):
    target = puppet(python)
    fine = attach("-p", target.pid, "-e", "set_class", "--by", "line,detail")
    target.do("set_class(50)")
    coarse = attach("-p", target.pid, "-e", "set_class", "--by", "function")
    target.do("set_class(4)")
    assert [row["key"].keys() for row in coarse.stop()["rows"]] == [
        {"file", "function", "first_line"}]
    assert sum(fine.stop().rows(SET_CLASS, "line", "detail").values()) == 54


@LANES
def test_p_alone_leaves_forks_and_neighbours_switched_off(python, puppet, attach, lane):
    target, neighbour = puppet(python), puppet(python)
    collector = attach("-p", target.pid, "-e", "py_start,set_class", *lane)
    assert target.do("set_class(2) or is_instrumented()")
    fork = "in_child(lambda: os._exit(set_class(500) or is_instrumented()))"
    assert target.do(f"os.waitpid({fork}, 0)[1]") == 0
    assert not neighbour.do("set_class(500) or is_instrumented()")
    assert exact(collector.stop()) == 2


@LANES
def test_a_pre_fork_server_whose_workers_come_and_go(python, puppet, attach, lane):
    master, outsider = puppet(python), puppet(python)
    master.do("globals().update(orders=os.pipe())")
    worker = "in_child(lambda: os.read(orders[0], 1) and set_class(10))"
    serve = "os.write(orders[1], b'...') and [os.wait() for _ in range(3)]"
    master.do(f"[{worker} for _ in range(3)]")
    collector = attach("-p", master.pid, "--children", "-e", "set_class", "--by", "process", *lane)
    for _ in range(3):
        master.do(serve)
        master.do(f"[{worker} for _ in range(3)]")
    outsider.do("set_class(1000)")
    result = collector.stop()
    assert exact(result) == 90
    assert list(result.rows(SET_CLASS, "pid").values()) == [10] * 9


def test_children_are_followed_past_their_parents_end(python, puppet, attach):
    parent = puppet(python)
    collector = attach("-p", parent.pid, "--children")
    parent.order("os.fork() and os._exit(0)")
    parent.paused()
    parent.wait()
    parent.order("set_class(13) or os._exit(0)")
    assert exact(collector.result()) == 13


@LANES
def test_a_reused_pid_is_not_the_same_process(python, puppet, attach, box, lane):
    parent, outsider = box(puppet, python), box(puppet, python)
    collector = box(attach, "-p", inner_pid(parent.pid), "--children", "-e", "set_class", *lane)

    def fork_as_500(process, times):
        process.do("open('/proc/sys/kernel/ns_last_pid', 'wb', 0).write(b'499')")
        assert process.do(f"os.waitpid(in_child(set_class, {times}), 0)") == [500, 0]

    fork_as_500(parent, 1)
    fork_as_500(outsider, 1000)
    fork_as_500(parent, 20)
    result = collector.stop()
    assert (exact(result), result["processes"]) == (21, 3)


@LANES
def test_intervals_add_up(python, puppet, spawn, lane):
    target = puppet(python)
    collector = spawn(COLLECTOR, "stat", "-p", target.pid, "-I", 20, "-f", "json",
                      "-e", "set_class", "--by", "process", *lane)
    wait_until_counting(collector)
    total = 0
    for goal in (300, 600, 900):
        target.do("set_class(300)")
        while total < goal:
            total += json.loads(collector.stdout.read())["counts"][SET_CLASS]
    target.order("set_class(5) or os._exit(0)")
    rest = [json.loads(line) for line in collector.stdout.rest().splitlines()]
    collector.wait()
    assert total + sum(result["counts"][SET_CLASS] for result in rest) == 905
    assert all(result["exact"] for result in rest)


def test_a_reader_that_stalls_cannot_keep_the_target_switched_on(python, puppet, spawn):
    target = puppet(python)
    collector = spawn(COLLECTOR, "stat", "-p", target.pid, "-I", 10, "-e", "events", "-f", "json",
                      "--label", "padding=" + "x" * 100000)
    wait_until_counting(collector)
    assert target.do("is_instrumented()")
    assert collector.process.stdout.read(1) == b"{"  # the rest is more than a pipe holds
    collector.signal(signal.SIGTERM)
    collector.wait(1)
    assert not target.do("is_instrumented()")


def leave_little_room(pid, kind=resource.RLIMIT_AS):
    used = status_field(pid, "VmSize" if kind == resource.RLIMIT_AS else "VmData")
    limit = (int(used.split()[0]) + 256) << 10
    resource.prlimit(pid, kind, (limit, limit))


@pytest.mark.parametrize("kind", [resource.RLIMIT_AS, resource.RLIMIT_DATA], ids=["space", "data"])
def test_a_process_without_room_to_count_is_reported(python, puppet, attach, kind):
    """The second collector comes after the failure, and the process never notices it."""
    target = puppet(python)
    leave_little_room(target.pid, kind)
    collectors = []
    for _ in range(2):
        collectors.append(attach("-p", target.pid, "-e", "set_class,pairs"))
        assert target.do("set_class(5) or 'unharmed'") == "unharmed"
    for result in [collector.stop() for collector in collectors]:
        assert not result["exact"] and "lacked the memory" in result["warnings"][0]


@pytest.mark.parametrize("limited", [False, True])
def test_a_fork_by_c_code_is_counted_while_it_is_idle(python, puppet, attach, limited):
    """Totals need no memory, so it makes no difference if there is none to spare."""
    parent = puppet(python)
    parent.do("globals().update(libc=__import__('ctypes').PyDLL(None))")
    if limited:
        leave_little_room(parent.pid)
    first = attach("-p", parent.pid, "--children", "-e", "set_class")
    parent.do("libc.fork() and signal.pause()")
    second = attach("-p", only_child(parent.pid), "-e", "set_class") if limited else first
    parent.do("set_class(50)")
    result = second.stop()
    assert (result.counts[SET_CLASS], result["exact"]) == (50, True)


def test_a_process_that_is_shutting_down_is_reported(python, script, spawn, attach):
    child = spawn(python, script("""
        import os
        class Last:
            def __del__(self, write=os.write, read=os.read):
                while write(1, b"0\\n") and read(0, 1):
                    self.__class__ = self.__class__
        last = Last()
    """))
    child.paused()
    collector = attach("-p", child.pid)
    child.step()
    result = collector.stop()
    assert not result["exact"] and "did not switch on" in result["warnings"][0]


def test_a_clock_that_is_behind_ours_loses_nothing(python, puppet, attach):
    target = puppet("unshare", "--time", "--fork", "--monotonic=-5", python)
    collector = attach("-p", only_child(target.pid))
    target.do("set_class(14)")
    assert exact(collector.stop()) == 14


def test_a_reader_that_leaves_ends_the_run_quietly(python, puppet, spawn):
    collector = spawn(COLLECTOR, "stat", "-p", puppet(python).pid, "-I", 10)
    wait_until_counting(collector)
    collector.process.stdout.close()
    collector.wait()
    assert collector.stderr.rest() == ""
