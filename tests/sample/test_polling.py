"""Time, waits and dump without privileges. The truth is what the programs measure themselves."""

import json
import os
import re
from pathlib import Path

import pytest

from sample.sampling import BURN, CPU, GC, GIL, PROGRAMS, is_near
from sample.waiting import COUNT, MEASURED, ON_ONE_CPU, WAIT, asleep, reasons, watch
from support.collector import stat, vmtally
from support.privileges import NOBODY, UNPRIVILEGED
from support.process import wait_until

RATE = 999
PERIOD = 10**9 // RATE
# PR_SET_PTRACER_ANY, for Yama
ANY_READER = "import ctypes; ctypes.CDLL(None).prctl(0x59616D61, ctypes.c_long(-1))\n"
one_version = pytest.mark.parametrize("version", ["3.13"])


def poll(keys, *target):
    return stat("-e", "time", "--rate", RATE, "--by", keys, *target, under=UNPRIVILEGED)


def test_known_splits(plain, version):
    result = poll("thread,function", "--", plain, PROGRAMS / "splits.py", 10)
    told = json.loads(result.stdout)
    cpu, gil, collecting = (result.rows(counter, "function") for counter in (CPU, GIL, GC))
    for function, truth in told["spent"].items():
        assert is_near(cpu[function], truth, PERIOD), (function, cpu[function], truth)
        held = gil.get(function, 0) / cpu[function]
        assert held < 0.2 if version.endswith("t") or function == "without_gil" else held > 0.8
    assert collecting["collecting"] > 0.9 * cpu["collecting"]
    assert result.rows(CPU, "function", "tid")["in_thread", told["second"]] == cpu["in_thread"]
    assert result["exact"] and result["processes"] == 1, result["warnings"]


@pytest.mark.parametrize("version", ["3.9", "3.12", "3.15"])
def test_forks_children_and_execs(plain, script):
    program = script(BURN + """
import os, subprocess, sys, threading
def in_thread():
    thread = threading.Thread(target=burn, args=[0.2])
    thread.start(), thread.join()
if len(sys.argv) == 1:
    if not os.fork():
        in_thread()
        os.execv(sys.executable, [sys.executable, __file__, "exec"])
    subprocess.run(["sh", "-c", f"{sys.executable} {__file__} child; true"])
    os.wait()
burn(0.2)
""")
    result = poll("process,function", "--", plain, program)
    burnt = sorted(ns for (function, _), ns in result.rows(CPU, "function", "pid").items()
                   if function == "burn")
    assert burnt == pytest.approx([2e8, 2e8, 4e8], rel=0.3), result["warnings"]


@one_version
def test_work_between_short_sleeps_is_not_given_to_them(plain, script):
    result = poll("function", "--", plain, script(BURN + """
def nap(): time.sleep(0.001)
for _ in range(500): burn(0.001), nap()
"""))
    cpu = result.rows(CPU, "function")
    assert is_near(cpu["burn"], 5e8, PERIOD) and cpu.get("nap", 0) < cpu["burn"] / 5


@one_version
def test_waits_that_are_shorter_than_a_poll(plain, script):
    result, truth = watch("function,detail", plain, script(MEASURED + """
import select
def short(): time.sleep(0.0005)
def long(): select.select([], [], [], 0.002)
for _ in range(800):
    for function in short, long:
        with measured(function.__name__): function()
"""), under=UNPRIVILEGED)
    slept = {name: sum(ns for detail, ns in reasons(result, name).items() if detail != "cpu")
             for name in truth}
    whole = sum(map(asleep, truth.values()))
    assert slept == pytest.approx({name: asleep(truth[name]) for name in truth}, abs=whole / 8)
    assert result.counts[COUNT] >= 1600


