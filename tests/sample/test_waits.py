"""The set `waits`, against the kernel's own accounts."""

import json
import re
import tempfile
from collections import Counter
from pathlib import Path

import pytest

from sample.sampling import BURN, CPU, RATE, is_near, spell, stacks
from sample.waiting import (COUNT, MEASURED, MOVED_NS, ON_ONE_CPU, WAIT, about_asleep, asleep,
                            reasons, watch)
from support.collector import stat, vmtally
from support.privileges import UNPRIVILEGED
from support.process import wait_until
from support.stock import find

pytestmark = pytest.mark.bpf

# Each function waits for so many seconds, for something that another process does.
REASONS = MEASURED + """
import fcntl, select, signal, socket, sys
SECONDS = float(sys.argv[2])
def later(action):
    if not (pid := os.fork()):
        while "(sleeping)" not in open(f"/proc/{parent}/status").read() and os.getppid() == parent:
            time.sleep(0.001)
        time.sleep(SECONDS), action(), os._exit(0)
    return pid
def connected(family, address):
    listener = socket.create_server(address, family=family)
    ours = socket.socket(family)
    ours.connect(listener.getsockname())
    return ours, listener.accept()[0], listener
def on_sleep(): time.sleep(SECONDS)
def on_tcp(): client.recv(1)
def on_timeout(): client.recv(1)
def on_client(): server.recv(1)
def on_unix(): near.recv(1)
def on_accept(): listener._accept()
def on_pipe(): os.read(reader, 1)
def on_poll(): select.select([reader, client], [], [])
def on_child(): os.waitpid(pid, 0)
def on_lock(): lock.acquire(timeout=SECONDS)
def on_file(): fcntl.flock(locked, fcntl.LOCK_EX)
def on_other(): signal.sigtimedwait([signal.SIGUSR1], SECONDS)

client, server, listener = connected(socket.AF_INET, ("127.0.0.1", 0))
near, far, _ = connected(socket.AF_UNIX, sys.argv[1] + "/socket")
reader, writer = os.pipe()
(lock := threading.Lock()).acquire()
locked, holder = (open(sys.argv[1] + "/file", "w") for _ in range(2))
fcntl.flock(holder, fcntl.LOCK_EX)
truth["port"], parent = listener.getsockname()[1], os.getpid()
time.sleep(SECONDS)
for function, action in [
        (on_sleep, int), (on_tcp, lambda: server.send(b"x")),
        (on_timeout, lambda: server.send(b"x")), (on_client, lambda: client.send(b"x")),
        (on_unix, lambda: far.send(b"x")), (on_pipe, lambda: os.write(writer, b"x")),
        (on_accept, lambda: socket.create_connection(listener.getsockname())),
        (on_poll, lambda: os.write(writer, b"x")), (on_child, int), (on_lock, int), (on_other, int),
        (on_file, lambda: fcntl.flock(holder, fcntl.LOCK_UN))]:
    client.settimeout(60 if function is on_timeout else None)
    pid = later(action)
    with measured(function.__name__):
        function()
time.sleep(SECONDS)
"""


def check_reasons(python, program, seconds, slack_ns, **options):
    with tempfile.TemporaryDirectory() as folder:  # a socket's path must be short
        result, truth = watch("function,detail", python, program, folder, seconds, **options)
    peer = f"socket 127.0.0.1:{truth['port']}"
    errors = {}
    for function, reason in {
            "on_sleep": "sleep", "on_tcp": peer, "on_timeout": peer, "on_accept": "socket",
            "on_client": "socket 127.0.0.1:*", "on_unix": f"socket {folder}/socket",
            "on_pipe": "pipe", "on_poll": "poll", "on_child": "child", "on_lock": "lock",
            "on_file": f"file {folder}/file", "on_other": "other rt_sigtimedwait"}.items():
        found = reasons(result, function)
        assert found.keys() - {"cpu", "other (page fault)"} == {reason}
        errors[function] = found[reason] - asleep(truth[function])
    assert sum(abs(error) > slack_ns for error in errors.values()) <= 2, errors  # see MOVED_NS


