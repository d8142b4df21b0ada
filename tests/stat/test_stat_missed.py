"""Stock Pythons that run without the agent, which the result must name."""

import json
import signal
from pathlib import Path

import pytest
from agent.driving import Guest, doing, exact, ticks_in
from agent.test_unreached import CALLBACKS
from support import stock
from support.collector import stat, vmtally
from support.paths import COLLECTOR
from support.privileges import UNPRIVILEGED
from support.process import run
from watching import inner_pid, suspended, warned

pytestmark = pytest.mark.bpf
BY_FUNCTION = "-e", "py_start", "--by", "function"
WITH_TIME = "-e", "time,py_start", "--by", "function"
SPIN = "import time\nwhile time.process_time() < 0.3: pass"


@pytest.fixture
def guest(cleanup):
    return lambda *words, **options: cleanup.enter_context(Guest(*words, **options))


@pytest.fixture
def prepared(tmp_path):
    return stock.new_venv(stock.find("3.13"), tmp_path / "venv", preload=True)


def intervals(stream):
    return (json.loads(line) for line in iter(stream.read, None) if line[0] == "{")


def test_all_is_exact_while_each_has_the_agent(prepared, box, guest, attach):
    early = box(guest, prepared)
    collector = box(attach, "-a", *BY_FUNCTION)
    late = box(guest, prepared)
    early.do("ticks(1)"), late.do("ticks(10)")
    for _ in range(3):
        box(run, prepared, *doing("ticks(100)"))
    assert ticks_in(collector.stop()) == 311
    assert [each.do("hooks()['tools'][4]") for each in (early, late)] == [None, None]


@pytest.mark.parametrize("version", ["3.11", "3.12", "3.14"])
def test_all_names_one_that_was_running(version, prepared, box, guest, attach):
    python = stock.too_old() if version == "3.11" else stock.find(version)
    counted, other = box(guest, prepared), box(guest, python)
    collector = box(attach, "-a", *BY_FUNCTION)
    counted.do("ticks(1)"), other.do("ticks(10)")
    result = collector.stop()
    assert warned(result, f"process {inner_pid(other.pid)}:", python.path.resolve(),
                  "3.12 to 3.15" if version == "3.11" else "vmtally preload")
    assert result.rows("event.py_start", "function")["tick"] == 1
    assert not other.do("has_agent()")


def test_all_names_a_brief_one_after_the_same_file_has_had_the_agent(prepared, box, attach):
    collector = box(attach, "-a", *BY_FUNCTION)
    with suspended(collector):
        for python in prepared, stock.find("3.13"), prepared:
            box(run, python, "-c", "")
    assert warned(collector.stop(), prepared.path.resolve(), "is left out")


@pytest.mark.parametrize("joins", [False, True], ids=["outside", "joins"])
def test_a_cgroup_names_only_its_own(joins, new_cgroup, prepared, box, guest, attach):
    folder, _ = new_cgroup("web")
    counted, other = box(guest, prepared), box(guest, stock.find("3.14"))
    Path(folder, "cgroup.procs").write_text(str(counted.pid))
    collector = box(attach, "--cgroup", folder, *BY_FUNCTION)
    box(run, stock.find("3.12"), "-c", "")
    if joins:
        Path(folder, "cgroup.procs").write_text(str(other.pid))
        assert warned(collector.stop(), f"process {inner_pid(other.pid)}:")
    else:
        exact(collector.stop())


def test_a_monitor_is_inexact_only_while_one_or_its_fork_runs(box, spawn):
    collector = box(spawn, COLLECTOR, "stat", "-a", "-I", 50, "-f", "json")
    results = intervals(collector.stdout)
    assert next(results)["exact"]
    daemon = box(spawn, stock.find("3.12"), "-c", "import os\nif not os.fork(): input()")
    daemon.process.wait()
    next(result for result in results if not result["exact"])
    assert all(warned(next(results), "is left out") for _ in range(30))
    daemon.resume()
    assert any(next(results)["exact"] for _ in range(500))


@pytest.mark.parametrize("under", [(), UNPRIVILEGED], ids=["bpf", "unprivileged"])
@pytest.mark.parametrize("rest", ["input()", "while 1: pass"], ids=["waits", "works"])
def test_every_interval_in_which_it_runs_is_marked(spawn, under, rest):
    """It starts while the collector is stopped, so the first interval after that holds it."""
    collector = spawn(*under, COLLECTOR, "stat", "-I", 1000, "-f", "json", "--", "sh", "-c",
                      '"$0" -c pass; read line; exec "$0" -Iuc "$1"', stock.find("3.14"),
                      f"print(1)\n{rest}")
    results = intervals(collector.stderr)
    assert next(results)["exact"]
    collector.suspend()
    collector.resume()
    assert collector.stdout.read() == "1"
    collector.signal(signal.SIGCONT)
    marks = [warned(next(results), "is left out", "drop -I") for _ in range(2)]
    collector.signal(signal.SIGTERM)
    assert marks == [True, True]


@pytest.mark.parametrize("under", [(), UNPRIVILEGED], ids=["bpf", "unprivileged"])
def test_an_interval_that_ends_in_a_start_up_is_exact(under, tmp_path):
    vmtally("stat", "-I", 10, "-o", tmp_path / "out.json", "--", "sh", "-c",
            'for each in $(seq 30); do "$0" -c pass; done', stock.find("3.14"), under=under)
    results = [json.loads(line) for line in (tmp_path / "out.json").read_text().splitlines()]
    assert len(results) > 3 and [each["warnings"] for each in results if not each["exact"]] == []


@pytest.mark.parametrize("under", [(), UNPRIVILEGED], ids=["bpf", "unprivileged"])
def test_a_libpython_that_comes_with_an_extension_is_no_other_python(under):
    python = stock.find("3.14")
    exact(stat("--", python, "-c", """if True:
        import ctypes, os, sys
        child = os.fork()
        ctypes.CDLL(sys.argv[1])
        os._exit(child and os.wait()[1])
    """, python.path.resolve().parents[1] / "lib/libpython3.14.so", under=under))


def check_time_alone(result, remedy):
    assert result.counts["time.cpu_ns"] > 0 and "event.py_start" not in result.counts
    assert result["unavailable"] == ["event.py_start"] and warned(result, remedy)


def test_time_is_given_for_a_command_without_the_agent():
    check_time_alone(stat(*WITH_TIME, "--", stock.find("3.13"), "-Ic", SPIN), "drop -I")


@pytest.mark.parametrize("whom", ["-p {}", "-p {} --children", "-a"])
def test_and_for_a_running_process(whom, box, guest, attach):
    target = box(guest, stock.find("3.12"))
    collector = box(attach, *WITH_TIME, *whom.format(inner_pid(target.pid)).split())
    target.do(f"exec({SPIN!r})")
    check_time_alone(collector.stop(), "vmtally preload")


def test_all_names_one_that_a_request_does_not_reach(tmp_path, box, guest, attach, script):
    python = stock.new_venv(stock.find("3.14t"), tmp_path / "venv", preload=True)
    box(guest, python, program=script(CALLBACKS))
    assert warned(box(attach, "-a", "-d", 1.5, *BY_FUNCTION).result(), "as callbacks from C do")