@one_version
@pytest.mark.parametrize("before, after", [("nap", "work"), ("work", "nap"), ("nap", "nap")])
def test_a_wait_keeps_the_time_in_which_the_collector_was_stopped(before, after, plain, script):
    """It is stopped in one step, and goes on in the next."""
    result, truth = watch("function,detail", plain, script(MEASURED + f"""
import signal
def work(seconds):
    end = time.monotonic() + seconds
    while time.monotonic() < end: pass
nap = time.sleep
def first(): {before}(0.7)
def second(): {after}(0.5)
for _ in range(5): nap(0.05)
collector = os.getppid()
if not os.fork():
    nap(0.3), os.kill(collector, signal.SIGSTOP)
    nap(0.6), os.kill(collector, signal.SIGCONT), os._exit(0)
for step in first, second:
    with measured(step.__name__): step()
nap(0.2)
"""), under=(*ON_ONE_CPU, *UNPRIVILEGED))
    for step, action in ("first", before), ("second", after):
        if action == "nap":
            assert reasons(result, step)["sleep"] == pytest.approx(asleep(truth[step]), abs=6e7)


@one_version
def test_a_running_process_is_neither_woken_nor_traced(plain, script, spawn, attach):
    target = spawn(*UNPRIVILEGED, plain, script(BURN + ANY_READER + """
import threading
from support.guest import pause
def sleeper(): time.sleep(1000)
(thread := threading.Thread(target=sleeper, daemon=True)).start()
pause(thread.native_id)
burn(0.3)
pause()
"""))
    status = Path(f"/proc/{target.pid}/task/{target.paused()}/status")

    def stacks():
        done = vmtally("dump", "-f", "json", target.pid, under=UNPRIVILEGED)
        return {(thread["stack"][-1]["function"], thread["waiting"])
                for thread in json.loads(done.stdout)["processes"][0]["threads"]}

    def state():
        return re.findall(r"(?:ctxt_switches|TracerPid):.*", status.read_text())

    wait_until(lambda: stacks() == {("pause", "pipe"), ("sleeper", "sleep")}, "both to sleep")
    before = state()
    collector = attach("-e", "time,waits,gc", "--by", "function,detail", "-p", target.pid,
                       under=UNPRIVILEGED)
    target.step()
    assert state() == before
    result = collector.stop()
    assert result.rows(CPU, "function")["burn"] == pytest.approx(3e8, rel=0.1)
    assert reasons(result, "sleeper", WAIT) == {
        "sleep": pytest.approx(result["seconds"] * 1e9, rel=0.05)}
    assert [problem["code"] for problem in result["problems"]] == ["needs_bpf"]
    assert "gc.0.collections" in result["unavailable"]


PRIVATE = "import ctypes; ctypes.CDLL(None).prctl(4, 0)"  # PR_SET_DUMPABLE


@pytest.mark.bpf  # for root, who alone can become another user
@one_version
@pytest.mark.parametrize("line, cause", [
    (f"import os; os.setuid({NOBODY})", "another user's"), (PRIVATE, "itself private|Yama")])
def test_a_refusal_names_its_cause(plain, spawn, line, cause):
    target = spawn(plain, "-c", f"{line}; print(0, flush=True); input()")
    target.stdout.read()
    for words in ["dump"], ["explain", "-p"], ["stat", "-e", "time", "-p"]:
        done = vmtally(*words, target.pid, under=UNPRIVILEGED, status=1)
        assert re.search(f"no permission to read process {target.pid}: .*({cause})", done.stderr)


@one_version
def test_a_command_that_may_not_be_read_is_not_all_is_well(plain, script):
    result = poll("function", "--", plain, script(BURN + f"{PRIVATE}\nburn(0.5)"))
    assert not result["exact"] and "no permission to read" in " ".join(result["warnings"])


def test_what_needs_bpf_says_so():
    for words in ["dump", "--native"], ["stat", "-e", "time", "--native", "-p"]:
        done = vmtally(*words, os.getpid(), under=UNPRIVILEGED, status=1)
        assert "--native needs BPF" in done.stderr


@pytest.mark.parametrize("version", ["3.11", "3.13"])
def test_sudo_is_advised_only_where_it_gives_counts(plain, version, spawn):
    target = spawn(*UNPRIVILEGED, plain, "-c", ANY_READER + "print(0, flush=True); input()")
    target.stdout.read()
    done = vmtally("explain", "-p", target.pid, "-d", 0.1, under=UNPRIVILEGED)
    assert ("sudo" in done.stdout + done.stderr) == (version == "3.13")