def test_each_reason(plain, script):
    check_reasons(plain, script(REASONS), 0.05, 2e6)


@pytest.mark.parametrize("version", ["3.9", "3.15"])
def test_each_reason_without_root(plain, script):
    check_reasons(plain, script(REASONS), 0.2, 3e7, under=(*ON_ONE_CPU, *UNPRIVILEGED))


@pytest.mark.parametrize("version", ["3.9", "3.13", "3.14t"])
def test_threads_that_sleep_compute_and_wait(plain, script):
    result, truth = watch("thread,stack,detail", plain, script(BURN + MEASURED + """
import select, sys
sys.setswitchinterval(1)  # or on a busy machine, waits for the GIL use up the budget for stacks
# time.sleep() has a deadline from 3.11, and sleeps less if it first has to wait for a CPU.
def nap(): select.select([], [], [], 0.08)
def work(name, rounds):
    with measured(name):
        for _ in range(rounds):
            nap()
            burn(0.01)
    truth[name]["tid"] = threading.get_native_id()
def body(*arguments): work(*arguments)
threads = [threading.Thread(target=body, args=each) for each in [("a", 4), ("b", 8)]]
for thread in threads: thread.start()
for thread in threads: thread.join()
"""))

    def is_in_work(number):
        return "work" in dict(spell(result, number))

    for name, rounds in ("a", 4), ("b", 8):
        own = truth[name]
        rows = [row for row in result["rows"]
                if row["key"].get("tid") == own["tid"] and is_in_work(row["key"].get("stack"))]
        slept = [row["counts"] for row in rows if row["key"]["detail"] == "sleep"]
        assert sum(counts[COUNT] for counts in slept) == rounds
        slept_ns = sum(counts[WAIT] for counts in slept)
        assert rounds * 8e7 - MOVED_NS <= slept_ns <= asleep(own) + MOVED_NS
        # Measuring lets the GIL go, at each end, and the other thread may then take it.
        waited = sum(row["counts"].get(WAIT, 0) for row in rows)
        assert waited >= own["wall"] - own["cpu"] - MOVED_NS
        # The thread's total is exact, but the stacks of its preemptions are a sample.
        assert own["switches"] <= sum(row["counts"].get(COUNT, 0) for row in result["rows"]
                                      if row["key"].get("tid") == own["tid"])


@pytest.mark.parametrize("version", ["3.13"])
def test_every_switch_is_counted_and_time_adds_up(plain, script, spawn, attach):
    """Too many for each to have a stack. The kernel's counts are read while the thread sleeps."""
    target = spawn(plain, script(MEASURED + """
from support.guest import pause
there, back = os.pipe(), os.pipe()
if not os.fork():
    os.close(there[1])
    while os.read(there[0], 1): os.write(back[1], b"x")
    os._exit(0)
def ping(): os.write(there[1], b"x"), os.read(back[0], 1)
def nap(): time.sleep(0.1)
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
pause()
for _ in range(5):
    for _ in range(10000): ping()
    with measured("nap"): nap()
pause(truth["nap"])
"""))

    def accounts():
        status = Path(f"/proc/{target.pid}/status")
        wait_until(lambda: "State:\tS" in status.read_text(), "its sleep")
        return (sum(map(int, re.findall(r"ctxt_switches:\s*(\d+)", status.read_text()))),
                int(Path(f"/proc/{target.pid}/schedstat").read_text().split()[0]))

    target.paused()
    before = accounts()
    collector = attach("-e", "waits", "--by", "function,detail", "-p", target.pid)
    naps = target.step()
    switches, cpu = (last - first for first, last in zip(before, accounts()))
    result = collector.stop()
    assert result.counts[COUNT] == switches > 25000
    assert result.counts[WAIT] + cpu == pytest.approx(result["seconds"] * 1e9, rel=0.02)
    assert reasons(result, "nap")["sleep"] == about_asleep(naps)
    assert sum(reasons(result, "ping", COUNT).values()) == pytest.approx(switches, rel=0.05)


@pytest.mark.parametrize("version", ["3.9", "3.13", "3.14t"])
def test_threads_that_sleep_throughout(plain, script, spawn, attach):
    """Nothing in the process runs, from before the start until after the end."""
    target = spawn(plain, script("""
import threading, time
from support.guest import pause
def sleeper(): time.sleep(1000)
threading.Thread(target=sleeper, daemon=True).start()
time.sleep(0.1), pause()
"""))
    target.paused()
    result = attach("-e", "waits", "--by", "function,detail", "-p", target.pid, "-d", 1).result()
    whole = pytest.approx(result["seconds"] * 1e9, rel=0.02)
    assert reasons(result, "sleeper") == {"sleep": whole}
    assert reasons(result, "pause")["pipe"] == whole
    assert result["exact"] and result["processes"] == 1 and result.counts.get(COUNT, 0) <= 2


def test_intervals_each_have_their_part_of_a_long_wait(python, script, spawn):
    target = spawn(python, script("from support.guest import pause; pause()"))
    target.paused()
    lines = vmtally("stat", "-e", "waits", "--by", "function", "-p", target.pid, "-I", 300, "-d", 1,
                    "-f", "json").stdout.splitlines()
    intervals = [json.loads(line) for line in lines]
    assert len(intervals) >= 2
    assert all(each["rows"][0]["key"]["function"] == "pause" for each in intervals[:-1])
    # The first stack is read between the start of the waits and that of the clock, which takes
    # tens of milliseconds in an emulator. A part that was lost or doubled would be 300.
    assert sum(each["counts"][WAIT] for each in intervals) == pytest.approx(
        sum(each["seconds"] for each in intervals) * 1e9, abs=1e8)


def test_threads_that_end_while_they_are_listed(python, script):
    """No thread's sleep may be counted twice."""
    done = vmtally("stat", "-e", "wait.ns", "--by", "thread,function,detail", "-I", 10,
                   "-f", "json", "-o", "-", "--", python, script("""
import json, sys, threading, time
def sleeper():
    began = time.monotonic_ns()
    time.sleep(0.1)
    lengths[threading.get_native_id()] = time.monotonic_ns() - began
lengths, threads = {}, [threading.Thread(target=sleeper) for _ in range(2000)]
for thread in threads: thread.start(), time.sleep(0.0003)
for thread in threads: thread.join()
print(json.dumps(lengths), file=sys.stderr)
"""))
    slept = Counter()
    for row in (row for line in done.stdout.splitlines() for row in json.loads(line)["rows"]):
        if row["key"].get("function") == "sleeper" and row["key"]["detail"] == "sleep":
            slept[str(row["key"]["tid"])] += row["counts"][WAIT]
    lengths = json.loads(next(line for line in done.stderr.splitlines() if line.startswith("{")))
    assert len(slept) > 1000
    assert all(ns <= lengths[tid] + MOVED_NS for tid, ns in slept.items())


def test_the_holder_of_the_gil(version, plain, script):
    result, _ = watch("function,detail", plain, "-Xgil=1" if version.endswith("t") else "-B",
                      script(MEASURED + """
def hog():
    global has_run
    while not done: has_run = True
def victim():
    global has_run
    for _ in range(40):
        has_run = False
        while not has_run: time.sleep(0.001)  # on a busy machine, hog may miss its turn
done = False
threading.Thread(target=hog).start()
victim()
done = True
"""))
    found = reasons(result, "victim")
    # After each sleep, it waits for the switch interval before it asks for the GIL.
    assert found["gil hog"] >= 0.9 * 40 * 5e6
    # musl takes a waiter off its list just before it wakes it, so a brief wait can read as a lock.
    assert found.get("lock", 0) < 2.5e6


def test_time_without_a_cpu(python, script):
    """Two processes share one CPU."""
    result, truth = watch("function,detail", python, script(BURN + MEASURED + """
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
def rival():
    while time.process_time() < 0.4: pass
if not (pid := os.fork()):
    rival(), os._exit(0)
with measured("burn"):
    burn(0.3)
os.waitpid(pid, 0)
"""))
    own = truth["burn"]
    assert own["queued"] > 1e8
    found = reasons(result, "burn")
    assert found.keys() - {"cpu throttled"} == {"cpu"}
    assert sum(found.values()) == pytest.approx(own["wall"] - own["cpu"], 0.05, MOVED_NS)


def test_a_quota(python, script, cleanup):
    folder = Path("/sys/fs/cgroup/cpu")
    is_unified = not (folder / "cpu.cfs_quota_us").exists()
    top = folder.parent if is_unified else folder
    group = Path(tempfile.mkdtemp(prefix="vmtally-test-", dir=top))
    cleanup.callback(group.rmdir)
    (group / ("cpu.max" if is_unified else "cpu.cfs_quota_us")).write_text("10000")
    result, _ = watch("function,detail", python, script(BURN + MEASURED + f"""
with open("{group}/cgroup.procs", "w") as members: members.write("0")
burn(0.1)
"""))
    name, unit = ("throttled_usec", 1000) if is_unified else ("throttled_time", 1)
    throttled = int(re.search(rf"{name} (\d+)", (group / "cpu.stat").read_text())[1]) * unit
    found = result.rows(WAIT, "detail")["cpu throttled"]
    assert found > 5e8 and found == pytest.approx(throttled, rel=0.25)


def test_a_wait_that_ends_in_exec_or_exit(python, script):
    result, truth = watch("function,detail", python, script(MEASURED + """
def before_exit(): begun.release(), time.sleep(1000)
def before_exec(): time.sleep(0.2)
(begun := threading.Lock()).acquire()
threading.Thread(target=before_exit, daemon=True).start()
begun.acquire(), time.sleep(0.01)
with measured("nap"): before_exec()
os.execv("/bin/echo", ["echo", json.dumps(truth)])
"""))
    assert reasons(result, "before_exec")["sleep"] == about_asleep(truth["nap"])
    last = reasons(result, "before_exit")
    assert "sleep" in last and sum(last.values()) >= 2e8 - MOVED_NS


def test_waits_by_region(python, script):
    result, truth = watch("region,detail", python, script(MEASURED + """
import vmtally
time.sleep(0.1)
for name, seconds in ("short", 0.1), ("long", 0.3):
    with vmtally.region(name), measured(name): time.sleep(seconds)
"""))
    slept = {region: ns for (region, detail), ns in result.rows(WAIT, "region", "detail").items()
             if detail == "sleep"}
    assert slept == {name: about_asleep(truth[name]) for name in ("short", "long")}


def test_time_and_waits_share_a_stack(script):
    result = stat("-e", "time,waits", "--rate", RATE, "--by", "stack", "--", find("3.13").path,
                  script(BURN + "def both():\n    burn(0.2), time.sleep(0.2)\nboth()"))

    def in_both(counter):
        return sum(ns for stack, ns in stacks(result, counter).items()
                   if len(stack) > 1 and stack[1][0] == "both")
    assert is_near(in_both(CPU), 2e8) and in_both(WAIT) >= 2e8 - MOVED_NS


def test_a_process_that_may_not_be_read(python, script, spawn, attach):
    target = spawn(python, script("""
import ctypes
from support.guest import pause
ctypes.CDLL(None).prctl(4, 0)  # PR_SET_DUMPABLE
pause()
"""))
    target.paused()
    result = attach("-e", "waits", "-p", target.pid, "-d", 0.1,
                    under=("setpriv", "--bounding-set=-sys_ptrace")).result()
    assert not result["exact"] and "CAP_SYS_PTRACE" in result["warnings"][0]
